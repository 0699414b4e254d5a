"""Whether the Python that conda installs has the wheels that a file's pip lines ask for."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ...activation.reading.versions import dotted
from ...rules.candidates import Candidate, python_span
from ...rules.machine import Machine
from ...rules.pythons import listed_pythons
from ...table import Table
from ...table.versions import Pair
from .listing import Edit, FileFinding, Listing, file_finding, set_exactly
from .offers import offered
from .recognition import uses_in
from .settled import Settled
from .uses import Use


def wrong_python(table: Table, listing: Listing, use: Use, wanted: Candidate, machine: Machine) -> FileFinding:
    """The finding for a release that has no wheel for any Python that the file allows."""
    lines = listing.named("conda", "python")
    shared = _shared_pythons(table, listing, wanted, machine)
    return file_finding(
        "version-skew",
        f"{wanted.title} is built only for {python_span(wanted.pythons)}, which the file rules out.",
        [*use.lines, *lines],
        consequence="pip will not find that release, and will stop with an error.",
        edits=[set_exactly(line, dotted(max(shared))) for line in lines] if shared else (),
        remedy="No Python suits all of the file's frameworks. The pins command finds versions that share one.",
    )


def _shared_pythons(table: Table, listing: Listing, wanted: Candidate, machine: Machine) -> frozenset[Pair]:
    """The Pythons of the wanted build that suit every framework of the file whose Pythons are known."""
    shared = wanted.pythons
    for use in uses_in(listing):
        theirs = _pythons_of(offered(table, listing, use, machine))
        if theirs:
            shared &= theirs
    return shared


def _pythons_of(options: Iterable[Candidate]) -> set[Pair]:
    return {python for option in options for python in option.pythons}


def open_python(table: Table, listing: Listing, own: Settled) -> Iterator[FileFinding]:
    """Yields a warning if conda may install a Python that is too new for the wheel.

    conda chooses Python before pip runs, and knows nothing of what pip will need.
    """
    pythons = _pythons_of(own.options)
    if not pythons or not listing.has_conda or own.use.installer == "conda":
        return
    later = [python for python in listed_pythons(table) if python > max(pythons)]
    if not any(listing.python.touches(dotted(python)) for python in later):
        return
    lines = listing.named("conda", "python")
    last = dotted(max(pythons))
    yield file_finding(
        "version-skew",
        f"{own.chosen.title} has no build after Python {last}, and conda is free to install a later one.",
        [*own.use.lines, *lines],
        consequence="With a later Python, pip will not find that release.",
        edits=[set_exactly(line, last) for line in lines] or [Edit("conda", f"python={last}")],
        severity="warning",
    )
