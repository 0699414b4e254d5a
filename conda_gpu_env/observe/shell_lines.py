"""Recognises the lines of a shell script by their look: which open or close a block, and which leave the script."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

BlockKind = Literal["if", "function", "loop or case", "group"]

_QUOTED_OR_COMMENT = re.compile(r""""[^"]*"|'[^']*'|(?:^|\s)#.*""")
_HERE_DOCUMENT = re.compile(r"(?<!<)<<-? *\\?[\"']?(?P<end_mark>[A-Za-z_]\w*)")
_KEYWORD_OR_FUNCTION = re.compile(r"\s*(?:(?P<keyword>if|for|while|until|case|function)\b|\w+\s*\(\))")
_BRANCH = re.compile(r"(?P<keyword>if|elif|else)\b *(?P<condition>.*?)(?: ?; *then)?(?: +#.*)?")
_ENDS_IN_OPEN_BRACKET = re.compile(r"[{(]\s*$")
_GROUP_AFTER_CONDITION = re.compile(r"(?:&&|\|\|) *\{ ")
# One of fi, done, esac, } and ) that is followed by no more than a redirection or a comment.
_CLOSES = re.compile(r"(?:(?:^|;)\s*(?:fi|done|esac|\})|^\s*\))\s*(?:[<>|&\d].*|#.*)?$")
_RETURN_OR_EXIT = re.compile(r"(?:^|[;{)]|&&|\|\||\bthen|\belse)\s*(?:return|exit)(?=[\s;]|$)")
# The forms of a guard: `[ ... ] && return`, `[ ... ] || return` and `if [ ... ]; then return; fi`.
_AND_GUARD = re.compile(r"(?P<test>\[.*\]) *&& *(?:\{[^|&]*; *|\{ *)?(?:return|exit)\b.*")
_OR_GUARD = re.compile(r"(?P<test>\[.*\]) *\|\| *(?:\{[^|&]*; *|\{ *)?(?:return|exit)\b.*")
_IF_GUARD = re.compile(r"if +(?P<test>\[.*\]) *; *then +(?:[^|&]*; *)?(?:return|exit)\b[ \d]*; *fi\b.*")
# Some of these patterns backtrack, so they are not tried on a line of this many characters or more.
_LINE_LIMIT = 4096


class Branch(NamedTuple):
    """The start of one branch of an `if`."""

    keyword: str  # "if", "elif" or "else"
    condition: str


class Guard(NamedTuple):
    """A line that leaves the script, or does not, by the result of one plain test."""

    test: str
    leaves_if: bool


class Line(NamedTuple):
    """A line of a script that holds a command."""

    number: int
    text: str
    is_continued: bool  # it goes on from the line before, which may decide whether it runs

    def block_opened(self) -> BlockKind | None:
        """The kind of block that the line opens, if any. A group is a list of commands in braces or parentheses."""
        found = _KEYWORD_OR_FUNCTION.match(self.text)
        if not found:
            return "group" if _ENDS_IN_OPEN_BRACKET.search(_code(self.text)) else None
        if found["keyword"] == "if":
            return "if"
        if found["keyword"] in ("for", "while", "until", "case"):
            return "loop or case"
        return "function"

    def closes_block(self) -> bool:
        """Whether the line ends with the word or bracket that closes a block."""
        return bool(_CLOSES.search(self.text))

    def is_self_contained(self) -> bool:
        """Whether the line closes the block that it opens, as a guard or `test || { ...; }` does."""
        if len(self.text) >= _LINE_LIMIT or not self.closes_block():
            return False
        if self.guard():
            return True
        return bool(_GROUP_AFTER_CONDITION.search(self.text)) and not _KEYWORD_OR_FUNCTION.match(self.text)

    def branch(self) -> Branch | None:
        """The branch of an `if` that the line starts, if any."""
        if len(self.text) >= _LINE_LIMIT:
            return None
        found = _BRANCH.fullmatch(self.text.strip())
        return Branch(found["keyword"], found["condition"]) if found else None

    def may_leave(self) -> bool:
        """Whether the line has a `return` or an `exit` command anywhere."""
        return len(self.text) < _LINE_LIMIT and bool(_RETURN_OR_EXIT.search(_code(self.text)))

    def always_leaves(self) -> bool:
        """Whether the line's first command is `return` or `exit`."""
        return self.text.split()[0].rstrip(";") in ("return", "exit")

    def guard(self) -> Guard | None:
        """The guard that the line is, if it has one of the known forms."""
        text = self.text.strip()
        if found := _AND_GUARD.fullmatch(text):
            return Guard(found["test"], leaves_if=True)
        if found := _OR_GUARD.fullmatch(text):
            return Guard(found["test"], leaves_if=False)
        if found := _IF_GUARD.fullmatch(text):
            return Guard(found["test"], leaves_if=True)
        return None


def command_lines(script: str) -> Iterator[Line]:
    """The script's lines, without comments, here-documents and the lines that `fix` disabled with "true #"."""
    end_mark = None  # the word that ends the here-document that is being passed over
    is_continued = False
    for number, text in enumerate(script.split("\n"), 1):
        if end_mark:
            if text.strip() == end_mark:
                end_mark = None
        elif not text.lstrip().startswith(("#", "true #")):
            yield Line(number, text, is_continued)
            code = _code(text)
            if "<<" in code and (here_document := _HERE_DOCUMENT.search(text)):
                end_mark = here_document["end_mark"]
            is_continued = code.rstrip().endswith(("\\", "&&", "||", "|"))


def _code(text: str) -> str:
    """A line without its quoted strings and its comment."""
    return _QUOTED_OR_COMMENT.sub("", text)
