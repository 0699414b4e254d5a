"""A release in one of its builds, and what stands between it and a machine."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from typing import NamedTuple

from ..activation.frameworks import FRAMEWORKS
from ..activation.packages.environment import canonical
from ..activation.reading.versions import Version, dotted, numbers
from ..table import LISTED_FRAMEWORKS, BuildRow, KnownFault, Table
from ..table.fit import gpu_fit, is_jetson, why_driver_is_too_old
from ..table.rows import OWN_INDEX, Origin
from ..table.versions import Pair, pair
from .constraint import Constraint
from .machine import Machine

TORCH_INDEX = "https://download.pytorch.org/whl/"
USES_XLA = tuple(key for key, framework in FRAMEWORKS.items() if framework.uses_xla)
_COMPILES_AT_RUN_TIME = (*USES_XLA, *(key for key, framework in FRAMEWORKS.items() if framework.uses_nvrtc))
_OPENED_BY_NAME = ("cudart", "cublas", "cufft", "curand", "cusolver", "cusparse")


class Candidate(NamedTuple):
    build: BuildRow
    version: str
    pythons: frozenset[Pair]

    @property
    def title(self) -> str:
        return f"{LISTED_FRAMEWORKS[self.build.framework]} {self.version}"

    @property
    def label(self) -> str:
        source = "conda-forge's " if self.build.origin == "conda" else ""
        return f"{source}{self.title} for CUDA {dotted(self.build.cuda)}"

    @property
    def extras(self) -> frozenset[str]:
        return frozenset(filter(None, map(canonical, self.build.package.partition("[")[2].rstrip("]").split(","))))


class Obstacle(NamedTuple):
    finding: str  # the id that `check` gives it
    demand: str  # what it collides with: "driver 470.82"
    why: str  # a sentence without its full stop


@functools.lru_cache(maxsize=64)
def candidates(table: Table, framework: str, origin: Origin, machine: Machine) -> list[Candidate]:
    """All that can be installed on the machine's platform, the most wanted first."""
    found = [
        Candidate(on_platform(build, machine), release.version, frozenset(release.pythons[machine.platform]))
        for build in table.builds(framework, origin)
        if machine.platform in build.platforms
        for release in table.releases(build)
        if release.pythons[machine.platform]
    ]
    return sorted(found, key=functools.partial(_merit, table, machine), reverse=True)


def on_platform(build: BuildRow, machine: Machine) -> BuildRow:
    """The build as it is for the machine's platform.

    On Windows, PyPI's torch is for the CPU, and the CUDA builds carry their libraries inside.
    """
    build = build.edition(machine.platform)
    if machine.windows and build.framework == "torch" and build.origin == "pypi":
        return build._replace(index_url=TORCH_INDEX + build.variant, libraries="bundled")
    return build


def from_torch_index(build: BuildRow) -> BuildRow:
    """A build as PyTorch's own index has it. That also holds PyPI's variant, though not always the same wheel."""
    if build.index_url:
        return build
    return build.edition(OWN_INDEX)._replace(index_url=TORCH_INDEX + build.variant)


def _merit(table: Table, machine: Machine, candidate: Candidate) -> tuple[Version, str, bool, bool, bool, Pair]:
    build = candidate.build
    within_driver = machine.driver_cuda is None or build.cuda <= machine.driver_cuda
    native = not needs_ptx(table, build, machine)
    return numbers(candidate.version), candidate.version, native, not build.index_url, within_driver, build.cuda


def needs_ptx(table: Table, build: BuildRow, machine: Machine) -> list[str]:
    """The GPUs for which the driver would have to compile the kernels."""
    return [name for name, gpu in machine.gpus if gpu_fit(table, build.cuda, build.architectures, gpu) == "ptx"]


def serving_cudas(table: Table, build: BuildRow) -> list[Pair]:
    """The CUDA versions whose libraries have the names that this build opens, and are new enough."""
    return _same_sonames(table, build.cuda, build.min_cuda)


@functools.lru_cache(maxsize=256)
def _same_sonames(table: Table, built: Pair, oldest: Pair) -> list[Pair]:
    names = filter(None, (table.soname(library, built) for library in _OPENED_BY_NAME))
    cudas = {cuda for cuda in table.cuda_releases if cuda[0] == built[0] and cuda >= oldest}
    return sorted(cudas.intersection(*map(table.cudas_with, names)))


def gpu_obstacle(table: Table, candidate: Candidate, machine: Machine) -> Obstacle | None:
    build = candidate.build
    for name, capability in machine.gpus:
        fit = gpu_fit(table, build.cuda, build.architectures, capability)
        if fit in ("gpu-too-new", "gpu-too-old"):
            span = build.architectures.binary or table.ptxas_targets(build.cuda)
            served = f"capabilities {dotted(span[0])} to {dotted(span[-1])}"
            why = f"{candidate.label} has kernels for {served}, and none that runs on {name}"
            return Obstacle(fit, name, f"{why}, because a Jetson needs its own" if is_jetson(capability) else why)
        floor = table.cudnn_min_capability(build.cudnn) if build.cudnn else None
        if floor and capability < floor:
            why = f"{candidate.label} needs cuDNN {dotted(build.cudnn[:2])}, which no longer serves {name}"
            return Obstacle("gpu-too-old", name, why)
        first = table.first_cuda_for(capability)
        if first and build.framework in _COMPILES_AT_RUN_TIME and first > _newest_compiler(table, build):
            why = f"{candidate.label} compiles at run time, and no CUDA before {dotted(first)} knows {name}"
            return Obstacle("gpu-too-new", name, why)
    return None


def first_compiler(table: Table, build: BuildRow, machine: Machine) -> Pair | None:
    """The oldest CUDA of the build's major that knows the newest GPU, for a build that takes any compiler given to it.

    None if every CUDA of that major does, or none does.
    """
    if build.framework not in _COMPILES_AT_RUN_TIME or build.libraries == "pinned" or not machine.gpus:
        return None
    first = table.first_cuda_for(max(machine.capabilities))
    return first if first and first[0] == build.cuda[0] and first[1] > 0 else None


def _newest_compiler(table: Table, build: BuildRow) -> Pair:
    """XLA takes any ptxas of its major, unless its own pins forbid that. CuPy compiles with the libraries it opens."""
    if build.libraries == "pinned":
        return build.cuda
    if build.framework in USES_XLA:
        return max((cuda for cuda in table.cuda_releases if cuda[0] == build.cuda[0]), default=build.cuda)
    return max(serving_cudas(table, build), default=build.cuda)


def driver_obstacle(table: Table, candidate: Candidate, machine: Machine) -> Obstacle | None:
    build = candidate.build
    demand = (
        f"driver {machine.driver}" if machine.driver else f"the driver for CUDA {dotted(machine.driver_cuda or ())}"
    )
    too_old = why_driver_is_too_old(table, build.cuda, machine.driver, machine.driver_cuda, machine.windows)
    if too_old:
        return Obstacle("driver-too-old", demand, f"{candidate.label} {too_old}")
    for name, capability in machine.gpus:
        if gpu_fit(table, build.cuda, build.architectures, capability, machine.driver_cuda) == "ptx-newer-than-driver":
            why = f"{candidate.label} has only PTX for {name}, and {demand} is too old to compile it"
            return Obstacle("ptx-newer-than-driver", demand, why)
    return None


def host_obstacle(table: Table, candidate: Candidate, machine: Machine) -> Obstacle | None:
    """The GPU comes first: a driver can be upgraded."""
    return gpu_obstacle(table, candidate, machine) or driver_obstacle(table, candidate, machine)


def faults_of(table: Table, candidate: Candidate, extras: frozenset[str]) -> list[KnownFault]:
    """The known faults that show when it is installed with these extras, on some Python of the candidate's."""
    if candidate.build.origin != "pypi":
        return []
    pythons = {"", *map(dotted, candidate.pythons)}
    known = table.faults(candidate.build.framework, candidate.version)
    return [fault for fault in known if fault.python in pythons and fault.extra in {"", *extras}]


def fault_obstacle(table: Table, candidate: Candidate, extras: frozenset[str]) -> Obstacle | None:
    fault = next((fault for fault in faults_of(table, candidate, extras) if not fault.hooks_cure), None)
    return fault and Obstacle("known-bad-release", "a known fault", f"{candidate.title} is faulty: {fault.summary}")


def on_python(candidate: Candidate, python: Constraint) -> Candidate:
    return candidate._replace(pythons=frozenset(each for each in candidate.pythons if python.touches(dotted(each))))


def python_span(pythons: Iterable[Pair]) -> str:
    first, last = min(pythons), max(pythons)
    return f"Python {dotted(first)}" + (f" to {dotted(last)}" if last != first else "")


def nearest(fitting: list[Candidate], version: str) -> Candidate | None:
    """Among candidates in order of merit: the same version, else the closest series, at its latest patch."""
    wanted = pair(version)

    def distance(candidate: Candidate) -> tuple[bool, int, int]:
        major, minor = pair(candidate.version)
        minors = abs(minor - wanted[1]) if major == wanted[0] else minor if major > wanted[0] else -minor
        return numbers(candidate.version) != numbers(version), abs(major - wanted[0]), minors

    return min(fitting, key=distance, default=None)
