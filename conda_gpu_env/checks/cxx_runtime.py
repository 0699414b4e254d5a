"""Checks that the libstdc++ which a build would load is new enough."""

from __future__ import annotations

from collections.abc import Iterator

from ..activation.reading.versions import dotted
from ..activation.variables.cxx_runtime import LIBSTDCXX, newest_glibcxx
from ..cures import InstallPackages
from ..findings import Finding
from .subject import Subject


def libstdcxx(subject: Subject) -> Iterator[Finding]:
    disk, loads = subject.snapshot.disk, subject.now.loads
    runtime = loads.get(LIBSTDCXX)
    if not runtime or not runtime.ok:
        return

    offered = disk.glibcxx(runtime.path)
    paths = (load.path for load in loads.values() if load.ok)
    wanted, user = max((newest_glibcxx(disk.elf(path).needed_versions), path) for path in paths)
    if not offered or wanted <= offered:
        return
    own_serves = wanted <= disk.glibcxx(f"{subject.survey.environment.conda_prefix}/lib/{LIBSTDCXX}")
    if own_serves and subject.snapshot.hooks_act:  # the start-up hook loads that copy first
        return
    # GCC 6.1 brought GLIBCXX_3.4.22, 9.1 brought .26, 12.1 brought .30, and from 14 each major has brought one.
    gcc = next((major for last, major in ((26, 9), (28, 10), (29, 11), (30, 12), (32, 13)) if wanted[-1] <= last), 0)
    newer = () if own_serves else (InstallPackages("conda", (f"libstdcxx-ng>={gcc or wanted[-1] - 19}",)),)
    yield Finding(
        "glibcxx-too-old",
        "error",
        f"{subject.build.label} needs GLIBCXX_{dotted(wanted)}, and would load a libstdc++ with {dotted(offered)}.",
        (f"{user} needs it", f"{runtime.path} wins, by way of {runtime.winner.via if runtime.winner else ''}"),
        f'Its import will fail with "version `GLIBCXX_{dotted(wanted)}\' not found".',
        cures=(*newer, *subject.hooks),
    )
