"""Cures that change a few of the environment's files directly."""

from __future__ import annotations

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
from .backup import files_under, is_inside
from .files import read_or_empty
from .guard import Refused
from .inventory import Inventory
from .steps import Action, Footprint, Step

_STATE = os.path.join("conda-meta", "state")
# A command, not a bare comment: the line may be all that its `if` holds.
_DISABLED = b"true # disabled by gpu-env fix: "
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"
_LIBRARY_PATH_RISK = (
    "No binary in this environment was found to rely on that LD_LIBRARY_PATH, but programs kept elsewhere can't be "
    "checked. If one then misses a library, undo brings the setting back."
)
_VARIABLE_RISK = "Your own programs may read that variable, which can't be checked. undo brings the setting back."


@dataclass
class Rewrite(Step):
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
    prefix: str
    path: str
    changes: tuple[Change, ...]

    @property
    def actions(self) -> list[Action]:
        return [Action("remove-metadata", f"remove the stale record {self.path}", path=self.path)]

    def footprint(self, inventory: Inventory) -> Footprint:
        return Footprint(list(files_under(self.prefix, self.path)))

    def run(self, folder: str) -> None:
        place = os.path.join(self.prefix, self.path)
        (shutil.rmtree if os.path.isdir(place) and not os.path.islink(place) else os.unlink)(place)


def _within(prefix: str, path: str) -> str:
    folder, name = os.path.split(os.path.normpath(os.path.join(prefix, path)))
    relative = os.path.relpath(os.path.join(os.path.realpath(folder), name), os.path.realpath(prefix))
    if not is_inside(relative):
        raise Refused(f"{path} lies outside the environment")
    return relative


def _parses(script: bytes) -> bool:
    shell = shutil.which("bash") or "/bin/sh"
    return subprocess.run([shell, "-n"], input=script, capture_output=True, env={}, check=False).returncode == 0


def _bare(line: bytes) -> bytes:
    return line.removeprefix(_BYTE_ORDER_MARK).strip()


def without_lines(script: bytes, cures: Sequence[DisableScriptLine]) -> bytes:
    lines = script.split(b"\n")
    for cure in cures:
        where = f"line {cure.line} of {cure.path}"
        line = lines[cure.line - 1] if 0 < cure.line <= len(lines) else b""
        readings = {_bare(line).decode(errors=errors) for errors in ("replace", "surrogateescape")}
        if not line or cure.text.lstrip("\ufeff").strip() not in readings:
            raise Refused(f"{where} has changed since it was checked")
        previous = lines[cure.line - 2].rstrip() if cure.line > 1 else b""
        indent = line[: len(line) - len(line.lstrip())]
        lines[cure.line - 1] = indent + _DISABLED + line.removeprefix(_BYTE_ORDER_MARK).lstrip()
        continued = line.rstrip().endswith(b"\\") or previous.endswith(b"\\")
        if continued or (_parses(script) and not _parses(b"\n".join(lines))):
            raise Refused(f"{where} is part of a longer command, so it must be edited by hand")
    return b"\n".join(lines)


def script_steps(prefix: str, cures: Sequence[DisableScriptLine]) -> list[Step]:
    steps: list[Step] = []
    for named in dict.fromkeys(cure.path for cure in cures):
        path, own = _within(prefix, named), sorted((cure for cure in cures if cure.path == named), key=lambda c: c.line)
        script = read_or_empty(os.path.join(prefix, path))
        summaries = [f"disable line {cure.line} of {path}: {cure.text.strip()}" for cure in own]
        actions = [Action("disable-line", summary, path=path) for summary in summaries]
        steps.append(Rewrite(prefix, path, script, without_lines(script, own), actions))
    return steps


def variable_steps(prefix: str, cures: Sequence[UnsetConfigVariable]) -> list[Step]:
    if not cures:
        return []
    content = read_or_empty(os.path.join(prefix, _STATE))
    try:
        state = json.loads(content)
        summaries = [f"unset the config variable {cure.name}={state['env_vars'].pop(cure.name)}" for cure in cures]
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        names = " and ".join(cure.name for cure in cures)
        raise Refused(f"{os.path.join(prefix, _STATE)} does not set {names}") from error
    actions = [Action("unset-variable", summary, path=_STATE) for summary in summaries]
    return [Rewrite(prefix, _STATE, content, json.dumps(state).encode(), actions)]


def metadata_steps(inventory: Inventory, cures: Sequence[RemoveStaleMetadata]) -> list[Step]:
    steps: list[Step] = []
    for cure in cures:
        path = _within(inventory.prefix, cure.path)
        if not path.endswith((".dist-info", ".egg-info")) or not os.path.lexists(os.path.join(inventory.prefix, path)):
            raise Refused(f"{cure.path} is not a package's record")
        stale = tuple(Change(item.package, None) for item in inventory.installed if item.record == path)
        steps.append(DropMetadata(inventory.prefix, path, stale))
    return steps
