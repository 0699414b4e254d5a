"""What follows from versions alone for a build: which compilers are allowed, and which GPUs to compile for."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..activation.reading.versions import dotted
from ..table import Table
from ..table.compilers import gcc_limits
from ..table.fit import binary_runs
from ..table.versions import Pair

# conda-forge's cuda-nvcc starts with this release, and NVIDIA's wheels hold nvcc only from the next major on.
FIRST_PACKAGED_NVCC = (12, 0)
FIRST_MAJOR_WITH_NVCC_WHEEL = 13
# The first major of each compiler whose __cplusplus is that of the finished standard.
_FIRST_WITH_STANDARD = {14: {"gcc": 5, "clang": 4}, 17: {"gcc": 7, "clang": 5}, 20: {"gcc": 11, "clang": 10}}


class Limit(NamedTuple):
    """One demand on the major version of a C++ compiler."""

    family: str  # "gcc" or "clang"
    major: int
    is_floor: bool  # the major is the oldest that will do; otherwise it is the newest
    owner: str  # who demands it, such as "nvcc 12.4"
    source: str = ""  # the file that says so

    def allows(self, major: int) -> bool:
        """Whether a compiler of the limit's family and of this major meets it."""
        return major >= self.major if self.is_floor else major <= self.major

    def __str__(self) -> str:
        direction = "later" if self.is_floor else "earlier"
        return f"{self.owner} needs {self.family} {self.major} or {direction}"


class GccRange(NamedTuple):
    """The tightest limits on gcc from below and from above."""

    floor: Limit | None
    cap: Limit | None

    @classmethod
    def within(cls, limits: Iterable[Limit]) -> GccRange:
        """The range that meets all these limits."""
        on_gcc = sorted((limit for limit in limits if limit.family == "gcc"), key=lambda limit: limit.major)
        floors = [limit for limit in on_gcc if limit.is_floor]
        caps = [limit for limit in on_gcc if not limit.is_floor]
        return cls(floors[-1] if floors else None, caps[0] if caps else None)

    @property
    def is_empty(self) -> bool:
        """Whether no gcc meets both limits."""
        return bool(self.floor and self.cap and self.floor.major > self.cap.major)

    def allows(self, major: int) -> bool:
        """Whether a gcc of this major is in the range."""
        return all(limit.allows(major) for limit in self if limit)

    @property
    def specifier(self) -> str:
        """The range as the end of a conda spec, such as ">=9,<14"."""
        clauses = []
        if self.floor:
            clauses.append(f">={self.floor.major}")
        if self.cap:
            clauses.append(f"<{self.cap.major + 1}")
        return ",".join(clauses)


def standard_limits(standard: int, owner: str, source: str) -> list[Limit]:
    """The oldest compilers that know a C++ standard, which is given by its year, as 17 is."""
    known = [year for year in _FIRST_WITH_STANDARD if year <= standard]
    if not known:
        return []
    firsts = _FIRST_WITH_STANDARD[max(known)]
    owner = f"{owner}, which is written in C++{standard},"
    return [Limit(family, major, is_floor=True, owner=owner, source=source) for family, major in firsts.items()]


def expected_nvcc_limits(table: Table, cuda: Pair) -> list[Limit]:
    """The limit that an nvcc will set once it is installed. No release has lowered it, so an earlier one's is safe."""
    limits = gcc_limits(table)
    earlier = [release for release in limits if release <= cuda]
    if not earlier:
        return []
    return [Limit("gcc", limits[max(earlier)], is_floor=False, owner=f"nvcc {dotted(cuda)}")]


def nvcc_targets(table: Table, cuda: Pair) -> tuple[Pair, ...]:
    """The capabilities that an nvcc compiles for. One that the table lacks is taken for the last before it."""
    earlier = [release for release in table.cuda_releases if release <= cuda and release[0] == cuda[0]]
    return table.ptxas_targets(max(earlier)) if earlier else ()


def target_for(capability: Pair, targets: Iterable[Pair], cuda: Pair) -> Pair | None:
    """The best of the targets whose machine code runs on a GPU, or None if there is none."""
    serving = [target for target in targets if binary_runs(target, capability, cuda)]
    return capability if capability in serving else max(serving, default=None)


def torch_architecture_list(targets: Sequence[Pair]) -> str:
    """The value of TORCH_CUDA_ARCH_LIST for these targets, such as "8.0;9.0"."""
    return ";".join(map(dotted, targets))


def cmake_architecture_list(targets: Sequence[Pair]) -> str:
    """The value of CMAKE_CUDA_ARCHITECTURES, or of the variable CUDAARCHS, for these targets, such as "80;90"."""
    return ";".join(f"{major}{minor}" for major, minor in targets)
