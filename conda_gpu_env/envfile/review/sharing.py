"""Two frameworks in one file that can't agree on what they would share."""

from __future__ import annotations

import itertools

from ...activation.reading.versions import Version
from ...findings import Finding
from ...rules.candidates import Candidate
from ...rules.machine import Machine
from ...rules.spelling import FIRST_SPLIT_CUDA
from ...rules.stack import Stack, stack_of
from ...table import BuildRow, Table
from .listing import Edit, FileFinding, Listing, in_file
from .moves import alternatives, move, nearest_allowed
from .settled import Settled

# Each framework has already been held to the file's Python, so both get this stand-in, on which they can't clash.
_SAME_PYTHON = frozenset({(3, 0)})


def pair_fault(table: Table, listing: Listing, ours: Settled, theirs: Settled, machine: Machine) -> FileFinding | None:
    """The finding for two frameworks that pip would not install together, or that would not work together."""
    if "conda" in (ours.use.installer, theirs.use.installer):
        return None  # conda's builds are held to the file's toolkit, and the others to the same
    subject = _clash(table, ours, theirs)
    if subject is None or _pip_avoids_clash(table, ours, theirs, subject):
        return None
    if _wheels_overlap(ours, theirs):
        finding = Finding(
            "wheels-overlap",
            "error",
            f"{ours.chosen.label} and {theirs.chosen.label} bring NVIDIA wheels that write the same files.",
            consequence="One of the two frameworks will load the other's CUDA libraries.",
        )
    else:
        finding = Finding(
            "cudnn-version-mismatch" if subject == "cudnn" else "version-skew",
            "error",
            f"{_need(table, ours, subject)}, and {_need(table, theirs, subject)}.",
            consequence="These two releases can't share an environment.",
        )
    finding = finding._replace(remedy="Put the two frameworks in separate environments.")
    edits = _reconciling_edits(table, listing, ours, theirs, machine)
    return in_file(finding, [*ours.use.lines, *theirs.use.lines], edits)


def _need(table: Table, settled: Settled, subject: str) -> str:
    """A clause such as "JAX 0.6.2 needs numpy>=1.26"."""
    return f"{settled.chosen.title} needs {_stack(table, settled).describe(subject)}"


def _wheels_overlap(ours: Settled, theirs: Settled) -> bool:
    """Whether the two bring NVIDIA's wheels for different CUDA majors, which have other names but the same files."""
    return ours.brings_wheels and theirs.brings_wheels and ours.chosen.build.cuda[0] != theirs.chosen.build.cuda[0]


def _pip_avoids_clash(table: Table, ours: Settled, theirs: Settled, subject: str) -> bool:
    """Whether pip sees the clash in the metadata, and can backtrack to releases that the lines allow and that agree."""
    if _wheels_overlap(ours, theirs):
        return False
    if subject in ("cuda", "cudnn") and not (ours.brings_wheels and theirs.brings_wheels):
        return False
    pairs = itertools.product(_each_build(ours), _each_build(theirs))
    return any(not _clash(table, one, other) for one, other in pairs)


def _each_build(settled: Settled) -> list[Settled]:
    """The framework, settled in turn on the newest of its options from each of the table's rows."""
    newest: dict[tuple[Version, str], Candidate] = {}
    for option in settled.options:
        newest.setdefault((option.build.first, option.build.variant), option)
    return [Settled(settled.use, [option]) for option in newest.values()]


def _stack(table: Table, settled: Settled) -> Stack:
    """What the chosen build needs of the things that frameworks share, apart from Python."""
    chosen = settled.chosen
    exact = chosen.build.libraries == "pinned" and settled.brings_wheels
    if not settled.brings_wheels:
        # No metadata holds it to a patch of cuDNN, and at run time the minor decides.
        chosen = chosen._replace(build=chosen.build._replace(cudnn=chosen.build.cudnn[:2]))
    return stack_of(table, chosen, exact)._replace(pythons=_SAME_PYTHON)


def _clash(table: Table, ours: Settled, theirs: Settled) -> str | None:
    """The first thing on which the two can't agree: "cuda", "cudnn" or a package's name."""
    our_stack = _stack(table, ours)
    their_stack = _stack(table, theirs)
    builds = (ours.chosen.build, theirs.chosen.build)
    one_is_bundled = any(build.libraries == "bundled" for build in builds)
    only_one_brings_wheels = ours.brings_wheels != theirs.brings_wheels
    if one_is_bundled or only_one_brings_wheels:
        # A framework that uses the other's wheels accepts an older minor of every library but cuDNN.
        our_stack = our_stack._replace(cudas=their_stack.cudas)
    if one_is_bundled or (only_one_brings_wheels and not _can_share_wheels(*builds)):
        # Each has a cuDNN of its own.
        shared = tuple((name, limit) for name, limit in our_stack.shared if name != "cudnn")
        our_stack = our_stack._replace(shared=shared)
    return our_stack.clash(their_stack)


def _can_share_wheels(one: BuildRow, other: BuildRow) -> bool:
    return one.cuda[0] == other.cuda[0] and one.cuda[0] >= FIRST_SPLIT_CUDA


def _reconciling_edits(table: Table, listing: Listing, ours: Settled, theirs: Settled, machine: Machine) -> list[Edit]:
    """The edits that move one of the two to a build that agrees with the other.

    A move within what the lines allow is preferred. Otherwise `theirs`, which has lower precedence, moves if it can.
    """
    beyond_lines: list[Edit] = []
    for moved, kept in ((theirs, ours), (ours, theirs)):
        agreeing = [
            candidate
            for candidate in alternatives(table, listing, moved.use, machine)
            if _agrees(table, Settled(moved.use, [candidate]), kept)
        ]
        chosen = nearest_allowed(moved.use, agreeing, moved.chosen.version)
        if not chosen:
            continue
        edits = list(move(table, listing, moved.use, chosen))
        if moved.use.releases.allows(chosen.version):
            return edits
        beyond_lines = beyond_lines or edits
    return beyond_lines


def _agrees(table: Table, one: Settled, other: Settled) -> bool:
    return one.chosen.build.cuda[0] == other.chosen.build.cuda[0] and not _clash(table, one, other)
