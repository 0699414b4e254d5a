"""From the targets in a package's fat binaries to the architectures that `host_fit` holds to a machine."""

from __future__ import annotations

from collections.abc import Iterable

from ..binaries.kernels import Container, Target
from ..table import Architectures, Table
from ..table.versions import Pair


def architectures_in(containers: Iterable[Container]) -> Architectures:
    """All that any container has code for.

    One container is enough, because a package may hold kernels that it uses only on some GPUs. So a GPU that these
    architectures don't serve can run none of its kernels.
    """
    binary: set[Pair] = set()
    ptx: set[Pair] = set()
    exclusive: set[Pair] = set()

    def add(target: Target, portable: set[Pair]) -> None:
        if target.suffix == "a":  # It runs on that capability alone.
            exclusive.add(target.capability)
        elif target.suffix == "f":  # It runs on the rest of its family, as a plain binary does.
            binary.add(target.capability)
        else:
            portable.add(target.capability)

    for container in containers:
        for target in container.binaries:
            add(target, binary)
        for code in container.ptx:
            add(code.target, ptx)
    return Architectures(tuple(sorted(binary)), tuple(sorted(ptx)), tuple(sorted(exclusive)))


def cuda_for_ptx(table: Table, containers: Iterable[Container]) -> Pair | None:
    """The oldest CUDA whose driver compiles some of this PTX. It is None if there is no PTX, or that is unknown."""
    oldest = min((code.isa for container in containers for code in container.ptx), default=None)
    if oldest is None:
        return None
    releases = table.cuda_releases.values()
    return next((release.version for release in releases if release.ptx_isa and release.ptx_isa >= oldest), None)
