"""Two frameworks in one file that can't agree on what they would share."""

from __future__ import annotations

import itertools

from ...rules.candidates import Candidate, nearest
from ...rules.machine import Machine
from ...rules.spelling import FIRST_SPLIT_CUDA
from ...rules.stack import Stack, stack_of
from ...table import Table
from .listing import Edit, FileFinding, Listing, allowed_by, file_finding
from .moves import alternatives, move
from .settled import Settled


def pair_fault(table: Table, listing: Listing, ours: Settled, theirs: Settled, machine: Machine) -> FileFinding | None:
    if "conda" in (ours.use.installer, theirs.use.installer):
        return None  # conda's builds are held to the file's toolkit, and the others to the same
    subject = _clash(table, ours, theirs)
    if subject is None:
        return None
    both_bring = ours.brings_wheels and theirs.brings_wheels
    overlap = both_bring and ours.chosen.build.cuda[0] != theirs.chosen.build.cuda[0]
    # pip goes back to earlier releases for a conflict that it can see, but wheels of two majors show it none.
    visible = not overlap and (both_bring or subject not in ("cuda", "cudnn"))
    if visible and not all(_clash(table, *two) for two in itertools.product(_each_build(ours), _each_build(theirs))):
        return None
    lines, edits = [*ours.use.lines, *theirs.use.lines], _reconciled(table, listing, ours, theirs, machine)
    remedy = "Give them separate environments."
    if overlap:
        summary = f"{ours.chosen.label} and {theirs.chosen.label} bring NVIDIA wheels that write the same files."
        return file_finding("wheels-overlap", summary, lines, "One will load the other's libraries.", edits, remedy)
    needs = [f"{each.chosen.title} needs {_stack(table, each).describe(subject)}" for each in (ours, theirs)]
    finding = "cudnn-version-mismatch" if subject == "cudnn" else "version-skew"
    return file_finding(finding, ", and ".join(needs) + ".", lines, "They can't share an environment.", edits, remedy)


def _settled_on(settled: Settled, candidate: Candidate) -> Settled:
    return settled._replace(options=[candidate])


def _each_build(settled: Settled) -> list[Settled]:
    newest = {(each.build.first, each.build.variant): each for each in reversed(settled.options)}
    return [_settled_on(settled, candidate) for candidate in newest.values()]


def _stack(table: Table, settled: Settled) -> Stack:
    """With Python left out: each framework has been held to the file's own."""
    exact = settled.chosen.build.libraries == "pinned" and settled.brings_wheels
    chosen = settled.chosen
    if not settled.brings_wheels:  # no metadata holds it to a patch of cuDNN, and at run time the minor decides
        chosen = chosen._replace(build=chosen.build._replace(cudnn=chosen.build.cudnn[:2]))
    return stack_of(table, chosen, exact)._replace(pythons=frozenset({(3, 0)}))


def _clash(table: Table, ours: Settled, theirs: Settled) -> str | None:
    first, second = _stack(table, ours), _stack(table, theirs)
    one, other = ours.chosen.build, theirs.chosen.build
    lending = ours.brings_wheels != theirs.brings_wheels
    bundled = "bundled" in (one.libraries, other.libraries)
    if lending or bundled:
        first = first._replace(cudas=second.cudas)  # no check refuses a lender's older minor, except cuDNN's
    if bundled or (lending and not one.cuda[0] == other.cuda[0] >= FIRST_SPLIT_CUDA):
        first = first._replace(shared=tuple(each for each in first.shared if each[0] != "cudnn"))  # each has its own
    return first.clash(second)


def _reconciled(table: Table, listing: Listing, ours: Settled, theirs: Settled, machine: Machine) -> list[Edit]:
    """Moves one of the two: within what its lines allow if possible, else to the nearest release that agrees."""
    choices: list[tuple[bool, int, list[Edit]]] = []
    for moved, kept in ((theirs, ours), (ours, theirs)):
        agreeing = [
            each
            for each in alternatives(table, listing, moved.use, machine)
            if each.build.cuda[0] == kept.chosen.build.cuda[0] and not _clash(table, _settled_on(moved, each), kept)
        ]
        within = [each for each in agreeing if allowed_by(moved.use.binaries).allows(each.version)]
        chosen = nearest(within or agreeing, moved.chosen.version)
        if chosen:
            choices.append((not within, len(choices), list(move(table, listing, moved.use, chosen))))
    return min(choices)[2] if choices else []
