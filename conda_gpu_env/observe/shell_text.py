"""Follows the assignments in a shell script without running any of it.

Many answers here have three values: True, False, and None for "can't be told without running the script".
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from .shell_lines import Line, command_lines
from .shell_words import Files, Unknown, WordExpander

_ASSIGNMENT = re.compile(r"\s*(?:export\s+|declare\s+-x\s+)?(?P<name>[A-Za-z_]\w*)=(?P<word>.*)")
_ASSIGNED_NAMES = re.compile(r"(?:^|[\s;])([A-Za-z_]\w*)\+?=")
_UNSET = re.compile(r"\s*unset\s+(?:-v\s+)?(?P<names>[\w ]+?)\s*(?:#.*)?")
_EXPORT = re.compile(r"\s*(?:export|declare\s+-x)(?P<arguments>\s.*)")
_EXPORTED_NAMES = re.compile(r"(?:^|\s)([A-Za-z_]\w*)(?==|\s|;|$)")
_EXPORT_ALL = re.compile(r"\s*set +-\w*a")
_SOURCE = re.compile(r"\s*(?:source|\.)\s+(?P<word>.*)")
# A command that runs code which may set any variable: another script, or a cluster's `module` or `ml`.
_RUNS_OTHER_CODE = re.compile(r"(?:^|&&|;|\bthen\b)\s*(?:source|\.|module|ml)\s")
_DOUBTFUL_AFTER_OTHER_CODE = ("LD_LIBRARY_PATH", "XLA_FLAGS")
_MAX_SOURCING_DEPTH = 3
_MAX_SOURCED_FILES = 20


class Assignment(NamedTuple):
    """A line that sets or unsets a variable, or that may do so."""

    name: str
    value: str | None  # None where the line unsets the variable, or is not understood
    path: str  # of the script, or of one that it sources
    line: int
    text: str
    understood: bool = True


class _Block(NamedTuple):
    """An `if`, a loop, a function or a group that the current line is inside."""

    running: bool | None  # whether the current branch runs
    taken: bool | None  # whether this branch or an earlier one runs
    is_function: bool = False  # a return in it does not end the script

    def next_branch(self, holds: bool | None) -> _Block:
        """The block in its next branch, given whether that branch's condition holds."""
        if self.taken is True or holds is False:
            return _Block(running=False, taken=self.taken)
        if self.taken is None:  # This branch runs only if the earlier ones did not, which can't be told.
            return _Block(running=None, taken=holds)
        return _Block(running=holds, taken=holds)


class Expander(WordExpander):
    """A model of a shell, whose variables change as it follows scripts.

    A `hopeful` one takes each doubtful branch. That serves to find the line behind a value that is known to be set.
    """

    def __init__(self, variables: Mapping[str, str], files: Files, hopeful: bool = False) -> None:
        super().__init__(variables, files)
        self.exported = set(variables)
        self._hopeful = hopeful
        self._exports_all = False  # whether `set -a` was seen
        self._sourced_files = 0

    def follow(self, script: str, path: str = "", depth: int = 0) -> Iterator[Assignment]:
        """Applies and yields each assignment in turn, up to a return or an exit.

        What a loop, a function or a doubtful branch does is unknown, and so is all that follows a doubtful return.
        `depth` counts the scripts through which this one was sourced.
        """
        blocks: list[_Block] = []
        may_have_left = False
        for line in command_lines(script):
            is_self_contained = line.is_self_contained()
            if not is_self_contained:
                self._enter_block(line, blocks)
            if not any(block.running is False for block in blocks):
                is_sure_to_run = all(block.running for block in blocks) and not line.is_continued
                self._note_exports(line)
                if is_sure_to_run and not may_have_left:
                    yield from self._run(line, path, depth)
                else:
                    yield from self._doubt(line, path)
                leaves = self._leaves(line, blocks)
                if leaves and is_sure_to_run:
                    return
                if leaves is not False and not self._hopeful:
                    may_have_left = True
            if blocks and not is_self_contained and line.closes_block():
                blocks.pop()

    def _enter_block(self, line: Line, blocks: list[_Block]) -> None:
        """Opens the block, or moves to the branch, that this line begins."""
        kind = line.block_opened()
        # A function's opening brace may have a line of its own.
        begins_a_body = line.text.strip() == "{" and bool(blocks) and blocks[-1].is_function
        if kind == "if":
            blocks.append(_Block(running=False, taken=False))
        elif kind and not begins_a_body:
            blocks.append(_Block(running=None, taken=None, is_function=kind == "function"))
        if blocks and (kind == "if" or line.branch()):
            blocks[-1] = blocks[-1].next_branch(self._condition_holds(line))

    def _condition_holds(self, line: Line) -> bool | None:
        """Whether the condition of the branch that this line starts is true."""
        branch = line.branch()
        if branch and branch.keyword == "else":
            return True
        holds = self.test(branch.condition) if branch else None
        if holds is None and self._hopeful:
            return True
        return holds

    def _leaves(self, line: Line, blocks: list[_Block]) -> bool | None:
        """Whether the script ends at this line, if the line runs."""
        if any(block.is_function for block in blocks) or not line.may_leave():
            return False
        if self._hopeful:  # The variables are those from after the script ran, so a guard's test would mislead.
            return line.always_leaves() and not blocks
        if line.always_leaves():
            return True
        guard = line.guard()
        if not guard:
            return None
        holds = self.test(guard.test)
        return None if holds is None else holds == guard.leaves_if

    def _note_exports(self, line: Line) -> None:
        if export := _EXPORT.match(line.text):
            self.exported.update(_EXPORTED_NAMES.findall(export["arguments"]))
        if _EXPORT_ALL.match(line.text):
            self._exports_all = True

    def _run(self, line: Line, path: str, depth: int) -> Iterator[Assignment]:
        """Applies a line that is sure to run, and yields its assignments."""
        try:
            if assignment := _ASSIGNMENT.fullmatch(line.text):
                value = self.word(assignment["word"])
                self._assign(assignment["name"], value)
                yield Assignment(assignment["name"], value, path, line=line.number, text=line.text)
                return
            if sourced := self._file_to_source(line, depth):
                self._sourced_files += 1
                yield from self.follow(self._files.read(sourced), sourced, depth + 1)
                return
        except Unknown:
            pass
        if unset := _UNSET.fullmatch(line.text):
            for name in unset["names"].split():
                self.variables.pop(name, None)
                yield Assignment(name, None, path, line=line.number, text=line.text)
        yield from self._doubt(line, path)

    def _assign(self, name: str, value: str) -> None:
        self.variables[name] = value
        self.unknown.discard(name)
        if self._exports_all:
            self.exported.add(name)

    def _file_to_source(self, line: Line, depth: int) -> str | None:
        """The file that the line sources, if it can be followed. A relative path depends on the working directory."""
        source = _SOURCE.fullmatch(line.text)
        if not source or depth >= _MAX_SOURCING_DEPTH or self._sourced_files >= _MAX_SOURCED_FILES:
            return None
        path = self.word(source["word"])
        return path if path.startswith("/") else None

    def _doubt(self, line: Line, path: str) -> Iterator[Assignment]:
        """Yields, as not understood, each variable that the line may change."""
        for name in _ASSIGNED_NAMES.findall(line.text):
            self.unknown.add(name)
            yield Assignment(name, None, path, line=line.number, text=line.text, understood=False)
        if _RUNS_OTHER_CODE.search(line.text):
            for name in _DOUBTFUL_AFTER_OTHER_CODE:
                yield Assignment(name, None, path, line=line.number, text=line.text, understood=False)
