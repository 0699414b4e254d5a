"""The faults that exact releases show by their versions alone, whichever device the framework was built for."""

from __future__ import annotations

from collections.abc import Iterator

from ...activation.reading.versions import cuda_from_tag, dotted, numbers
from ...findings import Finding
from ...rules.constraint import Constraint
from ...rules.dependencies import allows, companion_for_other_cuda, companion_skew, dependency_too_new, python_caps
from ...rules.requirement import Requirement
from ...rules.spelling import index_option
from ...table import Table
from .listing import Edit, FileFinding, Listing, in_file, set_version
from .uses import Use


def release_faults(table: Table, listing: Listing, use: Use) -> Iterator[FileFinding]:
    """Yields the findings for the companions and the dependencies of a framework in an exact listing."""
    version = use.releases.pinned
    if not version or not numbers(version):
        return
    yield from _companion_faults(table, listing, use, version)
    yield from _dependency_faults(table, listing, use, version)


def _imported(listing: Listing, name: str) -> Requirement | None:
    """The line of the package that Python imports under this name, if its version is known."""
    lines = listing.named("pip", name) or listing.named("conda", name)
    return lines[0] if lines and lines[0].version.pinned else None


def _companion_faults(table: Table, listing: Listing, use: Use, version: str) -> Iterator[FileFinding]:
    label = f"{use.record.title} {version}"
    paired = table.companions_of(use.framework, version)
    for name in use.record.companions:
        line = _imported(listing, name)
        if line is None or use.origin == line.installer == "conda":
            continue  # conda-forge builds a companion again for later releases, and its solver keeps the pair in step.
        its_version = line.version.pinned or ""
        its_cuda = cuda_from_tag(line.build)
        if not allows(paired.get(name, ""), its_version):
            finding = companion_skew(use.framework, label, name, its_version, paired[name])
            yield in_file(finding, [*use.lines, line], _pairing_edits(use, line, paired[name]))
        elif line.installer == "pip" and use.cuda and its_cuda and its_cuda[0] != use.cuda[0]:
            finding = companion_for_other_cuda(label, dotted(use.cuda), name, dotted(its_cuda))
            yield in_file(finding._replace(remedy=f"Install {name} from the same index."), [*use.lines, line])


def _pairing_edits(use: Use, line: Requirement, paired: str) -> list[Edit]:
    """The edits that ask for a companion's paired release, in the variant that the framework's own tag names."""
    variant = use.lines[0].build if use.installer == line.installer == "pip" else ""
    if not variant.startswith(("cu", "cpu")) or not paired.startswith("=="):
        return [set_version(line, paired)]
    return [set_version(line, f"{paired}+{variant}"), Edit("pip", index_option(use.record.own_index + variant))]


def _dependency_faults(table: Table, listing: Listing, use: Use, version: str) -> Iterator[FileFinding]:
    label = f"{use.record.title} {version}"
    row = table.build(use.framework, version, origin=use.origin)
    if row is None:
        return
    caps = python_caps(row)
    for name in sorted({*row.requires, *caps}):
        line = _imported(listing, name)
        if line is None:
            continue
        its_version = line.version.pinned or ""
        needed = Constraint.from_pip(row.requires.get(name, "")).both(Constraint.from_pip(caps.get(name, "")))
        if allows(str(needed), its_version):
            continue
        if numbers(its_version) < numbers(needed.boundary_versions()[0]):
            summary = f"{label} needs {name}{needed}, and would import {name} {its_version}."
            finding = Finding("version-skew", "warning", summary, consequence="Its import may fail.")
        else:
            finding = dependency_too_new(label, name, caps.get(name) or str(needed), its_version)
        yield in_file(finding, [*use.lines, line], [Edit(line.installer, f"{name}{needed}", line)])
