"""Releases that are known to be faulty, by the rows of faults.csv."""

from __future__ import annotations

from collections.abc import Collection

from ..activation.frameworks import FRAMEWORKS
from ..findings import Finding
from ..table import KnownFault, Table


def faults_that_show(
    table: Table, framework: str, release: str, pythons: Collection[str], extras: Collection[str] = ()
) -> list[KnownFault]:
    """The known faults that a release from PyPI has on one of these Pythons, when it is installed with these extras."""
    return [
        fault
        for fault in table.faults(framework, release)
        if (not fault.python or fault.python in pythons) and (not fault.extra or fault.extra in extras)
    ]


def known_fault(fault: KnownFault, release: str) -> Finding:
    """The finding for a release that has this fault, where no hooks are at work."""
    title = FRAMEWORKS[fault.framework].title
    consequence = "It will not run without the hooks." if fault.hooks_cure else "It will not run."
    summary = f"{title} {release} has a known fault: {fault.summary}."
    return Finding("known-bad-release", "error", summary, consequence=consequence)
