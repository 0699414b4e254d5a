"""What the review of a file judged, and what it left open."""

from __future__ import annotations

from collections.abc import Sequence

from ..coverage import Coverage
from ..findings import Finding
from ..rules.machine import Machine
from ..table import Table
from .correction import listing_of
from .reading import EnvFile
from .review.judged import coverage_in


def coverage_of(env_file: EnvFile, machine: Machine, findings: Sequence[Finding], table: Table) -> Coverage:
    """What the review that gave these findings, by this table, judged in the file, and what it left out."""
    listing = listing_of(env_file).on(machine)
    coverage = coverage_in(table, listing, machine, findings)
    if env_file.unnamed:
        count = len(env_file.unnamed)
        lines = "1 line that names" if count == 1 else f"{count} lines that name"
        coverage = coverage.leaving_open(f"{lines} no package")
    if any(line.installs for line in listing.requirements):
        coverage = coverage.leaving_open("what the installer would pick and bring along, because nothing was solved")
    return coverage
