"""Cures that change a few of the environment's files directly."""

from __future__ import annotations

import codecs
import json
import os
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass

from ..cures import DisableScriptLine, RemoveStaleMetadata, UnsetConfigVariable
from ..errors import GpuEnvError
from ..installers.packages import Change
from ..posix.files import replace_file
from .backup import delete, files_under, is_inside
from .files import read_or_empty, relative_path
from .guard import Refused
from .inventory import Inventory
from .steps import Action, Footprint, Step

_STATE = os.path.join("conda-meta", "state")
# This is a command and not a bare comment, because the line may be all that its `if` holds.
_DISABLED = b"true # disabled by gpu-env fix: "
_LIBRARY_PATH_RISK = (
    "No binary in this environment was found to rely on that LD_LIBRARY_PATH, but programs kept elsewhere can't be "
    "checked. If one then misses a library, undo brings the setting back."
)
_VARIABLE_RISK = "Your own programs may read that variable, which can't be checked. undo brings the setting back."


@dataclass
class Rewrite(Step):
    """Replaces the content of one file, provided that it is still as it was when the plan was made."""

    prefix: str
    path: str
    before: bytes
    after: bytes
    described: list[Action]

    @property
    def actions(self) -> list[Action]:
        return self.described

    @property
    def notes(self) -> list[str]:
        settings = " ".join(action.summary for action in self.described)
        return [_LIBRARY_PATH_RISK if "LD_LIBRARY_PATH" in settings else _VARIABLE_RISK]

    def footprint(self, inventory: Inventory) -> Footprint:
        if read_or_empty(os.path.join(self.prefix, self.path)) != self.before:
            raise GpuEnvError(f"{os.path.join(self.prefix, self.path)} has changed since the plan was made")
        return Footprint(written=[self.path])

    def run(self, folder: str) -> None:
        replace_file(os.path.join(self.prefix, self.path), self.after)


@dataclass
class DropMetadata(Step):
    """Deletes a .dist-info or .egg-info whose files another version has replaced."""

    prefix: str
    path: str
    changes: tuple[Change, ...]

    @property
    def actions(self) -> list[Action]:
        return [Action("remove-metadata", f"remove the stale record {self.path}", path=self.path)]

    def footprint(self, inventory: Inventory) -> Footprint:
        return Footprint(unlinked=list(files_under(self.prefix, self.path)))

    def run(self, folder: str) -> None:
        delete(os.path.join(self.prefix, self.path))


def _within(prefix: str, path: str) -> str:
    """The path relative to the prefix, through any links among its folders. Raises Refused if it leads outside."""
    folder, name = os.path.split(os.path.normpath(os.path.join(prefix, path)))
    relative = relative_path(os.path.join(os.path.realpath(folder), name), os.path.realpath(prefix))
    if not is_inside(relative):
        raise Refused(f"{path} lies outside the environment")
    return relative


def _is_valid_shell(script: bytes) -> bool:
    """Whether the shell can parse the script. Nothing in it is run."""
    shell = shutil.which("bash") or "/bin/sh"
    return subprocess.run([shell, "-n"], input=script, capture_output=True, env={}, check=False).returncode == 0


def _has_text(line: bytes, text: str) -> bool:
    """Whether the line still says what a check read there, however that decoded any bytes that are not UTF-8."""
    bare = line.removeprefix(codecs.BOM_UTF8).strip()
    readings = {bare.decode(errors=errors) for errors in ("replace", "surrogateescape")}
    return bool(line) and text.lstrip("\ufeff").strip() in readings


def _disabled(line: bytes) -> bytes:
    indent = line[: len(line) - len(line.lstrip())]
    return indent + _DISABLED + line.removeprefix(codecs.BOM_UTF8).lstrip()


def _is_continued(line: bytes) -> bool:
    return line.rstrip().endswith(b"\\")


def without_lines(script: bytes, cures: Sequence[DisableScriptLine]) -> bytes:
    """The script with these lines disabled. Raises Refused for a line that has changed, or does not stand alone."""
    lines = script.split(b"\n")
    for cure in cures:
        where = f"line {cure.line} of {cure.path}"
        index = cure.line - 1
        if not 0 <= index < len(lines) or not _has_text(lines[index], cure.text):
            raise Refused(f"{where} has changed since it was checked")
        spans_lines = _is_continued(lines[index]) or (index > 0 and _is_continued(lines[index - 1]))
        lines[index] = _disabled(lines[index])
        if spans_lines or (_is_valid_shell(script) and not _is_valid_shell(b"\n".join(lines))):
            raise Refused(f"{where} is part of a longer command, so it must be edited by hand")
    return b"\n".join(lines)


def script_steps(prefix: str, cures: Sequence[DisableScriptLine]) -> list[Step]:
    """A step for each script in which lines are to be disabled."""
    steps: list[Step] = []
    for named_path in dict.fromkeys(cure.path for cure in cures):
        path = _within(prefix, named_path)
        own_cures = sorted((cure for cure in cures if cure.path == named_path), key=lambda cure: cure.line)
        script = read_or_empty(os.path.join(prefix, path))
        edited = without_lines(script, own_cures)
        summaries = [f"disable line {cure.line} of {path}: {cure.text.strip()}" for cure in own_cures]
        actions = [Action("disable-line", summary, path=path) for summary in summaries]
        steps.append(Rewrite(prefix, path, before=script, after=edited, described=actions))
    return steps


def variable_steps(prefix: str, cures: Sequence[UnsetConfigVariable]) -> list[Step]:
    """The one step that takes these variables out of `conda env config vars`, or none if there are no cures."""
    if not cures:
        return []
    content = read_or_empty(os.path.join(prefix, _STATE))
    actions = []
    try:
        state = json.loads(content)
        for cure in cures:
            value = state["env_vars"].pop(cure.name)
            actions.append(Action("unset-variable", f"unset the config variable {cure.name}={value}", path=_STATE))
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        names = " and ".join(cure.name for cure in cures)
        raise Refused(f"{os.path.join(prefix, _STATE)} does not set {names}") from error
    return [Rewrite(prefix, _STATE, before=content, after=json.dumps(state).encode(), described=actions)]


def metadata_steps(inventory: Inventory, cures: Sequence[RemoveStaleMetadata]) -> list[Step]:
    """A step for each stale record that is to be deleted."""
    steps: list[Step] = []
    for cure in cures:
        path = _within(inventory.prefix, cure.path)
        if not path.endswith((".dist-info", ".egg-info")) or not os.path.lexists(os.path.join(inventory.prefix, path)):
            raise Refused(f"{cure.path} is not a package's record")
        stale = tuple(Change(item.package, None) for item in inventory.installed if item.record == path)
        steps.append(DropMetadata(inventory.prefix, path, stale))
    return steps
