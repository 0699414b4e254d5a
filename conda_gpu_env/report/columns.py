"""Lays texts out in columns, for a pipe or for a terminal of any width."""

from __future__ import annotations

import os
import textwrap
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple, TextIO

from .terminal import plain, styled

_GAP = "  "
_USUAL_WIDTH = 80
_NARROWEST_LAST_COLUMN = 26  # A finding's id fits into this.
# `plain` leaves these alone, but they would end a row or shift its columns.
_BREAKS = {ord("\n"): "\\n", ord("\t"): "\\t", 0x2028: "\\u2028", 0x2029: "\\u2029"}


class Line(NamedTuple):
    """One row of a table."""

    cells: Sequence[str]
    style: str = ""  # that of the last cell


def one_line(text: str) -> str:
    """The text made `plain`, with its line breaks and tabs spelt out too."""
    return plain(text).translate(_BREAKS)


def terminal_width(stream: TextIO) -> int:
    """The number of columns of the terminal that the stream writes to. The variable COLUMNS overrides it."""
    given = os.environ.get("COLUMNS", "")
    if given.isdecimal() and int(given) > 0:
        return int(given)
    try:
        return os.get_terminal_size(stream.fileno()).columns or _USUAL_WIDTH
    except (OSError, ValueError):
        return _USUAL_WIDTH


def _width(text: str) -> int:
    """The columns that the text takes on a terminal. A Chinese character takes two, and a combining accent none."""
    width = 0
    for character in text:
        if not unicodedata.combining(character):
            width += 2 if unicodedata.east_asian_width(character) in ("W", "F") else 1
    return width


def shortened(text: str, width: int) -> str:
    """As much of the text's start as fits into this many columns."""
    start = text[:width]
    while _width(start) > width:
        start = start[:-1]
    return start


def wrapped(text: str, width: int | None, indent: str = "") -> list[str]:
    """The text in lines of this width, or in one if there is no limit. No id or path is split."""
    if width is None:
        return [text]
    return textwrap.wrap(text, width, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False)


def table_lines(headings: Sequence[str], lines: Sequence[Line], width: int | None) -> list[str]:
    """The table, ready to print. Within `width` its last column is wrapped, or else each row becomes a paragraph."""
    rows = [Line([one_line(cell) for cell in line.cells], line.style) for line in lines]
    columns = zip(headings, *(row.cells for row in rows))
    *leading_widths, last_width = (max(map(_width, column)) for column in columns)
    margin = sum(leading_widths) + len(_GAP) * len(leading_widths)
    if width is not None and width - margin < min(last_width, _NARROWEST_LAST_COLUMN):
        return _paragraphs(headings, rows, width)
    room = None if width is None else width - margin
    result = [styled(_padded(headings, leading_widths) + headings[-1], "bold")]
    for row in rows:
        start = _padded(row.cells, leading_widths)
        for part in wrapped(row.cells[-1], room):
            result.append(start + _in_style(part, row.style))
            start = " " * margin
    return result


def _padded(cells: Sequence[str], widths: Sequence[int]) -> str:
    """The cells that have a width, each filled up to it and followed by the gap."""
    return "".join(cell + " " * (width - _width(cell)) + _GAP for cell, width in zip(cells, widths))


def _paragraphs(headings: Sequence[str], rows: Sequence[Line], width: int) -> list[str]:
    """Each row as its first cell, and beneath it the others that are not empty."""
    result = []
    for row in rows:
        title, *middle, last = row.cells
        result.append(styled(title, "bold"))
        for heading, cell in zip(headings[1:], middle):
            if cell:
                result += wrapped(f"{_GAP}{heading}: {cell}", width, indent=_GAP * 2)
        result += [_in_style(part, row.style) for part in wrapped(_GAP + last, width, indent=_GAP * 2)]
    return result


def _in_style(text: str, style: str) -> str:
    return styled(text, style) if style else text
