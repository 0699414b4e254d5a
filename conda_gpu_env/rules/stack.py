"""What frameworks in one environment must agree on: Python, CUDA, cuDNN and the packages that they share."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import NamedTuple

from ..activation.frameworks import FRAMEWORKS
from ..activation.reading.versions import Version, dotted
from ..table import BuildRow, Table
from ..table.versions import Pair, span
from .candidates import Candidate, python_span, serving_cudas
from .constraint import ANY, Constraint, satisfiable
from .cudnn import cudnn_specifier, first_cudnn_without_gpus, floor_on_several_gpus
from .machine import Machine


class Stack(NamedTuple):
    """The Pythons, CUDA versions and releases of shared packages that one or more candidates accept."""

    pythons: frozenset[Pair]
    cudas: frozenset[Pair]
    shared: tuple[tuple[str, Constraint], ...] = ()  # by name: "cudnn", "numpy", "ml-dtypes", "protobuf"

    def limit(self, name: str) -> Constraint:
        """The releases of a shared package that it accepts."""
        return dict(self.shared).get(name, ANY)

    def limited(self, name: str, version: Constraint) -> Stack:
        """The stack with one more constraint on a shared package."""
        shared = {**dict(self.shared), name: self.limit(name).both(version)}
        return self._replace(shared=tuple(sorted(shared.items())))

    def join(self, other: Stack) -> Stack:
        """The stack that accepts only what both accept."""
        names = sorted({name for name, _ in self.shared + other.shared})
        shared = tuple((name, self.limit(name).both(other.limit(name))) for name in names)
        return Stack(self.pythons & other.pythons, self.cudas & other.cudas, shared)

    def clash(self, other: Stack) -> str | None:
        """The first subject on which the two can't agree: "cuda", "python" or a package's name; else None."""
        if not self.cudas & other.cudas:
            return "cuda"
        if not self.pythons & other.pythons:
            return "python"
        return next((name for name, ours in self.shared if not satisfiable(ours.both(other.limit(name)))), None)

    def describe(self, subject: str) -> str:
        """What it accepts of a subject, in words such as "CUDA 12.5 to 12.9" or "numpy<2"."""
        if subject == "python":
            return python_span(self.pythons)
        if subject == "cuda":
            return f"CUDA {span(min(self.cudas), max(self.cudas))}"
        limit = self.limit(subject)
        return f"{subject} {limit.pinned}" if limit.pinned else f"{subject}{limit}"


def cudnn_range(build: BuildRow) -> Constraint:
    """The releases of cuDNN that a build accepts."""
    if not build.cudnn:
        return ANY
    return Constraint.from_pip(cudnn_specifier(build.cudnn, build.refused_cudnn))


def cudnn_for_gpus(table: Table, machine: Machine) -> Constraint:
    """The releases of cuDNN that still serve the machine's oldest GPU."""
    cap = first_cudnn_without_gpus(table, machine)
    return Constraint.from_pip(f"<{dotted(cap)}") if cap else ANY


def cudnn_for_several_gpus(
    table: Table, candidate: Candidate, machine: Machine, cublas: Constraint = ANY
) -> Constraint:
    """The cuDNN that a release insists on with several GPUs, beside the newest cuBLAS that `cublas` allows."""
    floor = cudnn_floor_on_several_gpus(table, candidate, machine, cublas)
    return Constraint.from_pip(f">={dotted(floor)}") if floor else ANY


def cudnn_floor_on_several_gpus(table: Table, candidate: Candidate, machine: Machine, cublas: Constraint) -> Version:
    """The floor of `cudnn_for_several_gpus`, or empty."""

    def may_be_from(first: Version) -> bool:
        return satisfiable(cublas.both(Constraint.from_pip(f">={dotted(first)}")))

    return floor_on_several_gpus(table, candidate.build.framework, candidate.version, machine, may_be_from)


def cuts_into(cap: Constraint, build: BuildRow) -> bool:
    """Whether the GPUs' cap on cuDNN rules out releases that the build would accept."""
    if not build.cudnn:
        return False
    end_of_its_major = f"{build.cudnn[0]}.999"
    return not cap.allows(end_of_its_major)


def fixes_libraries(build: BuildRow, company: Collection[str]) -> bool:
    """Whether the build brings exact versions of NVIDIA's libraries, when it is installed with these frameworks.

    An extra that pins them, as TensorFlow's does, is left out beside a framework that can't do without its own wheels.
    """
    if build.libraries not in ("pinned", "bundled"):
        return False
    return FRAMEWORKS[build.framework].keeps_its_wheels or not any(FRAMEWORKS[key].keeps_its_wheels for key in company)


def stack_of(table: Table, candidate: Candidate, exact: bool) -> Stack:
    """The stack that a candidate accepts. `exact` says that it brings exact versions of NVIDIA's libraries."""
    build = candidate.build
    shared = _constraints(build.requires)
    for name, cap in _constraints(build.caps).items():
        shared[name] = shared.get(name, ANY).both(cap)
    if build.cudnn:
        shared["cudnn"] = Constraint.from_pip(f"=={dotted(build.cudnn)}.*") if exact else cudnn_range(build)
    cudas = [build.cuda]
    if not exact:
        cudas = serving_cudas(table, build) or cudas
    return Stack(candidate.pythons, frozenset(cudas), tuple(sorted(shared.items())))


def _constraints(specifiers: Mapping[str, str]) -> dict[str, Constraint]:
    return {name: Constraint.from_pip(specifier) for name, specifier in specifiers.items()}
