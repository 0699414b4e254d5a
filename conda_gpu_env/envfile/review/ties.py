"""Lines that tie a framework to its present release, in ways that no solver would see."""

from __future__ import annotations

import re

from ...rules.candidates import Candidate
from ...rules.neighbours import has_ended_before, how_it_ended
from ...rules.requirement import Requirement
from ...table import Table
from .listing import Listing
from .neighbours import known_neighbours
from .uses import Use

# A wheel's tag or a page's address that names a release of PyTorch: +pt113cu117, torch-2.1.0+cu121.html or pyt1110.
_NAMES_A_TORCH = re.compile(r"(?<![a-z])(?:pt|pyt)\d|torch[-_]?\d")
_NAMES_A_CUDA = re.compile(r"(?<![a-z])cu(?:da)?\d")


def tie_of(table: Table, listing: Listing, use: Use, chosen: Candidate) -> str:
    """Sentences that say what keeps the framework from moving to this build, and what to do; else empty."""
    for _, row in known_neighbours(table, listing):
        if row.built_for == use.framework and has_ended_before(row, chosen.version):
            return f"{how_it_ended(row)}, so it can't follow to {chosen.title}. Do without it, and run this again."
    prebuilt = _prebuilt(table, listing, use)
    if prebuilt:
        return f"{prebuilt[0]} is for the present build of {use.record.title}. Move it by hand, to {chosen.label}."
    return ""


def _prebuilt(table: Table, listing: Listing, use: Use) -> list[str]:
    """The lines and the pages that give binaries for one build of the framework, or a source of its time."""
    own = {line.name for line in use.lines} | set(use.record.companions)
    texts = [
        line.text
        for line, row in known_neighbours(table, listing)
        if row.built_for == use.framework and (line.url or (row.from_source and line.version.pinned))
    ]
    if use.framework == "torch":
        texts += [line.text for line in listing.requirements if line.name not in own and _names_a_build(line)]
        texts += [url for url, _ in listing.indexes if _NAMES_A_TORCH.search(url.lower())]
    return texts


def _names_a_build(line: Requirement) -> bool:
    """Whether one of pip's lines has a tag or an address that names PyTorch's release, or a CUDA."""
    if line.installer != "pip" or line.name.startswith(("jax", "nvidia-", "cupy")):
        return False
    return bool(_NAMES_A_TORCH.search(f"{line.build} {line.url}".lower()) or _NAMES_A_CUDA.search(line.build))
