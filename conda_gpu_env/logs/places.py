"""Finds the environments that a log's paths lead into."""

from __future__ import annotations

import itertools
import os
import re
from collections.abc import Iterable

from ..target import is_environment
from .window import Window

_PYTHON_FOLDER = re.compile(rb"/lib/python3\.\d+t?/")
_PATH_BEFORE = re.compile(r'(?<=File ")[/~][^"\n]*\Z|(?<![\w./~-])[/~][^\s"\':=(),]*\Z')
_LONGEST_PATH = 400
_MOST_PATHS_IN_A_WINDOW = 100
_MOST_PREFIXES = 20
_CONDA_LIST = re.compile(rb"packages in environment at (/[^\n]{1,400}):\n")
_NAMED = re.compile(r"(?<![\w~.])/[\w./+@-]{0,200}?/envs/[\w.+@-]{1,100}(?=[/:])")
_INSIDE_A_LINE = re.compile(r"(?<![\w./~-])(/[\w./+@-]{1,400}?)/lib/python3\.\d+t?/")
# The last folder of a conda or virtual environment nearly always has one of these words, unless it lies in "envs".
_LIKE_AN_ENVIRONMENT = re.compile(r"/envs/[^/]+$|/(?!pip-build)[^/]*(?:env|conda|forge|mamba)[^/]*$")


class PrefixFinder:
    """Reads a log's windows, in their order, and gathers the first few prefixes that its paths show."""

    anchor = b"packagesinenvironmentat"

    def __init__(self) -> None:
        self._prefixes: dict[str, bool] = {}  # whether a path led into its site-packages

    @property
    def prefixes(self) -> list[str]:
        """The prefixes. Those whose packages were used come first, because a venv's Python lives in another."""
        return sorted(self._prefixes, key=lambda prefix: not self._prefixes[prefix])

    def read(self, window: Window, anchors: set[bytes]) -> None:
        """Read the next window. `anchors` are those that it may hold."""
        if self.anchor in anchors and (header := _CONDA_LIST.search(window.text)):
            self._add(header[1].decode(errors="ignore"), has_packages=True)
        for folder in itertools.islice(_PYTHON_FOLDER.finditer(window.text), _MOST_PATHS_IN_A_WINDOW):
            before = window.text[max(0, folder.start() - _LONGEST_PATH) : folder.start()]
            if path := _PATH_BEFORE.search(before.rpartition(b"\n")[2].decode(errors="ignore")):
                self._add(path[0], has_packages=window.text.startswith(b"site-packages", folder.end()))

    def _add(self, prefix: str, has_packages: bool) -> None:
        prefix = os.path.normpath(prefix).replace(os.sep, "/")
        if prefix.isprintable() and (prefix in self._prefixes or len(self._prefixes) < _MOST_PREFIXES):
            self._prefixes[prefix] = has_packages or self._prefixes.get(prefix, False)


def prefixes_in(lines: Iterable[str]) -> list[str]:
    """The prefixes that these lines' paths show."""
    prefixes = []
    for line in lines:
        prefixes += _NAMED.findall(line) or _INSIDE_A_LINE.findall(line)
    return prefixes


def existing_environment(prefixes: Iterable[str]) -> str:
    """The first of the prefixes that is an environment on this machine, or "" if none is."""
    for prefix in map(os.path.expanduser, prefixes):
        if is_environment(prefix):
            return prefix
    return ""


def likely_environment(prefixes: Iterable[str]) -> str:
    """The first of the prefixes that looks like an environment on the log's machine, or "" if none does."""
    return next((prefix for prefix in prefixes if prefix.startswith("/") and _LIKE_AN_ENVIRONMENT.search(prefix)), "")
