"""Whether a build runs on a driver and on a GPU."""

from __future__ import annotations

from typing import Literal

from ..activation.reading.versions import dotted, numbers
from .lookup import Table
from .rows import Architectures
from .versions import Pair

GpuFit = Literal[
    "binary",  # it has kernels for this GPU
    "ptx",  # the driver will compile its PTX, slowly the first time
    "ptx-newer-than-driver",  # only its PTX would do, and this driver can't compile it
    "gpu-too-new",
    "gpu-too-old",
    "unknown",
]

# A Jetson's GPU shares no machine code with the cards of its generation (DEVICE_REQUIREMENT, in PyTorch 2.14's
# torch/cuda/__init__.py). Thor has two numbers, because CUDA 13 renamed it.
_THOR = {(10, 1), (11, 0)}
_JETSONS = {(5, 3), (6, 2), (7, 2), (8, 7), *_THOR}
_FIRST_CUDA_SHARED_WITH_JETSONS = (13, 2)
# From this CUDA on, every minor runs on the driver of its major's first release (minor-version compatibility).
_FIRST_MAJOR_WITH_ONE_FLOOR = 11


def driver_floor(table: Table, cuda: Pair, windows: bool = False) -> str | None:
    """The oldest driver that runs this CUDA. From 11 on, a minor newer than the table shares its major's floor."""
    release = table.cuda(cuda)
    if release is None and cuda[0] >= _FIRST_MAJOR_WITH_ONE_FLOOR:
        release = max((row for row in table.cuda_releases.values() if row.version[0] == cuda[0]), default=None)
    if release is None:
        return None
    return release.min_driver_windows if windows else release.min_driver


def driver_runs(table: Table, cuda: Pair, driver: str, windows: bool = False) -> bool | None:
    """Whether the driver runs this CUDA; None if the table doesn't know this CUDA.

    A bare branch, such as "525", stands for its latest release.
    """
    floor = driver_floor(table, cuda, windows)
    version = numbers(driver)
    if floor is None or not version:
        return None
    return version >= numbers(floor)[: len(version)]


def why_driver_is_too_old(
    table: Table, cuda: Pair, driver: str | None, driver_cuda: Pair | None, windows: bool = False
) -> str:
    """Why the driver can't run this CUDA, as the end of a sentence; nothing if it can, or if that is not known.

    A Jetson's driver has no version of its own, and states only its CUDA.
    """
    if driver:
        if driver_runs(table, cuda, driver, windows) is False:
            return f"needs driver {driver_floor(table, cuda, windows)}, and this is {driver}"
    elif driver_cuda and driver_cuda[0] < cuda[0]:
        return f"needs a driver for CUDA {cuda[0]}, and this one is for CUDA {dotted(driver_cuda)}"
    return ""


def is_jetson(capability: Pair) -> bool:
    """Whether only Jetsons have GPUs of this capability."""
    return capability in _JETSONS


def binary_runs(built: Pair, capability: Pair, cuda: Pair) -> bool:
    """Whether machine code for one capability runs on a GPU of another."""
    if built == capability or {built, capability} == _THOR:
        return True
    if is_jetson(built) or (is_jetson(capability) and cuda < _FIRST_CUDA_SHARED_WITH_JETSONS):
        return False
    return built[0] == capability[0] and built <= capability


def gpu_fit(
    table: Table, cuda: Pair, architectures: Architectures, capability: Pair, driver_cuda: Pair | None = None
) -> GpuFit:
    """How a build runs on a GPU, or why it doesn't.

    `driver_cuda` is the newest CUDA whose PTX the driver compiles, if that is known.
    """
    if not architectures.machine_code and not architectures.ptx:
        targets = table.ptxas_targets(cuda)
        return "gpu-too-old" if targets and capability < min(targets) else "unknown"
    if capability in architectures.exclusive:
        return "binary"
    if any(binary_runs(built, capability, cuda) for built in architectures.binary):
        return "binary"
    if any(built <= capability for built in architectures.ptx):
        return "ptx-newer-than-driver" if driver_cuda is not None and driver_cuda < cuda else "ptx"
    return "gpu-too-old" if capability < min(architectures.machine_code + architectures.ptx) else "gpu-too-new"


def ptxas_knows(table: Table, cuda: Pair, capability: Pair) -> bool | None:
    """Whether this CUDA's ptxas, and so XLA, can compile for the GPU. None if the table doesn't know this CUDA."""
    targets = table.ptxas_targets(cuda)
    return capability in targets if targets else None
