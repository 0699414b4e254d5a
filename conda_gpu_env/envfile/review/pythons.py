"""Whether a file's Python has the wheels that its pip lines ask for."""

from __future__ import annotations

from collections.abc import Iterator

from ...activation.reading.versions import dotted
from ...table import Table
from .listing import Edit, FileFinding, Listing, file_finding, set_exactly
from .settled import Settled


def open_python(table: Table, listing: Listing, own: Settled) -> Iterator[FileFinding]:
    """conda chooses Python before pip runs, and knows nothing of what pip will need."""
    pythons = {python for each in own.options for python in each.pythons}
    if not pythons or not listing.has_conda or own.use.installer == "conda":
        return
    released = {python for release in table.releases_of("numpy") for python in release.pythons["linux-64"]}
    if any(python > max(pythons) and listing.python.touches(dotted(python)) for python in released):
        lines, last = listing.named("conda", "python"), dotted(max(pythons))
        summary = f"{own.chosen.title} has no build after Python {last}, and conda is free to install a later one."
        edits = [set_exactly(line, last) for line in lines] or [Edit("conda", f"python={last}")]
        consequence = "pip would then find no such release."
        yield file_finding("version-skew", summary, [*own.use.lines, *lines], consequence, edits, severity="warning")
