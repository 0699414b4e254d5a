"""Runs all the rules on a listing, and applies their edits until none is left."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence

from ...findings import Finding
from ...rules.host_fit import repeats
from ...rules.machine import Machine
from ...rules.unconfirmed import as_unconfirmed
from ...table import Table
from .builds import Resolver
from .cpu_builds import cpu_builds
from .dependencies import cap_faults
from .known_faults import hook_notes
from .libraries import LibraryReview
from .listing import Edit, FileFinding, Listing, in_file
from .misfits import unserved_gpus
from .moves import alternatives, move, nearest_allowed
from .neighbours import outlived_neighbours, source_builds, unserved_neighbours
from .platforms import other_platform
from .pythons import open_python
from .quirks import torch_channel
from .recognition import every_use_in, uses_in
from .releases import release_faults
from .safety import made_safe
from .settled import Settled
from .sharing import pair_fault
from .system_cuda import undeclared_driver
from .twins import twin_faults
from .uses import Use

_MAX_ROUNDS = 40  # a guard against edits that never end
_ABSENCES = ("library-missing", "cudnn-missing", "ptxas-missing")


def review(table: Table, listing: Listing, machine: Machine) -> list[FileFinding]:
    """The findings for a listing, in the order in which to cure them.

    A finding that shows only by the table's unconfirmed figures is a warning, and has no edits.
    """
    listing = listing.on(machine)
    confirmed = list(_curable_findings(table.confirmed, listing, machine, is_proved=False))
    citations = {line.cited() for line in listing.requirements}
    subjects = {_subject_of(found.finding, citations) for found in confirmed}
    unconfirmed = [
        FileFinding(as_unconfirmed(found.finding))
        for found in _findings(table, listing, machine)
        if _subject_of(found.finding, citations) not in subjects
    ]
    return confirmed + unconfirmed


def _subject_of(finding: Finding, citations: set[str]) -> tuple[str, frozenset[str]]:
    """What a finding is about: its id, and those of the file's lines that it cites."""
    return finding.id, frozenset(citations.intersection(finding.evidence))


def ranged_dependencies(table: Table, listing: Listing, machine: Machine) -> set[str]:
    """The packages for which the row of a build that the file would install has a range or a cap."""
    names: set[str] = set()
    for use in uses_in(listing):
        outcome = _settle(table, listing, use, machine)
        if isinstance(outcome, Settled):
            names.update(outcome.chosen.build.requires, outcome.chosen.build.caps)
    return names


@functools.lru_cache(maxsize=32)
def _settle(table: Table, listing: Listing, use: Use, machine: Machine) -> Settled | FileFinding:
    """The framework with the builds that the installer could take, or the finding that rules them out.

    It is cached because `ranged_dependencies` and the first round of `corrected` ask what `review` has just asked.
    """
    resolved = Resolver(table, listing, use, machine).resolve()
    return resolved if isinstance(resolved, FileFinding) else Settled(use, resolved)


def _curable_findings(table: Table, listing: Listing, machine: Machine, is_proved: bool) -> Iterator[FileFinding]:
    """Yields the findings with only the edits that may be made. `is_proved` says that a solver will try them."""
    foreign = other_platform(listing, machine)
    if foreign:
        yield foreign
    for found in _findings(table, listing, machine):
        if foreign and found.edits:
            yield FileFinding(found.finding._replace(remedy=foreign.finding.remedy))
        elif listing.is_exact:
            yield found
        else:
            yield made_safe(table, listing, found, machine, is_proved)


def _findings(table: Table, listing: Listing, machine: Machine) -> Iterator[FileFinding]:
    """Yields every rule's findings."""
    yield from twin_faults(listing)
    yield from _build_findings(table, listing, machine)
    yield from source_builds(table, listing)
    if listing.is_exact:
        yield from cpu_builds(table, listing, machine)
        for use in every_use_in(listing):
            yield from release_faults(table, listing, use)
            yield from outlived_neighbours(table, listing, use)
            if too_new := torch_channel.mkl_too_new(listing, use):
                yield too_new


def _build_findings(table: Table, listing: Listing, machine: Machine) -> Iterator[FileFinding]:
    """Yields the findings for the GPU builds. What a build needs is not judged while the build itself is wrong."""
    everyone = []
    gpu_warnings = {}
    may_borrow = False
    for use in uses_in(listing):
        outcome = _settle(table, listing, use, machine)
        if isinstance(outcome, FileFinding):
            yield outcome
            may_borrow |= use.installer == "pip" and use.record.keeps_its_wheels and outcome.finding.id != "cpu-build"
            continue
        everyone.append(outcome)
        unserved = unserved_gpus(table, listing, outcome, machine)
        gpu_warnings[use.framework] = [found.finding for found in unserved]
        yield from unserved

    clashes = _clashes(table, listing, everyone, machine)
    if clashes:
        yield from clashes
        return

    # A framework whose own build is in doubt may yet bring the wheels that another lacks.
    hides_absences = may_borrow or listing.kind == "excerpt"
    for own in everyone:
        for found in _needs_of(table, listing, own, everyone, machine):
            is_in_doubt = hides_absences and found.finding.id in _ABSENCES
            if not is_in_doubt and not repeats(found.finding, gpu_warnings[own.use.framework]):
                yield found
    if not hides_absences:
        yield from _unserved_neighbours(table, listing, everyone, machine)


def _needs_of(
    table: Table, listing: Listing, own: Settled, everyone: Sequence[Settled], machine: Machine
) -> Iterator[FileFinding]:
    """Yields the findings for what one settled framework needs. releases.py judges an exact listing's dependencies."""
    if not listing.is_exact:
        yield from open_python(table, listing, own)
        yield from undeclared_driver(listing, own)
    yield from LibraryReview(table, listing, own, everyone, machine).faults()
    if not listing.is_exact:
        yield from cap_faults(table, listing, own, everyone)
        if too_new := torch_channel.mkl_too_new(listing, own.use):
            yield too_new
    yield from hook_notes(table, own, listing)


def _unserved_neighbours(
    table: Table, listing: Listing, everyone: Sequence[Settled], machine: Machine
) -> Iterator[FileFinding]:
    """Yields the findings for packages that open libraries which no framework brings, with any move that helps."""
    for finding, line, supplier in unserved_neighbours(table, listing, everyone):
        use = supplier.use
        options = alternatives(table, listing, use, machine)
        chosen = nearest_allowed(use, [each for each in options if not each.build.index_url], supplier.chosen.version)
        helps = chosen and chosen.build.cuda[0] != supplier.chosen.build.cuda[0]
        yield in_file(finding, [line, *use.lines], move(table, listing, use, chosen) if chosen and helps else ())


def _clashes(table: Table, listing: Listing, everyone: Sequence[Settled], machine: Machine) -> list[FileFinding]:
    """The finding for each pair of frameworks that can't share an environment."""
    found = (pair_fault(table, listing, ours, theirs, machine) for ours, theirs in itertools.combinations(everyone, 2))
    clashes = [clash for clash in found if clash]
    if listing.is_exact:  # Each framework is held to the listed release of whatever they share.
        return [clash for clash in clashes if clash.finding.id == "wheels-overlap"]
    return clashes


def corrected(
    table: Table, listing: Listing, machine: Machine, possible: Callable[[Edit], bool], is_proved: bool = False
) -> Listing:
    """The listing after every cure whose edits are all `possible`. Cures that undo each other are not made.

    Each round cures one finding, because a cure can change what else is needed. `is_proved` says that a solver will
    try the result, so that edits which might clash are made too.
    """
    states = [listing]
    for _ in range(_MAX_ROUNDS):
        edits = _first_cure(table, states[-1], machine, possible, is_proved)
        if not edits:
            leaves_new_clash = len(states) > 1 and _has_clash(table, states[-1], machine)
            return listing if leaves_new_clash and not _has_clash(table, listing, machine) else states[-1]
        state = states[-1].after(edits)
        if state in states:
            return state
        states.append(state)
    return listing


def _has_clash(table: Table, listing: Listing, machine: Machine) -> bool:
    """Whether two of the listing's frameworks can't share an environment."""
    listing = listing.on(machine)
    outcomes = [_settle(table.confirmed, listing, use, machine) for use in uses_in(listing)]
    return bool(_clashes(table.confirmed, listing, [each for each in outcomes if isinstance(each, Settled)], machine))


def _first_cure(
    table: Table, listing: Listing, machine: Machine, possible: Callable[[Edit], bool], is_proved: bool
) -> tuple[Edit, ...]:
    """The edits of the first confirmed finding whose edits can all be made; empty if there is none."""
    for found in _curable_findings(table.confirmed, listing.on(machine), machine, is_proved):
        if found.edits and all(map(possible, found.edits)):
            return found.edits
    return ()
