"""Follows the assignments in a shell script without running any of it."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

_ASSIGNMENT = re.compile(r"\s*(?:export\s+|declare\s+-x\s+)?([A-Za-z_]\w*)=(.*)")
_UNSET = re.compile(r"\s*unset\s+(?:-v\s+)?([\w ]+?)\s*(?:#.*)?")
_EXPORT = re.compile(r"\s*(?:export|declare\s+-x)(\s.*)")
_SOURCE = re.compile(r"\s*(?:source|\.)\s+(.*)")
_RUNS_MORE = re.compile(r"(?:^|&&|;|\bthen\b)\s*(?:source|\.|module|ml)\s")
_BRANCH = re.compile(r"(if|elif|else)\b *(.*?)(?: ?; *then)?(?: +#.*)?")
_TEST = re.compile(r"\[\[? +(! +)?(.*?) +\]\]?")
_WORD = re.compile(r"""(?:"[^"]*"|'[^']*'|\S)+""")
_OPENS = re.compile(r"\s*(?:(if|for|while|until|case|function)\b|(\w+\s*\(\)))")
_GROUP = re.compile(r"[{(]\s*$")
_WHOLE_GROUP = re.compile(r"(?:&&|\|\|) *\{ ")
_CLOSES = re.compile(r"(?:(?:^|;)\s*(?:fi|done|esac|\})|^\s*\))\s*(?:[<>|&\d].*|#.*)?$")
_LEAVES = re.compile(r"(?:^|[;{)]|&&|\|\||\bthen|\belse)\s*(?:return|exit)(?=[\s;]|$)")
# A line that leaves on a condition, which is a plain test or else can't be told.
_GUARDS = (
    (re.compile(r"(\[.*\]) *&& *(?:\{[^|&]*; *|\{ *)?(?:return|exit)\b.*"), True),
    (re.compile(r"(\[.*\]) *\|\| *(?:\{[^|&]*; *|\{ *)?(?:return|exit)\b.*"), False),
    (re.compile(r"if +(\[.*\]) *; *then +(?:[^|&]*; *)?(?:return|exit)\b[ \d]*; *fi\b.*"), True),
)
_HERE_DOCUMENT = re.compile(r"(?<!<)<<-? *\\?[\"']?([A-Za-z_]\w*)")
_QUOTED_OR_COMMENT = re.compile(r""""[^"]*"|'[^']*'|(?:^|\s)#.*""")
_PARAMETER = re.compile(r"([A-Za-z_]\w*)(?:(:?[-+])(.*))?", re.DOTALL)
# The form that TensorFlow's installation guide gave for finding a wheel.
_MODULE_FILE = re.compile(r"""python3? +-c +(["'])import ([\w.]+) *; *print\(\2\.__file__\)\1""")
_NESTING_LIMIT, _SOURCING_LIMIT, _LINE_LIMIT = 20, 3, 4096


class Unknown(Exception):
    """Only running it would tell."""


class Assignment(NamedTuple):
    name: str
    value: str | None  # None unsets
    path: str  # of the script, or of one that it sources
    line: int
    text: str
    understood: bool = True


class Files(NamedTuple):
    exists: Callable[[str], bool]
    read: Callable[[str], str]
    locate_module: Callable[[str], str | None]


class _Block(NamedTuple):
    """None stands for "can't be told"."""

    running: bool | None
    taken: bool | None  # whether this branch or an earlier one runs
    is_function: bool = False  # a return in it does not end the script

    def next_branch(self, holds: bool | None) -> _Block:
        if self.taken or holds is False:
            return _Block(False, self.taken)
        return _Block(holds if self.taken is False else None, holds)


class Expander:
    def __init__(self, variables: Mapping[str, str], files: Files, hopeful: bool = False) -> None:
        """`hopeful` takes a doubtful branch: for finding the line behind a value that is known to be set."""
        self.variables = dict(variables)
        self.unknown: set[str] = set()
        self.exported = set(variables)
        self._files, self._hopeful = files, hopeful
        self._exports_all, self._sourced = False, 0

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
        path = module and self._files.locate_module(module[2])
        if not path:
            raise Unknown
        return path

    def test(self, condition: str) -> bool | None:
        """The result of a plain `[ ... ]`; None for anything else."""
        parts = _TEST.fullmatch(condition)
        try:
            words = [self.word(word) for word in _WORD.findall(parts[2])] if parts else []
        except Unknown:
            return None
        if len(words) == 2 and words[0] in ("-n", "-z", "-d", "-e", "-f"):
            holds = {"-n": bool(words[1]), "-z": not words[1]}.get(words[0], self._files.exists(words[1]))
        elif len(words) == 3 and words[1] in ("=", "==", "!=") and not re.search(r"[*?[]", words[2]):
            holds = (words[0] == words[2]) != (words[1] == "!=")
        else:
            return None
        return holds != bool(parts and parts[1])

    def follow(self, script: str, path: str = "", depth: int = 0) -> Iterator[Assignment]:
        """Applies each assignment in turn, up to a return or an exit.

        What a loop, a function or a doubtful branch does is unknown, and so is all that follows a doubtful return.
        """
        blocks: list[_Block] = []
        may_have_left = False
        for number, text, is_continued in _command_lines(script):
            is_whole = _is_whole(text)
            if not is_whole:
                self._enter(blocks, text)
            running = {block.running for block in blocks}
            if False not in running:
                sure = None not in running and not is_continued
                yield from self._statement(Assignment("", None, path, number, text, sure and not may_have_left), depth)
                leaves = self._leaves(text, blocks)
                if leaves and sure:
                    return
                may_have_left |= leaves is not False and not self._hopeful
            if blocks and not is_whole and _CLOSES.search(text):
                blocks.pop()

    def _enter(self, blocks: list[_Block], text: str) -> None:
        """Opens the block, or moves to the branch, that this line begins."""
        opens = _OPENS.match(text)
        keyword = opens and opens[1]
        if keyword == "if":
            blocks.append(_Block(False, False))
        elif opens:
            blocks.append(_Block(None, None, is_function=keyword in ("function", None)))
        elif _GROUP.search(_QUOTED_OR_COMMENT.sub("", text)) and not (
            text.strip() == "{" and blocks and blocks[-1].is_function
        ):
            blocks.append(_Block(None, None))
        branch = _BRANCH.fullmatch(text.strip()) if len(text) < _LINE_LIMIT else None
        if blocks and (branch or keyword == "if"):
            holds = True if branch and branch[1] == "else" else self.test(branch[2] if branch else "")
            blocks[-1] = blocks[-1].next_branch(True if holds is None and self._hopeful else holds)

    def _leaves(self, text: str, blocks: list[_Block]) -> bool | None:
        """Whether the script ends at this line, if the line runs; None where that can't be told."""
        if len(text) >= _LINE_LIMIT or any(block.is_function for block in blocks):
            return False
        if not _LEAVES.search(_QUOTED_OR_COMMENT.sub("", text)):
            return False
        unconditional = text.split()[0].rstrip(";") in ("return", "exit")
        if self._hopeful:  # the variables are those of after the script ran, so a guard's test would mislead
            return unconditional and not blocks
        if unconditional:
            return True
        for form, leaves_if in _GUARDS:
            if guard := form.fullmatch(text.strip()):
                holds = self.test(guard[1])
                return None if holds is None else holds == leaves_if
        return None

    def _statement(self, line: Assignment, depth: int) -> Iterator[Assignment]:
        """`line` is understood if it is sure to run."""
        text = line.text
        assigned, unset, sourced = (form.fullmatch(text) for form in (_ASSIGNMENT, _UNSET, _SOURCE))
        if exported := _EXPORT.match(text):
            self.exported.update(re.findall(r"(?:^|\s)([A-Za-z_]\w*)(?==|\s|;|$)", exported[1]))
        self._exports_all |= bool(re.match(r"\s*set +-\w*a", text))
        try:
            if assigned and line.understood:
                self.variables[assigned[1]] = self.word(assigned[2])
                self.unknown.discard(assigned[1])
                self.exported.update([assigned[1]] * self._exports_all)
                yield line._replace(name=assigned[1], value=self.variables[assigned[1]])
                return
            if sourced and line.understood and depth < _SOURCING_LIMIT and self._sourced < _NESTING_LIMIT:
                path = self.word(sourced[1])
                if path.startswith("/"):
                    self._sourced += 1
                    yield from self.follow(self._files.read(path), path, depth + 1)
                    return
        except Unknown:
            pass
        for name in unset[1].split() if unset and line.understood else ():
            self.variables.pop(name, None)
            yield line._replace(name=name)
        for name in re.findall(r"(?:^|[\s;])([A-Za-z_]\w*)\+?=", text):
            self.unknown.add(name)
            yield line._replace(name=name, understood=False)
        for name in ("LD_LIBRARY_PATH", "XLA_FLAGS") if _RUNS_MORE.search(text) else ():
            yield line._replace(name=name, understood=False)


def _is_whole(text: str) -> bool:
    """Whether the line is a guard, or a test with its braces, which closes on the same line all that it opens."""
    if len(text) >= _LINE_LIMIT or not _CLOSES.search(text):
        return False
    if any(form.fullmatch(text.strip()) for form, _ in _GUARDS):
        return True
    return bool(_WHOLE_GROUP.search(text)) and not _OPENS.match(text)


def _command_lines(script: str) -> Iterator[tuple[int, str, bool]]:
    """Each line's number and text, and whether it goes on from the line before. Comments and here-documents are out."""
    end_mark, is_continued = None, False
    for number, text in enumerate(script.split("\n"), 1):
        if end_mark:
            end_mark = None if text.strip() == end_mark else end_mark
        elif not text.lstrip().startswith(("#", "true #")):
            yield number, text, is_continued
            code = _QUOTED_OR_COMMENT.sub("", text)
            here_document = _HERE_DOCUMENT.search(text) if "<<" in code else None
            end_mark = here_document[1] if here_document else None
            is_continued = code.rstrip().endswith(("\\", "&&", "||", "|"))


def _closing(text: str, start: int, opening: str, closing: str) -> int:
    """The position after the mark that closes the one at `start`."""
    depth = 1
    for position in range(start + 1, len(text)):
        depth += (text[position] == opening) - (text[position] == closing)
        if not depth:
            return position + 1
    raise Unknown
