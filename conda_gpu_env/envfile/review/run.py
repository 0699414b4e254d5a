"""All the rules together, and their edits applied until none is left."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator

from ...findings import Finding
from ...rules.host_fit import repeats
from ...rules.machine import Machine
from ...rules.unconfirmed import as_unconfirmed
from ...table import Table
from .builds import Resolver
from .dependencies import cap_faults
from .known_faults import hook_notes
from .libraries import LibraryReview
from .listing import Edit, FileFinding, Listing
from .pythons import open_python
from .recognition import uses_in
from .settled import Settled
from .sharing import pair_fault

_MAX_ROUNDS = 40


def review(table: Table, listing: Listing, machine: Machine) -> list[FileFinding]:
    """In the order in which to cure them. A framework whose build is wrong is not judged on what that build needs.

    A fault that shows only by the table's unconfirmed figures is a warning, and has no edits.
    """
    listing = listing.on(machine)
    firm = list(_faults(table.confirmed, listing, machine))
    lines = {line.cited() for line in listing.requirements}
    known = {_subject_of(each.finding, lines) for each in firm}
    everything = (each.finding for each in _faults(table, listing, machine))
    doubtful = [finding for finding in everything if _subject_of(finding, lines) not in known]
    return firm + [FileFinding(as_unconfirmed(finding)) for finding in doubtful]


def ranged_dependencies(table: Table, listing: Listing, machine: Machine) -> set[str]:
    """The packages for which the row of a build that the file would install has a range or a cap."""
    names: set[str] = set()
    for use in uses_in(listing):
        resolved = Resolver(table, listing, use, machine).resolve()
        if not isinstance(resolved, FileFinding):
            build = Settled(use, resolved).chosen.build
            names.update(build.requires, build.caps)
    return names


def _subject_of(finding: Finding, lines: set[str]) -> tuple[str, frozenset[str]]:
    """What a finding is about: its id, and those of the file's lines that it cites."""
    return finding.id, frozenset(lines.intersection(finding.evidence))


def _faults(table: Table, listing: Listing, machine: Machine) -> Iterator[FileFinding]:
    everyone = []
    unserved = {}
    for use in uses_in(listing):
        resolver = Resolver(table, listing, use, machine)
        resolved = resolver.resolve()
        if isinstance(resolved, FileFinding):
            yield resolved
            continue
        everyone.append(Settled(use, resolved))
        unserved[use.framework] = resolver.unserved_gpus(resolved[0])
        yield from unserved[use.framework]
    quarrels = [pair_fault(table, listing, *two, machine) for two in itertools.combinations(everyone, 2)]
    if any(quarrels):
        yield from filter(None, quarrels)
        return
    for own in everyone:
        yield from open_python(table, listing, own)
        warnings = [each.finding for each in unserved[own.use.framework]]
        of_libraries = LibraryReview(table, listing, own, everyone, machine).faults()
        yield from (each for each in of_libraries if not repeats(each.finding, warnings))
        yield from cap_faults(table, listing, own, everyone)
        yield from hook_notes(table, own, listing)


def corrected(table: Table, listing: Listing, machine: Machine, possible: Callable[[Edit], bool]) -> Listing:
    """One fault at a time, since a cure can change what else is needed. Cures that undo each other are not made."""
    states = [listing]
    for _ in range(_MAX_ROUNDS):
        cures = (each.edits for each in _faults(table.confirmed, states[-1].on(machine), machine) if each.edits)
        edits = next((edits for edits in cures if all(map(possible, edits))), None)
        if edits is None:
            return states[-1]
        state = states[-1].after(edits)
        if state in states:
            return states[states.index(state)]
        states.append(state)
    return listing
