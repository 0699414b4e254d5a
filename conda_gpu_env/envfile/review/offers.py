"""Which builds the installer could give for a framework's lines."""

from __future__ import annotations

from ...activation.reading.versions import Version, numbers
from ...rules.candidates import Candidate, candidates, on_platform
from ...rules.constraint import ANY
from ...rules.machine import Machine
from ...table import BuildRow, Table
from ...table.versions import Pair
from .listing import Listing
from .quirks import jax, onnxruntime, pytorch
from .uses import Use


def offered(table: Table, listing: Listing, use: Use, machine: Machine) -> list[Candidate]:
    """The builds that the lines allow, the installer's first choice first. Python is not yet considered."""
    if _is_outside_the_table(listing, use):
        return []
    allowed = use.releases.both(pytorch.releases_on_channel(use))
    listed = [each for each in candidates(table, use.framework, use.origin, machine) if allowed.allows(each.version)]
    if not listed and allowed.pinned:
        listed = _unlisted_release(table, use, allowed.pinned, machine)
    found = [
        candidate._replace(build=pytorch.as_fetched(listing, use, candidate.build))
        for candidate in listed
        if _is_variant_asked_for(listing, use, candidate.build)
    ]
    return sorted(found, key=lambda candidate: _rank(use, candidate), reverse=True)


def _is_outside_the_table(listing: Listing, use: Use) -> bool:
    """Whether the lines could give a build that the table does not describe."""
    if use.installer == "pip":
        return _is_unknown_wheel(listing, use)
    if use.origin == "conda":
        return not is_from_conda_forge(listing, use)
    # The table has these conda builds only as wheels. It can tell which conda takes only by a line for the CUDA.
    takes_newest_cuda = any(line.version == ANY for line in listing.named("conda", "pytorch-cuda"))
    return not use.cuda and not takes_newest_cuda


def is_from_conda_forge(listing: Listing, use: Use) -> bool:
    """Whether conda-forge can supply the lines. Other channels, such as defaults, have builds of their own."""
    channels = [line.channel for line in use.lines if line.channel] or listing.channels
    return not channels or any("conda-forge" in channel for channel in channels)


def _is_unknown_wheel(listing: Listing, use: Use) -> bool:
    """Whether pip would take a checkout, a vendor's own build, or one of several builds under one version."""
    if any(line.url and not line.version.pinned for line in use.binaries):
        return True
    if use.cuda:
        return False
    if pytorch.has_mixed_index(listing, use) or onnxruntime.has_own_index(listing, use):
        return True
    return any(line.build for line in use.binaries)


def _unlisted_release(table: Table, use: Use, version: str, machine: Machine) -> list[Candidate]:
    """The builds of a release that PyPI lacks and another index may have. Their Pythons are not known."""
    return [
        Candidate(on_platform(build, machine), version, pythons=frozenset())
        for build in table.builds(use.framework, use.origin)
        if machine.platform in build.platforms and build.covers(version)
    ]


def _is_variant_asked_for(listing: Listing, use: Use, build: BuildRow) -> bool:
    """Whether the build is for the CUDA that the lines name or, if they name none, on an index that the file reads."""
    if not use.cuda:
        return pytorch.is_on_an_index(listing, use, build)
    if jax.is_named_by_major(build):
        return build.cuda[0] == use.cuda[0]
    return build.cuda[: len(use.cuda)] == use.cuda


def _rank(use: Use, candidate: Candidate) -> tuple[Version, str, bool, int, Pair]:
    """The sort key by which the installer's first choice is the highest: the newest release, then the newest CUDA."""
    build = candidate.build
    has_local_tag = use.installer == "pip" and pytorch.has_local_tag(build)  # pip ranks 2.1.0+cu118 above 2.1.0
    major = -build.cuda[0] if jax.defaults_to_oldest_major(use) else build.cuda[0]
    return numbers(candidate.version), candidate.version, has_local_tag, major, build.cuda
