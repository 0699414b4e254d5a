"""Faults in the Python packages that a framework depends on, such as NumPy, and in the release itself."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ...activation.reading.versions import dotted
from ...rules.candidates import Candidate, faults_of
from ...rules.constraint import Constraint, satisfiable
from ...rules.requirement import Requirement
from ...table import Table
from .libraries import Settled
from .listing import Edit, FileFinding, Listing, allowed_by, file_finding, set_exactly, set_version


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
        too_new = not all(map(Constraint.from_pip(cap).allows, _obtainable(table, own.chosen, name, allowed)))
        pinned_apart = not any(_accepts(each, name, allowed_by(lines)) for each in own.options)
        if not too_new and not pinned_apart:
            continue
        edits = [set_version(line, _within(line.version, needed, cap)) for line in lines]
        edits = edits or [Edit(own.use.installer, name + cap)]
        replaced = not too_new and own.use.installer == "pip" and all(line.installer == "conda" for line in lines)
        if too_new:
            summary = f"{own.chosen.title} needs {name}{cap}, and neither its metadata nor the file says so."
            consequence = "Importing or using it will fail."
        else:
            summary = f"{own.chosen.title} needs {name}{needed}."
            consequence = "pip will overwrite conda's package." if replaced else "The installer will refuse the two."
        floor = needed.boundary_versions()[0]
        too_old = pinned_apart and not satisfiable(allowed_by(lines).both(Constraint.from_pip(f">={floor}")))
        finding, cited = "version-skew" if too_old else "dependency-too-new", [*own.use.lines, *lines]
        yield file_finding(finding, summary, cited, consequence, edits, severity="warning" if replaced else "error")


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


def open_python(table: Table, listing: Listing, own: Settled) -> Iterator[FileFinding]:
    """conda chooses Python before pip runs, and knows nothing of what pip will need."""
    pythons = {python for each in own.options for python in each.pythons}
    if not pythons or not listing.has_conda or own.use.installer == "conda":
        return
    released = {python for release in table.releases_of("numpy") for python in release.pythons["linux-64"]}
    if any(python > max(pythons) and listing.python.touches(dotted(python)) for python in released):
        lines, last = listing.named("conda", "python"), dotted(max(pythons))
        summary = f"{own.chosen.title} has no build after Python {last}, and conda is free to install a later one."
        edits = [set_exactly(line, last) for line in lines] or [Edit("conda", f"python={last}")]
        consequence = "pip would then find no such release."
        yield file_finding("version-skew", summary, [*own.use.lines, *lines], consequence, edits, severity="warning")


def hook_notes(table: Table, own: Settled) -> Iterator[FileFinding]:
    for known in faults_of(table, own.chosen, own.use.extras):
        if known.hooks_cure:
            summary = f"{own.chosen.title} needs the hooks: without them {known.summary}."
            remedy = "Once the environment is made, run fix on it."
            yield file_finding("known-bad-release", summary, own.use.lines, remedy=remedy, severity="warning")
