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
    # The faults go by the package that is imported, and jax can be a release ahead of the build's jaxlib.
    release = exact_release([line for line in use.lines if line.name == use.framework]) or chosen.version
    faults = faults_that_show(table, use.framework, release, pythons, use.extras)
    return [(fault, known_fault(fault, release)) for fault in faults]


def hook_notes(table: Table, own: Settled, listing: Listing | None = None) -> Iterator[FileFinding]:
    """The known faults that the hooks cure. They are warnings, because the environment may get the hooks."""
    for fault, finding in known_faults_of(table, own.use, own.chosen):
        is_named = listing is not None and bool(listing.installed("pip", fault.beside))
        if fault.hooks_cure and (not fault.beside or own.brings_wheels or is_named):
            remedy = "Once the environment is made, run fix on it, which adds the hooks."
            yield in_file(finding._replace(severity="warning", remedy=remedy), own.use.lines)
