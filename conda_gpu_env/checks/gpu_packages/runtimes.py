"""Checks that the C and C++ libraries are new enough for a package's binaries."""

from __future__ import annotations

from collections.abc import Iterator

from ...activation.reading.versions import Version, dotted, numbers
from ...activation.variables.cxx_runtime import LIBSTDCXX
from ...findings import Finding
from ..cxx_runtime import runtime_too_old
from .subject import PackageSubject
from .way_out import with_way_out

_LIBC = "libc.so.6"


def glibc_too_old(subject: PackageSubject) -> Iterator[Finding]:
    """A main binary that needs a newer C library than this machine's. That of another host is not known."""
    main = subject.main_binary
    if not main or subject.host.declared:
        return
    disk = subject.snapshot.disk
    wanted = _newest_glibc(disk.elf(main.path).needed_versions)
    libc = subject.loader.open(_LIBC, subject.loader.program)
    offered = disk.glibc(libc.path) if libc.ok else ()
    if not offered or wanted <= offered:
        return
    finding = Finding(
        id="glibc-too-old",
        severity="error",
        summary=f"{subject.label} needs glibc {dotted(wanted)}, and this machine has {dotted(offered)}.",
        evidence=(f"{main.path} needs it", libc.path),
        consequence=f'Its import will fail with "version `GLIBC_{dotted(wanted)}\' not found".',
    )
    yield with_way_out(finding, subject)


def _newest_glibc(versions: tuple[str, ...]) -> Version:
    return max((numbers(name.removeprefix("GLIBC_")) for name in versions), default=())


def libstdcxx_too_old(subject: PackageSubject) -> Iterator[Finding]:
    """A main binary that would get a libstdc++ which lacks a symbol version that it needs."""
    main = subject.main_binary
    if not main or LIBSTDCXX not in main.links:
        return
    snapshot = subject.snapshot
    loader = subject.loader_with(snapshot.variables)
    runtime = loader.open(LIBSTDCXX, loader.open_path(main.path))
    # The start-up hook loads the environment's copy before a framework, and before a program that wants CUDA.
    is_served = bool(subject.framework) or any(each.name == subject.package.name for each in snapshot.consumers())
    finding = runtime_too_old(subject.label, runtime, [main.path], snapshot, hooks_preload=is_served)
    if finding:
        yield finding
