"""Which of a listing's packages the rules judge. A name alone does not tell whether a package uses the GPU."""

from __future__ import annotations

from collections.abc import Sequence

from ...coverage import Coverage, host_questions
from ...findings import Finding
from ...rules.machine import Machine
from ...table import Table
from .listing import Listing
from .recognition import every_use_in, uses_in
from .run import ranged_dependencies
from .toolkit import is_part_of_cuda

_NEVER_LISTED = ("python", "pip")


def coverage_in(table: Table, listing: Listing, machine: Machine, findings: Sequence[Finding]) -> Coverage:
    """What the review that gave these findings, by this table, judged in the listing, and what it left out."""
    listing = listing.on(machine)
    judged = dict.fromkeys(_judged_packages(listing, findings))
    # conda's empty switches, such as _openmp_mutex, begin with an underscore, which is a hyphen in a canonical name.
    installed = [line.name for line in listing.requirements if line.installs and not line.name.startswith("-")]
    not_judged = [name for name in installed if name not in judged and name not in _NEVER_LISTED]
    questions = []
    if judged:
        ranged = ranged_dependencies(table, listing, machine)
        not_judged = [name for name in not_judged if name not in ranged and not is_part_of_cuda(name)]
        questions += host_questions(has_driver=bool(machine.driver), has_gpu=bool(machine.gpus))
    return Coverage(
        judged={name: name for name in judged},
        not_judged={name: name for name in not_judged},
        open_questions=tuple(questions),
    )


def _judged_packages(listing: Listing, findings: Sequence[Finding]) -> list[str]:
    """The names of the parts and the companions of each framework whose build the table has."""
    unverified: set[str] = set()
    for finding in findings:
        if finding.id == "not-verified":
            unverified.update(finding.evidence)
    names = []
    for use in every_use_in(listing) if listing.is_exact else uses_in(listing):
        if not any(line.cited() in unverified for line in use.lines):
            companions = listing.installed(use.installer, *use.record.companions)
            names += [line.name for line in (*use.lines, *companions)]
    return names
