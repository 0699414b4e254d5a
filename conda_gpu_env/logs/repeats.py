"""Tells which windows only repeat earlier lines, as those of a program that fails in a loop do."""

from __future__ import annotations

import string
from collections.abc import Iterator

from .window import MARGIN, Window

_DIGITS = string.digits.encode()
_MOST_LINES = 20_000  # that are remembered
_LONGEST_PAUSE = 16  # windows


class Repeats:
    """Remembers a log's lines, without their digits. Most logs don't repeat, so a miss makes it pause for a while."""

    def __init__(self) -> None:
        self._lines: set[int] = set()  # their hashes
        self._pause = 0
        self._windows_to_wait = 0

    def is_repeat(self, window: Window) -> bool:
        """Whether the next window is known to hold only lines that earlier ones held."""
        if window.is_last or self._windows_to_wait:
            self._windows_to_wait = max(0, self._windows_to_wait - 1)
            return False
        # The first and the last piece are parts of lines, which the neighbouring windows answer for if they are short.
        has_short_ends = b"\n" in window.text[:MARGIN] and b"\n" in window.text[-MARGIN:]
        if has_short_ends and self._lines.issuperset(_hashes_of_lines(window.text)):
            self._pause = 0
            return True
        if len(self._lines) > _MOST_LINES:
            self._lines.clear()
        self._lines.update(_hashes_of_lines(window.text[: window.limit]))
        self._windows_to_wait = self._pause
        self._pause = min(2 * self._pause + 1, _LONGEST_PAUSE)
        return False


def _hashes_of_lines(text: bytes) -> Iterator[int]:
    """The hash of each whole line, without its digits."""
    return map(hash, text.translate(None, _DIGITS).split(b"\n")[1:-1])
