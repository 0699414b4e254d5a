"""The candidates of one framework that fit the machine and the limits, or the reason why none does."""

from __future__ import annotations

from typing import NamedTuple

from ..activation.frameworks import FRAMEWORKS
from ..activation.reading.versions import numbers
from ..errors import GpuEnvError
from ..rules.candidates import Candidate, Obstacle, candidates, driver_obstacle, fault_obstacle, gpu_obstacle, nearest
from ..rules.host_fit import needed_driver
from ..rules.machine import Machine
from ..rules.stack import Stack
from ..table import LISTED_FRAMEWORKS, Table
from .demands import Demand, Demands
from .limits import Conflict, Limits

# The stages at which a candidate can be rejected, in order. Each limit that it meets takes it one stage further.
_GPUS, _DRIVER, _KNOWN_FAULTS, _FIRST_LIMIT = range(4)


class NoPins(GpuEnvError):
    """Two demands that can't both be met. `finding` is the id that `check` would give the fault."""

    def __init__(self, first: str, second: str, why: str, way_out: str, finding: str = "version-skew") -> None:
        super().__init__(f"{first} collides with {second}: {why}. {way_out}")
        self.demands = (first, second)
        self.why = why
        self.way_out = way_out
        self.finding = finding


class Option(NamedTuple):
    """A candidate that could be chosen, with what it asks of the other frameworks."""

    candidate: Candidate
    stack: Stack  # narrowed by the GPUs and by the limits that were asked for


class Shortlist(NamedTuple):
    """The candidates that match one demand for a framework. Both lists have the most wanted first."""

    demand: Demand
    options: list[Option]
    rejected: list[tuple[Candidate, Obstacle]]


class _Rejection(NamedTuple):
    """A candidate that can't be chosen, and how far it got."""

    candidate: Candidate
    obstacle: Obstacle
    stage: int


class Sieve:
    """Tests candidates against the GPUs, the driver, the known faults and then each limit.

    When all are rejected, the refusal names what stopped the one that got furthest.
    """

    def __init__(self, table: Table, demands: Demands, machine: Machine) -> None:
        self.table = table
        self.demands = demands
        self.machine = machine
        self._limits = Limits(table, demands, machine)

    def shortlist(self, demand: Demand) -> Shortlist:
        """The shortlist for a demand. Raises NoPins if no candidate fits."""
        offered = candidates(self.table, demand.name, demand.origin, self.machine)
        verdicts = [self._judge(candidate) for candidate in offered if _matches(candidate, demand)]
        if not verdicts:
            raise self._refuse_unlisted(demand, offered)
        options = [verdict for verdict in verdicts if isinstance(verdict, Option)]
        rejections = [verdict for verdict in verdicts if isinstance(verdict, _Rejection)]
        if not options:
            raise self._refuse_rejected(demand, offered, rejections)
        return Shortlist(demand, options, [(each.candidate, each.obstacle) for each in rejections])

    def fitting(self, offered: list[Candidate]) -> list[Option]:
        """The candidates that pass every test, in the order given."""
        return [verdict for verdict in map(self._judge, offered) if isinstance(verdict, Option)]

    def _judge(self, candidate: Candidate) -> Option | _Rejection:
        if obstacle := gpu_obstacle(self.table, candidate, self.machine):
            return _Rejection(candidate, obstacle, _GPUS)
        if obstacle := driver_obstacle(self.table, candidate, self.machine):
            return _Rejection(candidate, obstacle, _DRIVER)
        if obstacle := fault_obstacle(self.table, candidate, candidate.extras):
            return _Rejection(candidate, obstacle, _KNOWN_FAULTS)
        outcome = self._limits.apply(candidate)
        if isinstance(outcome, Conflict):
            return _Rejection(candidate, outcome.obstacle, _FIRST_LIMIT + outcome.demands_met)
        return Option(candidate, outcome)

    def _refuse_rejected(self, demand: Demand, offered: list[Candidate], rejections: list[_Rejection]) -> NoPins:
        """The refusal where every candidate that matches the demand was rejected."""
        furthest = _furthest(rejections)
        obstacle = furthest.obstacle
        if way_out := self._suggest_release(demand, offered, furthest.candidate.version):
            return _refusal(demand.text, obstacle, way_out)
        if furthest.stage >= _FIRST_LIMIT:
            return self._refuse_limit(demand, furthest, rejections)
        if obstacle.finding == "driver-too-old":
            return self._refuse_driver(demand, rejections)
        title = LISTED_FRAMEWORKS[demand.name]
        return _refusal(demand.text, obstacle, f"No {title} in the table fits {obstacle.demand}.")

    def _refuse_limit(self, demand: Demand, furthest: _Rejection, rejections: list[_Rejection]) -> NoPins:
        """The refusal where a candidate runs on the machine, and a limit rules it out."""
        limit = furthest.obstacle.demand
        way_out = f"Leave out {limit}: {furthest.candidate.label} fits this host."
        within_limits = [each for each in rejections if isinstance(self._limits.apply(each.candidate), Stack)]
        if within_limits:
            # Other builds meet the limit and fail on the machine, so the limit collides with the machine.
            return _refusal(limit, _furthest(within_limits).obstacle, way_out)
        return _refusal(demand.text, furthest.obstacle, way_out)

    def _refuse_driver(self, demand: Demand, rejections: list[_Rejection]) -> NoPins:
        """The refusal where only a newer driver would help. It names the smallest upgrade."""
        stopped = [each for each in rejections if each.obstacle.finding == "driver-too-old"]
        oldest = min(stopped, key=lambda each: each.candidate.build.cuda)
        driver = needed_driver(self.table, oldest.candidate.build.cuda, self.machine)
        return _refusal(demand.text, oldest.obstacle, f"Upgrade the driver to {driver}.")

    def _refuse_unlisted(self, demand: Demand, offered: list[Candidate]) -> NoPins:
        """The refusal where no candidate for this platform matches the demand."""
        title = LISTED_FRAMEWORKS[demand.name]
        platform = self.machine.platform
        wanted = next((version for version in demand.version.boundary_versions() if version != "0"), "0")
        way_out = self._suggest_release(demand, offered, wanted)
        if way_out is None and self.machine.windows:
            way_out = "Use WSL2, with --platform linux-64."
        elif way_out is None:
            way_out = f"No {title} in the table fits this host."

        if self.table.is_newer(demand.name, wanted):
            why = f"The table lists no {title} that new, so its needs are not known"
            return NoPins(demand.text, "the table", why=why, way_out=way_out, finding="not-verified")
        if self._is_listed_for_linux(demand):
            why = f"The table lists no such GPU build of {title} for {platform}"
            return NoPins(demand.text, f"platform {platform}", why=why, way_out=way_out, finding="cpu-build")
        why = f"The table lists no such GPU build of {title}"
        framework = FRAMEWORKS[demand.name]
        if framework.front_end:
            why += f" (it lists {title} by the version of {framework.pip_names[0]})"
        return NoPins(demand.text, "the table", why=why, way_out=way_out, finding="not-verified")

    def _is_listed_for_linux(self, demand: Demand) -> bool:
        linux = self.machine._replace(platform="linux-64")
        return any(_matches(each, demand) for each in candidates(self.table, demand.name, demand.origin, linux))

    def _suggest_release(self, demand: Demand, offered: list[Candidate], wanted: str) -> str | None:
        """A sentence that names the fitting release nearest to the wanted one; None if no release fits."""
        fitting = [option.candidate for option in self.fitting(offered)]
        other = nearest(fitting, wanted)
        if other is None:
            return None
        newest = numbers(fitting[0].version)
        is_the_last = numbers(other.version) == newest and newest < numbers(wanted)
        which = "last" if is_the_last else "nearest"
        return f"The {which} release that fits is {other.label}: ask for {demand.asking_for(other.version)}."


def _matches(candidate: Candidate, demand: Demand) -> bool:
    return demand.version.allows(candidate.version) and demand.accepts(candidate.build)


def _furthest(rejections: list[_Rejection]) -> _Rejection:
    """The most wanted of the candidates that got furthest."""
    return max(rejections, key=lambda rejection: rejection.stage)


def _refusal(asked: str, obstacle: Obstacle, way_out: str) -> NoPins:
    return NoPins(asked, obstacle.demand, why=obstacle.why, way_out=way_out, finding=obstacle.finding)
