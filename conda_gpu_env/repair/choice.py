"""Chooses, for each finding, the first of its alternative cures that the solver and the guard accept."""

from __future__ import annotations

import itertools
import re
import urllib.parse
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ..cures import InstallPackages
from ..errors import GpuEnvError
from ..findings import Finding
from ..installers.access import without_login
from ..installers.process import InstallerError, Unreachable
from .guard import Refused
from .request import Request, is_package_cure
from .steps import Step

_MOST_SOLVES = 12  # for one finding, or for the frameworks that move together


class Alternative(NamedTuple):
    """One way to cure a finding."""

    finding: Finding
    rank: int  # 0 for the best
    request: Request

    @property
    def build(self) -> InstallPackages | None:
        """The cure that installs another build of a framework, if there is one."""
        return next((cure for cure in self.request.of(InstallPackages) if cure.cuda), None)

    @property
    def label(self) -> str:
        """Such as "conda's pytorch=2.5.1=*cuda118*"."""
        cure = self.build or self.request.of(InstallPackages)[0]
        spec = re.sub(r"\|\S+\|", "|...|", cure.specs[0])  # a long list of versions
        return f"{cure.installer}'s {spec}"

    @property
    def index_hosts(self) -> frozenset[str]:
        """The host of each index of its own, as opposed to the user's channels and indexes."""
        urls = [cure.index_url for cure in self.request.of(InstallPackages) if cure.index_url]
        return frozenset(urllib.parse.urlsplit(without_login(url)).netloc for url in urls)


def alternatives_of(finding: Finding) -> list[Alternative]:
    others = tuple(cure for cure in finding.cures if not is_package_cure(cure))
    fallbacks = [cures for cure in finding.cures if isinstance(cure, InstallPackages) for cures in cure.fallbacks]
    ways = [finding.cures, *((*cures, *others) for cures in fallbacks)]
    return [Alternative(finding, rank, Request(cures)) for rank, cures in enumerate(ways)]


@dataclass
class ChosenCures:
    taken: dict[Finding, Alternative] = field(default_factory=dict)
    steps: Sequence[Step] = ()
    refused: dict[Finding, str] = field(default_factory=dict)
    passed_over: list[str] = field(default_factory=list)


def choose_cures(
    findings: Sequence[Finding], solve: Callable[[Request], list[Step]], tell: Callable[[str], None]
) -> ChosenCures:
    """`solve` raises Refused or InstallerError for what can't be had. Of two findings in conflict, the first wins."""
    return _Chooser(solve, tell).choose(findings)


def _on_one_major(alternatives: Sequence[Alternative]) -> bool:
    return len({alternative.build.cuda for alternative in alternatives if alternative.build}) <= 1


def _obstacle(alternative: Alternative, error: GpuEnvError) -> str:
    """Why a alternative could not be had, in one sentence without its full stop."""
    if isinstance(error, Refused):
        return f"{alternative.label} was passed over, because {error}"
    if not isinstance(error, Unreachable):
        return f"The solver refused {alternative.label}"
    return f"{alternative.label} needs {error.outage.url}, which can't be reached, because {error.outage.reason}"


def _brief_reason(error: GpuEnvError) -> str:
    """A clause that can follow "because". A solver's own account takes many lines, so it is left out."""
    return "the solver refused" if "\n" in str(error) else str(error).rstrip(".")


class _Chooser:
    def __init__(self, solve: Callable[[Request], list[Step]], tell: Callable[[str], None]) -> None:
        self._solve = solve
        self._tell = tell
        self._choice = ChosenCures()
        self._failures: dict[Request, GpuEnvError] = {}
        self._errors: dict[Alternative, GpuEnvError] = {}  # what each alternative last failed with

    def choose(self, findings: Sequence[Finding]) -> ChosenCures:
        choice = self._choice
        offers = {finding: alternatives_of(finding) for finding in findings}
        best = [alternatives[0] for alternatives in offers.values()]
        if _on_one_major(best) and self._take(best):
            return choice
        self._errors.clear()  # that failure was of the whole, and says nothing about any one
        # conda can't move one framework to another CUDA while a second still holds the old one.
        builds = [alternatives for alternatives in offers.values() if alternatives[0].build]
        for finding, alternatives in offers.items():
            if len(builds) > 1 and alternatives is builds[0]:
                self._take_first(builds)
            if finding not in choice.taken and not self._take_first([alternatives]):
                choice.refused[finding] = self._refusal(alternatives)
        for finding, taken in choice.taken.items():
            if taken.rank:
                choice.passed_over.append(self._passed_over(offers[finding][0], taken))
        return choice

    def _take(self, alternatives: Sequence[Alternative]) -> bool:
        """Adds them to the choice if they can be had together with all that it holds."""
        requests = [alternative.request for alternative in (*self._choice.taken.values(), *alternatives)]
        request = Request(tuple(dict.fromkeys(cure for each in requests for cure in each.cures)))
        if request not in self._failures:
            if any(alternative.rank for alternative in alternatives):
                self._tell(f"Trying {' with '.join(alternative.label for alternative in alternatives)}")
            try:
                self._choice.steps = self._solve(request)
            except (Refused, InstallerError) as error:
                self._failures[request] = error
        if request in self._failures:
            self._errors.update(dict.fromkeys(alternatives, self._failures[request]))
            return False
        self._choice.taken.update((alternative.finding, alternative) for alternative in alternatives)
        return True

    def _take_first(self, offers: Sequence[Sequence[Alternative]]) -> bool:
        """Takes the best combination, of one alternative from each offer, that can be had."""
        return any(map(self._take, itertools.islice(self._combinations(offers), _MOST_SOLVES)))

    def _combinations(self, offers: Sequence[Sequence[Alternative]]) -> Iterator[Sequence[Alternative]]:
        """The best first. An outage of a alternative's own index rules out that host; any other ends the search."""
        out_of_reach: set[str] = set()
        for combination in sorted(itertools.product(*offers), key=lambda each: sum(one.rank for one in each)):
            own_hosts = {host for alternative in combination for host in alternative.index_hosts}
            if own_hosts & out_of_reach or not _on_one_major([*self._choice.taken.values(), *combination]):
                continue
            yield combination
            error = self._errors.get(combination[0])
            if isinstance(error, Unreachable):
                if error.outage.host not in own_hosts:
                    return  # a passing network fault must not decide which build the user gets
                out_of_reach.add(error.outage.host)

    def _refusal(self, alternatives: Sequence[Alternative]) -> str:
        tried = [alternative for alternative in alternatives if alternative in self._errors]
        if not tried:
            return "no build of it that fits this host has the same CUDA major as the other frameworks"
        first, *others = tried
        lines = [str(self._errors[first])]
        labels_by_reason: dict[str, list[str]] = {}
        for other in others:
            error = self._errors[other]
            if isinstance(error, Unreachable):  # a second outage is news to one who could mend only the first
                lines.append(str(error))
            else:
                labels_by_reason.setdefault(_brief_reason(error), []).append(other.label)
        for reason, labels in labels_by_reason.items():
            lines.append(f"{', '.join(labels)} could not be installed either, because {reason}.")
        return "\n".join(dict.fromkeys(lines))

    def _passed_over(self, best: Alternative, taken: Alternative) -> str:
        error = self._errors.get(best)
        # Where frameworks move together, a alternative may have failed only for its partner's sake.
        together = sum(alternative.build is not None for alternative in self._choice.taken.values()) > 1
        own_outage = isinstance(error, Unreachable) and error.outage.host in best.index_hosts
        if error is None or (together and not own_outage):
            return f"{best.label} can't be had beside the other frameworks; the plan takes {taken.label}."
        return f"{_obstacle(best, error)}; the plan takes {taken.label}."
