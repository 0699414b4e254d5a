"""Chooses, for each finding, the best of the ways to cure it that the solver and the guard accept."""

from __future__ import annotations

import itertools
import re
import urllib.parse
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ..cures import Cure, InstallPackages
from ..errors import GpuEnvError
from ..findings import Finding
from ..installers.access import without_login
from ..installers.process import InstallerError, Unreachable
from .guard import NoFittingRelease, Refused
from .request import Request, is_package_cure
from .steps import Step

_MOST_SOLVES = 12  # The limit is for one finding, or for the frameworks that move together.


class Alternative(NamedTuple):
    """One way to cure a finding."""

    finding: Finding
    rank: int  # The best has 0.
    request: Request

    @property
    def build(self) -> InstallPackages | None:
        """The cure that installs another build of a framework, if there is one."""
        return next((cure for cure in self.request.of(InstallPackages) if cure.cuda), None)

    @property
    def label(self) -> str:
        """The alternative's name in a message, such as "conda's pytorch=2.5.1=*cuda118*"."""
        cure = self.build or self.request.of(InstallPackages)[0]
        spec = re.sub(r"\|\S+\|", "|...|", cure.specs[0])  # This shortens a long list of versions.
        return f"{cure.installer}'s {spec}"

    @property
    def index_hosts(self) -> frozenset[str]:
        """The host of each index that the cures name, as opposed to the user's channels and indexes."""
        urls = [cure.index_url for cure in self.request.of(InstallPackages) if cure.index_url]
        return frozenset(urllib.parse.urlsplit(without_login(url)).netloc for url in urls)


def alternatives_of(finding: Finding) -> list[Alternative]:
    """The ways to cure a finding, the best first. A fallback replaces only the cures that change packages."""
    other_cures = [cure for cure in finding.cures if not is_package_cure(cure)]
    ways = [finding.cures]
    for cure in finding.cures:
        if isinstance(cure, InstallPackages):
            ways += [(*fallback, *other_cures) for fallback in cure.fallbacks]
    return [Alternative(finding, rank, Request(cures)) for rank, cures in enumerate(ways)]


@dataclass
class ChosenCures:
    """The alternative taken for each finding that can be cured, and the solved steps for all of them together."""

    taken: dict[Finding, Alternative] = field(default_factory=dict)
    steps: Sequence[Step] = ()
    refused: dict[Finding, str] = field(default_factory=dict)  # Each of the other findings has its reason here.
    passed_over: list[str] = field(default_factory=list)  # A sentence tells of each best alternative that failed.


def choose_cures(
    findings: Sequence[Finding], solve: Callable[[Request], list[Step]], tell: Callable[[str], None]
) -> ChosenCures:
    """Choose the cures that can be had together. Of two findings whose cures conflict, the first wins.

    `solve` raises Refused or InstallerError for a request that can't be met.
    """
    # Findings with the very same cures, as the faults of a toolchain have, are solved for once.
    first_with: dict[tuple[Cure, ...], Finding] = {}
    for finding in findings:
        first_with.setdefault(finding.cures, finding)
    chosen = _Chooser(solve, tell).choose(list(first_with.values()))
    for finding in findings:
        first = first_with[finding.cures]
        if first in chosen.taken:
            chosen.taken[finding] = chosen.taken[first]._replace(finding=finding)
        else:
            chosen.refused[finding] = chosen.refused[first]
    return chosen


def _on_one_major(alternatives: Sequence[Alternative]) -> bool:
    """Whether all the framework builds that these would install are for the same CUDA major."""
    return len({alternative.build.cuda for alternative in alternatives if alternative.build}) <= 1


def _total_rank(combination: Sequence[Alternative]) -> int:
    return sum(alternative.rank for alternative in combination)


def _obstacle(alternative: Alternative, error: GpuEnvError) -> str:
    """Why an alternative could not be had, in one sentence without its full stop."""
    if isinstance(error, Refused):
        return f"{alternative.label} was passed over, because {error}"
    if isinstance(error, Unreachable):
        return f"{alternative.label} needs {error.outage.url}, which can't be reached, because {error.outage.reason}"
    return f"The solver refused {alternative.label}"


def _brief_reason(error: GpuEnvError) -> str:
    """A clause that can follow "because". A solver's own account takes many lines, so it is left out."""
    return "the solver refused" if "\n" in str(error) else str(error).rstrip(".")


class _Chooser:
    """One search for cures. It remembers what has failed, so that no request fails twice."""

    def __init__(self, solve: Callable[[Request], list[Step]], tell: Callable[[str], None]) -> None:
        self._solve = solve
        self._tell = tell
        self._chosen = ChosenCures()
        self._failed_requests: dict[Request, GpuEnvError] = {}
        self._last_errors: dict[Alternative, GpuEnvError] = {}

    def choose(self, findings: Sequence[Finding]) -> ChosenCures:
        """Try the best alternatives all at once, and if that fails, go through the findings one by one."""
        chosen = self._chosen
        by_finding = {finding: alternatives_of(finding) for finding in findings}
        best = [alternatives[0] for alternatives in by_finding.values()]
        if _on_one_major(best) and self._take(best):
            return chosen
        self._last_errors.clear()  # That failure was of the whole, and says nothing about any one alternative.
        with_builds = [alternative.finding for alternative in best if alternative.build]
        for finding, alternatives in by_finding.items():
            if len(with_builds) > 1 and finding == with_builds[0]:
                # conda can't move one framework to another CUDA while a second still holds the old one.
                self._take_best_of([by_finding[other] for other in with_builds])
            if finding not in chosen.taken and not self._take_best_of([alternatives]):
                chosen.refused[finding] = self._refusal(alternatives)
        for finding, taken in chosen.taken.items():
            if taken.rank > 0:
                chosen.passed_over.append(self._passed_over(by_finding[finding][0], taken))
        return chosen

    def _take(self, alternatives: Sequence[Alternative]) -> bool:
        """Take these if they can be had together with all that is taken already, and say whether they could."""
        together = [*self._chosen.taken.values(), *alternatives]
        cures = [cure for alternative in together for cure in alternative.request.cures]
        request = Request(tuple(dict.fromkeys(cures)))
        if request not in self._failed_requests:
            if any(alternative.rank > 0 for alternative in alternatives):
                self._tell("Trying " + " with ".join(alternative.label for alternative in alternatives))
            try:
                self._chosen.steps = self._solve(request)
            except (Refused, InstallerError) as error:
                self._failed_requests[request] = error
        if request in self._failed_requests:
            for alternative in alternatives:
                self._last_errors[alternative] = self._failed_requests[request]
            return False
        for alternative in alternatives:
            self._chosen.taken[alternative.finding] = alternative
        return True

    def _take_best_of(self, groups: Sequence[Sequence[Alternative]]) -> bool:
        """Take the best combination, of one alternative from each group, that can be had. Say whether there was one.

        An outage of an alternative's own index rules out that host. Any other outage ends the search.
        """
        hosts_out_of_reach: set[str] = set()
        attempts = 0
        for combination in sorted(itertools.product(*groups), key=_total_rank):
            own_hosts = {host for alternative in combination for host in alternative.index_hosts}
            if own_hosts & hosts_out_of_reach or not _on_one_major([*self._chosen.taken.values(), *combination]):
                continue
            if self._take(combination):
                return True
            attempts += 1
            if attempts == _MOST_SOLVES:
                return False
            error = self._last_errors[combination[0]]
            if isinstance(error, Unreachable):
                if error.outage.host not in own_hosts:
                    return False  # A passing network fault must not decide which build the user gets.
                hosts_out_of_reach.add(error.outage.host)
        return False

    def _refusal(self, alternatives: Sequence[Alternative]) -> str:
        """Why none of a finding's alternatives could be had: the first error in full, and the others briefly."""
        tried = [alternative for alternative in alternatives if alternative in self._last_errors]
        if not tried:
            return "no build of it that fits this host has the same CUDA major as the other frameworks"
        first, *others = tried
        lines = [str(self._last_errors[first])]
        labels_by_reason: dict[str, list[str]] = {}
        for other in others:
            error = self._last_errors[other]
            # These say what the user can do about them, even where nothing can be done about the first error.
            if isinstance(error, (Unreachable, NoFittingRelease)):
                lines.append(str(error))
            else:
                labels_by_reason.setdefault(_brief_reason(error), []).append(other.label)
        for reason, labels in labels_by_reason.items():
            lines.append(f"{', '.join(labels)} could not be installed either, because {reason}.")
        return "\n".join(dict.fromkeys(lines))

    def _passed_over(self, best: Alternative, taken: Alternative) -> str:
        """The sentence that says why the plan does not take a finding's best alternative."""
        error = self._last_errors.get(best)
        # Where frameworks move together, an alternative may have failed only because of its partner.
        builds_taken = [alternative for alternative in self._chosen.taken.values() if alternative.build]
        is_own_outage = isinstance(error, Unreachable) and error.outage.host in best.index_hosts
        if error is None or (len(builds_taken) > 1 and not is_own_outage):
            return f"{best.label} can't be had beside the other frameworks; the plan takes {taken.label}."
        return f"{_obstacle(best, error)}; the plan takes {taken.label}."
