"""Faults in what frameworks share: NumPy and the like, and one another's NVIDIA wheels."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence

from ...table import Table
from ..candidates import Candidate, faults_of, nearest
from ..constraint import Constraint, satisfiable
from ..machine import Machine
from ..stack import Stack, stack_of
from .listing import Edit, Fault, Listing, allowed_by, fault, set_version
from .moves import alternatives, move
from .supply import Settled


def cap_faults(table: Table, listing: Listing, own: Settled, everyone: Sequence[Settled]) -> Iterator[Fault]:
    """An installer takes the newest release that the file and the metadata allow."""
    build = own.chosen.build
    for name in sorted({*build.requires, *build.caps}):
        if name.startswith("nvidia-"):
            continue
        lines = listing.named(None, name)
        needed = Constraint.from_pip(build.requires.get(name, "")).both(Constraint.from_pip(build.caps.get(name, "")))
        allowed = allowed_by(lines)
        for each in everyone:
            allowed = allowed.both(Constraint.from_pip(each.chosen.build.requires.get(name, "")))
        cap = build.caps.get(name, "")
        too_new = not all(map(Constraint.from_pip(cap).allows, _obtainable(table, own.chosen, name, allowed)))
        pinned_apart = not any(_accepts(each, name, allowed_by(lines)) for each in own.options)
        if not too_new and not pinned_apart:
            continue
        edits = [set_version(line, _within(line.version, needed, cap)) for line in lines]
        edits = edits or [Edit(own.use.installer, name + cap)]
        if too_new:
            summary = f"{own.chosen.title} needs {name}{cap}, and neither its metadata nor the file says so."
            consequence = "Importing or using it will fail."
        else:
            summary, consequence = f"{own.chosen.title} needs {name}{needed}.", "The installer will refuse the two."
        floor = needed.witnesses()[0]
        too_old = pinned_apart and not satisfiable(allowed_by(lines).both(Constraint.from_pip(f">={floor}")))
        yield fault(
            "version-skew" if too_old else "dependency-too-new", summary, [*own.use.lines, *lines], consequence, edits
        )


def _accepts(candidate: Candidate, name: str, version: Constraint) -> bool:
    return satisfiable(version.both(Constraint.from_pip(candidate.build.requires.get(name, ""))))


def _obtainable(table: Table, chosen: Candidate, name: str, allowed: Constraint) -> list[str]:
    """Old Pythons have no NumPy 2, so where the table lists a package's releases, they decide."""
    releases = table.releases_of(name)
    if not releases or not chosen.pythons:
        return [version for version in (*allowed.witnesses(), "999") if allowed.allows(version)]
    usable = (each for each in releases if any(chosen.pythons & {*pythons} for pythons in each.pythons.values()))
    return [each.version for each in usable if allowed.allows(each.version)]


def _within(asked: Constraint, needed: Constraint, cap: str) -> str:
    """The user's own bounds stay if they can."""
    if satisfiable(asked.both(needed)) and len(asked.alternatives) == 1:
        return str(asked.both(Constraint.from_pip(cap)))
    return str(needed)


def hook_notes(table: Table, own: Settled) -> Iterator[Fault]:
    for known in faults_of(table, own.chosen, own.use.extras):
        if known.hooks_cure:
            summary = f"{own.chosen.title} needs the hooks: without them {known.summary}."
            remedy = "Once the environment is made, run fix on it."
            yield fault("known-bad-release", summary, own.use.lines, remedy=remedy, severity="warning")


def pair_faults(table: Table, listing: Listing, everyone: Sequence[Settled], machine: Machine) -> Iterator[Fault]:
    for ours, theirs in itertools.combinations([each for each in everyone if each.use.installer == "pip"], 2):
        subject = _clash(table, ours, ours.chosen, theirs, theirs.chosen)
        if subject is None:
            continue
        majors = ours.chosen.build.cuda[0], theirs.chosen.build.cuda[0]
        # pip goes back to earlier releases for a conflict that it can see, but wheels of two majors show it none.
        visible = subject not in ("cuda", "cudnn") or (
            majors[0] == majors[1] and ours.brings_wheels and theirs.brings_wheels
        )
        pairs = itertools.product(_per_build(ours.options), _per_build(theirs.options))
        if visible and any(not _clash(table, ours, one, theirs, other) for one, other in pairs):
            continue
        lines, edits = [*ours.use.lines, *theirs.use.lines], _reconciled(table, listing, ours, theirs, machine)
        remedy = "Give them separate environments."
        if majors[0] != majors[1] and subject == "cuda":
            summary = f"{ours.chosen.label} and {theirs.chosen.label} bring NVIDIA wheels that write the same files."
            yield fault("wheels-overlap", summary, lines, "One will load the other's libraries.", edits, remedy)
        else:
            needs = [
                f"{each.chosen.title} needs {_stack(table, each, each.chosen).describe(subject)}"
                for each in (ours, theirs)
            ]
            finding = "cudnn-version-mismatch" if subject == "cudnn" else "version-skew"
            yield fault(finding, ", and ".join(needs) + ".", lines, "They can't share an environment.", edits, remedy)


def _per_build(options: list[Candidate]) -> list[Candidate]:
    return list({(each.build.first, each.build.variant): each for each in reversed(options)}.values())


def _stack(table: Table, settled: Settled, candidate: Candidate) -> Stack:
    """With Python left out: each framework has been held to the file's own."""
    exact = candidate.build.libraries == "pinned" and settled._replace(options=[candidate]).brings_wheels
    return stack_of(table, candidate, exact)._replace(pythons=frozenset({(3, 0)}))


def _clash(table: Table, ours: Settled, one: Candidate, theirs: Settled, other: Candidate) -> str | None:
    first, second = _stack(table, ours, one), _stack(table, theirs, other)
    bringing = ours._replace(options=[one]).brings_wheels + theirs._replace(options=[other]).brings_wheels
    lent = bringing == 1 and one.build.cuda[0] == other.build.cuda[0] >= 12
    if bringing < 2 and not lent:
        # Each has libraries of its own, so only the Python packages are shared.
        shared = tuple(each for each in first.shared if each[0] != "cudnn")
        first = first._replace(cudas=second.cudas, shared=shared)
    elif lent:
        first = first._replace(cudas=second.cudas)  # nothing refuses a lender's older minor but cuDNN's
    return first.clash(second)


def _reconciled(table: Table, listing: Listing, ours: Settled, theirs: Settled, machine: Machine) -> list[Edit]:
    """Moves one of the two: within what its lines allow if possible, else to the nearest release that agrees."""
    choices: list[tuple[bool, int, list[Edit]]] = []
    for moved, kept in ((theirs, ours), (ours, theirs)):
        offered = alternatives(table, listing, moved.use, machine)
        agreeing = [each for each in offered if not _clash(table, moved, each, kept, kept.chosen)]
        agreeing = [each for each in agreeing if each.build.cuda[0] == kept.chosen.build.cuda[0]]
        within = [each for each in agreeing if allowed_by(moved.use.binaries).allows(each.version)]
        chosen = nearest(within or agreeing, moved.chosen.version)
        if chosen:
            choices.append((not within, len(choices), list(move(table, listing, moved.use, chosen))))
    return min(choices)[2] if choices else []
