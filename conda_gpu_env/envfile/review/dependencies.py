"""Faults in the Python packages that a framework depends on, such as NumPy."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ...findings import Finding
from ...rules.candidates import Candidate
from ...rules.constraint import Constraint, satisfiable
from ...rules.dependencies import dependency_too_new
from ...rules.requirement import Requirement
from ...table import Table
from .listing import FAR_FUTURE_VERSION, Edit, FileFinding, Listing, allowed_by, exact_release, in_file, set_version
from .neighbours import numpy_asked_by_neighbours
from .settled import Settled

_FIRST_PYTHON_WITH_PROTOBUF_4 = (3, 7)  # protobuf's metadata, from 3.20 on


def cap_faults(table: Table, listing: Listing, own: Settled, everyone: Sequence[Settled]) -> Iterator[FileFinding]:
    """Yields a finding for each dependency that would exceed its cap, or that the file pins out of range."""
    build = own.chosen.build
    for name in sorted({*build.requires, *build.caps}):
        if name.startswith("nvidia-"):
            continue  # NVIDIA's wheels are judged in libraries/
        lines = _deciding_lines(listing, name)
        allowed = allowed_by(lines)
        if any(line.url and not line.version.pinned for line in lines):
            continue  # a checkout or a local build, of no stated version
        if _may_exceed_cap(table, own.chosen, name, _left_to_installer(table, listing, name, lines), everyone):
            finding = dependency_too_new(own.chosen.title, name, build.caps[name], exact_release(lines))
        elif not any(
            satisfiable(allowed.both(required)) for required in {_required(each, name) for each in own.options}
        ):
            finding = _out_of_range(own, name, lines)
        else:
            continue
        yield in_file(finding, [*own.use.lines, *lines], _edits_into_range(own, name, lines))


def _required(candidate: Candidate, name: str) -> Constraint:
    """The releases of a dependency that the build's metadata allows."""
    return Constraint.from_pip(candidate.build.requires.get(name, ""))


def _cap(candidate: Candidate, name: str) -> Constraint:
    """The upper bound on a dependency that the build's metadata should have had."""
    return Constraint.from_pip(candidate.build.caps.get(name, ""))


def _needed(candidate: Candidate, name: str) -> Constraint:
    """The releases of a dependency that work with the build."""
    return _required(candidate, name).both(_cap(candidate, name))


def _deciding_lines(listing: Listing, name: str) -> list[Requirement]:
    """The lines that decide a package's version. pip runs last, and replaces what its own lines rule out."""
    lines = listing.named(None, name)
    if satisfiable(allowed_by(lines)):
        return lines
    return listing.named("pip", name) or lines


def _left_to_installer(table: Table, listing: Listing, name: str, lines: list[Requirement]) -> Constraint:
    """The releases of a dependency that its lines allow, and that no neighbour is known to rule out."""
    allowed = allowed_by(lines)
    narrowed = allowed.both(numpy_asked_by_neighbours(table, listing)) if name == "numpy" else allowed
    return narrowed if satisfiable(narrowed) else allowed


def _may_exceed_cap(
    table: Table, chosen: Candidate, name: str, allowed: Constraint, everyone: Sequence[Settled]
) -> bool:
    """Whether `allowed` and every framework's metadata allow a release beyond the cap. Installers take the newest."""
    for settled in everyone:
        allowed = allowed.both(_required(settled.chosen, name))
    cap = _cap(chosen, name)
    return any(not cap.allows(version) for version in _obtainable(table, chosen, name, allowed))


def _obtainable(table: Table, chosen: Candidate, name: str, allowed: Constraint) -> list[str]:
    """The allowed versions of a dependency that could be installed beside the build.

    Where the table lists the package's releases, they decide, because old Pythons have no NumPy 2, for example.
    """
    releases = table.releases_of(name)
    if releases and chosen.pythons:
        versions = [
            release.version
            for release in releases
            if any(chosen.pythons.intersection(pythons) for pythons in release.pythons.values())
        ]
    elif name == "protobuf" and chosen.pythons and max(chosen.pythons) < _FIRST_PYTHON_WITH_PROTOBUF_4:
        versions = []
    else:
        # The cap's own bound counts too, because protobuf<5 has no bound of its own between 3.21 and 5.
        versions = [*allowed.boundary_versions(), *_cap(chosen, name).versions_at_bounds(), FAR_FUTURE_VERSION]
    return allowed.among(versions)


def _out_of_range(own: Settled, name: str, lines: list[Requirement]) -> Finding:
    """The finding for lines that rule out every release of a dependency that the framework's metadata allows."""
    needed = _needed(own.chosen, name)
    floor = needed.boundary_versions()[0]
    too_old = not satisfiable(allowed_by(lines).both(Constraint.from_pip(f">={floor}")))
    finding_id = "version-skew" if too_old else "dependency-too-new"
    summary = f"{own.chosen.title} needs {name}{needed}, which the file rules out."
    if own.use.installer == "pip" and all(line.installer == "conda" for line in lines):
        return Finding(
            finding_id, "warning", summary, consequence=f"pip will overwrite the {name} that conda installs."
        )
    return Finding(finding_id, "error", summary, consequence="The installer will refuse to install them together.")


def _edits_into_range(own: Settled, name: str, lines: list[Requirement]) -> list[Edit]:
    """The edits that hold a dependency to releases that work. The user's own bounds stay if they can."""
    if not lines:
        return [Edit(own.use.installer, name + own.chosen.build.caps.get(name, ""))]
    needed = _needed(own.chosen, name)
    edits = []
    for line in lines:
        is_one_range = len(line.version.alternatives) == 1
        if is_one_range and satisfiable(line.version.both(needed)):
            edits.append(set_version(line, str(line.version.both(_cap(own.chosen, name)))))
        else:
            edits.append(set_version(line, str(needed)))
    return edits
