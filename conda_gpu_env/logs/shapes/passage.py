"""A marked line of a log, with the text around it, and what that text tells about any failure on the line."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator, Sequence

from ..packages import speaks_of_gpu_software
from ..window import MARGIN, Window, quoted
from .frames import Frame, frames_before

LONGEST_HALF_LINE = 600  # Of a longer line, only this much on each side of the mark counts as the marked line.
_REACH = 400  # A message that touches the marked line may run on this far before and after it.

# Compilers and translations use typographic quotes and the wide forms of colons and brackets.
_PLAIN_PUNCTUATION = str.maketrans("\u2018\u2019\u201c\u201d\u201e\xab\xbb\uff1a\uff08\uff09\xa0", '\'\'""""":() ')
_BORDERS = re.compile(r"^(?:> ?)+|^ *[│╭╰] ?| *│$", re.MULTILINE)  # of a quoted reply, or of a box
# A terminal breaks every long line at one width. One broken line is enough to show the commonest widths.
_USUAL_WIDTHS = (80, 120)
_WIDTHS = range(30, 161)
_LINES_TO_MEASURE = 4  # on each side of the mark
_STARTS_A_LINE = re.compile(r"[\w.]*(?:Error|Exception): |Traceback | *File \"|\d{4}-\d\d-\d\d ")

_ON_WINDOWS = re.compile(r"\b[A-Za-z]:(?:\\|/(?!/))|-packages\\|\.(?:dll|pyd|exe)\b|WinError|DLL load")
_ON_LINUX = re.compile(r"\.so\b|/lib/python\d|/usr/(?:bin|lib|include|local)/")
# Such as lib/python3.11/, Python311\, .cpython-311- and .cp311-win.
_PYTHON = re.compile(r"(?:[/\\][Pp]ython3\.?|\.cpython-3|\.cp3)(\d\d?)\b")


@functools.cache
def compiled(pattern: str) -> re.Pattern[str]:
    """The pattern, in which a space stands for any white space, so that it also matches a wrapped line.

    Compiling is slow, so the shapes keep their patterns as text until a log needs them.
    """
    return re.compile(pattern.replace(" ", r"\s*"), re.ASCII | re.MULTILINE)


class Passage:
    """The text around a mark, without the borders of a box or a quoted reply, and with plain punctuation."""

    def __init__(self, before: str, after: str) -> None:
        self._original = before + after
        self.text = self._original if self._original.isascii() else self._original.translate(_PLAIN_PUNCTUATION)
        self._mark = len(before)
        self._line_start = max(before.rfind("\n") + 1, self._mark - LONGEST_HALF_LINE)
        self._line_end = self._mark + min(len(after.partition("\n")[0]), LONGEST_HALF_LINE)

    @classmethod
    def at(cls, window: Window, mark: int) -> Passage:
        """The passage around an offset in the window."""
        before = window.text[max(0, mark - MARGIN) : mark].decode(errors="ignore")
        after = window.text[mark : mark + MARGIN].decode(errors="ignore")
        return cls(_without_borders(before), _without_borders(after))

    def unbroken(self) -> Passage | None:
        """The passage with the lines joined again that a terminal broke, or None if it shows no such breaks."""
        before = self._original[: self._mark].split("\n")
        after = self._original[self._mark :].split("\n")
        lines = [*before[:-1], before[-1] + after[0], *after[1:]]
        marked = len(before) - 1
        width = _width_of_terminal(lines[max(0, marked - _LINES_TO_MEASURE) : marked + _LINES_TO_MEASURE + 1])
        if not width:
            return None
        parts = []
        for line, following in zip(lines, [*lines[1:], ""]):
            goes_on = len(line) == width and not _STARTS_A_LINE.match(following)
            parts.append(line if goes_on else f"{line}\n")
        text = "".join(parts)
        mark = sum(map(len, parts[:marked])) + len(before[-1])
        return Passage(text[:mark], text[mark:])

    def matches(self, pattern: str) -> Iterator[re.Match[str]]:
        """The matches of a pattern that touch the marked line."""
        start = max(0, self._line_start - _REACH)
        for match in compiled(pattern).finditer(self.text, start, self._line_end + _REACH):
            if match.start() < self._line_end and match.end() > self._line_start:
                yield match

    def first(self, pattern: str) -> re.Match[str] | None:
        """The first match of a pattern that touches the marked line."""
        return next(self.matches(pattern), None)

    def search(self, pattern: str) -> re.Match[str] | None:
        """The first match of a pattern anywhere in the passage."""
        return compiled(pattern).search(self.text)

    def before(self, match: re.Match[str], length: int) -> str:
        """That much of the text before a match."""
        return self.text[max(0, match.start() - length) : match.start()]

    def after(self, match: re.Match[str], length: int) -> str:
        """That much of the text after a match."""
        return self.text[match.end() : match.end() + length]

    def line_before(self, match: re.Match[str]) -> str:
        """The part of a match's line that comes before it."""
        return self.before(match, LONGEST_HALF_LINE).rpartition("\n")[2]

    def line_after(self, match: re.Match[str]) -> str:
        """The part of a match's line that comes after it."""
        return self.after(match, LONGEST_HALF_LINE).partition("\n")[0]

    def quote(self, match: re.Match[str]) -> str:
        """The lines that hold a match, ready to be quoted."""
        start, end = match.span()
        return quoted(self._original[:start], self._original[start:end], self._original[end:])

    def frames(self, match: re.Match[str]) -> list[Frame]:
        """The frames of the traceback that ends in a match, the innermost last."""
        return frames_before(self.text[: match.start()])

    @functools.cached_property
    def is_about_gpus(self) -> bool:
        """Whether the passage names CUDA, or a package that uses a GPU."""
        return speaks_of_gpu_software(self.text)

    @functools.cached_property
    def surroundings(self) -> dict[str, str]:
        """The fields "platform" and "python", as far as the passage's paths show them."""
        fields = {}
        # WSL2 shows Windows' paths too, and is Linux.
        if _ON_LINUX.search(self.text):
            fields["platform"] = "linux-64"
        elif _ON_WINDOWS.search(self.text):
            fields["platform"] = "win-64"
        if python := _PYTHON.search(self.text):
            fields["python"] = f"3.{python[1]}"
        return fields

    @property
    def is_from_windows(self) -> bool:
        """Whether the passage's paths are those of Windows."""
        return self.surroundings.get("platform") == "win-64"


def _without_borders(text: str) -> str:
    return _BORDERS.sub("", text) if "\n>" in text or "│" in text else text


def _width_of_terminal(lines: Sequence[str]) -> int:
    """The width at which these lines were broken, or 0 if they were not."""
    width = max(map(len, lines))
    # Lines that start alike have the same length because one program printed them in one format.
    starts = {line[:8] for line in lines if len(line) == width}
    if width in _WIDTHS and (len(starts) > 1 or width in _USUAL_WIDTHS):
        return width
    return 0
