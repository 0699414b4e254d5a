"""Which CUDA versions a file's conda lines allow."""

from __future__ import annotations

import re

from ...activation.reading.versions import dotted
from ...rules.constraint import ANY
from ...rules.requirement import Requirement
from .listing import Listing

_NVIDIA_LABEL = re.compile(r"nvidia/label/cuda-([0-9]+\.[0-9]+)")
TOOLKITS = ("cudatoolkit", "cuda-version", "cuda-toolkit", "cuda", "cuda-runtime", "cuda-libraries", "pytorch-cuda")


def toolkit_allows(listing: Listing, cuda: tuple[int, int]) -> bool:
    lines, series = listing.named("conda", *TOOLKITS), dotted(cuda)
    return all(line.version.touches(series) and _labelled(listing, line) in (None, series) for line in lines)


def _labelled(listing: Listing, line: Requirement) -> str | None:
    """A channel such as nvidia/label/cuda-11.8.0 holds one CUDA, which settles a line that names none."""
    if line.version != ANY or line.name in ("cudatoolkit", "cuda-version", "pytorch-cuda"):
        return None
    first = next((channel for channel in listing.channels if re.search("nvidia|conda-forge", channel)), "")
    found = _NVIDIA_LABEL.search(line.channel or first)
    return found[1] if found else None
