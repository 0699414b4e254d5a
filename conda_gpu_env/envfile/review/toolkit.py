"""Which CUDA versions a file's conda lines allow."""

from __future__ import annotations

import re

from ...activation.reading.versions import dotted
from ...rules.constraint import ANY
from ...rules.requirement import Requirement
from ...rules.spelling import CONDA_NVIDIA
from .listing import Listing

# The conda packages whose version is that of the whole CUDA toolkit.
TOOLKITS = ("cudatoolkit", "cuda-version", "cuda-toolkit", "cuda", "cuda-runtime", "cuda-libraries", "pytorch-cuda")

_NVIDIA_LABEL = re.compile(r"nvidia/label/cuda-([0-9]+\.[0-9]+)")
_NOT_SETTLED_BY_LABELS = ("cudatoolkit", "cuda-version", "pytorch-cuda")


def is_part_of_cuda(name: str) -> bool:
    """Whether the package is one of CUDA's own, which are judged as parts of a framework's verdict."""
    return name in (*TOOLKITS, "cudnn") or name in CONDA_NVIDIA or name.startswith("nvidia-")


def toolkit_lines(listing: Listing) -> list[Requirement]:
    """The lines that ask conda for a CUDA toolkit, or hold it to a version."""
    return listing.named("conda", *TOOLKITS)


def toolkit_allows(listing: Listing, cuda: tuple[int, int]) -> bool:
    """Whether conda could install this CUDA version. It could install any if no line names a toolkit."""
    series = dotted(cuda)
    return all(
        line.version.touches(series) and _cuda_of_label(listing, line) in (None, series)
        for line in toolkit_lines(listing)
    )


def _cuda_of_label(listing: Listing, line: Requirement) -> str | None:
    """The CUDA that a line with no version gets from a channel with only one, such as nvidia/label/cuda-11.8.0."""
    if line.version != ANY or line.name in _NOT_SETTLED_BY_LABELS:
        return None
    first_channel = next((channel for channel in listing.channels if re.search("nvidia|conda-forge", channel)), "")
    label = _NVIDIA_LABEL.search(line.channel or first_channel)
    return label[1] if label else None
