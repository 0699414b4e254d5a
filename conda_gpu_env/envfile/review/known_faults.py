"""The known faults of the release that a file would install."""

from __future__ import annotations

from collections.abc import Iterator

from ...activation.reading.versions import dotted
from ...findings import Finding
from ...rules.candidates import Candidate
from ...rules.known_faults import faults_that_show, known_fault
from ...table import KnownFault, Table
from .listing import FileFinding, Listing, exact_release, in_file
from .settled import Settled
from .uses import Use


def known_faults_of(table: Table, use: Use, chosen: Candidate) -> list[tuple[KnownFault, Finding]]:
    """The known faults that the lines are sure to meet, each with its finding."""
    if chosen.build.origin != "pypi":
        return []
    # With Python left open, a fault of one Python may never show.
    pythons = [dotted(python) for python in chosen.pythons] if len(chosen.pythons) == 1 else []
    # The faults go by the package that is imported, which can be a release ahead of the one with the GPU code.
    release = exact_release(use.named(use.framework)) or chosen.version
    faults = faults_that_show(table, use.framework, release, pythons, use.extras)
    return [(fault, known_fault(fault, release)) for fault in faults]


def hook_notes(table: Table, own: Settled, listing: Listing | None = None) -> Iterator[FileFinding]:
    """Yields the known faults that the hooks cure. They are warnings, because the environment may get the hooks."""
    for fault, finding in known_faults_of(table, own.use, own.chosen):
        if fault.hooks_cure and (not fault.beside or _gets_wheel(own, listing, fault.beside)):
            remedy = "Create the environment, and then run the fix command on it, which adds the hooks."
            yield in_file(finding._replace(severity="warning", remedy=remedy), own.use.lines)


def _gets_wheel(own: Settled, listing: Listing | None, wheel: str) -> bool:
    """Whether one of NVIDIA's wheels comes with the framework, or from a line of its own."""
    return own.brings_wheels or bool(listing and listing.installed("pip", wheel))
