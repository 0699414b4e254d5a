"""A framework's GPU build, as the rules see it."""

from __future__ import annotations

from typing import NamedTuple

from ..activation.reading.versions import Version, dotted
from ..table import Architectures
from ..table.versions import Pair


class GpuBuild(NamedTuple):
    """What is known of a build, from its installed files or from its row in the table."""

    framework: str  # the key of its record
    version: str
    label: str  # how messages name it, such as "PyTorch 2.5.1"
    cuda: Pair
    architectures: Architectures = Architectures()  # empty where they are not known
    cudnn: Version = ()  # the oldest that serves it, in the only major that does; empty if it needs none
    refused_cudnn: tuple[Version, ...] = ()
    cuda_as_known: Version = ()  # for messages, where `cuda` holds a minor that is only a lower bound

    @property
    def cuda_name(self) -> str:
        """How messages name its CUDA, such as "CUDA 12.4"."""
        version = self.cuda_as_known or self.cuda
        return f"CUDA {dotted(version)}" if version[0] else "an unknown CUDA"
