"""Reads the frames of a traceback, as Python, IPython, Rich and pytest print them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from ..packages import module_owning

_FRAME = re.compile(
    r"""
    (?: File [ ] " (?P<quoted> [^"\n]{1,300} ) " , \s+ line \s+ \d+             # File "a.py", line 3, in f
      | (?<![^\s"']) (?P<bare> [^\s"']{1,300} \.py )                        # a.py:3, in f or a.py in f(x)
        (?: :\d+ | \]\([^)\s]*\) | (?=[ ]in[ ]) )                               # Colab makes a link of the path.
      | (?P<cell> <ipython-input-[\w-]+> | Cell [ ] In [ ]? \[\d+\] )
    )
    (?: [:,]? \s+ in \s+ (?P<function> [\w.<>]+ ) )?
    """,
    re.VERBOSE,
)
# The running line follows its frame. IPython marks it with an arrow, among a few lines that have numbers.
_SOURCE = re.compile(r"[^\n]*\n(?:(?: *\d+(?: [^\n]*)?\n){0,8}-+> *\d+ )? *(?!File )([^\n]*)")
# A traceback starts with this line. If that was left out, it starts after the exception before it.
_START = re.compile(r"Traceback \(most|^ *[\w.]*(?:Error|Exception): .*\n(?=[\s\S]*\.py\b)", re.MULTILINE)
# These only pass on another's request for a module, an attribute or a library.
_GO_BETWEEN_FILES = re.compile(r"importlib|/ctypes/|/imp\.py|_distutils_hack|/torch/_(?:ops|classes)\.py|/lazy_loader")
_GO_BETWEEN_FUNCTIONS = ("__getattr__", "__getattribute__", "getattr", "load_op_library")


class Frame(NamedTuple):
    """One frame of a traceback."""

    path: str  # with forward slashes
    function: str
    module: str  # the top-level module of the installed package that owns the file; empty for the user's own code
    source: str = ""  # the line that was running, if the traceback shows it


def frames_before(text: str) -> list[Frame]:
    """The frames of the traceback that the text ends in, the innermost last, without the go-betweens."""
    start = 0
    for found in _START.finditer(text):
        start = found.end()
    frames = []
    for found in _FRAME.finditer(text, start):
        path = re.sub(r"\\+", "/", found["quoted"] or found["bare"] or found["cell"])
        qualifier, _, function = (found["function"] or "").rpartition(".")
        if not _GO_BETWEEN_FILES.search(path) and function not in _GO_BETWEEN_FUNCTIONS:
            # Cython gives only a file's name, but it gives the function with its package.
            module = module_owning(path) or (qualifier.partition(".")[0] if path.endswith(".pyx") else "")
            source = _SOURCE.match(text, found.end())
            frames.append(Frame(path=path, function=function, module=module, source=source[1] if source else ""))
    return frames


def innermost_module(frames: Sequence[Frame]) -> str:
    """The module that owns the last frame. It is empty if there is no frame, or if that is the user's own code."""
    return frames[-1].module if frames else ""
