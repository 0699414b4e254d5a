"""A release in one of its builds, and what stands between it and a machine."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from typing import NamedTuple

from ..activation.frameworks import FRAMEWORKS
from ..activation.packages.environment import canonical
from ..activation.reading.versions import Version, dotted, numbers
from ..findings import Finding
from ..table import LISTED_FRAMEWORKS, BuildRow, KnownFault, Table
from ..table.fit import gpu_fit
from ..table.rows import OWN_INDEX, Origin
from ..table.versions import Pair, pair, span
from .build import GpuBuild
from .constraint import Constraint
from .cudnn import dropped_gpu
from .host_fit import driver_too_old, missing_kernels, ptx_too_new
from .known_faults import faults_that_show, known_fault
from .machine import Machine

TORCH_INDEX = FRAMEWORKS["torch"].own_index
USES_XLA = tuple(key for key, framework in FRAMEWORKS.items() if framework.uses_xla)
_COMPILES_AT_RUN_TIME = (*USES_XLA, *(key for key, framework in FRAMEWORKS.items() if framework.uses_nvrtc))
# The libraries that frameworks open by soname. Another CUDA serves a build only if it has the same sonames for all.
_OPENED_BY_NAME = ("cudart", "cublas", "cufft", "curand", "cusolver", "cusparse")


class Candidate(NamedTuple):
    """One release of a framework in one of its builds, with the Pythons that it can be installed for."""

    build: BuildRow
    version: str
    pythons: frozenset[Pair]

    @property
    def title(self) -> str:
        """Its short name in messages, such as "PyTorch 2.5.1"."""
        return f"{LISTED_FRAMEWORKS[self.build.framework]} {self.version}"

    @property
    def label(self) -> str:
        """Its name with the origin and the CUDA, such as "conda-forge's PyTorch 2.5.1 for CUDA 12.6"."""
        source = "conda-forge's " if self.build.origin == "conda" else ""
        return f"{source}{self.title} for CUDA {dotted(self.build.cuda)}"

    def as_gpu_build(self) -> GpuBuild:
        """What the rules need to know of it."""
        row = self.build
        return GpuBuild(
            framework=row.framework,
            version=self.version,
            label=f"conda-forge's {self.title}" if row.origin == "conda" else self.title,
            cuda=row.cuda,
            architectures=row.architectures,
            cudnn=row.cudnn,
            refused_cudnn=row.refused_cudnn,
        )

    @property
    def extras(self) -> frozenset[str]:
        """The extras that it is installed with, such as "cuda12" for `jax[cuda12]`."""
        listed = self.build.package.partition("[")[2].rstrip("]")
        return frozenset(canonical(extra) for extra in listed.split(",") if extra)


class Obstacle(NamedTuple):
    """A reason why a candidate can't be chosen."""

    finding: str  # the id that `check` gives it
    demand: str  # what it collides with: "driver 470.82"
    why: str  # a sentence without its full stop


def _obstacle(finding: Finding, demand: str) -> Obstacle:
    return Obstacle(finding.id, demand, finding.summary.removesuffix("."))


@functools.lru_cache(maxsize=64)
def candidates(table: Table, framework: str, origin: Origin, machine: Machine) -> list[Candidate]:
    """All the candidates that can be installed on the machine's platform, the most wanted first."""
    found = []
    for row in table.builds(framework, origin):
        if machine.platform not in row.platforms:
            continue
        build = on_platform(row, machine)
        for release in table.releases(row):
            if pythons := release.pythons[machine.platform]:
                found.append(Candidate(build, release.version, frozenset(pythons)))
    return sorted(found, key=lambda candidate: _rank(table, candidate, machine), reverse=True)


def on_platform(build: BuildRow, machine: Machine) -> BuildRow:
    """The build as it is for the machine's platform.

    On Windows, a framework with its own index has its CUDA builds only there, and they bundle their libraries.
    """
    build = build.edition(machine.platform)
    own_index = FRAMEWORKS[build.framework].own_index
    if machine.windows and own_index and build.origin == "pypi":
        return build._replace(index_url=own_index + build.variant, libraries="bundled")
    return build


def from_torch_index(build: BuildRow) -> BuildRow:
    """The build as PyTorch's own index has it. That also has PyPI's variant, though not always the same wheel."""
    if build.index_url:
        return build
    return build.edition(OWN_INDEX)._replace(index_url=FRAMEWORKS[build.framework].own_index + build.variant)


def _rank(table: Table, candidate: Candidate, machine: Machine) -> tuple[Version, str, bool, bool, bool, Pair]:
    """A sort key that is higher for a more wanted candidate: the newer release, and then the better build of it."""
    build = candidate.build
    has_binaries_for_the_gpus = not needs_ptx(table, build, machine)
    is_on_the_default_index = not build.index_url
    is_no_newer_than_the_driver = machine.driver_cuda is None or build.cuda <= machine.driver_cuda
    return (
        numbers(candidate.version),
        candidate.version,  # The text puts a post-release above the release that it mends.
        has_binaries_for_the_gpus,
        is_on_the_default_index,
        is_no_newer_than_the_driver,
        build.cuda,
    )


def needs_ptx(table: Table, build: BuildRow, machine: Machine) -> list[str]:
    """The GPUs for which the driver would have to compile the kernels."""
    return [name for name, gpu in machine.gpus if gpu_fit(table, build.cuda, build.architectures, gpu) == "ptx"]


def serving_cudas(table: Table, build: BuildRow) -> list[Pair]:
    """The CUDA versions whose libraries have the names that this build opens, and are new enough."""
    return _same_sonames(table, build.cuda, build.min_cuda)


@functools.lru_cache(maxsize=256)
def _same_sonames(table: Table, built: Pair, oldest: Pair) -> list[Pair]:
    cudas = {cuda for cuda in table.cuda_releases if cuda[0] == built[0] and cuda >= oldest}
    for library in _OPENED_BY_NAME:
        if soname := table.soname(library, built):
            cudas &= set(table.cudas_with(soname))
    return sorted(cudas)


def gpu_obstacle(table: Table, candidate: Candidate, machine: Machine) -> Obstacle | None:
    """Why the candidate won't run on one of the machine's GPUs. A build that is still to be chosen must serve all."""
    build = candidate.as_gpu_build()
    for name, capability in machine.gpus:
        finding = missing_kernels(table, build, name, capability)
        if not finding and build.cudnn:
            finding = dropped_gpu(table, build, build.cudnn, machine)
        if finding:
            return _obstacle(finding, name)
    return compiler_obstacle(table, candidate, machine)


def compiler_obstacle(table: Table, candidate: Candidate, machine: Machine) -> Obstacle | None:
    """The obstacle where no compiler that can be installed with the candidate knows one of the GPUs.

    It rules out a choice. In an installed environment the same fact is `ptxas-too-old`, because the driver may cope.
    """
    if candidate.build.framework not in _COMPILES_AT_RUN_TIME:
        return None
    for name, capability in machine.gpus:
        first = table.first_cuda_for(capability)
        if first and first > _newest_compiler(table, candidate.build):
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
    if first is None:
        return None
    major, minor = first
    return first if major == build.cuda[0] and minor > 0 else None


def _newest_compiler(table: Table, build: BuildRow) -> Pair:
    """The newest CUDA whose compiler the build can use.

    XLA takes any ptxas of its major, unless its own pins forbid that. NVRTC must match the libraries that are opened.
    """
    if build.libraries == "pinned":
        return build.cuda
    if build.framework in USES_XLA:
        return max((cuda for cuda in table.cuda_releases if cuda[0] == build.cuda[0]), default=build.cuda)
    return max(serving_cudas(table, build), default=build.cuda)


def driver_obstacle(table: Table, candidate: Candidate, machine: Machine) -> Obstacle | None:
    """Why the machine's driver won't run the candidate on one of its GPUs."""
    build = candidate.as_gpu_build()
    finding = driver_too_old(table, build, machine)
    for name, capability in machine.gpus:
        finding = finding or ptx_too_new(table, build, machine, name, capability)
    if not finding:
        return None
    if machine.driver:
        return _obstacle(finding, f"driver {machine.driver}")
    return _obstacle(finding, f"the driver for CUDA {dotted(machine.driver_cuda or ())}")


def host_obstacle(table: Table, candidate: Candidate, machine: Machine) -> Obstacle | None:
    """Why the candidate won't run on the machine. The GPU comes first, because a driver can be upgraded."""
    return gpu_obstacle(table, candidate, machine) or driver_obstacle(table, candidate, machine)


def faults_of(table: Table, candidate: Candidate, extras: frozenset[str]) -> list[KnownFault]:
    """The known faults that show when it is installed with these extras, on some Python of the candidate's."""
    if candidate.build.origin != "pypi":
        return []
    pythons = [dotted(python) for python in candidate.pythons]
    return faults_that_show(table, candidate.build.framework, candidate.version, pythons, extras)


def fault_obstacle(table: Table, candidate: Candidate, extras: frozenset[str]) -> Obstacle | None:
    """The known fault for which the candidate is not chosen.

    One that the hooks cure is put up with if it lies in an extra, because the framework then still starts without them.
    """
    for fault in faults_of(table, candidate, extras):
        if not (fault.hooks_cure and fault.extra):
            return _obstacle(known_fault(fault, candidate.version), "a known fault")
    return None


def on_python(candidate: Candidate, python: Constraint) -> Candidate:
    """The candidate with only those of its Pythons that the constraint allows."""
    return candidate._replace(pythons=frozenset(each for each in candidate.pythons if python.touches(dotted(each))))


def python_span(pythons: Iterable[Pair]) -> str:
    """The Pythons in words, such as "Python 3.9 to 3.12"."""
    return f"Python {span(min(pythons), max(pythons))}"


def nearest(fitting: list[Candidate], version: str) -> Candidate | None:
    """The candidate of this version, or else one of the closest series. Among equals, the first in the list wins."""
    wanted_major, wanted_minor = pair(version)

    def distance(candidate: Candidate) -> tuple[bool, int, int]:
        is_another_version = numbers(candidate.version) != numbers(version)
        major, minor = pair(candidate.version)
        if major == wanted_major:
            minors_away = abs(minor - wanted_minor)
        elif major > wanted_major:
            minors_away = minor  # The start of a later major is closest.
        else:
            minors_away = -minor  # The end of an earlier major is closest.
        return is_another_version, abs(major - wanted_major), minors_away

    return min(fitting, key=distance, default=None)
