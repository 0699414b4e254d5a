"""Follows the assignments in a shell script without running any of it."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

_ASSIGNMENT = re.compile(r"\s*(?:export\s+|declare\s+-x\s+)?([A-Za-z_]\w*)=(.*)")
_UNSET = re.compile(r"\s*unset\s+(?:-v\s+)?([\w ]+?)\s*(?:#.*)?")
_OPENS = re.compile(r"\s*(?:(if|for|while|until|case|function)\b|(\w+\s*\(\)))")
_CLOSES = re.compile(r"(?:^|;)\s*(?:fi|done|esac|\})\s*(?:#.*)?$")
_PARAMETER = re.compile(r"([A-Za-z_]\w*)(?:(:?[-+])(.*))?", re.DOTALL)
# The form that TensorFlow's installation guide gave for finding a wheel.
_MODULE_FILE = re.compile(r"""python3? +-c +(["'])import ([\w.]+) *; *print\(\2\.__file__\)\1""")
_NESTING_LIMIT = 20


class Unknown(Exception):
    """Only running it would tell."""


class Assignment(NamedTuple):
    name: str
    value: str | None  # None unsets
    line: int
    text: str
    understood: bool = True


class Expander:
    def __init__(self, variables: Mapping[str, str], locate_module: Callable[[str], str | None]) -> None:
        self.variables = dict(variables)
        self.unknown: set[str] = set()
        self._locate_module = locate_module

    def word(self, text: str, depth: int = 0, whole: bool = False) -> str:
        """The value of the word that `text` starts with; only a comment may follow. `whole` keeps spaces."""
        if depth > _NESTING_LIMIT:
            raise Unknown
        result, position, quoted = [], 0, False
        while position < len(text):
            character = text[position]
            end = position + 1
            if character == '"':
                quoted = not quoted
            elif character == "'" and not quoted:
                end = _closing(text, position, "", "'")
                result.append(text[position + 1 : end - 1])
            elif character == "\\" and end < len(text):
                result.append(text[end] if not quoted or text[end] in '$"\\`' else text[position : end + 1])
                end += 1
            elif character == "$":
                value, end = self._dollar(text, position, depth)
                result.append(value)
            elif character == "~" and not quoted and text[position - 1 : position] in ("", ":"):
                result.append(self.variables.get("HOME", "~"))
            elif character in "`\\" or (not quoted and not whole and character in " \t;&|"):
                if not re.fullmatch(r"[\s;]+(#.*)?", text[position:]):
                    raise Unknown
                break
            else:
                result.append(character)
            position = end
        if quoted:
            raise Unknown
        return "".join(result)

    def _dollar(self, text: str, position: int, depth: int) -> tuple[str, int]:
        opening = text[position + 1 : position + 2]
        if opening == "(":
            end = _closing(text, position + 1, "(", ")")
            return self._command(text[position + 2 : end - 1].strip(), depth), end
        if opening == "{":
            end = _closing(text, position + 1, "{", "}")
            parts = _PARAMETER.fullmatch(text[position + 2 : end - 1])
        else:
            parts = re.compile(r"([A-Za-z_]\w*)()()").match(text, position + 1)
            end = parts.end() if parts else 0
        if not parts or parts[1] in self.unknown:
            raise Unknown
        value, operator = self.variables.get(parts[1]), parts[2] or ""
        present = bool(value) if ":" in operator else value is not None
        if operator and present == operator.endswith("+"):
            return self.word(parts[3], depth + 1, whole=True), end
        return "" if operator.endswith("+") else value or "", end

    def _command(self, command: str, depth: int) -> str:
        if command.startswith("dirname "):
            return os.path.dirname(self.word(command[len("dirname ") :].strip(), depth + 1))
        module = _MODULE_FILE.fullmatch(command)
        path = module and self._locate_module(module[2])
        if not path:
            raise Unknown
        return path

    def follow(self, script: str) -> Iterator[Assignment]:
        """Applies each assignment in turn. An `if` is taken to hold; what a loop or a function does is unknown."""
        blocks: list[str] = []
        for number, text in enumerate(script.split("\n"), 1):
            if text.lstrip().startswith(("#", "true #")):
                continue
            if opens := _OPENS.match(text):
                blocks.append(opens[1] or "function")
            elif blocks[-1:] == ["if"] and re.match(r"\s*(else|elif)\b", text):
                blocks[-1] = "else"
            if "else" not in blocks:
                yield from self._statement(number, text, all(block == "if" for block in blocks))
            if blocks and _CLOSES.search(text):
                blocks.pop()

    def _statement(self, number: int, text: str, plain: bool) -> Iterator[Assignment]:
        assigned, unset = _ASSIGNMENT.fullmatch(text), _UNSET.fullmatch(text)
        try:
            if assigned and plain:
                self.variables[assigned[1]] = self.word(assigned[2])
                self.unknown.discard(assigned[1])
                yield Assignment(assigned[1], self.variables[assigned[1]], number, text)
                return
        except Unknown:
            pass
        for name in unset[1].split() if unset and plain else ():
            self.variables.pop(name, None)
            yield Assignment(name, None, number, text)
        for name in re.findall(r"(?:^|[\s;])([A-Za-z_]\w*)\+?=", text):
            self.unknown.add(name)
            yield Assignment(name, None, number, text, understood=False)


def _closing(text: str, start: int, opening: str, closing: str) -> int:
    """The position after the mark that closes the one at `start`."""
    depth = 1
    for position in range(start + 1, len(text)):
        depth += (text[position] == opening) - (text[position] == closing)
        if not depth:
            return position + 1
    raise Unknown
