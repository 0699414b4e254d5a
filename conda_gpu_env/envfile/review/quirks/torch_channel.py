"""Faults of files that take PyTorch from its own conda channel, and the way off that channel, which has ended."""

from __future__ import annotations

from collections.abc import Iterator

from ....rules.candidates import Candidate
from ....rules.constraint import ANY, Constraint, satisfiable
from ....rules.dependencies import dependency_too_new
from ....rules.spelling import companion_spec, companion_version, index_option, version_spec
from ....table import Table
from ..listing import Edit, FileFinding, Listing, allowed_by, exact_release, file_finding, in_file, set_version
from ..toolkit import toolkit_lines
from ..uses import Use
from .pytorch import comes_with_build

# The channel's builds need a symbol that MKL then dropped (pytorch/pytorch issue 123097).
_MKL_CAP = "<2024.1"
_BEYOND_MKL_CAP = Constraint.from_pip(">=2024.1")
# These builds ask for an llvm-openmp that conda-forge's newer MKL refuses, and so get an older MKL by themselves.
_HOLDS_MKL_BACK = Constraint.from_pip(">=2.1")
_ANACONDAS_CHANNELS = ("defaults", "main", "anaconda", "pkgs/main")
_ANACONDA_PREFERS_THE_CPU = Constraint.from_pip(">=1.5")  # Its earlier releases were built for the GPU first.


def passed_over(listing: Listing, use: Use) -> FileFinding | None:
    """The finding for a file that lists Anaconda's channel before PyTorch's, and so gets Anaconda's CPU build."""
    if not use.pytorch_channel or "pytorch" not in listing.channels:
        return None
    earlier = listing.channels[: listing.channels.index("pytorch")]
    rival = next((channel for channel in earlier if channel in _ANACONDAS_CHANNELS), None)
    if not rival or any(line.channel or line.build for line in use.lines):
        return None
    if not satisfiable(use.releases.both(_ANACONDA_PREFERS_THE_CPU)):
        return None
    # Anaconda has only some of the patch releases, and for the others conda goes on to the next channel.
    is_one_patch = bool(exact_release(use.lines))
    lines = [*use.lines, *listing.named("conda", *use.record.companions)]
    return file_finding(
        "cpu-build",
        f"The channel {rival} comes before pytorch, so conda takes PyTorch from there, where it prefers a CPU build.",
        use.lines,
        consequence=f"PyTorch will not use the GPU, if {rival} has this release.",
        edits=[Edit("conda", f"pytorch::{line.text}", line) for line in lines if not line.channel],
        severity="warning" if is_one_patch else "error",
    )


def mkl_too_new(listing: Listing, use: Use) -> FileFinding | None:
    """The finding for a build of the channel that would get an MKL without a symbol that it needs."""
    if not use.pytorch_channel:
        return None
    lines = listing.named("conda", "mkl")
    allowed = allowed_by(lines)
    if not satisfiable(allowed.both(_BEYOND_MKL_CAP)):
        return None
    within_cap = allowed.both(Constraint.from_pip(_MKL_CAP))
    if satisfiable(within_cap) and not _gets_newest_mkl(listing, use):
        return None
    label = f"The pytorch channel's PyTorch {use.releases.pinned or ''}".rstrip()
    finding = dependency_too_new(label, "mkl", _MKL_CAP, allowed.pinned or "")
    finding = finding._replace(consequence='Its import will fail with "undefined symbol: iJIT_NotifyEvent".')
    version = str(within_cap) if satisfiable(within_cap) else _MKL_CAP
    edits = [set_version(line, version) for line in lines] or [Edit("conda", f"mkl{_MKL_CAP}")]
    return in_file(finding, [*use.lines, *lines], edits)


def _gets_newest_mkl(listing: Listing, use: Use) -> bool:
    """Whether conda-forge supplies MKL, and nothing that is known holds it back."""
    supplier = next((each for each in listing.channels if each in ("conda-forge", *_ANACONDAS_CHANNELS)), "")
    is_old = not satisfiable(use.releases.both(_HOLDS_MKL_BACK))
    return supplier == "conda-forge" and is_old and not listing.is_exact


def edits_to_pip(table: Table, listing: Listing, use: Use, chosen: Candidate) -> Iterator[Edit]:
    """Yields the edits that take PyTorch and its companions from pip in place of the channel."""
    companions = listing.named("conda", *use.record.companions)
    leaving = [*use.lines, *companions, *listing.named("conda", "pytorch-cuda", "pytorch-mutex", "torchtriton")]
    leaving += [line for line in toolkit_lines(listing) if line.name == "cudatoolkit"]
    leaving += [line for line in listing.requirements if line.installer == "conda" and comes_with_build(use, line.name)]
    for line in dict.fromkeys(leaving):
        yield Edit("conda", "", line)
    if chosen.build.index_url:
        yield Edit("pip", index_option(chosen.build.index_url))
    yield Edit("pip", chosen.build.package + version_spec(chosen))
    for line in companions:
        version = companion_version(table, chosen, line.name, ANY)
        yield Edit("pip", line.name + (companion_spec(chosen, version) if version else ""))
