"""Checks for libraries from outside the environment that would be loaded instead of its own."""

from __future__ import annotations

import os
from collections.abc import Iterator

from ..activation.nvidia.components import component_of
from ..activation.nvidia.system import is_view
from ..activation.reading.versions import dotted
from ..activation.variables import record
from ..findings import Finding, Severity
from ..resolve.libraries import resolve_libraries
from ..resolve.loader import Load
from ..resolve.resolution import copy_at, describe_file, version_at
from .advice import by_hand, cure_at, evidence_of
from .nvjitlink import unmet_symbols
from .subject import Subject


def _intruders(subject: Subject, loads: dict[str, Load]) -> list[tuple[Load, str]]:
    """Each library that comes from elsewhere although the environment has it, with the environment's."""
    snapshot, build = subject.snapshot, subject.build
    found = []
    for name, load in loads.items():
        if load.ok and component_of(name) and not copy_at(load.path, snapshot):
            own = [copy for copy in (*subject.survey.selection.copies, *subject.survey.copies) if name in copy.names]
            found += [(load, f"{copy.folder}/{name}") for copy in own if build.accepts(copy)][:1]
    return found


def _harm(subject: Subject, loads: dict[str, Load], load: Load, own: str) -> str:
    """What the intruder will cause, if it can be told."""
    snapshot, component = subject.snapshot, component_of(load.name)
    theirs, ours = version_at(load.path, snapshot), version_at(own, snapshot)
    if component == "nvjitlink":
        unmet = unmet_symbols(subject, loads, load)
        if unmet or (unmet is None and () < theirs[:2] < ours[:2]):
            return f'cuSPARSE will fail to load, with "undefined symbol: {min(unmet or ["__nvJitLink..."])}".'
    if component == "cudnn" and (1,) < theirs[:2] < subject.cudnn_floor:
        return f"It needs cuDNN {dotted(subject.cudnn_floor)} or later, and will refuse this one."
    family = (other for name, other in loads.items() if component_of(name) == component and other.ok)
    if theirs[:3] != ours[:3] and any(copy_at(other.path, snapshot) for other in family):
        return "Parts of two releases of one library will meet, and fail with an undefined symbol or a version error."
    return ""


def _whose(folder: str, subject: Subject) -> str:
    caller = subject.snapshot.caller
    if not is_view(folder):
        return folder
    recorded = folder in caller.get("_GPU_ENV_ADDED_LD_LIBRARY_PATH", "").split(":")
    other = caller.get(record.PREFIX) if recorded else folder.partition("/var/gpu-env/")[0]
    return f"the view of another environment, {other},"


def shadowed(subject: Subject) -> Iterator[Finding]:
    snapshot, loads = subject.snapshot, subject.now.loads
    intruders = _intruders(subject, loads)
    # Activating would take another environment's view away; starting this one's Python by its path would not.
    inherited = not intruders and snapshot.caller.get(record.PREFIX, snapshot.target.prefix) != snapshot.target.prefix
    cured = inherited and snapshot.hooks_act
    if inherited:
        loads = resolve_libraries(subject.build, snapshot, subject.table, snapshot.caller)
        intruders = _intruders(subject, loads)
    # The system's toolkit is put first on purpose, where the environment's is partial.
    meant = snapshot.preview.decision.library_folders
    intruders = [(load, own) for load, own in intruders if os.path.dirname(load.path) not in meant]
    if not intruders:
        return
    harms = [(_harm(subject, loads, load, own), load) for load, own in intruders]
    harm, worst = next((pair for pair in harms if pair[0]), harms[0])
    folder, via = os.path.dirname(worst.path), worst.winner.via if worst.winner else ""
    source = snapshot.user.blame("LD_LIBRARY_PATH", folder)
    severity: Severity = "note" if cured else "error" if harm else "warning"
    hooks_cure = not snapshot.hooks_act and not _intruders(subject, subject.hooked.loads)
    consequence = harm or "It will run on libraries that were not installed for it."
    yield Finding(
        "library-shadowed",
        severity,
        f"{subject.build.label} would load {worst.name} from {_whose(folder, subject)} by way of {via}, "
        "instead of the environment's own.",
        (
            *(f"{describe_file(load.path, snapshot)} beats {describe_file(own, snapshot)}" for load, own in intruders),
            *evidence_of(source),
        ),
        "That is so only in this shell, and the hooks put the right copy first." if cured else consequence,
        "Activate this environment before you start it." if inherited else by_hand(source, f"Take {folder} off {via}"),
        subject.hooks if hooks_cure else cure_at(source),
    )
