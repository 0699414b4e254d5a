"""Moves a framework of a solved file to the nearest build that fits the host, and that its neighbours can follow."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..activation.reading.versions import numbers
from ..envfile.review.listing import Edit, Listing, set_version
from ..envfile.review.moves import alternatives, move, with_kernels
from ..envfile.review.quirks import torch_channel
from ..envfile.review.recognition import every_use_in
from ..envfile.review.safety import Move
from ..envfile.review.ties import tie_of
from ..rules.candidates import Candidate, nearest
from ..rules.constraint import ANY
from ..rules.requirement import Requirement
from ..rules.spelling import companion_spec, companion_version, index_option, version_spec
from ..table.versions import pair
from .following import Draft, Following, NoEdit
from .judging import on_python
from .solver import Solver

_MOST_SERIES = {"pip": 4, "conda": 3}  # how many series of the framework are tried, the nearest first


class Moving:
    """The search for one framework's new build. `wanted` is the move that the rules would make if nothing objected."""

    def __init__(self, solver: Solver, draft: Draft, wanted: Move) -> None:
        self._solver = solver
        self._draft = draft
        self._wanted = wanted
        self._solved = draft.solved
        self._record = wanted.use.record
        self._own_names = [line.name for line in wanted.use.lines]

    def run(self) -> Draft:
        """The draft after the move. Raises NoEdit with the reason against the first build, if none can be proved."""
        self._require_known_neighbours()
        reasons = []
        for target in self._targets():
            try:
                return self._move_to(target)
            except NoEdit as reason:
                reasons.append(reason)
        raise reasons[0]

    def _require_known_neighbours(self) -> None:
        solved = self._solved
        if tie := tie_of(solved.table, solved.with_solved_neighbours(), self._wanted.use, self._wanted.new):
            raise NoEdit(tie)
        for source in solved.solution.source_only:
            if not source.are_needs_known and self._wanted.changes_release:
                raise NoEdit(f"{self._wanted.new.label} would fit, but the needs of {source.name} could not be read.")

    def _targets(self) -> Iterator[Candidate]:
        """Yields the builds to try, one for each series. A neighbour may have no release for the nearest."""
        wanted = self._wanted
        options = self._options()
        if wanted.goes_back and (newest := self._newest_that_solves(options)):
            yield newest
        tried = wanted.new
        for _ in range(_MOST_SERIES[wanted.use.installer]):
            yield tried
            options = [option for option in options if pair(option.version) != pair(tried.version)]
            following = nearest(options, wanted.new.version)
            if following is None:
                return
            tried = following

    def _options(self) -> list[Candidate]:
        """The builds that fit, from the same origin as the wanted one, and on its side of the present release."""
        solved = self._solved
        wanted = self._wanted
        use = wanted.use._replace(installer="pip", pytorch_channel=False) if self._leaves_channel else wanted.use
        options = with_kernels(
            solved.table, alternatives(solved.table, solved.exact, use, solved.machine), solved.machine
        )
        if not wanted.changes_release:
            return options
        return [option for option in options if self._goes_back(option) == wanted.goes_back]

    @property
    def _leaves_channel(self) -> bool:
        return self._wanted.use.pytorch_channel and self._wanted.installer == "pip"

    def _newest_that_solves(self, options: Sequence[Candidate]) -> Candidate | None:
        """The build that the solver takes when it may have any that fits, and the dependents come first.

        Given one release that a dependent has none for, it would go back to that package's first, unpinned days.
        """
        dependents = {each.name for each in self._solved.solution.dependents(*self._own_names)}
        if self._wanted.use.installer == "conda" or not options or dependents <= set(self._record.companions):
            return None
        listing = self._draft.listing
        own_lines = listing.named("pip", *self._own_names, *self._record.companions)
        listing = listing.after(set_version(line, "") for line in own_lines)
        newest = max((option.version for option in options), key=numbers)
        limit = _constraint(self._record.pip_names[0], f"<={newest}")
        doing = f"an earlier {self._record.title}"
        following = Following(self._solver, self._draft, doing, goes_back=True, limits=[limit])
        try:
            package = following.solve(listing, fixed=self._own_names)[1].find(limit.name)
        except NoEdit:
            return None
        version = package.version.partition("+")[0] if package else ""
        return next((option for option in options if option.version == version), None)

    def _move_to(self, target: Candidate) -> Draft:
        solved = self._solved
        if tie := tie_of(solved.table, solved.with_solved_neighbours(), self._wanted.use, target):
            raise NoEdit(tie)
        goes_back = self._goes_back(target)
        following = Following(self._solver, self._draft, target.label, goes_back, () if goes_back else self._floors())
        draft = following.make([edit for edit in self._edits(target) if not edit.old or edit.old.text != edit.text])
        self._require_dependents_to_follow(draft, target)
        return draft

    def _goes_back(self, target: Candidate) -> bool:
        return self._wanted._replace(new=target).goes_back

    def _floors(self) -> list[Requirement]:
        """The constraints that keep the dependents from going back while the framework goes forward."""
        dependents = self._solved.solution.dependents(*self._own_names)
        by_pip = [each for each in dependents if each.installer == "pip" and each.name not in self._record.companions]
        return [_constraint(each.name, f">={each.version.partition('+')[0]}") for each in by_pip]

    def _edits(self, target: Candidate) -> list[Edit]:
        """The edits that ask for the build. A framework that only another package pulls in gets a line of its own."""
        table = self._solved.table
        listing = self._as_solved(self._draft.listing)
        use = next((each for each in every_use_in(listing) if each.framework == self._record.key), None)
        if use is None or use.installer != self._wanted.use.installer:
            edits = [Edit(self._wanted.use.installer, target.build.package + version_spec(target))]
            if target.build.index_url:
                edits.append(Edit("pip", index_option(target.build.index_url)))
        elif self._leaves_channel:
            edits = list(torch_channel.edits_to_pip(table, listing, use, target))
        else:
            edits = list(move(table, listing, use, target))
        return list({(edit.old or edit.text): edit for edit in [*edits, *self._unnamed_companions(target)]}.values())

    def _as_solved(self, listing: Listing) -> Listing:
        """The listing with only the lines that apply on the solution's Python."""
        return on_python(listing, self._solved.solution.python, self._solved.machine)

    def _unnamed_companions(self, target: Candidate) -> Iterator[Edit]:
        """Yields a line for each companion that is pulled in. The newest may set no limit on the framework."""
        for name in self._record.companions:
            package = self._solved.solution.find(name)
            version = companion_version(self._solved.table, target, name, ANY)
            if package and package.installer == "pip" and version and not self._draft.listing.named(None, name):
                yield Edit("pip", name + companion_spec(target, version))

    def _require_dependents_to_follow(self, draft: Draft, target: Candidate) -> None:
        """Raise NoEdit if a dependent went the other way, or to a release from before it needed the framework."""
        after = draft.solved.solution
        for old in self._solved.solution.dependents(*self._own_names):
            new = after.find(old.name)
            if new is None or old.name in self._record.companions or new.installer != old.installer:
                continue
            went_back = numbers(new.version) < numbers(old.version)
            if went_back and (not self._goes_back(target) or set(new.needs).isdisjoint(self._own_names)):
                raise NoEdit(f"With {target.label}, the solver would take {old.label} back to {new.version}.")


def _constraint(name: str, specifier: str) -> Requirement:
    """A line that limits a package for the solver, and does not install it."""
    return Requirement("pip", name, name + specifier, installs=False)
