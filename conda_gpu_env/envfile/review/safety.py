"""Withholds the edits that could clash with a file's other lines. Without a solver, no edit is better than a wrong one.

An edit that only narrows a line, or adds one, is safe. One that takes a package out of its present range, and any
that moves a framework, is safe only if no other line is held to a release that might object.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ...activation.frameworks import framework_owning
from ...activation.reading.versions import numbers
from ...cures import Installer
from ...rules.candidates import Candidate
from ...rules.constraint import ANY, satisfiable
from ...rules.machine import Machine
from ...rules.neighbours import NUMERIC, STANDALONE
from ...rules.requirement import Requirement
from ...table import Table
from .listing import FileFinding, Listing, allowed_by, is_held
from .neighbours import known_neighbours, numpy_asked_by_neighbours
from .offers import offered
from .recognition import every_use_in
from .ties import tie_of
from .toolkit import is_part_of_cuda
from .uses import Use

# A remedy that ends in this sentence gets the command from the command line's code.
ASK_THE_SOLVER = "With --solve, the fix command has the real solver move them together."
_MOST_NAMES = 4
# Pins from a release's own time may have no wheel for a Python that is this many minors newer than its oldest.
_PYTHONS_APART = 2


class Move(NamedTuple):
    """What some edits do to one framework."""

    use: Use  # its lines before the edits
    old: Candidate | None  # None if the table lacks that build
    new: Candidate
    installer: Installer  # the one that installs the new build

    @property
    def changes_release(self) -> bool:
        """Whether it leads to another release, and not just to another variant."""
        return self.old is None or numbers(self.old.version) != numbers(self.new.version)

    @property
    def goes_back(self) -> bool:
        """Whether it leads to an earlier release."""
        present = self.old.version if self.old else self.use.releases.pinned or ""
        return numbers(self.new.version) < numbers(present)


def move_in(table: Table, listing: Listing, found: FileFinding, machine: Machine) -> Move | None:
    """The move that a finding's edits make, if they lead a framework to another build."""
    edited = {edit.old for edit in found.edits}
    for use in every_use_in(listing):
        if edited.isdisjoint(use.lines):
            continue
        after = listing.after(found.edits)
        old = offered(table.whole, listing, use, machine)
        new_uses = [each for each in every_use_in(after) if each.framework == use.framework]
        new = offered(table.whole, after, new_uses[0], machine) if new_uses else []
        if new and (new[:1] != old[:1] or new_uses[0].installer != use.installer):
            return Move(use, old[0] if old else None, new[0], new_uses[0].installer)
    return None


def made_safe(table: Table, listing: Listing, found: FileFinding, machine: Machine, is_proved: bool) -> FileFinding:
    """The finding as it is, or else without its edits, and with a remedy that says what stands in their way.

    `is_proved` says that a solver will try the edits. Only what it would not see then counts.
    """
    if not found.edits:
        return found
    move = move_in(table, listing, found, machine)
    if move and (tie := tie_of(table, listing, move.use, move.new)):
        return FileFinding(found.finding._replace(remedy=tie))
    if is_proved:
        return found
    in_the_way = _against_move(table, listing, found, move) if move else _against_shift(table, listing, found)
    texts = list(dict.fromkeys(line.text for line in in_the_way))
    if not texts:
        return found
    named = ", ".join(texts[:_MOST_NAMES])
    if len(texts) > _MOST_NAMES:
        named += f" and {len(texts) - _MOST_NAMES} more"
    cure = f"{move.new.label} would fit" if move else f"The cure is to {found.edits[0]}"
    return FileFinding(found.finding._replace(remedy=f"{cure}, but it may clash with {named}. {ASK_THE_SOLVER}"))


def _others(listing: Listing, found: FileFinding) -> Iterator[Requirement]:
    """Yields the lines that the edits leave alone, apart from those that can object to nothing."""
    edited = {edit.old for edit in found.edits}
    for line in listing.requirements:
        if line not in edited and line.name not in STANDALONE and line.name != "python":
            yield line


def _against_move(table: Table, listing: Listing, found: FileFinding, move: Move) -> Iterator[Requirement]:
    """Yields the lines that might object to a framework's new build."""
    by_conda = move.use.installer == "conda"
    leaves_conda = by_conda and move.installer == "pip"
    if not move.changes_release and not by_conda:
        return  # pip takes any variant for a requirement that names the release.
    for line, row in known_neighbours(table, listing):
        if row.built_for == move.use.framework and is_held(line):
            yield line
    its_own = (*move.new.build.requires, *move.new.build.caps, *move.use.record.released_with)
    minds_numeric = _may_upset_numeric(listing, move)
    for line in _others(listing, found):
        is_framework = framework_owning(line.name) is not None and line.name not in NUMERIC
        if is_part_of_cuda(line.name) or line.name in its_own:
            continue  # The next rounds judge these, as they judge two frameworks from pip.
        if line.name in NUMERIC:
            if is_held(line) and minds_numeric and not _is_numpy_that_follows(table, line, move):
                yield line
        elif is_framework:
            if by_conda and not move.use.record.owns(line.name):
                yield line
        elif is_held(line) or (move.goes_back and line.version != ANY):
            yield line
        elif leaves_conda and line.installer == "conda":
            yield line  # It may depend on the framework, and so bring conda's build back.


def _may_upset_numeric(listing: Listing, move: Move) -> bool:
    """Whether the new build has needs of NumPy or of conda's libraries, or leaves the old build's Pythons behind."""
    if move.new.build.requires or move.new.build.origin == "conda":
        return True
    if listing.python.pinned:
        return False
    if move.old is None or not move.old.pythons or not move.new.pythons:
        return True
    return min(move.new.pythons)[1] - min(move.old.pythons)[1] >= _PYTHONS_APART


def _is_numpy_that_follows(table: Table, line: Requirement, move: Move) -> bool:
    """Whether the line allows a NumPy that has a wheel for one of the new wheel's Pythons."""
    if line.name != "numpy" or move.new.build.origin == "conda":
        return False
    allowed = [release for release in table.releases_of("numpy") if line.version.allows(release.version)]
    return any(move.new.pythons.intersection(release.pythons["linux-64"]) for release in allowed)


def _against_shift(table: Table, listing: Listing, found: FileFinding) -> Iterator[Requirement]:
    """Yields the lines that might object to edits which move no framework."""
    after = listing.after(found.edits)
    if not satisfiable(allowed_by(after.named("pip", "numpy")).both(numpy_asked_by_neighbours(table, after))):
        yield from (line for line, row in known_neighbours(table, listing) if row.numpy)
    shifted = {edit.old.name: edit.old for edit in found.edits if edit.old and edit.leaves_range}
    companions = {name for use in every_use_in(listing) for name in use.record.companions}
    for line in _others(listing, found):
        is_judged = framework_owning(line.name) or line.name in companions or is_part_of_cuda(line.name)
        may_object = is_held(line) and (line.name in NUMERIC or not is_judged)
        if may_object and any(_may_depend_on(line, old) for old in shifted.values()):
            yield line


def _may_depend_on(line: Requirement, shifted: Requirement) -> bool:
    """Whether a line's package may limit the version of another's."""
    if shifted.name == "python" or shifted.name in NUMERIC:
        return line.name != "numpy" or (shifted.name == "python" and bool(line.version.pinned))
    if is_part_of_cuda(shifted.name) or shifted.installer == "conda":
        return line.installer == shifted.installer == "conda" and line.name not in NUMERIC
    return line.name not in NUMERIC
