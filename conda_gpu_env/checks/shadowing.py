"""Checks for libraries from outside the environment that would be loaded instead of its own."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import NamedTuple

from ..activation.nvidia.components import component_of
from ..activation.nvidia.system import is_view
from ..activation.posix.paths import LIBRARY_PATH, split_path
from ..activation.reading.versions import dotted
from ..activation.variables import record
from ..activation.views.store import STATE
from ..findings import Finding
from ..observe.snapshot import Snapshot
from ..resolve.libraries import resolve_libraries
from ..resolve.loader import Load
from ..resolve.resolution import copy_at, describe_file, version_at
from .advice import by_hand, cure_at, evidence_of
from .nvjitlink import loads_of, unmet_symbols
from .subject import Subject


class _Intruder(NamedTuple):
    """A library that is loaded from elsewhere, although the environment has a copy that fits."""

    load: Load
    own_path: str

    @property
    def folder(self) -> str:
        return os.path.dirname(self.load.path)


def shadowed(subject: Subject) -> Iterator[Finding]:
    """Libraries that shadow the environment's once it is activated, or else in the calling shell as it is."""
    snapshot = subject.snapshot
    if _intruders(subject, subject.now.loads):
        yield from _shadowing_in(subject, subject.now.loads)
    elif snapshot.caller.get(record.PREFIX, snapshot.target.prefix) != snapshot.target.prefix:
        yield from _shadowing_by_active_environment(subject)


def _shadowing_by_active_environment(subject: Subject) -> Iterator[Finding]:
    """The finding for a shell in which another environment's hooks have run.

    Activating this environment would take the other's view away, but starting its Python by its path would not.
    """
    snapshot = subject.snapshot
    loads = resolve_libraries(subject.build, snapshot, subject.table, snapshot.caller)
    for finding in _shadowing_in(subject, loads):
        if snapshot.hooks_act:
            consequence = "This affects only this shell, and the hooks load the right copy first."
            finding = finding._replace(severity="note", consequence=consequence)
        yield finding._replace(remedy="Activate this environment before you start its Python.")


def _shadowing_in(subject: Subject, loads: dict[str, Load]) -> Iterator[Finding]:
    """The one finding for all the intruders among these loads. It is an error if one of them is known to do harm."""
    snapshot = subject.snapshot
    # The hooks put the system's toolkit first on purpose where the environment has only a part of one.
    intended_folders = snapshot.preview.decision.library_folders
    intruders = [intruder for intruder in _intruders(subject, loads) if intruder.folder not in intended_folders]
    if not intruders:
        return

    worst = next((intruder for intruder in intruders if _harm(subject, loads, intruder)), intruders[0])
    harm = _harm(subject, loads, worst)
    via = worst.load.winner.via if worst.load.winner else ""
    source = snapshot.user.blame(LIBRARY_PATH, worst.folder)
    hooks_suffice = not snapshot.hooks_act and not _intruders(subject, subject.hooked.loads)
    contests = [
        f"{describe_file(load.path, snapshot)} is found before {describe_file(own, snapshot)}"
        for load, own in intruders
    ]
    yield Finding(
        id="library-shadowed",
        severity="error" if harm else "warning",
        summary=f"{subject.build.label} would load {worst.load.name} from {_describe_folder(worst.folder, snapshot)} "
        f"by way of {via}, instead of the environment's own.",
        evidence=(*contests, *evidence_of(source)),
        consequence=harm or "It will run on libraries that were not installed for it.",
        remedy=by_hand(source, f"Take {worst.folder} off {via}"),
        cures=subject.hooks if hooks_suffice else cure_at(source),
    )


def _intruders(subject: Subject, loads: dict[str, Load]) -> list[_Intruder]:
    survey = subject.survey
    intruders = []
    for name, load in loads.items():
        if not load.ok or not component_of(name) or copy_at(load.path, subject.snapshot):
            continue
        for copy in (*survey.selection.copies, *survey.copies):  # The copies that the view holds come first.
            if name in copy.names and subject.build.accepts(copy):
                intruders.append(_Intruder(load, f"{copy.folder}/{name}"))
                break
    return intruders


def _harm(subject: Subject, loads: dict[str, Load], intruder: _Intruder) -> str:
    """A sentence that says what the intruder will cause. It is empty if that can't be told."""
    snapshot = subject.snapshot
    component = component_of(intruder.load.name)
    version = version_at(intruder.load.path, snapshot)
    own_version = version_at(intruder.own_path, snapshot)

    if component == "nvjitlink":
        unmet = unmet_symbols(subject, loads, intruder.load)
        if unmet is None and version and version[:2] < own_version[:2]:  # The versions must stand in for the symbols.
            unmet = {"__nvJitLink..."}
        if unmet:
            return f'cuSPARSE will fail to load, with "undefined symbol: {min(unmet)}".'
    if component == "cudnn" and version and version[:2] < subject.cudnn_floor:
        return f"It needs cuDNN {dotted(subject.cudnn_floor)} or later, and will refuse this one."
    loads_own_parts_too = any(copy_at(load.path, snapshot) for load in loads_of(component, loads))
    if loads_own_parts_too and version[:3] != own_version[:3]:
        return "Parts of two releases of one library will meet, and fail with an undefined symbol or a version error."
    return ""


def _describe_folder(folder: str, snapshot: Snapshot) -> str:
    """The folder, or the environment that it belongs to if it is a view."""
    if not is_view(folder):
        return folder
    if folder in split_path(snapshot.added_to_caller(LIBRARY_PATH)):
        environment = snapshot.caller.get(record.PREFIX)
    else:
        environment = folder.partition(f"/{STATE}/")[0]
    return f"the view of another environment, {environment},"
