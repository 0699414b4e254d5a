"""Packages that are each built for one release of a framework, as torchvision is for PyTorch."""

from __future__ import annotations

from collections.abc import Iterator

from ...activation.frameworks import FRAMEWORKS
from ...rules.candidates import Candidate
from ...rules.constraint import ANY
from ...rules.spelling import companion_spec, companion_version
from ...table import Table
from .listing import Edit, Listing, set_exactly, set_version
from .uses import Use


def companion_edits(table: Table, listing: Listing, use: Use, chosen: Candidate) -> Iterator[Edit]:
    for line in listing.named(use.installer, *FRAMEWORKS[use.framework].companions):
        version = companion_version(table, chosen, line.name, line.version)
        version = version or companion_version(table, chosen, line.name, ANY)
        if version and use.installer == "conda":
            yield set_exactly(line, version)
        elif version:
            yield set_version(line, companion_spec(chosen, version))
