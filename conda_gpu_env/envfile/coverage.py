"""What the review of a file judged, what it assumed, and what it left open."""

from __future__ import annotations

from collections.abc import Sequence

from ..coverage import Coverage
from ..findings import Finding
from ..rules.machine import Machine
from ..table import Table
from .correction import listing_of
from .exact import judge_packages
from .reading import EnvFile
from .review.judged import coverage_in
from .selections import merged_coverage

_NOTHING_WAS_SOLVED = (
    "what the installer would pick and bring along, because nothing was solved. "
    "Each line was assumed to get the newest release that it allows; --solve asks the real solver"
)


def coverage_of(env_file: EnvFile, machine: Machine, findings: Sequence[Finding], table: Table) -> Coverage:
    """What the review that gave these findings, by this table, judged in the file, and what it left out."""
    return merged_coverage(coverage_of_selection(each, machine, findings, table) for each in env_file.selections())


def coverage_of_selection(env_file: EnvFile, machine: Machine, findings: Sequence[Finding], table: Table) -> Coverage:
    """`coverage_of` for one of the ways in which a file can be installed."""
    if env_file.locked is not None:
        return judge_packages(table, env_file.locked, machine).coverage
    listing = listing_of(env_file)
    coverage = coverage_in(table, listing, machine, findings).leaving_open(*unnamed_questions(env_file))
    if not listing.python.pinned and any("python" in line.marker for line in listing.requirements):
        assumed = listing.assumed_python
        coverage = coverage.leaving_open(f"the lines for other Pythons, because Python {assumed} was assumed")
    if any(line.installs for line in listing.on(machine).requirements):
        coverage = coverage.leaving_open(_NOTHING_WAS_SOLVED)
    return coverage


def unnamed_questions(env_file: EnvFile) -> list[str]:
    """The open question for the lines that name no package, such as paths and repositories, if there are any."""
    count = len(env_file.unnamed)
    if not count:
        return []
    return ["1 line that names no package" if count == 1 else f"{count} lines that name no package"]
