"""A host, as the pure layers see it."""

from __future__ import annotations

from typing import Literal, NamedTuple

DriverState = Literal["ok", "absent", "not-loaded", "mismatch", "no-permission", "crashed", "hung", "unknown"]
Capability = tuple[int, int]


class Gpu(NamedTuple):
    name: str
    capability: Capability | None
    uuid: str = ""


class DriverLibrary(NamedTuple):
    """A copy of libcuda.so.1, the driver's half in user space."""

    path: str  # with links resolved
    version: str | None  # from the file's name; WSL2's copy has none


class Host(NamedTuple):
    state: DriverState = "unknown"
    driver: str | None = None  # "535.104.05"; where cuda-compat lends a newer one that works, that one
    cuda: tuple[int, int] | None = None  # the newest CUDA whose PTX this driver compiles
    gpus: tuple[Gpu, ...] = ()
    declared: bool = False  # described by flags or a file, so this machine's files say nothing about its driver
    detail: str = ""  # why the state is not "ok", or which question went unanswered
    kernel_module: str | None = None  # the version of the driver's half in the kernel
    libcuda: DriverLibrary | None = None  # the copy that a CUDA program gets, stubs aside
    wsl: bool = False
    wsl_libcuda: str | None = None  # the copy that Windows lends to WSL2
    container: bool = False
    driver_off_path: str | None = None  # the folder of the driver's libraries, if the loader doesn't look there
