"""Checks the variables that the user set, in the shell or in the environment's scripts."""

from __future__ import annotations

import os
from collections.abc import Iterator

from ..activation.posix.libraries import library_name
from ..activation.posix.paths import LIBRARY_PATH, libraries_folder, split_path
from ..activation.reading.files import is_within
from ..activation.variables import record
from ..cures import Cure
from ..findings import Finding
from ..observe.snapshot import Snapshot
from ..observe.variables import Source
from .advice import by_hand, cure_at, evidence_of

# The system's own programs load libraries of these names, so conda's copies can break them.
_SYSTEM_LIBRARIES = (library_name("ssl", 3), library_name("tinfo", 6), library_name("sqlite3", 0))
_DRIVER = library_name("cuda", 1)
_DRIVER_FOR_LINKING = library_name("cuda")  # Few programs ask for the driver by this name, but Numba does.


def environment_lib(snapshot: Snapshot) -> Iterator[Finding]:
    """A conda environment's whole lib folder on the library path, as many guides advise."""
    disk = snapshot.disk
    for folder in dict.fromkeys(_library_path(snapshot)):
        real = disk.real(folder)
        prefix = os.path.dirname(real)
        if real != libraries_folder(prefix) or not disk.exists(f"{prefix}/conda-meta"):
            continue
        is_own = is_within(real, disk.real(snapshot.survey.environment.conda_prefix))
        if not is_own and not any(disk.exists(f"{real}/{name}") for name in _SYSTEM_LIBRARIES):
            continue
        source = snapshot.user.blame(LIBRARY_PATH, folder)
        which = "this" if is_own else "another"
        yield Finding(
            id="env-lib-on-path",
            severity="warning",
            summary=f"{LIBRARY_PATH} holds {folder}, which is the whole lib folder of {which} conda environment.",
            evidence=evidence_of(source),
            consequence="ssh, git and other system programs load its libraries instead of their own, "
            "and some of them break.",
            remedy=by_hand(source, f"Take it off {LIBRARY_PATH} (the hooks add only NVIDIA's libraries)"),
            cures=_replace_with_hooks(source, snapshot) if source and is_own else (),
        )


def _library_path(snapshot: Snapshot) -> list[str]:
    return split_path(snapshot.variables.get(LIBRARY_PATH))


def _replace_with_hooks(source: Source, snapshot: Snapshot) -> tuple[Cure, ...]:
    """The cures that put the hooks in a setting's place, if it adds only folders of the environment's own CUDA."""
    disable = cure_at(source)
    if not disable or snapshot.hooks_off or not snapshot.survey.view.has_libraries:
        return ()
    prefix = snapshot.survey.environment.conda_prefix
    cuda_folders = {libraries_folder(prefix), *(copy.folder for copy in snapshot.survey.copies)}
    for folder in map(os.path.normpath, source.added):
        # A folder outside the environment is never taken for gone, because it may exist on other hosts.
        is_gone = is_within(folder, prefix) and not snapshot.disk.exists(folder)
        if folder not in cuda_folders and not is_gone:
            return ()
    return (*disable, *snapshot.hooks_cure)


def stub_driver(snapshot: Snapshot) -> Iterator[Finding]:
    """The toolkit's stub of the driver, where the loader would take it for the driver."""
    path = _stub_loaded_as(_DRIVER, snapshot)
    is_fatal = bool(path) or any(build.key == "numba" for build in snapshot.survey.builds)
    path = path or _stub_loaded_as(_DRIVER_FOR_LINKING, snapshot)
    if not path:
        return

    folder = os.path.dirname(path)
    source = snapshot.user.blame(LIBRARY_PATH, folder) if folder in _library_path(snapshot) else None
    adds_only_stubs = source is not None and all("stubs" in entry for entry in source.added)
    victim = "CUDA" if is_fatal else f"A program that asks for {_DRIVER_FOR_LINKING}, such as Numba,"
    yield Finding(
        id="stub-libcuda",
        severity="error" if is_fatal else "warning",
        summary=f"{path} is the toolkit's stub, which is for linking only, "
        "and it would be loaded in the driver's place.",
        evidence=evidence_of(source),
        consequence=f"{victim} will fail with error 34 (CUDA_ERROR_STUB_LIBRARY).",
        remedy=by_hand(source, f"Take {folder} off {LIBRARY_PATH}")
        if "stubs" in folder
        else f"Remove the link {path}.",
        cures=cure_at(source) if adds_only_stubs else (),
    )


def _stub_loaded_as(name: str, snapshot: Snapshot) -> str | None:
    """The file that the loader would find by this name, if it is a stub."""
    # conda's Python looks in its own lib before anywhere else.
    folders = [libraries_folder(snapshot.survey.environment.conda_prefix), *_library_path(snapshot)]
    candidates = [f"{folder}/{name}" for folder in folders]
    if name in snapshot.loader_cache:
        candidates.append(snapshot.loader_cache[name])
    path = next(filter(snapshot.disk.exists, candidates), None)
    if path and ("/stubs/" in path or "/stubs/" in snapshot.disk.real(path)):
        return path
    return None


def with_hider(finding: Finding, snapshot: Snapshot) -> Finding:
    """The finding, with the line that hides the GPUs if it is about that. Hiding may be meant, so there is no cure."""
    source = snapshot.user.blame("CUDA_VISIBLE_DEVICES") if finding.id == "gpus-hidden" else None
    if not source:
        return finding
    remedy = by_hand(source, "Unset CUDA_VISIBLE_DEVICES, or correct it")
    return finding._replace(evidence=(*finding.evidence, *evidence_of(source)), remedy=remedy)


def unread_scripts(snapshot: Snapshot) -> Iterator[Finding]:
    """Lines of the user's activation scripts that may set a variable which matters, and that can't be followed."""
    lines = []
    for name in (*record.FOR_RUNNING, "CUDA_VISIBLE_DEVICES"):
        lines += [f"{source.place}: {source.text.strip()}" for source in snapshot.user.in_doubt(name)]
    if lines:
        yield Finding(
            id="check-skipped",
            severity="note",
            summary="An activate.d script may set a variable in a way that only running it would show.",
            evidence=tuple(dict.fromkeys(lines)),
            consequence="The check ignored those lines, so its findings may not hold once they have run.",
            remedy="Activate the environment, and check again from inside it.",
        )
