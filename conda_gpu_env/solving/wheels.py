"""pip's part of a solve: uv's answer from wheels, with the sources that pip would build set aside.

uv may build nothing here, and so it passes over a release that has no wheel, where pip would take it. Each such gap
is closed in one of two ways. If the file leaves Python open and another has the wheel, that Python is taken. Otherwise
the release gets a stand-in with the needs that its archive lists.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import NamedTuple

from ..activation.reading.versions import dotted
from ..envfile.model import EnvFile
from ..envfile.review.listing import Listing
from ..installers.process import Unsolvable
from ..installers.stand_ins import StandIn
from ..installers.uv_output import Locked, Resolved
from ..installers.uv_resolver import Attempt, UvResolver, WheelRequest
from ..rules.constraint import ANY, Constraint
from ..rules.machine import Machine
from ..rules.package_list import ListedPackage
from ..rules.pythons import pythons_within
from ..rules.requirement import Requirement
from ..table.versions import pair
from .requests import FROM_CONDA, request_for, spec_of
from .solution import Refusal, Solution, SourceOnly
from .sources import Sources

_MOST_ROUNDS = 25
_MOST_GAPS_IN_A_ROUND = 12
_MOST_STAND_INS_FOR_A_PACKAGE = 3
_RUNS_AT_ONCE = 3


class _Named(NamedTuple):
    """A spec, with the name of its package."""

    name: str
    spec: str


class _Gap(NamedTuple):
    """A package whose newest allowed release has no wheel for the Python at hand."""

    sought: _Named
    release: Locked | None  # None if it has no source either

    @property
    def name(self) -> str:
        """The package's name."""
        return self.sought.name

    @property
    def wanted(self) -> _Named:
        """The spec for that release, or else for the whole range."""
        return _Named(self.name, f"{self.name}=={self.release.version}") if self.release else self.sought


class WheelSolve:
    """One solve of a file's lines for pip. `pythons` are those that it may take, the preferred one first.

    The packages in `wheels_only` get no stand-in.
    """

    def __init__(
        self,
        uv: UvResolver,
        contents: EnvFile,
        pythons: Sequence[str],
        by_conda: Sequence[ListedPackage],
        sources: Sources,
        wheels_only: Sequence[str],
    ) -> None:
        self._uv = uv
        self._contents = contents
        self._by_conda = tuple(by_conda)
        self._sources = sources
        self._wheels_only = wheels_only
        self._python, *self._other_pythons = pythons
        self._stand_ins = self._lasting_stand_ins()
        self._looked_up: set[_Named] = set()  # the specs whose newest release is known for the Python at hand

    def run(self) -> Solution | Refusal:
        """The solution, or the solver's refusal."""
        for _ in range(_MOST_ROUNDS):
            request = self._request(self._python)
            attempt = self._uv.solve(replace(request, stand_ins=[*request.stand_ins, *self._stand_ins]))
            hinted = [python for python in self._other_pythons if python in attempt.pythons_that_may_do]
            if hinted:
                self._take(hinted[0])
            elif not self._close_gaps(attempt):
                break
        if attempt.refusal:
            return Refusal.of(attempt.refusal, "pip", self._python)
        return self._solution(attempt.packages)

    def _close_gaps(self, attempt: Attempt) -> bool:
        """Close the gaps up to the first that is no pure source, and those of the file's lines. False if none can be.

        The later ones wait for the next solve, because uv may have met them on a false trail that those opened.
        """
        has_closed_one = False
        for gap in self._gaps_passed_over(attempt):
            is_pure = self._sources.is_pure(gap.release)
            if has_closed_one and not is_pure:
                break
            self._looked_up.add(gap.sought)
            if gap.release is None and not self._other_pythons:
                continue
            gaps = {each.name: each for each in [*self._own_gaps(), gap]}.values()
            compiled = [each for each in gaps if not self._sources.is_pure(each.release)]
            has_wheels = self._wheels_on_other_pythons(compiled) if compiled else {}
            if self._change_python(has_wheels):
                return True
            has_closed_one |= self._add_stand_ins(gaps, has_wheels)
        return has_closed_one

    def _lines(self, python: str) -> list[Requirement]:
        """The lines for pip that apply on this Python."""
        by_pip = tuple(line for line in self._contents.requirements if line.installer == "pip" and line.text)
        listing = Listing(by_pip, stated_python=Constraint.from_pip(f"=={python}"))
        return list(listing.on(Machine(self._contents.platform)).requirements)

    def _request(self, python: str) -> WheelRequest:
        return request_for(self._contents, self._lines(python), python, self._by_conda, self._uv.runner.environ)

    def _own_specs(self, python: str) -> list[_Named]:
        """The spec of each line that an index must serve, without those that conda has met."""
        from_conda = {each.name for each in self._request(python).stand_ins}
        lines = [line for line in self._lines(python) if line.installs and not line.url]
        return [_Named(line.name, spec_of(line)) for line in lines if line.name not in from_conda]

    def _newest(self, specs: Sequence[_Named], python: str) -> dict[str, Locked] | Unsolvable:
        """The newest release for each spec on this Python, or why one has none."""
        if not specs:
            return {}
        request = self._request(python)
        # Only the named packages are known not to be built, so no address may come in by the other lists.
        constraints = [spec for spec in request.constraints if "@" not in spec and FROM_CONDA not in spec]
        lines = [each.spec for each in specs]
        request = replace(request, lines=lines, constraints=constraints, overrides=(), preferences=(), stand_ins=())
        return self._uv.newest(request, [each.name for each in specs])

    def _gaps_passed_over(self, attempt: Attempt) -> list[_Gap]:
        """The new gaps among the packages that uv passed over, in the order in which it met them."""
        by_address = {line.name for line in self._lines(self._python) if line.url}
        sought = [_Named(name, name + specifier) for name, specifier in attempt.passed_over.items()]
        sought = [each for each in sought if each.name not in by_address and each not in self._looked_up]
        sought = [each for each in sought if self._may_stand_in(each.name)][:_MOST_GAPS_IN_A_ROUND]
        together = self._newest(sought, self._python)
        if not isinstance(together, Unsolvable):
            return self._gaps_in(sought, together)
        answers: Iterable[dict[str, Locked] | Unsolvable] = [together]
        if len(sought) > 1:
            with ThreadPoolExecutor(_RUNS_AT_ONCE) as pool:
                answers = pool.map(lambda each: self._newest([each], self._python), sought)
        gaps = []
        for each, answer in zip(sought, answers):
            if not isinstance(answer, Unsolvable):
                gaps += self._gaps_in([each], answer)
            elif "Python" in answer.reason:  # Otherwise no such release exists, and no other Python would help.
                gaps.append(_Gap(each, release=None))
        return gaps

    def _own_gaps(self) -> list[_Gap]:
        """The new gaps among the file's own lines. uv would report them one in each solve."""
        own = [each for each in self._own_specs(self._python) if each not in self._looked_up]
        releases = self._newest(own, self._python)
        if isinstance(releases, Unsolvable):
            return []
        self._looked_up.update(own)
        return self._gaps_in(own, releases)

    def _gaps_in(self, specs: Sequence[_Named], releases: Mapping[str, Locked]) -> list[_Gap]:
        found = [(each, releases[each.name]) for each in specs if each.name in releases]
        return [
            _Gap(each, release)
            for each, release in found
            if not release.has_wheel and not self._has_stand_in(each.name, release.version)
        ]

    def _may_stand_in(self, name: str) -> bool:
        return sum(each.name == name for each in self._stand_ins) < _MOST_STAND_INS_FOR_A_PACKAGE

    def _has_stand_in(self, name: str, version: str) -> bool:
        return any((each.name, each.version) == (name, version) for each in self._stand_ins)

    def _wheels_on_other_pythons(self, gaps: Sequence[_Gap]) -> dict[str, set[str]]:
        """For other Pythons, the gaps that have a wheel there. One that can't install them all has none."""
        specs = [gap.wanted for gap in gaps]
        others = [dotted(each) for each in pythons_within(ANY) if each != pair(self._python)]
        pythons = list(dict.fromkeys([*self._other_pythons, *others]))
        has_wheels = {}
        with ThreadPoolExecutor(_RUNS_AT_ONCE) as pool:
            for python, releases in zip(pythons, pool.map(lambda python: self._newest(specs, python), pythons)):
                if isinstance(releases, Unsolvable):
                    continue
                has_wheels[python] = {name for name, release in releases.items() if release.has_wheel}
                if python in self._other_pythons and len(has_wheels[python]) == len(specs):
                    pool.shutdown(cancel_futures=True)  # No other could do better.
                    break
        return has_wheels

    def _change_python(self, has_wheels: Mapping[str, set[str]]) -> bool:
        """Take the allowed Python that closes the most gaps, among those that suit the file's lines. False if none."""
        helping = [python for python in self._other_pythons if has_wheels.get(python)]
        for python in sorted(helping, key=lambda python: -len(has_wheels[python])):
            if not isinstance(self._newest(self._own_specs(python), python), Unsolvable):
                self._take(python)
                return True
            self._other_pythons.remove(python)
        return False

    def _take(self, python: str) -> None:
        """Go on with another Python, and never come back to this one."""
        self._other_pythons.remove(python)
        self._python = python
        self._stand_ins = self._lasting_stand_ins()
        self._looked_up.clear()

    def _add_stand_ins(self, gaps: Iterable[_Gap], has_wheels: Mapping[str, set[str]]) -> bool:
        """Give each gap that has a source a stand-in. False if none has."""
        releases = {gap.name: gap.release for gap in gaps if gap.release and gap.release.sdist}
        releases = {name: release for name, release in releases.items() if name not in self._wheels_only}
        with ThreadPoolExecutor(_RUNS_AT_ONCE) as pool:
            sources = list(pool.map(self._sources.read, releases.values()))
        for (name, release), source in zip(releases.items(), sources):
            pythons = tuple(sorted(pair(python) for python, names in has_wheels.items() if name in names))
            stand_in = StandIn(name, release.version, source.needs if source else ())
            record = SourceOnly(name, release.version, are_needs_known=bool(source), pythons_with_wheels=pythons)
            self._stand_ins[stand_in] = record
            if source and source.is_pure:
                self._sources.lasting[stand_in] = record
        return bool(releases)

    def _lasting_stand_ins(self) -> dict[StandIn, SourceOnly]:
        return {each: record for each, record in self._sources.lasting.items() if each.name not in self._wheels_only}

    def _solution(self, resolved: Sequence[Resolved]) -> Solution:
        unsolved = tuple(line.name for line in self._lines(self._python) if line.installs and not spec_of(line))
        needs: dict[str, list[str]] = {}
        for package in resolved:
            for dependent in package.needed_by:
                needs.setdefault(dependent, []).append(package.name)
        by_pip = [
            ListedPackage(
                "pip",
                package.name,
                package.version,
                channel=package.source,
                extras=package.extras,
                needs=tuple(needs.get(package.name, ())),
            )
            for package in resolved
            if package.name not in unsolved and not package.version.endswith(FROM_CONDA)
        ]
        releases = {(package.name, package.version) for package in by_pip}
        return Solution(
            packages=(*self._by_conda, *by_pip),
            python=self._python,
            source_only=tuple(each for each in self._stand_ins.values() if (each.name, each.version) in releases),
            unsolved=unsolved,
        )
