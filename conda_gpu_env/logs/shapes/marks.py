"""Finds the places in a log that deserve a close reading, and keeps their number small however long the log is."""

from __future__ import annotations

import re
import string
from collections import Counter

from ..signatures import squeeze
from ..window import Window

# A report often quotes its error's line in its title, and only then with its traceback.
_READINGS_OF_ONE_LINE = 3
# One token or phrase may be read this often at first. Each further window adds a little, and the log's end adds more.
_FIRST_ALLOWANCE = 200
_ALLOWANCE_FOR_A_WINDOW = 1
_ALLOWANCE_FOR_THE_END = 100
# A shape's closing words are sought in this much of the log's end, and read in this many lines.
_CLOSING_BYTES = 16_384
_CLOSING_LINES = 30
_REST_OF_A_LINE = 300
_LEAST_ALLOWANCE = 8  # With less, a window is not even searched.
# Two marks count as the same line if the bytes around them differ only in digits. These groups capture those bytes.
_SURROUNDINGS = rb"(?:(?<=(.{%d})))?(?=(.{0,48}))"
_BYTES_BEFORE = 20
_DIGITS = string.digits.encode()


class Marks:
    """The occurrences of one token or phrase."""

    def __init__(self, words: bytes, pattern: bytes, anchor: bytes = b"") -> None:
        self._words = words
        self.anchor = anchor  # A phrase's letters, which are sought in the squeezed text. It is empty for a token.
        self._pattern = pattern + _SURROUNDINGS % (len(words) + _BYTES_BEFORE)
        self._readings: Counter[bytes] = Counter()
        self._allowance = _FIRST_ALLOWANCE

    @classmethod
    def of_token(cls, token: str) -> Marks:
        """The marks of a token, even where a terminal has broken the line inside it."""
        return cls(token.encode(), rb"\n?".join(re.escape(character.encode()) for character in token))

    @classmethod
    def of_phrase(cls, phrase: str) -> Marks:
        """The marks of a phrase, whatever its case and punctuation."""
        anchor = squeeze(phrase.encode())
        return cls(anchor, pattern=anchor, anchor=anchor)

    def new_in(self, window: Window, anchors: set[bytes]) -> list[int]:
        """The offsets of the marks that are to be read in the next window. `anchors` are those that it may hold."""
        self._allowance += _ALLOWANCE_FOR_THE_END if window.is_last else _ALLOWANCE_FOR_A_WINDOW
        if self._allowance < _LEAST_ALLOWANCE:
            return []
        if not self.anchor:
            return self._unread(window.text, window.start, window.limit) if self._is_in(window) else []
        if self.anchor not in anchors:
            return []
        offsets = self._unread(window.squeezed, window.squeezed_start, window.squeezed_limit)
        return [window.offset(offset) for offset in offsets]

    def _is_in(self, window: Window) -> bool:
        """Whether the window holds the token. The quickest tests come first, and the pattern is slower than all."""
        return all(byte in window.text for byte in self._words) and self._words in window.unbroken

    def _unread(self, text: bytes, start: int, limit: int) -> list[int]:
        """The offsets of the marks between these two whose lines are new, as far as the allowance goes."""
        pattern = re.compile(self._pattern, re.DOTALL)
        # This test runs in C, and so it keeps a flood of repeated lines cheap.
        distinct = set(pattern.findall(text, start))
        if all(self._readings[_key(*around)] >= _READINGS_OF_ONE_LINE for around in distinct):
            return []
        offsets: list[int] = []
        # If there are too many, the last ones are read, because a program's failure ends its output.
        for match in reversed(list(pattern.finditer(text, start))):
            if len(offsets) == self._allowance:
                break
            key = _key(*match.groups(b""))
            if match.start() < limit and self._readings[key] < _READINGS_OF_ONE_LINE:
                self._readings[key] += 1
                offsets.append(match.start())
        self._allowance -= len(offsets)
        return offsets


def closing_marks(window: Window, pattern: str) -> list[int]:
    """The offset of a match in each of the last few lines that have one, in the log's last window."""
    start = max(window.start, len(window.text) - _CLOSING_BYTES)
    to_line_end = re.compile(rb"(?:%s)[^\n]{0,%d}" % (pattern.encode(), _REST_OF_A_LINE), re.IGNORECASE)
    return [match.start() for match in to_line_end.finditer(window.text, start)][-_CLOSING_LINES:]


def _key(before: bytes, after: bytes) -> bytes:
    return (before + after).translate(None, _DIGITS)
