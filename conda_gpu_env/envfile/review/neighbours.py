"""Faults of the packages beside the frameworks, as far as the table knows them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ...activation.nvidia.supply import wheel_name
from ...activation.reading.versions import dotted
from ...findings import Finding, Severity
from ...rules.candidates import TORCH_INDEX
from ...rules.constraint import Constraint, all_of
from ...rules.neighbours import built_from_source, has_ended_before, other_cuda, other_cudnn, outlived
from ...rules.requirement import Requirement
from ...table import Table
from ...table.neighbours import Neighbour, rows_for
from .listing import FAR_FUTURE_VERSION, FileFinding, Listing, in_file
from .settled import Settled
from .uses import Use


def known_neighbours(table: Table, listing: Listing) -> Iterator[tuple[Requirement, Neighbour]]:
    """Yields each of pip's lines that the table has a row for, with the row of the newest release that it allows."""
    for line in listing.requirements:
        if line.installer == "pip" and line.installs and (row := _row_of(table, line)):
            yield line, row


def _row_of(table: Table, line: Requirement) -> Neighbour | None:
    for row in reversed(rows_for(table, line.name)):
        from_first = line.version.both(Constraint.from_pip(f">={dotted(row.first) or 0}"))
        if from_first.boundary_versions():
            return row
    return None


def numpy_asked_by_neighbours(table: Table, listing: Listing) -> Constraint:
    """The releases of NumPy that the neighbours' lines are known to allow. An open line gives way to any."""
    rows = ((line, _row_of(table, line)) for line in listing.requirements if line.installs)
    return all_of(
        Constraint.from_pip(row.numpy) for line, row in rows if row and row.numpy and _can_only_get(line, row)
    )


def _can_only_get(line: Requirement, row: Neighbour) -> bool:
    """Whether the line allows nothing from before the row. A cap on NumPy holds anyway, as the newest is taken."""
    earlier = line.version.both(Constraint.from_pip(f"<{dotted(row.first) or 0}"))
    is_cap = not Constraint.from_pip(row.numpy).allows(FAR_FUTURE_VERSION)
    return is_cap or not earlier.boundary_versions()


def cudas_opened(table: Table, listing: Listing) -> set[int]:
    """The majors of CUDA whose libraries a neighbour counts on a framework to bring."""
    return {
        row.cuda
        for _, row in known_neighbours(table, listing)
        if row.cuda and not listing.named("conda", "libcublas", "cudatoolkit", "cuda-toolkit")
    }


def source_builds(table: Table, listing: Listing) -> Iterator[FileFinding]:
    """Yields a warning for each package that pip would compile, unless the file offers it a wheel."""
    if listing.is_exact:
        return
    has_other_index = any(not url.startswith(TORCH_INDEX.rstrip("/")) for url, _ in listing.indexes)
    for line, row in known_neighbours(table, listing):
        if row.from_source and not (line.url or line.build or has_other_index):
            yield in_file(built_from_source(row), [line])


def outlived_neighbours(table: Table, listing: Listing, use: Use) -> Iterator[FileFinding]:
    """Yields a finding for each package of an exact listing that ended before its framework's release."""
    release = use.releases.pinned or ""
    for line, row in known_neighbours(table, listing):
        if row.built_for == use.framework and has_ended_before(row, release):
            yield in_file(outlived(row, release), [*use.lines, line])


def unserved_neighbours(
    table: Table, listing: Listing, everyone: Sequence[Settled]
) -> Iterator[tuple[Finding, Requirement, Settled]]:
    """Yields a finding for each package that opens libraries which the frameworks don't bring.

    Each comes with the package's line, and the framework that would have to bring them.
    """
    suppliers = [settled for settled in everyone if settled.brings_wheels]
    if not suppliers or not cudas_opened(table, listing):
        return
    supplier = suppliers[0]
    build = supplier.chosen.build
    severity: Severity = "error" if listing.has_conda else "warning"
    for line, row in known_neighbours(table, listing):
        if not row.cuda:
            continue
        label = f"{line.name} {line.version.pinned or ''}".rstrip()
        has_own_wheel = listing.installed("pip", wheel_name("cublas", row.cuda))
        if not has_own_wheel and all(each.chosen.build.cuda[0] != row.cuda for each in suppliers):
            yield other_cuda(row, label, supplier.chosen.title, build.cuda[0], severity), line, supplier
        elif row.cudnn and build.cudnn and build.cudnn[0] != row.cudnn and not listing.named("conda", "cudnn"):
            yield other_cudnn(row, label, supplier.chosen.title, build.cudnn[0], severity), line, supplier
