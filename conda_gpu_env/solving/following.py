"""Makes some edits solve, by letting the pinned lines that the solver objects to follow them."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

from ..activation.frameworks import framework_owning
from ..activation.reading.versions import numbers
from ..envfile.correction import can_make, edits_between, listing_of, with_edits
from ..envfile.model import EnvFile
from ..envfile.review.listing import Edit, Listing, is_held, set_exactly, set_version
from ..errors import GpuEnvError
from ..rules.requirement import Requirement
from .judging import Solved
from .solution import Refusal, Solution
from .solver import Solver

# After this many solves, a change is given up. conda's take several seconds each.
_MOST_SOLVES = {"pip": 30, "conda": 10}


class NoEdit(GpuEnvError):
    """A change that can't be proved. The text is a sentence or two that say why."""


class Draft(NamedTuple):
    """A file with the edits so far, and what it would then install."""

    original: EnvFile
    listing: Listing  # the original's lines, as they have been edited
    edits: list[Edit]
    solved: Solved  # of the edited text, read back


def proved(solver: Solver, original: EnvFile, listing: Listing, doing: str) -> Draft:
    """The draft in which the original's text has become this listing. Raises NoEdit if that does not solve."""
    edits = edits_between(listing_of(original), listing)
    for edit in edits:
        if not can_make(original, edit):
            raise NoEdit(f"The cure is to {edit}, and that can't be written into this file.")
    contents, edits = with_edits(original, edits)
    solution = solver.solve(contents, f"checking {doing}")
    if isinstance(solution, Refusal):
        raise NoEdit(f"With {doing}, {solution.line}")
    return Draft(original, listing, edits, Solved(solver.table, solver.machine, contents, solution))


class Following:
    """One change to a draft. With `goes_back` it leads to earlier releases, and the others may only go back."""

    def __init__(
        self, solver: Solver, draft: Draft, doing: str, goes_back: bool, limits: Sequence[Requirement] = ()
    ) -> None:
        self._limits = limits  # These are constraints that hold during the search, and are never written.
        self._solver = solver
        self._draft = draft
        self._doing = doing
        self._goes_back = goes_back
        self._before = draft.solved.solution
        self._steps: dict[str, int] = {}  # how often each package's lines have been loosened

    def make(self, edits: Sequence[Edit]) -> Draft:
        """The draft after the edits and all that must follow them, solved once more as text. Raises NoEdit."""
        fixed = {edit.old.name for edit in edits if edit.old and not edit.only_frees}
        listing, solution = self.solve(self._draft.listing.after(edits), fixed)
        freed = {edit.old.name for edit in edits if edit.old and edit.text and edit.only_frees}
        listing = listing.after(self._pins_again(listing, solution, {*freed, *self._steps}))
        return proved(self._solver, self._draft.original, listing, self._doing)

    def solve(self, listing: Listing, fixed: Collection[str]) -> tuple[Listing, Solution]:
        """The listing with the lines loosened that the solver objects to, and its solution. Those in `fixed` stay."""
        contents = self._draft.solved.contents
        for _ in range(_MOST_SOLVES[contents.installer]):
            outcome = self._solver.solve(self._as_file(listing), self._doing, wheels_only=list(self._steps))
            if isinstance(outcome, Refusal):
                objectors = outcome.words
                why = outcome.line
            else:
                objectors = self._newly_without_wheels(outcome)
                if not objectors:
                    return listing, outcome
                why = f"{objectors[0]} would have no wheel for Python {outcome.python}."
            edits = self._loosening(listing, [name for name in objectors if name not in fixed])
            if not edits:
                raise NoEdit(f"With {self._doing}, {why}")
            listing = listing.after(edits)
        raise NoEdit(f"With {self._doing}, too many other pins would have to change.")

    def _as_file(self, listing: Listing) -> EnvFile:
        """The file with the listing's lines. Only an edit of an index or of pixi's driver needs its text."""
        original = self._draft.original
        edits = edits_between(listing_of(original), listing)
        settings = [edit for edit in edits if edit.is_setting]
        contents = with_edits(original, edits)[0] if settings else original
        lines = [line for line in listing.requirements if line.text and not Edit(line.installer, line.text).is_setting]
        return replace(contents, requirements=[*lines, *self._limits])

    def _newly_without_wheels(self, solution: Solution) -> tuple[str, ...]:
        """The packages that had a wheel, and would now have to be compiled."""
        earlier = {each.name for each in self._before.source_only}
        return tuple(
            each.name for each in solution.source_only if each.pythons_with_wheels and each.name not in earlier
        )

    def _loosening(self, listing: Listing, objectors: Sequence[str]) -> list[Edit]:
        """The edits that loosen one objector a step: to its own major, and then to any release in the right direction.

        A package that was set aside stays, because what its other releases need can't be proved.
        """
        set_aside = {*(each.name for each in self._before.source_only), *self._before.unsolved}
        for name in sorted(objectors, key=lambda name: self._steps.get(name, 0)):
            lines = [line for line in listing.named(None, name) if self._stands_in_the_way(line)]
            package = self._before.find(name)
            if not lines or not package or name in set_aside or name == "python" or framework_owning(name):
                continue
            ranges = self._ranges(package.version.partition("+")[0], lines[0])
            step = self._steps.get(name, 0)
            if step < len(ranges):
                self._steps[name] = step + 1
                return [set_version(line, ranges[step]) for line in lines]
        return []

    def _stands_in_the_way(self, line: Requirement) -> bool:
        return not line.url and (is_held(line) or (self._goes_back and bool(str(line.version))))

    def _ranges(self, version: str, line: Requirement) -> list[str]:
        """The ranges that a line tries in turn, from the release that it gave before."""
        major = (*numbers(version), 0)[0]
        if self._goes_back:
            whole, same_major = f"<={version}", f">={major},<={version}"
        else:
            whole, same_major = f">={version}", f">={version},<{major + 1}"
        return [same_major, whole] if major else [whole]

    def _pins_again(self, listing: Listing, solution: Solution, loosened: Collection[str]) -> list[Edit]:
        """The edits that pin each loosened line to the release that was solved, or put it back if that still fits."""
        edits = []
        for old, line in zip(self._draft.listing.requirements, listing.requirements):
            package = solution.find(line.name) if line.name in loosened else None
            if package is None or line == old:
                continue
            version = package.version.partition("+")[0]
            if numbers(version) and not old.build and old.version.allows(".".join(map(str, numbers(version)))):
                edits.append(Edit(line.installer, old.text, line))
            else:
                edits.append(set_exactly(line, version))
        return edits
