"""One framework's candidates, sifted by one demand after another, so that the demand which ends them has a name."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from ..activation.frameworks import FRAMEWORKS
from ..activation.reading.versions import dotted, numbers
from ..errors import GpuEnvError
from ..rules.candidates import (
    Candidate,
    Obstacle,
    candidates,
    driver_obstacle,
    fault_obstacle,
    first_compiler,
    gpu_obstacle,
    nearest,
)
from ..rules.constraint import ANY, Constraint, satisfiable
from ..rules.host_fit import needed_driver
from ..rules.machine import Machine
from ..rules.spelling import FIRST_SPLIT_CUDA, companion_version, cudnn_releases
from ..rules.stack import Stack, cudnn_for_gpus, cudnn_for_several_gpus, fixes_libraries, stack_of
from ..table import LISTED_FRAMEWORKS, Table
from ..table.versions import Pair
from .demands import Demand, Demands

_Rejection = tuple[Candidate, int, Obstacle]  # with the number of stages that it passed


class NoPins(GpuEnvError):
    """Two demands that can't both be met."""

    def __init__(self, first: str, second: str, why: str, way_out: str, finding: str = "version-skew") -> None:
        self.demands, self.why, self.way_out, self.finding = (first, second), why, way_out, finding
        super().__init__(f"{first} collides with {second}: {why}. {way_out}")


class Option(NamedTuple):
    candidate: Candidate
    stack: Stack  # narrowed by the GPUs and by the limits that were asked for


class Shortlist(NamedTuple):
    demand: Demand
    options: list[Option]  # the most wanted first
    rejected: list[tuple[Candidate, Obstacle]]  # those that match the demand and don't fit, the most wanted first


class Sieve:
    def __init__(self, table: Table, demands: Demands, machine: Machine) -> None:
        self.table, self.demands, self.machine = table, demands, machine
        self._gpu_cap = cudnn_for_gpus(table, machine)
        self._stages: list[Callable[[Candidate], Obstacle | None]] = [
            lambda candidate: gpu_obstacle(table, candidate, machine),
            lambda candidate: driver_obstacle(table, candidate, machine),
            lambda candidate: fault_obstacle(table, candidate, candidate.extras),
        ]

    def shortlist(self, demand: Demand) -> Shortlist:
        offered = candidates(self.table, demand.name, demand.origin, self.machine)
        matching = [each for each in offered if demand.version.allows(each.version) and demand.accepts(each.build)]
        judged = [(candidate, *self._judge(candidate)) for candidate in matching]
        options = [Option(candidate, verdict) for candidate, _, verdict in judged if isinstance(verdict, Stack)]
        rejected = [(each, stage, verdict) for each, stage, verdict in judged if isinstance(verdict, Obstacle)]
        if options:
            return Shortlist(demand, options, [(candidate, obstacle) for candidate, _, obstacle in rejected])
        if not rejected:
            raise self._unlisted(demand, offered)
        raise self._refusal(demand, offered, rejected)

    def _refusal(self, demand: Demand, offered: list[Candidate], rejected: list[_Rejection]) -> NoPins:
        furthest, stage, obstacle = max(rejected, key=lambda each: each[1])
        first, way_out = demand.text, self._other_release(demand, offered, furthest.version)
        if way_out is None and stage >= len(self._stages):
            way_out = f"Leave out {obstacle.demand}: {furthest.label} fits this host."
            # Builds that meet the limit and not the host show that the framework is not the one at odds with it.
            meeting = [each for each in rejected if isinstance(self._limited(each[0])[1], Stack)]
            if meeting:
                first, obstacle = obstacle.demand, max(meeting, key=lambda each: each[1])[2]
        elif way_out is None and obstacle.finding == "driver-too-old":
            stopped = [each for each in rejected if each[2].finding == obstacle.finding]
            least, _, obstacle = min(stopped, key=lambda each: each[0].build.cuda)
            way_out = f"Upgrade the driver to {needed_driver(self.table, least.build.cuda, self.machine)}."
        way_out = way_out or f"No {LISTED_FRAMEWORKS[demand.name]} in the table fits {obstacle.demand}."
        return NoPins(first, obstacle.demand, obstacle.why, way_out, obstacle.finding)

    def _judge(self, candidate: Candidate) -> tuple[int, Stack | Obstacle]:
        """How many stages it passed, and what came of it."""
        for passed, stage in enumerate(self._stages):
            obstacle = stage(candidate)
            if obstacle:
                return passed, obstacle
        return self._limited(candidate)

    def _limited(self, candidate: Candidate) -> tuple[int, Stack | Obstacle]:
        passed = len(self._stages)
        stack = stack_of(self.table, candidate, fixes_libraries(candidate.build, self.demands.frameworks))
        if candidate.build.cudnn:
            stack = stack.limited("cudnn", self._gpu_cap)
            stack = stack.limited("cudnn", cudnn_for_several_gpus(self.table, candidate, self.machine))
        for demand in (*self.demands.limits.values(), *self.demands.companions.values()):
            narrowed = self._narrowed(candidate, stack, demand)
            if isinstance(narrowed, str):
                return passed, Obstacle("version-skew", demand.text, f"{candidate.label} {narrowed}")
            stack, passed = narrowed, passed + 1
        return passed, stack

    def _narrowed(self, candidate: Candidate, stack: Stack, demand: Demand) -> Stack | str:
        """The stack under one more demand, or the end of a sentence that says why there is none."""
        name, version = demand.name, demand.version
        if name in self.demands.companions:
            is_its_own = name in FRAMEWORKS[candidate.build.framework].companions
            return self._with_companion(candidate, stack, demand) if is_its_own else stack
        if name == "python":
            narrowed = stack._replace(pythons=_touched(stack.pythons, version))
        elif name == "cuda":
            narrowed = stack._replace(cudas=_touched(stack.cudas, version))
        else:
            narrowed = stack.limited(name, version)
        if not (narrowed.pythons and narrowed.cudas and satisfiable(narrowed.limit(name))):
            if name == "cuda" and len(stack.cudas) == 1:
                return f"is not for {demand.text}"
            return f"needs {stack.describe(name)}" + (" on this GPU" * (name == "cudnn" and self._gpu_cap != ANY))
        if name == "cuda" and candidate.build.origin == "conda" and max(narrowed.cudas)[0] >= FIRST_SPLIT_CUDA:
            first = first_compiler(self.table, candidate.build, self.machine)
            if first and max(narrowed.cudas) < first:
                return f"compiles at run time, and no CUDA before {dotted(first)} knows {self.machine.gpus[-1][0]}"
        if name == "cudnn" and not self._cudnn_exists(candidate, narrowed):
            return f"needs a release of {narrowed.describe(name)}, and the table lists none"
        if name == "numpy":
            narrowed = narrowed._replace(pythons=narrowed.pythons & self._pythons_of("numpy", narrowed.limit(name)))
            return narrowed if narrowed.pythons else f"would need that NumPy for {stack.describe('python')}"
        return narrowed

    def _cudnn_exists(self, candidate: Candidate, stack: Stack) -> bool:
        build = candidate.build
        installer = "conda" if build.libraries in ("none", "conda") else "pip"
        if not build.cudnn or fixes_libraries(build, self.demands.frameworks):
            return True
        return bool(cudnn_releases(self.table, installer, build.cuda[0], stack.limit("cudnn")))

    def _with_companion(self, candidate: Candidate, stack: Stack, demand: Demand) -> Stack | str:
        version = companion_version(self.table, candidate, demand.name, demand.version)
        if version is None:
            paired = self.table.companions_of(candidate.build.framework, candidate.version)
            return f"goes with {demand.name}{paired.get(demand.name, ' unknown')}"
        pythons = stack.pythons & self._pythons_of(demand.name, Constraint.from_pip(f"=={version}"))
        return stack._replace(pythons=pythons) if pythons else f"has no {demand.name} for {stack.describe('python')}"

    def _pythons_of(self, package: str, allowed: Constraint) -> set[Pair]:
        releases = (release for release in self.table.releases_of(package) if allowed.allows(release.version))
        return {python for release in releases for python in release.pythons[self.machine.platform]}

    def fitting(self, offered: list[Candidate]) -> list[Option]:
        judged = ((candidate, self._judge(candidate)[1]) for candidate in offered)
        return [Option(candidate, verdict) for candidate, verdict in judged if isinstance(verdict, Stack)]

    def _other_release(self, demand: Demand, offered: list[Candidate], version: str) -> str | None:
        fitting = [option.candidate for option in self.fitting(offered)]
        other = nearest(fitting, version)
        if other is None:
            return None
        last = numbers(other.version) == numbers(fitting[0].version) < numbers(version)
        spec = demand.asking_for(other.version)
        return f"The {'last' if last else 'nearest'} release that fits is {other.label}: ask for {spec}."

    def _unlisted(self, demand: Demand, offered: list[Candidate]) -> NoPins:
        title, platform = LISTED_FRAMEWORKS[demand.name], self.machine.platform
        bound = next((each for each in demand.version.boundary_versions() if each != "0"), "0")
        elsewhere = "Use WSL2, with --platform linux-64." if self.machine.windows else ""
        way_out = self._other_release(demand, offered, bound) or elsewhere or f"No {title} in the table fits this host."
        if self.table.is_newer(demand.name, bound):
            why = f"No {title} that new is in it, so it is not verified"
            return NoPins(demand.text, "the table", why, way_out, "not-verified")
        on_linux = candidates(self.table, demand.name, demand.origin, self.machine._replace(platform="linux-64"))
        if not any(demand.version.allows(each.version) and demand.accepts(each.build) for each in on_linux):
            by_jaxlib = " (JAX goes by jaxlib's version)" * (demand.name == "jax")
            why = f"It lists no such GPU build of {title}{by_jaxlib}"
            return NoPins(demand.text, "the table", why, way_out, "not-verified")
        why = f"The table lists no such GPU build of {title} for {platform}"
        return NoPins(demand.text, f"platform {platform}", why, way_out, "cpu-build")


def _touched(series: frozenset[Pair], version: Constraint) -> frozenset[Pair]:
    return frozenset(each for each in series if version.touches(dotted(each)))
