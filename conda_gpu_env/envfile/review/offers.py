"""Which builds the installer could give for a framework's lines."""

from __future__ import annotations

import re

from ...activation.reading.versions import numbers
from ...rules.candidates import TORCH_INDEX, Candidate, candidates, from_torch_index, on_platform
from ...rules.constraint import ANY
from ...rules.machine import Machine
from ...table import BuildRow, Table
from .listing import Listing, allowed_by
from .uses import PYTORCH_CHANNEL, Use, torch_indexes


def _from_conda_forge(listing: Listing, use: Use) -> bool:
    """Other channels, such as defaults, have builds of their own that the table doesn't know."""
    channels = [line.channel for line in use.lines if line.channel] or listing.channels
    return not channels or any("conda-forge" in channel for channel in channels)


def offered(table: Table, listing: Listing, use: Use, machine: Machine) -> list[Candidate]:
    """What the lines allow, in the installer's order of preference. Python is not yet considered."""
    version = allowed_by(use.binaries).both(PYTORCH_CHANNEL if use.pytorch_channel else ANY)
    if (use.pytorch_channel and not use.cuda) or (use.origin == "conda" and not _from_conda_forge(listing, use)):
        return []
    if use.installer == "pip" and _of_unknown_make(listing, use):
        return []
    listed = [each for each in candidates(table, use.framework, use.origin, machine) if version.allows(each.version)]
    found = [each for each in listed if _is_given(listing, use, each.build)]
    if not found and version.pinned and not listed:
        # An index of its own may have a release that PyPI doesn't: the row is known, its Pythons are not.
        builds = (build for build in table.builds(use.framework, use.origin) if machine.platform in build.platforms)
        covering = (on_platform(build, machine) for build in builds if build.covers(version.pinned))
        found = [Candidate(build, version.pinned, frozenset()) for build in covering if _is_given(listing, use, build)]
    found = [each._replace(build=_as_fetched(listing, use, each.build)) for each in found]
    # pip ranks 2.1.0+cu118 above 2.1.0, and conda the higher CUDA.
    newest_cuda_first = -1 if use.framework == "jax" and use.installer == "pip" else 1
    return sorted(
        found,
        key=lambda each: (
            numbers(each.version),
            each.version,
            each.build.index_url.startswith(TORCH_INDEX),
            each.build.cuda[0] * newest_cuda_first,
            each.build.cuda,
        ),
        reverse=True,
    )


def _as_fetched(listing: Listing, use: Use, build: BuildRow) -> BuildRow:
    """PyPI's variant of PyTorch comes from PyTorch's index if the line has its tag, or the file names that index."""
    if use.framework != "torch" or use.installer != "pip":
        return build
    named = build.variant in (tag for tag, _ in torch_indexes(listing))
    return from_torch_index(build) if use.cuda or named else build


def _of_unknown_make(listing: Listing, use: Use) -> bool:
    """A checkout, a vendor's own build, or a page with several builds under one version."""
    if any(line.url and not line.version.pinned for line in use.binaries):
        return True
    if use.cuda:
        return False
    pages = {"torch": r"/whl/torch_\w+\.html$", "onnxruntime": r"onnxruntime|ort-nightly"}.get(use.framework)
    mixed = pages and any(re.search(pages, url.lower()) for url, _ in listing.indexes)
    return bool(mixed) or any(line.build for line in use.binaries)


def _is_given(listing: Listing, use: Use, build: BuildRow) -> bool:
    if use.cuda:
        by_major = use.framework == "jax" and build.variant == f"cuda{build.cuda[0]}"
        return build.cuda[0] == use.cuda[0] if by_major else build.cuda[: len(use.cuda)] == use.cuda
    if use.framework != "torch" or use.installer == "conda":
        return True
    indexes = torch_indexes(listing)
    on_pypi = not build.index_url and not any(only for _, only in indexes)
    return on_pypi or build.variant in (tag for tag, _ in indexes)
