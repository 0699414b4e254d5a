"""Cuts cleaned text into overlapping windows, so that a log of any size is searched in bounded memory."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ..credentials import without_secrets
from .signatures import squeeze

MARGIN = 4096  # This is longer than any message. One that starts this near a window's end is left to the next window.
_SMALLEST_WINDOW = 4 * MARGIN  # Shorter pieces are gathered first, or most of each window would be overlap.
_CONTEXT = 240  # how much of a long line is kept on each side of the message
_LONGEST_QUOTE = 4 * _CONTEXT  # of the message itself


@dataclass
class Window:
    """A stretch of the text. It answers for the messages that start between `start` and `limit`."""

    text: bytes
    start: int
    limit: int

    @property
    def is_last(self) -> bool:
        """Whether the log ends with this window."""
        return self.limit == len(self.text)

    @functools.cached_property
    def squeezed(self) -> bytes:
        """The text's letters and digits alone."""
        return squeeze(self.text)

    @functools.cached_property
    def unbroken(self) -> bytes:
        """The text without its line breaks."""
        return self.text.replace(b"\n", b"")

    @functools.cached_property
    def squeezed_start(self) -> int:
        """The offset in `squeezed` that corresponds to `start`."""
        return len(squeeze(self.text[: self.start]))

    @functools.cached_property
    def squeezed_limit(self) -> int:
        """The offset in `squeezed` that corresponds to `limit`."""
        # Squeezing only the short part after the limit saves a second pass over the window.
        return len(self.squeezed) - len(squeeze(self.text[self.limit :]))

    def offset(self, squeezed_offset: int) -> int:
        """The offset in the text of the byte that has this offset in `squeezed`.

        It is found by bisection, because a loop over the bytes in Python would be far slower than squeezing them again.
        """
        low, high = 0, len(self.text)
        while high - low > 1:
            middle = (low + high) // 2
            kept = len(squeeze(self.text[low:middle]))
            if kept > squeezed_offset:
                high = middle
            else:
                low = middle
                squeezed_offset -= kept
        return low

    def span(self, squeezed_span: tuple[int, int]) -> tuple[int, int]:
        """The start and the end, in the text, of a span of `squeezed`."""
        start, end = squeezed_span
        return self.offset(start), self.offset(end - 1) + 1

    def lines_around(self, start: int, end: int) -> str:
        """The lines that hold the message between these offsets, ready to be quoted."""
        end = min(end, start + _LONGEST_QUOTE)
        parts = (self.text[max(0, start - MARGIN) : start], self.text[start:end], self.text[end : end + MARGIN])
        return quoted(*(part.decode(errors="replace") for part in parts))


def windows(pieces: Iterable[bytes]) -> Iterator[Window]:
    """The text in overlapping windows. Each repeats the margin before its start, so that lines can be quoted whole."""
    text = b""
    start = 0
    for piece in pieces:
        if len(text) > _SMALLEST_WINDOW:
            yield Window(text, start=start, limit=len(text) - MARGIN)
            text = text[-2 * MARGIN :]
            start = MARGIN
        text += piece
    yield Window(text, start=start, limit=len(text))


def quoted(before: str, message: str, after: str) -> str:
    """The lines that hold a message, shortened and with secrets masked. The other two are the text around it."""
    # Secrets are masked before the line is cut, because part of a URL may no longer show where its password is.
    head = without_secrets(before.rpartition("\n")[2])
    tail = without_secrets(after.partition("\n")[0])
    if len(head) > _CONTEXT:
        head = "..." + head[-_CONTEXT:]
    if len(tail) > _CONTEXT:
        tail = tail[:_CONTEXT] + "..."
    # The message may itself start or end inside a URL, so the whole is masked once more.
    lines = [line.strip() for line in without_secrets(head + message + tail).split("\n")]
    return "\n".join(line for line in lines if line)
