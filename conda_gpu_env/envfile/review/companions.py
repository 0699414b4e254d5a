"""Packages that are each built for one release of a framework, as torchvision is for PyTorch."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from ...activation.reading.versions import cuda_from_tag, dotted
from ...rules.candidates import Candidate
from ...rules.constraint import ANY, Constraint, satisfiable
from ...rules.dependencies import companion_for_other_cuda, companion_skew
from ...rules.requirement import Requirement
from ...rules.spelling import companion_spec, companion_version
from ...table import Table
from .listing import Edit, FileFinding, Listing, in_file, set_exactly, set_version
from .uses import Use


def _companion_lines(listing: Listing, use: Use) -> list[Requirement]:
    return listing.named(use.installer, *use.record.companions)


def suits_companions(table: Table, listing: Listing, use: Use, candidate: Candidate) -> bool:
    """Whether the line of every companion allows the release and the variant that go with the candidate."""
    return all(_suits(table, use, line, candidate) for line in _companion_lines(listing, use))


def _suits(table: Table, use: Use, line: Requirement, candidate: Candidate) -> bool:
    """Whether one companion's line allows the release and the variant that go with the candidate."""
    paired = table.whole.companions_of(use.framework, candidate.version)
    if not _allows_paired_release(line, paired):
        return False
    return use.installer == "conda" or line.build in ("", candidate.build.variant)


def _allows_paired_release(line: Requirement, paired: Mapping[str, str]) -> bool:
    return satisfiable(line.version.both(Constraint.from_pip(paired.get(line.name, ""))))


def unsuited_companion(table: Table, listing: Listing, use: Use, chosen: Candidate) -> FileFinding | None:
    """The finding for a build that `suits_companions` refuses; None if the table's pairing is not confirmed."""
    paired = table.companions_of(use.framework, chosen.version)
    if not paired and table.whole.companions_of(use.framework, chosen.version):
        return None
    lines = _companion_lines(listing, use)
    unsuited = next(line for line in lines if not _suits(table, use, line, chosen))
    if _allows_paired_release(unsuited, paired):
        its_cuda = dotted(cuda_from_tag(unsuited.build)) or unsuited.build
        finding = companion_for_other_cuda(chosen.title, dotted(chosen.build.cuda), unsuited.name, its_cuda)
    else:
        version = unsuited.version.pinned or str(unsuited.version)
        finding = companion_skew(use.framework, chosen.title, unsuited.name, version, paired.get(unsuited.name, ""))
    return in_file(finding, [*use.lines, *lines], companion_edits(table, listing, use, chosen))


def companion_edits(table: Table, listing: Listing, use: Use, chosen: Candidate) -> Iterator[Edit]:
    """Yields the edits that pin each companion to a release that goes with the build, within its line if possible."""
    for line in _companion_lines(listing, use):
        within_line = companion_version(table, chosen, line.name, line.version)
        version = within_line or companion_version(table, chosen, line.name, ANY)
        if not version:
            continue
        if use.installer == "conda":
            yield set_exactly(line, version)
        else:
            yield set_version(line, companion_spec(chosen, version))
