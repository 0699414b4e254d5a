"""Faults in the lines that a file's markers keep for other Pythons than the one that it is judged for."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from ...activation.frameworks import framework_owning
from ...activation.reading.versions import dotted
from ...findings import Finding
from ...rules.candidates import python_span
from ...rules.constraint import Constraint
from ...rules.machine import Machine
from ...rules.pythons import pythons_within
from ...rules.requirement import Requirement
from ...table import Table
from ...table.versions import Pair, pair
from .listing import Listing
from .run import review

_FAULTS_OF_FIT = ("gpu-too-new", "gpu-too-old", "driver-too-old", "known-bad-release")


def faults_on_other_pythons(
    table: Table, listing: Listing, machine: Machine, judged_for: str, reported: Collection[str]
) -> Iterator[Finding]:
    """Yields a warning for each framework that does not fit the host on another Python that the file allows.

    `reported` has the summaries of the findings for the Python that was judged. conda chooses one Python itself.
    """
    by_python = tuple(line for line in listing.requirements if "python" in line.marker and framework_owning(line.name))
    if not by_python or listing.named("conda", "python"):
        return
    groups: dict[tuple[Requirement, ...], list[Pair]] = {}
    for python in pythons_within(listing.python):
        holding = _on(listing._replace(requirements=by_python), python).on(machine)
        groups.setdefault(holding.requirements, []).append(python)
    for pythons in groups.values():
        if pair(judged_for) in pythons:
            continue
        for found in review(table, _on(listing, pythons[0]), machine):
            finding = found.finding
            if finding.id in _FAULTS_OF_FIT and finding.severity == "error" and finding.summary not in reported:
                yield finding._replace(
                    severity="warning",
                    evidence=(*finding.evidence, f"with {python_span(pythons)}"),
                    remedy=f"Use Python {dotted(pair(judged_for))}, for which the file has other lines.",
                )


def _on(listing: Listing, python: Pair) -> Listing:
    return listing._replace(stated_python=Constraint.from_pip(f"=={dotted(python)}.*"))
