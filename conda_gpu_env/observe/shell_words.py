"""Expands a shell's words, and evaluates its plain tests, without running anything."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

_NAME = re.compile(r"[A-Za-z_]\w*")
# What stands between the braces of ${NAME}, ${NAME:-word} or ${NAME:+word}. The colon may be left out.
_IN_BRACES = re.compile(r"(?P<name>[A-Za-z_]\w*)(?:(?P<colon>:?)(?P<sign>[-+])(?P<word>.*))?", re.DOTALL)
# The command that TensorFlow's installation guide gave for finding a wheel.
_PRINT_MODULE_FILE = re.compile(r"""python3? +-c +(["'])import (?P<module>[\w.]+) *; *print\(\2\.__file__\)\1""")
_TEST = re.compile(r"\[\[? +(?P<negation>! +)?(?P<words>.*?) +\]\]?")
_WORD = re.compile(r"""(?:"[^"]*"|'[^']*'|\S)+""")
_END_OF_LINE = re.compile(r"[\s;]+(#.*)?")
_WORD_SEPARATORS = " \t;&|"
_ESCAPED_IN_QUOTES = '$"\\`'  # between double quotes, a backslash before any other character stays
_CLOSING_BRACKETS = {"(": ")", "{": "}"}
_MAX_NESTING = 20


class Unknown(Exception):
    """The value can't be told without running the script."""


class Files(NamedTuple):
    """The questions about files that reading a script can raise. The caller answers them."""

    exists: Callable[[str], bool]
    read: Callable[[str], str]
    locate_module: Callable[[str], str | None]  # the file that Python would import for a module's name


class WordExpander:
    """A shell's variables, and the values that words have with them."""

    def __init__(self, variables: Mapping[str, str], files: Files) -> None:
        self.variables = dict(variables)
        self.unknown: set[str] = set()  # the variables whose values can't be told
        self._files = files

    def word(self, text: str, depth: int = 0, whole: bool = False) -> str:
        """The value of the word that `text` starts with. Raises Unknown if more than a comment follows it.

        With `whole`, all of the text is one word, spaces included. `depth` counts the expansions around this one.
        """
        if depth > _MAX_NESTING:
            raise Unknown
        value = ""
        position = 0
        quoted = False  # whether the position is between double quotes
        while position < len(text):
            if text[position] == '"':
                quoted = not quoted
                position += 1
            elif text[position] in _WORD_SEPARATORS and not quoted and not whole:
                if not _END_OF_LINE.fullmatch(text, position):
                    raise Unknown
                break
            else:
                piece, position = self._piece(text, position, depth, quoted=quoted)
                value += piece
        if quoted:
            raise Unknown
        return value

    def _piece(self, text: str, start: int, depth: int, *, quoted: bool) -> tuple[str, int]:
        """The value of the character, string, escape or expansion at `start`, and the position after it."""
        character = text[start]
        if character == "`":
            raise Unknown
        if character == "$":
            return self._dollar(text, start, depth)
        if character == "\\":
            return _escape(text, start, quoted=quoted)
        if character == "'" and not quoted:
            return _single_quoted(text, start)
        starts_a_path = start == 0 or text[start - 1] == ":"
        if character == "~" and starts_a_path and not quoted:
            return self.variables.get("HOME", "~"), start + 1
        return character, start + 1

    def _dollar(self, text: str, start: int, depth: int) -> tuple[str, int]:
        """The value of the $(command), ${parameter} or $NAME at `start`, and the position after it."""
        if text.startswith("$(", start):
            command, end = _bracketed(text, start + 1)
            return self._output_of(command.strip(), depth), end
        if text.startswith("${", start):
            parameter, end = _bracketed(text, start + 1)
            return self._parameter(parameter, depth), end
        name = _NAME.match(text, start + 1)
        if not name:
            raise Unknown
        return self._parameter(name[0], depth), name.end()

    def _parameter(self, text: str, depth: int) -> str:
        """The value of ${text}."""
        parts = _IN_BRACES.fullmatch(text)
        if not parts or parts["name"] in self.unknown:
            raise Unknown
        value = self.variables.get(parts["name"], "")
        # With a colon, an empty variable counts as unset.
        is_set = bool(value) if parts["colon"] else parts["name"] in self.variables
        if parts["sign"] == "+":
            return self.word(parts["word"], depth + 1, whole=True) if is_set else ""
        if parts["sign"] == "-" and not is_set:
            return self.word(parts["word"], depth + 1, whole=True)
        return value

    def _output_of(self, command: str, depth: int) -> str:
        """What a command would print. Only dirname, and Python printing a module's file, are understood."""
        if command.startswith("dirname "):
            argument = command.removeprefix("dirname ").strip()
            return os.path.dirname(self.word(argument, depth + 1))
        printing = _PRINT_MODULE_FILE.fullmatch(command)
        path = self._files.locate_module(printing["module"]) if printing else None
        if not path:
            raise Unknown
        return path

    def test(self, condition: str) -> bool | None:
        """The result of a plain `[ ... ]` or `[[ ... ]]`. It is None for anything else."""
        parts = _TEST.fullmatch(condition)
        if not parts:
            return None
        try:
            holds = self._holds([self.word(word) for word in _WORD.findall(parts["words"])])
        except Unknown:
            return None
        return not holds if parts["negation"] else holds

    def _holds(self, words: list[str]) -> bool:
        """Whether the test with these expanded words is true."""
        if len(words) == 2:
            operator, operand = words
            if operator == "-n":
                return operand != ""
            if operator == "-z":
                return operand == ""
            if operator in ("-d", "-e", "-f"):
                return self._files.exists(operand)
        if len(words) == 3:
            left, operator, right = words
            is_pattern = any(wildcard in right for wildcard in "*?[")
            if operator in ("=", "==") and not is_pattern:
                return left == right
            if operator == "!=" and not is_pattern:
                return left != right
        raise Unknown


def _escape(text: str, start: int, *, quoted: bool) -> tuple[str, int]:
    """The value of the backslash at `start` with the character that follows it, and the position after both."""
    if start + 1 == len(text):  # The word goes on in the next line.
        raise Unknown
    escaped = text[start + 1]
    if quoted and escaped not in _ESCAPED_IN_QUOTES:
        return "\\" + escaped, start + 2
    return escaped, start + 2


def _single_quoted(text: str, start: int) -> tuple[str, int]:
    """The text between the quote at `start` and the next one, and the position after that."""
    closing = text.find("'", start + 1)
    if closing == -1:
        raise Unknown
    return text[start + 1 : closing], closing + 1


def _bracketed(text: str, start: int) -> tuple[str, int]:
    """The text between the bracket at `start` and the one that closes it, and the position after that."""
    opening = text[start]
    open_count = 0
    for position in range(start, len(text)):
        if text[position] == opening:
            open_count += 1
        elif text[position] == _CLOSING_BRACKETS[opening]:
            open_count -= 1
        if open_count == 0:
            return text[start + 1 : position], position + 1
    raise Unknown
