"""Checks for NVIDIA's DLLs that the environment has, and that a program would miss or take from elsewhere."""

from __future__ import annotations

import os
from collections.abc import Iterator

from ...activation.nvidia.components import component_of
from ...activation.windows.paths import same_folder
from ...cures import Cure, InstallHooks, InstallPackages
from ...findings import Finding
from ...observe.windows.snapshot import WindowsSnapshot
from ...resolve.resolution import copy_at, describe_file, version_at
from ...resolve.windows import OWN_FOLDER, ZLIB, DllLoader
from .subjects import Searches, WindowsSubject

# cuDNN opens zlibwapi.dll by name from 8.3 on (cupy/cupy#6226). Its wheels from 8.9.4 on were seen to do without.
_CUDNN_WITH_ZLIB = ((8, 3), (8, 9, 4))
_WHERE_NOBODY_ACTIVATES = "an IDE, a Jupyter kernel or a scheduled task"


def misplaced(searches: Searches, snapshot: WindowsSnapshot) -> Iterator[Finding]:
    """The DLLs that the program would find with the hooks, and misses without them or without activation."""
    reachable = {name: load.path for name, load in searches.hooked.items() if component_of(name) and load.winner}
    missed = [name for name in reachable if name in searches.now and not searches.now[name].winner]
    unactivated = searches.unactivated
    missed_unactivated = [name for name in reachable if name in unactivated and not unactivated[name].winner]
    names = missed or missed_unactivated
    if not names:
        yield from _beyond_the_hooks(searches, snapshot)
        return
    finding = Finding(
        id="library-not-on-path",
        severity="error",
        summary=f"{searches.label} needs {', '.join(names)}, and does not look where the environment has them.",
        evidence=tuple(describe_file(reachable[name], snapshot) for name in names),
        consequence="It will report that it can't load them, or error 126, and use no GPU.",
        cures=_hooks(snapshot),
    )
    folders = [os.path.dirname(reachable[name]) for name in names]
    if not missed:
        yield finding._replace(
            severity="warning",
            summary=f"{searches.label} finds {', '.join(names)} only once the environment is activated.",
            consequence=f"Where nobody activates it, as in {_WHERE_NOBODY_ACTIVATES}, it will use no GPU.",
        )
    elif all(folder in snapshot.survey.layout.bundles for folder in folders):
        yield finding._replace(severity="warning", consequence="It will use no GPU, unless PyTorch is imported first.")
    elif not searches.is_certain or snapshot.user.in_doubt("PATH"):
        consequence = "It will fail on the GPU, unless its own code or a script adds their folders."
        yield finding._replace(severity="warning", consequence=consequence)
    else:
        yield finding


def _hooks(snapshot: WindowsSnapshot) -> tuple[Cure, ...]:
    """The cure that installs the hooks, or that puts their start-up hook back."""
    return () if snapshot.hooks_present and snapshot.startup_present else (InstallHooks(),)


def unreachable(searches: Searches, snapshot: WindowsSnapshot) -> list[str]:
    """The DLLs that the environment has, and that the program misses even with the hooks, which leave PATH alone."""
    if snapshot.preview.decision.setting("PATH").action:
        return []
    present = {name for copy in snapshot.survey.copies for name in copy.names}
    return [name for name, load in searches.hooked.items() if not load.winner and name in present]


def _beyond_the_hooks(searches: Searches, snapshot: WindowsSnapshot) -> Iterator[Finding]:
    if names := unreachable(searches, snapshot):
        yield Finding(
            id="library-not-on-path",
            severity="error",
            summary=f"{searches.label} needs {', '.join(names)}, and the hooks can't put their folders on PATH, "
            f"because {snapshot.preview.decision.setting('PATH').reason}.",
            consequence="It will use no GPU.",
            remedy="Shorten PATH, or make the environment again in a folder with a short and plain name.",
        )


def shadowed(searches: Searches, snapshot: WindowsSnapshot) -> Iterator[Finding]:
    """The DLLs that the program would take from outside the environment, which has other files of those names."""
    rivals = {}
    for name, load in searches.now.items():
        own = [os.path.join(copy.folder, name) for copy in snapshot.survey.copies if name in copy.names]
        is_foreign = load.winner and load.winner.via != OWN_FOLDER and not copy_at(load.path, snapshot)
        if own and is_foreign and snapshot.disk.size(load.path) not in map(snapshot.disk.size, own):
            rivals[name] = (load, own[0])
    if not rivals:
        return
    stay = [load for name, (load, _) in rivals.items() if name in searches.hooked and _stays(searches, name)]
    finding = Finding(
        id="library-shadowed",
        severity="warning",
        summary=f"{searches.label} would load {', '.join(rivals)} from outside the environment, which has its own.",
        evidence=tuple(
            f"{load.path} ({load.winner.via}) comes before {describe_file(own, snapshot)}"
            for load, own in rivals.values()
            if load.winner
        ),
        consequence="If the releases don't go together, it will stop with error 127 or with an error of cuDNN's.",
    )
    if stay:
        yield finding._replace(remedy=f"Delete or rename {' and '.join(load.path for load in stay)}.")
    else:
        yield finding._replace(cures=_hooks(snapshot))


def _stays(searches: Searches, name: str) -> bool:
    """Whether the same file wins with the hooks, as one in System32 does."""
    return same_folder(searches.hooked[name].path, searches.now[name].path)


def zlib(subject: WindowsSubject) -> Iterator[Finding]:
    """A cuDNN that needs zlibwapi.dll, which no package brings with it."""
    cudnn = subject.loaded_with_hooks("cudnn")
    if not cudnn:
        return
    first, first_without = _CUDNN_WITH_ZLIB
    is_imported = ZLIB in subject.hooked.loads
    if not is_imported and not first <= version_at(cudnn.path, subject.snapshot) < first_without:
        return
    snapshot = subject.snapshot
    own_folders = [os.path.dirname(subject.build.binary)] if subject.build.binary else []
    if not DllLoader(snapshot, snapshot.hooked, own_folders, adds_folders=False).open(ZLIB).winner:
        yield Finding(
            id="library-missing",
            severity="error" if is_imported else "warning",
            summary=f"The cuDNN of {subject.build.label} needs {ZLIB}, which is nowhere to be found.",
            evidence=(describe_file(cudnn.path, subject.snapshot),),
            consequence=f'It will abort at the first convolution with "Could not locate {ZLIB}".',
            cures=(InstallPackages("conda", ("libzlib-wapi",)), *subject.hooks),
        )
