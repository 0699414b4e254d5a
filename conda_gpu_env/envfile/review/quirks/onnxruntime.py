"""ONNX Runtime's own indexes, and its use of PyTorch's cuDNN."""

from __future__ import annotations

import re
from collections.abc import Iterable

from ....findings import Finding
from ....table import BuildRow
from ..listing import Listing
from ..uses import Use

_OWN_INDEX = re.compile(r"onnxruntime|ort-nightly")


def has_own_index(listing: Listing, use: Use) -> bool:
    """Whether the file reads one of ONNX Runtime's indexes, which have builds for other CUDAs under PyPI's versions."""
    return use.framework == "onnxruntime" and any(_OWN_INDEX.search(url.lower()) for url, _ in listing.indexes)


def softened_beside_torch(cudnn_missing: Finding, build: BuildRow, neighbours: Iterable[BuildRow]) -> Finding:
    """The finding for a missing cuDNN, as a warning if ONNX Runtime can use the one that a PyTorch beside it loads."""
    if build.framework != "onnxruntime":
        return cudnn_missing
    if not any(other.framework == "torch" and other.cudnn[:1] == build.cudnn[:1] for other in neighbours):
        return cudnn_missing
    consequence = "ONNX Runtime will find PyTorch's cuDNN only if your program imports torch first."
    return cudnn_missing._replace(severity="warning", consequence=consequence)
