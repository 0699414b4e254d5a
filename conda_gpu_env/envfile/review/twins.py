"""Lines that install two builds of one framework, such as onnxruntime and onnxruntime-gpu."""

from __future__ import annotations

from collections.abc import Iterator

from ...rules.twins import twins_among, two_builds
from .listing import Edit, FileFinding, Listing, in_file


def twin_faults(listing: Listing) -> Iterator[FileFinding]:
    """Yields a finding for each pair of wheels that write the same files. The edits keep the one for the GPU."""
    wheels = {line.name for line in listing.requirements if line.installer == "pip" and line.installs}
    for kept, dropped in twins_among(wheels):
        dropped_lines = listing.installed("pip", dropped)
        finding = two_builds(kept, dropped)._replace(remedy=f"Leave out {dropped}.")
        edits = [Edit("pip", "", line) for line in dropped_lines]
        yield in_file(finding, [*listing.installed("pip", kept), *dropped_lines], edits)
