"""Holding a candidate to what was asked for beside the frameworks: Python, CUDA, shared packages and companions."""

from __future__ import annotations

from typing import NamedTuple

from ..activation.frameworks import FRAMEWORKS
from ..activation.reading.versions import dotted
from ..rules.candidates import Candidate, Obstacle, first_compiler
from ..rules.constraint import ANY, Constraint, satisfiable
from ..rules.machine import Machine
from ..rules.spelling import FIRST_SPLIT_CUDA, companion_version, cudnn_releases
from ..rules.stack import Stack, cudnn_for_gpus, cudnn_for_several_gpus, fixes_libraries, stack_of
from ..table import Table
from ..table.versions import Pair
from .demands import Demand, Demands


class Conflict(NamedTuple):
    """The first limit or companion that a candidate can't meet."""

    obstacle: Obstacle
    demands_met: int  # how many it met before this one


class _Unmet(Exception):
    """A candidate can't meet a demand. The text says why, as the rest of a sentence that starts with its label."""


class Limits:
    """The limits and companions that were asked for. Each narrows a candidate's stack, or rules the candidate out."""

    def __init__(self, table: Table, demands: Demands, machine: Machine) -> None:
        self._table = table
        self._demands = demands
        self._machine = machine
        self._cudnn_cap = cudnn_for_gpus(table, machine)

    def apply(self, candidate: Candidate) -> Stack | Conflict:
        """The candidate's stack within all the limits, or the first conflict."""
        stack = self._stack_on_these_gpus(candidate)
        demands = [*self._demands.limits.values(), *self._demands.companions.values()]
        for demands_met, demand in enumerate(demands):
            try:
                stack = self._narrow(candidate, stack, demand)
            except _Unmet as why:
                return Conflict(Obstacle("version-skew", demand.text, f"{candidate.label} {why}"), demands_met)
        return stack

    def _stack_on_these_gpus(self, candidate: Candidate) -> Stack:
        stack = stack_of(self._table, candidate, exact=fixes_libraries(candidate.build, self._demands.frameworks))
        if candidate.build.cudnn:
            stack = stack.limited("cudnn", self._cudnn_cap)
            stack = stack.limited("cudnn", cudnn_for_several_gpus(self._table, candidate, self._machine))
        return stack

    def _narrow(self, candidate: Candidate, stack: Stack, demand: Demand) -> Stack:
        """The stack under one more demand. Raises _Unmet if nothing is left of it."""
        if demand.name in self._demands.companions:
            return self._with_companion(candidate, stack, demand)
        if demand.name == "python":
            return _with_python(stack, demand)
        if demand.name == "cuda":
            return self._with_cuda(candidate, stack, demand)
        if demand.name == "cudnn":
            return self._with_cudnn(candidate, stack, demand)
        if demand.name == "numpy":
            return self._with_numpy(stack, demand)
        return _with_package(stack, demand)

    def _with_cuda(self, candidate: Candidate, stack: Stack, demand: Demand) -> Stack:
        cudas = _allowed_series(stack.cudas, demand.version)
        if not cudas and len(stack.cudas) == 1:
            raise _Unmet(f"runs with no other CUDA, so it can't meet {demand.text}")
        if not cudas:
            raise _Unmet(f"needs {stack.describe('cuda')}")
        newest = max(cudas)
        if candidate.build.origin == "conda" and newest[0] >= FIRST_SPLIT_CUDA:
            # conda installs the compiler of the CUDA that was asked for, so that one must know the GPU.
            first = first_compiler(self._table, candidate.build, self._machine)
            if first and newest < first:
                newest_gpu, _ = self._machine.gpus[-1]
                raise _Unmet(f"compiles at run time, and no CUDA before {dotted(first)} knows {newest_gpu}")
        return stack._replace(cudas=cudas)

    def _with_cudnn(self, candidate: Candidate, stack: Stack, demand: Demand) -> Stack:
        narrowed = stack.limited("cudnn", demand.version)
        if not satisfiable(narrowed.limit("cudnn")):
            where = "" if self._cudnn_cap == ANY else " on this GPU"
            raise _Unmet(f"needs {stack.describe('cudnn')}{where}")
        if not self._can_install_cudnn(candidate, narrowed.limit("cudnn")):
            raise _Unmet(f"needs a release of {narrowed.describe('cudnn')}, and the table lists none")
        return narrowed

    def _can_install_cudnn(self, candidate: Candidate, allowed: Constraint) -> bool:
        """Whether the table lists an allowed cuDNN. A build that needs none, or brings its own, needs no listing."""
        build = candidate.build
        if not build.cudnn or fixes_libraries(build, self._demands.frameworks):
            return True
        installer = "conda" if build.libraries in ("none", "conda") else "pip"
        return bool(cudnn_releases(self._table, installer, build.cuda[0], allowed))

    def _with_numpy(self, stack: Stack, demand: Demand) -> Stack:
        narrowed = _with_package(stack, demand)
        pythons = stack.pythons & self._pythons_of("numpy", narrowed.limit("numpy"))
        if not pythons:
            numpy = narrowed.describe("numpy")
            raise _Unmet(f"would run on {stack.describe('python')}, for which the table lists no {numpy}")
        return narrowed._replace(pythons=pythons)

    def _with_companion(self, candidate: Candidate, stack: Stack, demand: Demand) -> Stack:
        framework = candidate.build.framework
        if demand.name not in FRAMEWORKS[framework].companions:
            return stack
        version = companion_version(self._table, candidate, demand.name, demand.version)
        if version is None:
            paired = self._table.companions_of(framework, candidate.version).get(demand.name)
            if paired is None:
                raise _Unmet(f"has no matching {demand.name} in the table")
            raise _Unmet(f"needs {demand.name}{paired}")
        pythons = stack.pythons & self._pythons_of(demand.name, Constraint.from_pip(f"=={version}"))
        if not pythons:
            raise _Unmet(f"needs {demand.name} {version}, which has no build for {stack.describe('python')}")
        return stack._replace(pythons=pythons)

    def _pythons_of(self, package: str, allowed: Constraint) -> set[Pair]:
        """The Pythons for which some allowed release of the package is built, on the machine's platform."""
        pythons: set[Pair] = set()
        for release in self._table.releases_of(package):
            if allowed.allows(release.version):
                pythons.update(release.pythons[self._machine.platform])
        return pythons


def _with_python(stack: Stack, demand: Demand) -> Stack:
    pythons = _allowed_series(stack.pythons, demand.version)
    if not pythons:
        raise _Unmet(f"needs {stack.describe('python')}")
    return stack._replace(pythons=pythons)


def _with_package(stack: Stack, demand: Demand) -> Stack:
    narrowed = stack.limited(demand.name, demand.version)
    if not satisfiable(narrowed.limit(demand.name)):
        raise _Unmet(f"needs {stack.describe(demand.name)}")
    return narrowed


def _allowed_series(series: frozenset[Pair], allowed: Constraint) -> frozenset[Pair]:
    """The series, such as 3.11 or 12.4, that hold an allowed release."""
    return frozenset(each for each in series if allowed.touches(dotted(each)))
