"""A first pass over TOML, which applies the limits early and prepares the text for a parser.

No parser of TOML reports positions. So each string is given its number as a prefix, by which its place is found later.
"""

from __future__ import annotations

import re
import sys
from typing import NamedTuple

from ..errors import InputError
from ..text.documents import LINE_END, Document
from .limits import MAX_DEPTH

# tomlkit's time grows with the square of the number of keys such as a.b and a.c in one table.
MAX_DOTTED_KEYS = 2_000

_TOKEN = re.compile(
    r"""
    (?P<string> \"{3} (?:[^"\\]+|\\.|"(?!""))* (?:"{3,5})?
              | '{3} (?:[^']+|'(?!''))* (?:'{3,5})?
              | " (?:[^"\\\r\n]+|\\[^\r\n])* "?
              | ' [^'\r\n]* '? )
    | (?P<gap> (?:[ \t\r\n]+|\#[^\r\n]*)+ )
    | (?P<sign> [][{}=,.] )
    | (?P<word> [^][{}=,. \t\r\n"'\#]+ )
    """,
    re.VERBOSE | re.DOTALL,
)
_OPENING_QUOTES = re.compile(r"(?:\"{3}|'{3})\n?|[\"']")
_HEADER = "header"


class Scan(NamedTuple):
    """A file as its parser gets it, with the offsets of its parts in the file itself."""

    text: str  # It has no comments and no empty lines, on which tomlkit is slow.
    line_starts: list[int]  # Each line of `text` starts at this offset.
    strings: list[tuple[int, int]]  # Each string that is a value, and not a key, has its start and its end here.
    headers: list[int]  # Each table's header starts at this offset.


def scan(document: Document, most_values: int = sys.maxsize) -> Scan:
    """Finds the strings and the headers. Raises InputError as soon as the file is too deep, or has too many values."""
    found = Scan(text="", line_starts=[0], strings=[], headers=[])
    structure = _Structure()
    pieces = []
    for token in _TOKEN.finditer(document.text):
        piece = token[0]
        if token.lastgroup == "gap":
            piece = "\n" if "\n" in piece or "\r" in piece else " "
            if piece == "\n":
                found.line_starts.append(token.end())
            pieces.append(piece)
            continue
        if token.lastgroup == "string":
            found.line_starts.extend(token.start() + line_end.end() for line_end in LINE_END.finditer(piece))
            if structure.expects_value:
                piece = _numbered(piece, len(found.strings))
                found.strings.append(token.span())
        elif piece == "[" and not structure.brackets and not structure.expects_value:
            found.headers.append(token.start())
        pieces.append(piece)
        structure.take(token["sign"] or "")
        if structure.depth > MAX_DEPTH:
            raise too_deep(_where(document, token.start()))
        if structure.values > most_values:
            raise _too_many(_where(document, token.start()), f"{most_values:,} values")
        if structure.dotted_keys > MAX_DOTTED_KEYS:
            raise _too_many(_where(document, token.start()), f"{MAX_DOTTED_KEYS:,} dotted keys in a table")
    return found._replace(text="".join(pieces))


class _Structure:
    """Where a scan stands among brackets and keys, and how much it has passed."""

    def __init__(self) -> None:
        self.brackets: list[str] = []  # These are the open ones. A header's count as _HEADER.
        self.expects_value = False
        self.depth = 0
        self.values = 0
        self.dotted_keys = 0
        self._dots = 0

    def take(self, sign: str) -> None:
        """Passes a token. For a word or a string, the sign is empty."""
        if sign:
            self._count(sign)
            self._dots = self._dots + 1 if sign == "." else 0
            if sign == "[" and not self.expects_value:
                self.brackets.append(_HEADER)
                self.dotted_keys = 0
            elif sign in "[{":
                self.brackets.append(sign)
            elif sign in "]}" and self.brackets:
                self.brackets.pop()
            self.depth = len(self.brackets) + self._dots
        self.expects_value = sign == "=" or self.brackets[-1:] == ["["]

    def _count(self, sign: str) -> None:
        if sign == "=" and self._dots:
            self.dotted_keys += 1
        innermost = self.brackets[-1] if self.brackets else ""
        if sign == "=" or (sign, innermost) in ((",", "["), ("]", _HEADER)):
            self.values += 1


def _numbered(string: str, number: int) -> str:
    """The string, with its number and a colon at the start of its value."""
    string = LINE_END.sub("\n", string)
    quotes = _OPENING_QUOTES.match(string)
    assert quotes is not None
    return f"{quotes[0]}{number}:{string[quotes.end() :]}"


def too_deep(where: str) -> InputError:
    """The error for a file, or a line of one, that is nested past the limit."""
    return InputError(f"{where}: nested more than {MAX_DEPTH} deep, which no project's file is")


def _too_many(where: str, limit: str) -> InputError:
    return InputError(f"{where}: over {limit}, which no project's file has")


def _where(document: Document, offset: int) -> str:
    return f"{document.path}:{len(LINE_END.findall(document.text, 0, offset)) + 1}"
