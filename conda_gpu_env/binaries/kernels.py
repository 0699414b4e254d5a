"""Which GPUs the kernels in a library or program were compiled for.

They are in the section .nv_fatbin. __nv_relfatbin holds what went into a device link. Only its PTX counts, which the
driver compiles and links again where no linked code suits the GPU.
"""

from __future__ import annotations

from itertools import islice
from typing import NamedTuple

from ..activation.reading.versions import Version
from . import fatbin
from .fatbin import Entry, Target
from .sections import ElfFile, Section, UnreadableError, open_elf

__all__ = ["Container", "Kernels", "Ptx", "Target", "read_kernels", "read_relocatable_ptx"]

_SAMPLED_CONTAINERS = 12
_SAMPLED_ENTRIES = 64  # a sample passes over a container that has more
# This limit keeps a damaged file from costing much time or memory. It counts containers and entries together.
_HEADERS_LIMIT = 100_000
_TOO_LARGE = "fat binary with too many parts"


class Ptx(NamedTuple):
    """PTX, which a driver that knows its ISA version can compile for the GPU at hand."""

    target: Target
    isa: tuple[int, int]


class Container(NamedTuple):
    """The forms in which one group of kernels is present. The driver needs one of them to suit the GPU."""

    binaries: frozenset[Target]
    ptx: frozenset[Ptx]
    unknown: bool = False  # it also has code of another kind, such as LTO IR, which may suit any GPU


class Kernels(NamedTuple):
    """The GPU code in a file. If `problem` says why the file can't be judged, the other fields are empty."""

    containers: tuple[Container, ...] = ()  # each distinct one once, without those that hold no code
    complete: bool = False  # every container was read, and not just a sample
    # The newest CUDA release that is seen to have compiled any of it. From CUDA 13 on, a file shows only that it is
    # 13 or later, which is given as (13,). It is empty if the file doesn't tell.
    cuda: Version = ()
    problem: str = ""


def read_kernels(path: str, *, everything: bool = False) -> Kernels:
    """The GPU code in a file. Of a large file only a sample is read, unless `everything` is asked for."""
    try:
        with open_elf(path) as file:
            section = file.named(".nv_fatbin")
            if section is None:
                return Kernels(complete=True)
            return _read_all(file, section) if everything else _read_sample(file, section)
    except UnreadableError as error:
        return Kernels(problem=str(error))


def read_relocatable_ptx(path: str) -> frozenset[Ptx]:
    """The PTX that went into the file's device link. There is none if that can't be read."""
    try:
        with open_elf(path) as file:
            section = file.named("__nv_relfatbin")
            containers = _read_all(file, section).containers if section else ()
    except UnreadableError:
        return frozenset()
    return frozenset(code for container in containers for code in container.ptx)


def _read_all(file: ElfFile, section: Section) -> Kernels:
    groups = []
    headers_left = _HEADERS_LIMIT
    for position in fatbin.container_positions(file, section):
        entries = list(islice(fatbin.entries(file, section, position), headers_left))
        headers_left -= 1 + len(entries)
        if headers_left <= 0:
            raise UnreadableError(_TOO_LARGE)
        groups.append(entries)
    return _summary(file, section, groups, complete=True)


def _read_sample(file: ElfFile, section: Section) -> Kernels:
    """A summary of a few containers, which are spread over the section if the file says where they are."""
    positions = list(islice(fatbin.container_positions(file, section), _SAMPLED_CONTAINERS + 1))
    complete = len(positions) <= _SAMPLED_CONTAINERS
    if not complete:
        registered = fatbin.registered_positions(file, section)
        positions = _spread(registered if len(registered) > _SAMPLED_CONTAINERS else positions)
    groups = []
    for position in positions:
        entries = list(islice(fatbin.entries(file, section, position), _SAMPLED_ENTRIES + 1))
        if len(entries) <= _SAMPLED_ENTRIES:
            groups.append(entries)
        else:
            complete = False
    return _summary(file, section, groups, complete=complete)


def _spread(positions: list[int]) -> list[int]:
    """A sample at even steps from the first position to the last."""
    last = len(positions) - 1
    return [positions[step * last // (_SAMPLED_CONTAINERS - 1)] for step in range(_SAMPLED_CONTAINERS)]


def _summary(file: ElfFile, section: Section, groups: list[list[Entry]], *, complete: bool) -> Kernels:
    """The result for these containers, each of which is given as a list of its entries."""
    containers = []
    releases = []
    for entries in groups:
        container = _container(entries)
        cubins = [entry for entry in entries if entry.kind == fatbin.MACHINE_CODE]
        if container.unknown or _has_code(container, cubins):
            containers.append(container)
        if cubins:
            # The cubin for the oldest GPU is the likeliest to tell.
            oldest = min(cubins, key=lambda cubin: cubin.target)
            releases.append(fatbin.cuda_release(file, section, oldest))
    return Kernels(containers=tuple(dict.fromkeys(containers)), complete=complete, cuda=max(releases, default=()))


def _container(entries: list[Entry]) -> Container:
    return Container(
        binaries=frozenset(entry.target for entry in entries if entry.kind == fatbin.MACHINE_CODE),
        ptx=frozenset(Ptx(entry.target, entry.version) for entry in entries if entry.kind == fatbin.PTX),
        unknown=any(entry.kind not in (fatbin.MACHINE_CODE, fatbin.PTX) for entry in entries),
    )


def _has_code(container: Container, cubins: list[Entry]) -> bool:
    """Whether a container may hold a kernel.

    One with no kernel is often compiled for nvcc's default target alone, which says nothing about the GPUs served.
    """
    if cubins:
        return not all(fatbin.is_empty_cubin(cubin) for cubin in cubins)
    return bool(container.ptx)
