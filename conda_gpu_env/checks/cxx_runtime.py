"""Checks that the libstdc++ which a build would load is new enough."""

from __future__ import annotations

from collections.abc import Iterator

from ..activation.posix.paths import libraries_folder
from ..activation.reading.versions import Version, dotted
from ..activation.variables.cxx_runtime import LIBSTDCXX, newest_glibcxx
from ..cures import InstallPackages
from ..findings import Finding
from ..observe.snapshot import Snapshot
from ..resolve.loader import Load
from .subject import Subject

# Releases of GCC, each with the newest GLIBCXX that its libstdc++ offers. The source is the section "ABI Policy and
# Guidelines" of the libstdc++ manual (libstdc++-v3/doc/xml/manual/abi.xml in GCC's repository).
_NEWEST_GLIBCXX_OF_GCC: dict[Version, Version] = {
    (9,): (3, 4, 26),
    (10,): (3, 4, 28),
    (11,): (3, 4, 29),
    (12,): (3, 4, 30),
    (13,): (3, 4, 31),
    (13, 2): (3, 4, 32),
    (14,): (3, 4, 33),
    (15,): (3, 4, 34),
}


def libstdcxx(subject: Subject) -> Iterator[Finding]:
    """A libstdc++ that lacks a symbol version which the build, or one of its libraries, needs."""
    loads = subject.now.loads
    if runtime := loads.get(LIBSTDCXX):
        loaded = [load.path for load in loads.values() if load.ok]
        if finding := runtime_too_old(subject.build.label, runtime, loaded, subject.snapshot):
            yield finding


def runtime_too_old(
    label: str, runtime: Load, binaries: list[str], snapshot: Snapshot, hooks_preload: bool = True
) -> Finding | None:
    """The finding for a libstdc++ that is too old for one of these binaries.

    `hooks_preload` says whether the start-up hook loads the environment's copy before this package is imported.
    """
    disk = snapshot.disk
    if not runtime.winner or runtime.problem:
        return None
    offered = disk.glibcxx(runtime.path)
    wanted, wanted_by = max((newest_glibcxx(disk.elf(path).needed_versions), path) for path in binaries)
    if not offered or wanted <= offered:
        return None

    own_copy = f"{libraries_folder(snapshot.survey.environment.conda_prefix)}/{LIBSTDCXX}"
    own_copy_serves = wanted <= disk.glibcxx(own_copy)
    if own_copy_serves and snapshot.hooks_act and hooks_preload:
        return None
    cures = snapshot.hooks_cure
    if not own_copy_serves:
        cures = (InstallPackages("conda", (f"libstdcxx-ng>={dotted(_first_gcc_with(wanted))}",)), *cures)
    remedy = ""
    if not hooks_preload and disk.real(runtime.path) != disk.real(own_copy):
        cures = ()
        remedy = f"Give the environment a newer libstdcxx-ng if need be, and start with LD_PRELOAD={own_copy}"
    return Finding(
        id="glibcxx-too-old",
        severity="error",
        summary=f"{label} needs GLIBCXX_{dotted(wanted)}, "
        f"and would load a libstdc++ that has only up to {dotted(offered)}.",
        evidence=(f"{wanted_by} needs it", f"{runtime.path} would be loaded, by way of {runtime.winner.via}"),
        consequence=f'Its import will fail with "version `GLIBCXX_{dotted(wanted)}\' not found".',
        remedy=remedy,
        cures=cures,
    )


def _first_gcc_with(glibcxx: Version) -> Version:
    """The first listed GCC that offers this GLIBCXX. Beyond the list, each major is taken to add one version."""
    for gcc, newest in _NEWEST_GLIBCXX_OF_GCC.items():
        if glibcxx <= newest:
            return gcc
    last_gcc, last_glibcxx = max(_NEWEST_GLIBCXX_OF_GCC.items())
    versions_beyond = glibcxx[-1] - last_glibcxx[-1]
    return (last_gcc[0] + versions_beyond,)
