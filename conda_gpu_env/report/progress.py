"""A line of progress on standard error, which only a terminal gets, and which leaves nothing behind."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from .columns import one_line, shortened, terminal_width

_ERASE_LINE = "\r\x1b[K"


@contextmanager
def progress_line(*, quiet: bool) -> Iterator[Callable[[str], None]]:
    """Gives a function that shows a text in place of the one before. The line is erased at the end."""
    if quiet or sys.stderr is None or not sys.stderr.isatty() or os.environ.get("TERM") == "dumb":
        yield lambda text: None
        return
    try:
        yield _show
    finally:
        _show("")


def _show(text: str) -> None:
    # A line that filled the terminal would wrap, and then only its end could be erased.
    line = shortened(one_line(text), terminal_width(sys.stderr) - 1)
    print(_ERASE_LINE + line, end="", file=sys.stderr, flush=True)
