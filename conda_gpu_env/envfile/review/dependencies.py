"""Faults in the Python packages that a framework depends on, such as NumPy, and in the release itself."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ...findings import Finding
from ...rules.candidates import Candidate
from ...rules.constraint import Constraint, satisfiable
from ...rules.dependencies import dependency_too_new
from ...rules.requirement import Requirement
from ...table import Table
from .listing import Edit, FileFinding, Listing, allowed_by, exact_release, in_file, set_version
from .settled import Settled


def cap_faults(table: Table, listing: Listing, own: Settled, everyone: Sequence[Settled]) -> Iterator[FileFinding]:
    """An installer takes the newest release that the file and the metadata allow."""
    build = own.chosen.build
    for name in sorted({*build.requires, *build.caps}):
        if name.startswith("nvidia-"):
            continue
        lines = _deciding(listing, name)
        if any(line.url and not line.version.pinned for line in lines):
            continue  # a checkout or a local build, of no stated version
        needed = Constraint.from_pip(build.requires.get(name, "")).both(Constraint.from_pip(build.caps.get(name, "")))
        allowed = allowed_by(lines)
        for each in everyone:
            allowed = allowed.both(Constraint.from_pip(each.chosen.build.requires.get(name, "")))
        cap = build.caps.get(name, "")
        obtainable = _obtainable(table, own.chosen, name, allowed)
        too_new = [version for version in obtainable if not Constraint.from_pip(cap).allows(version)]
        pinned_apart = not any(_accepts(each, name, allowed_by(lines)) for each in own.options)
        if not too_new and not pinned_apart:
            continue
        edits = [set_version(line, _within(line.version, needed, cap)) for line in lines]
        edits = edits or [Edit(own.use.installer, name + cap)]
        if too_new:
            finding = dependency_too_new(own.chosen.title, name, cap, exact_release(lines))
        else:
            finding = _pinned_apart(own, name, needed, lines)
        yield in_file(finding, [*own.use.lines, *lines], edits)


def _pinned_apart(own: Settled, name: str, needed: Constraint, lines: list[Requirement]) -> Finding:
    """The finding for lines that rule out every release of a dependency that the framework's metadata allows."""
    floor = needed.boundary_versions()[0]
    too_old = not satisfiable(allowed_by(lines).both(Constraint.from_pip(f">={floor}")))
    finding_id = "version-skew" if too_old else "dependency-too-new"
    summary = f"{own.chosen.title} needs {name}{needed}."
    if own.use.installer == "pip" and all(line.installer == "conda" for line in lines):
        return Finding(finding_id, "warning", summary, consequence="pip will overwrite conda's package.")
    return Finding(finding_id, "error", summary, consequence="The installer will refuse the two.")


def _deciding(listing: Listing, name: str) -> list[Requirement]:
    """pip runs last, and replaces a conda package that its own lines rule out."""
    lines = listing.named(None, name)
    return lines if satisfiable(allowed_by(lines)) else listing.named("pip", name) or lines


def _accepts(candidate: Candidate, name: str, version: Constraint) -> bool:
    return satisfiable(version.both(Constraint.from_pip(candidate.build.requires.get(name, ""))))


def _obtainable(table: Table, chosen: Candidate, name: str, allowed: Constraint) -> list[str]:
    """Old Pythons have no NumPy 2, so where the table lists a package's releases, they decide."""
    releases = table.releases_of(name)
    if not releases or not chosen.pythons:
        return [version for version in (*allowed.boundary_versions(), "999") if allowed.allows(version)]
    usable = (each for each in releases if any(chosen.pythons & {*pythons} for pythons in each.pythons.values()))
    return [each.version for each in usable if allowed.allows(each.version)]


def _within(asked: Constraint, needed: Constraint, cap: str) -> str:
    """The user's own bounds stay if they can."""
    if satisfiable(asked.both(needed)) and len(asked.alternatives) == 1:
        return str(asked.both(Constraint.from_pip(cap)))
    return str(needed)
