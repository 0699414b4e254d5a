"""PyTorch's own conda channel, and its own pip indexes.

The channel's builds match the wheels, so the table's rows for PyPI describe them. PyPI has one variant of a release.
The others are each on an index, and have a local tag, as in 2.5.1+cu118.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ....activation.reading.versions import dotted, numbers
from ....rules.candidates import TORCH_INDEX, Candidate, candidates, from_torch_index, on_python
from ....rules.constraint import ANY, Constraint
from ....rules.machine import Machine
from ....rules.requirement import Requirement
from ....rules.spelling import CONDA_NVIDIA
from ....table import BuildRow, Table
from ..companions import suits_companions
from ..listing import Edit, FileFinding, Listing, allowed_by, file_finding, set_exactly, set_version
from ..toolkit import TOOLKITS, toolkit_lines
from ..uses import Use

PYTORCH_CHANNEL = Constraint.from_pip("<2.6")  # 2.5.1 was its last release
END_OF_CHANNEL = "The pytorch channel ended at 2.5.1, so PyTorch must move to pip or to conda-forge."
_ASKS_FOR_PYTORCH_CUDA = Constraint.from_pip(">=1.13")  # earlier builds of the channel ask for cudatoolkit
_CHANNEL_BUILD_STRING = re.compile(r"py[0-9]\.[0-9]+_cuda|.*cuda[0-9]+\.[0-9]")  # conda-forge writes cuda118

# Pages of other projects, such as detectron2's .../cu113/torch1.10/index.html, have the tag too, but no PyTorch.
_INDEX_OF_VARIANT = re.compile(r"/(cu\d+|cpu|rocm[\d.]*|xpu)(?:/(?:simple|torch|torch_\w+\.html))?/?$")
_PAGE_OF_ALL_VARIANTS = re.compile(r"/whl/torch_\w+\.html$")


def is_for_another_device(listing: Listing, use: Use) -> bool:
    """Whether the cpuonly package, or an index that is not for CUDA, selects PyTorch's build."""
    if use.framework != "torch":
        return False
    if use.installer == "conda":
        return bool(listing.named("conda", "cpuonly"))
    return not use.cuda and any(not index.variant.startswith("cu") for index in torch_indexes(listing))


# The conda channel.


def with_channel(listing: Listing, use: Use) -> Use:
    """The use, marked if conda would take it from the pytorch channel. The toolkit's line then selects the variant."""
    if use.framework != "torch" or use.installer != "conda" or not _is_from_channel(listing, use.lines):
        return use
    toolkit = allowed_by(listing.named("conda", "pytorch-cuda") or toolkit_lines(listing)).pinned or ""
    return use._replace(pytorch_channel=True, cuda=use.cuda or numbers(toolkit)[:2])


def _is_from_channel(listing: Listing, lines: Sequence[Requirement]) -> bool:
    """Whether the lines themselves, or else the file's channels and other packages, lead to the pytorch channel."""
    if any(_CHANNEL_BUILD_STRING.match(line.build) for line in lines):
        return True
    if any(line.channel or line.build.startswith("cuda") for line in lines):
        return any("pytorch" in line.channel for line in lines)
    first_channel = next((channel for channel in listing.channels if channel in ("pytorch", "conda-forge")), "")
    return first_channel == "pytorch" or bool(listing.named("conda", "pytorch-cuda"))


def releases_on_channel(use: Use) -> Constraint:
    """The releases that the pytorch channel has, if the use is from there; else any."""
    return PYTORCH_CHANNEL if use.pytorch_channel else ANY


def channel_brings_libraries(use: Use) -> bool:
    """Whether the use is from the pytorch channel, whose builds hold or depend on every library that they need."""
    return use.pytorch_channel


def outgrown_toolkit(table: Table, listing: Listing, use: Use, machine: Machine) -> FileFinding | None:
    """The warning for a file that counts on cudatoolkit to select a CUDA build, in releases where it does not."""
    toolkits = listing.named("conda", "cudatoolkit")
    if not use.pytorch_channel or not toolkits or listing.named("conda", "pytorch-cuda", "pytorch-mutex"):
        return None
    if any(line.build for line in use.lines) or any("nvidia" in channel for channel in listing.channels):
        return None
    if not _may_get_pytorch_cuda_release(table, listing, use, machine):
        return None
    return file_finding(
        "cpu-build",
        "From PyTorch 1.13, cudatoolkit does not select a CUDA build of the pytorch channel.",
        [*use.lines, *toolkits],
        consequence="conda is likely to install the CPU build.",
        remedy="Add the nvidia channel and ask for pytorch-cuda in place of cudatoolkit, or ask for pytorch<1.13.",
        severity="warning",
    )


def _may_get_pytorch_cuda_release(table: Table, listing: Listing, use: Use, machine: Machine) -> bool:
    """Whether the lines, the Python and the companions allow a release whose CUDA builds ask for pytorch-cuda."""
    allowed = use.releases.both(PYTORCH_CHANNEL).both(_ASKS_FOR_PYTORCH_CUDA)
    return any(
        allowed.allows(candidate.version)
        and on_python(candidate, listing.python).pythons
        and suits_companions(table, listing, use, candidate)
        for candidate in candidates(table, "torch", "pypi", machine)
    )


def channel_edits(listing: Listing, use: Use, chosen: Candidate) -> Iterator[Edit]:
    """Yields the edits that ask the pytorch channel for the chosen release and its CUDA."""
    cuda = dotted(chosen.build.cuda)
    for line in use.lines:
        if line.build:  # a build string may be all that keeps conda-forge's package out
            yield set_version(line, f"={chosen.version}=*cuda{cuda}*")
        else:
            yield set_exactly(line, chosen.version)
    for line in toolkit_lines(listing):
        yield set_exactly(line, cuda)


def comes_with_build(use: Use, package: str) -> bool:
    """Whether each conda build of PyTorch ties the package to a version: libtorch, or on the channel a part of CUDA."""
    if use.framework == "torch" and package == "libtorch":
        return True
    if not use.pytorch_channel or package in (*TOOLKITS, "cudnn"):
        return False
    return package in CONDA_NVIDIA or package.startswith("cuda-")


# The pip indexes.


class TorchIndex(NamedTuple):
    """An index that holds one variant of PyTorch."""

    variant: str  # "cu118", "cpu" or "rocm6.0"
    replaces_pypi: bool


def torch_indexes(listing: Listing) -> list[TorchIndex]:
    """The file's indexes that are PyTorch's, on any mirror."""
    indexes = []
    for url, replaces_pypi in listing.indexes:
        if match := _INDEX_OF_VARIANT.search(url):
            indexes.append(TorchIndex(match[1], replaces_pypi))
    return indexes


def _is_torch_wheel(use: Use) -> bool:
    return use.framework == "torch" and use.installer == "pip"


def _names_index_of(listing: Listing, build: BuildRow) -> bool:
    return any(index.variant == build.variant for index in torch_indexes(listing))


def has_mixed_index(listing: Listing, use: Use) -> bool:
    """Whether the file reads a page with all of PyTorch's variants, so that a line without a tag could get any."""
    return _is_torch_wheel(use) and any(_PAGE_OF_ALL_VARIANTS.search(url.lower()) for url, _ in listing.indexes)


def is_on_an_index(listing: Listing, use: Use, build: BuildRow) -> bool:
    """Whether pip finds this variant of PyTorch on PyPI or on one of the file's indexes. True for any other build."""
    if not _is_torch_wheel(use):
        return True
    reads_pypi = not any(index.replaces_pypi for index in torch_indexes(listing))
    return (reads_pypi and not build.index_url) or _names_index_of(listing, build)


def is_main_index(listing: Listing, build: BuildRow) -> bool:
    """Whether the file puts the index of this variant of PyTorch, on any mirror, in the place of PyPI."""
    return TorchIndex(build.variant, replaces_pypi=True) in torch_indexes(listing)


def has_local_tag(build: BuildRow) -> bool:
    """Whether the build comes from one of PyTorch's indexes, and so has its variant in its version."""
    return build.index_url.startswith(TORCH_INDEX)


def as_fetched(listing: Listing, use: Use, build: BuildRow) -> BuildRow:
    """The build as pip would fetch it. PyPI's variant comes from its own index if a tag or the file names that."""
    if _is_torch_wheel(use) and (use.cuda or _names_index_of(listing, build)):
        return from_torch_index(build)
    return build


def as_written(listing: Listing, use: Use, chosen: Candidate) -> Candidate:
    """The build as a move must ask for it.

    In a file that names one of PyTorch's indexes it needs its tag, or that index would go on supplying its own variant.
    """
    if _is_torch_wheel(use) and torch_indexes(listing):
        return chosen._replace(build=from_torch_index(chosen.build))
    return chosen
