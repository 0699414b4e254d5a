"""The records that describe a host: a machine's NVIDIA driver and its GPUs."""

from __future__ import annotations

from typing import Literal, NamedTuple

DriverState = Literal["ok", "absent", "not-loaded", "mismatch", "stuck", "no-permission", "crashed", "hung", "unknown"]
Capability = tuple[int, int]  # NVIDIA's compute capability, such as (8, 9)


class Gpu(NamedTuple):
    """One GPU. Its capability is None if the driver did not give it."""

    name: str
    capability: Capability | None
    uuid: str = ""


class DriverLibrary(NamedTuple):
    """A copy of libcuda.so.1, the part of the driver that programs load."""

    path: str  # with links resolved
    version: str | None  # from the file's name; WSL2's copy has none


class Host(NamedTuple):
    """A machine's driver and GPUs, as measured or as described. None means that a fact is unknown."""

    state: DriverState = "unknown"
    driver: str | None = None  # such as "535.104.05"; the version of cuda-compat's libcuda, if that is in use
    cuda: tuple[int, int] | None = None  # the newest CUDA whose PTX this driver compiles
    gpus: tuple[Gpu, ...] = ()
    declared: bool = False  # described by flags or a file, so this machine's files say nothing about its driver
    detail: str = ""  # why the state is not "ok", or which question went unanswered
    kernel_module: str | None = None  # the version of the driver's kernel module
    libcuda: DriverLibrary | None = None  # the copy that a CUDA program loads, not counting stubs
    wsl: bool = False
    wsl_libcuda: str | None = None  # the copy that Windows provides to WSL2
    container: bool = False
    driver_off_path: str | None = None  # the folder of the driver's libraries, if the loader doesn't look there
