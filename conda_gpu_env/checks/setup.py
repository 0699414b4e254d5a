"""Checks the variables that the user set, in the shell or in the environment's scripts."""

from __future__ import annotations

import os
from collections.abc import Iterator

from ..activation.cache.inputs import split_path
from ..activation.reading.files import is_within
from ..activation.variables import record
from ..cures import InstallHooks
from ..findings import Finding
from ..observe.snapshot import Snapshot
from ..observe.variables import Source
from .advice import by_hand, cure_at, evidence_of


def _replaceable(source: Source | None, snapshot: Snapshot) -> bool:
    """Whether the hooks can take this line's place: it adds only folders of the environment's CUDA."""
    prefix = snapshot.survey.environment.conda_prefix
    ours = {f"{prefix}/lib", *(copy.folder for copy in snapshot.survey.copies)}
    added = [os.path.normpath(folder) for folder in source.added] if source else []
    only_ours = all(folder in ours or _is_gone(folder, snapshot) for folder in added)
    return only_ours and snapshot.survey.view.has_libraries and not snapshot.hooks_off


def _is_gone(folder: str, snapshot: Snapshot) -> bool:
    """A folder outside the environment may exist on other hosts."""
    return is_within(folder, snapshot.survey.environment.conda_prefix) and not snapshot.disk.exists(folder)


def environment_lib(snapshot: Snapshot) -> Iterator[Finding]:
    disk = snapshot.disk
    for folder in dict.fromkeys(split_path(snapshot.variables.get("LD_LIBRARY_PATH"))):
        real = disk.real(folder)
        if os.path.basename(real) != "lib" or not disk.exists(f"{os.path.dirname(real)}/conda-meta"):
            continue
        own = is_within(real, disk.real(snapshot.survey.environment.conda_prefix))
        general = [
            name for name in ("libssl.so.3", "libtinfo.so.6", "libsqlite3.so.0") if disk.exists(f"{real}/{name}")
        ]
        if not own and not general:
            continue
        source = snapshot.user.blame("LD_LIBRARY_PATH", folder)
        hooks = () if snapshot.hooks_present else (InstallHooks(),)
        cures = cure_at(source) if own and _replaceable(source, snapshot) else ()
        yield Finding(
            "env-lib-on-path",
            "warning",
            f"LD_LIBRARY_PATH holds {folder}, the whole of {'this' if own else 'another'} conda environment's lib.",
            evidence_of(source),
            "ssh, git and other system programs load its libraries instead of their own, and some of them break.",
            by_hand(source, "Take it off LD_LIBRARY_PATH (the hooks expose NVIDIA's libraries alone)"),
            (*cures, *hooks) if cures else (),
        )


def stub_driver(snapshot: Snapshot) -> Iterator[Finding]:
    disk = snapshot.disk
    folders = split_path(snapshot.variables.get("LD_LIBRARY_PATH"))
    # conda's Python looks in its own lib before anywhere else.
    places = [f"{snapshot.survey.environment.conda_prefix}/lib", *folders]
    for name in ("libcuda.so.1", "libcuda.so"):
        paths = [*(f"{folder}/{name}" for folder in places), snapshot.loader_cache.get(name, "")]
        path = next(filter(disk.exists, filter(None, paths)), None)
        if not path or not any("/stubs/" in spelling for spelling in (path, disk.real(path))):
            continue
        folder = os.path.dirname(path)
        source = snapshot.user.blame("LD_LIBRARY_PATH", folder) if folder in folders else None
        fatal = name == "libcuda.so.1" or any(build.key == "numba" for build in snapshot.survey.builds)
        only_stubs = source is not None and all("stubs" in entry for entry in source.added)
        yield Finding(
            "stub-libcuda",
            "error" if fatal else "warning",
            f"{path} is the toolkit's stub, which is for linking only, and it would be loaded in the driver's place.",
            evidence_of(source),
            f"{'CUDA' if fatal else 'A program that asks for libcuda.so, such as Numba,'} will fail with error 34.",
            by_hand(source, f"Take {folder} off LD_LIBRARY_PATH") if "stubs" in folder else f"Remove the link {path}.",
            cure_at(source) if only_stubs else (),
        )
        return


def with_hider(finding: Finding, snapshot: Snapshot) -> Finding:
    """Hiding the GPUs may be meant, so the line that does it is shown and never disabled."""
    source = snapshot.user.blame("CUDA_VISIBLE_DEVICES") if finding.id == "gpus-hidden" else None
    if not source:
        return finding
    remedy = by_hand(source, "Unset CUDA_VISIBLE_DEVICES, or correct it")
    return finding._replace(evidence=(*finding.evidence, *evidence_of(source)), remedy=remedy)


def unread_scripts(snapshot: Snapshot) -> Iterator[Finding]:
    sources = (
        source for name in (*record.VARIABLES, "CUDA_VISIBLE_DEVICES") for source in snapshot.user.in_doubt(name)
    )
    evidence = tuple(dict.fromkeys(f"{source.place}: {source.text.strip()}" for source in sources))
    if evidence:
        summary = "An activate.d script may set a variable in a way that only running it would show."
        remedy = "Activate the environment, and check again from inside it."
        yield Finding("check-skipped", "note", summary, evidence, "The check took no account of it.", remedy)
