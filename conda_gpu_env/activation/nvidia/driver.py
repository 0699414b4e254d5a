"""The NVIDIA driver's version, learnt from files. Asking NVML can take seconds, and can hang."""

from __future__ import annotations

import csv
import os
import re
from functools import cache
from typing import NamedTuple

from ..cache.inputs import Inputs
from ..posix.libraries import library_name
from ..reading.files import read_text
from ..reading.ldcache import default_folders
from ..reading.versions import Version, numbers, same_series

LIBCUDA = library_name("cuda", 1)
WSL_FOLDER = "usr/lib/wsl/lib"
KERNEL_MODULE_FILES = ("sys/module/nvidia/version", "proc/driver/nvidia/version")
# The compatibility table's own file, which is copied into environments with the engine.
CUDA_TABLE = "data/table/cuda.csv"
# Drivers are also found in these folders, which are not among the loader's defaults.
_OTHER_FOLDERS = (f"/{WSL_FOLDER}", "/usr/local/lib")
# Google Kubernetes Engine mounts the driver here, and leaves it to each image to put this on LD_LIBRARY_PATH.
MOUNTED_FOLDER = "/usr/local/nvidia/lib64"
# Programs open these libraries of the driver, or libcuda does when it compiles PTX. Dependencies come first.
_LIBRARIES = (
    LIBCUDA,
    library_name("nvidia-ml", 1),
    library_name("nvidia-gpucomp") + ".{version}",
    library_name("nvidia-ptxjitcompiler", 1),
    library_name("nvidia-nvvm", 4),
)
_VERSION = r"\d{3}\.\d+(?:\.\d+)?"


class Driver(NamedTuple):
    """The NVIDIA driver that is installed on this machine."""

    version: str  # empty where no file tells it, as on WSL2
    off_path: str = ""  # the folder of its libraries, if the loader doesn't look there

    def off_path_libraries(self) -> list[str]:
        """The paths of the driver's libraries, dependencies first, if the loader does not look where they are."""
        if not self.off_path:
            return []
        paths = [f"{self.off_path}/{name.format(version=self.version)}" for name in _LIBRARIES]
        return [path for path in paths if os.path.exists(path)]

    def runs(self, cuda: Version) -> bool:
        """Whether it runs programs built for this CUDA. It is taken to, unless it is known to be too old."""
        floor = oldest_driver(cuda)
        return not self.version or not floor or numbers(self.version) >= numbers(floor)


def version_in_name(path: str) -> str | None:
    """The driver's version in the real name of one of its libraries, such as libcuda.so.535.104.05."""
    found = re.search(rf"\.so\.({_VERSION})$", path)
    return found[1] if found else None


def version_in_text(text: str) -> str | None:
    """The version in one of the kernel module's files. Their wording varies, but the driver's comes before gcc's."""
    found = re.search(rf"\b{_VERSION}\b", text)
    return found[0] if found else None


def find_driver(inputs: Inputs) -> Driver | None:
    """The driver that a program would get, or None on a machine that has none.

    The library outranks the kernel module, because a container or cuda-compat can lend a newer one.
    """
    on_path = _find_library(inputs)
    library = on_path or _mounted_library(inputs)
    off_path = inputs.system(MOUNTED_FOLDER) if library and not on_path else ""
    version = version_in_name(library) if library else None
    version = version or _kernel_module_version(inputs)
    if not library and not version:
        return None
    return Driver(version or "", off_path)


def find_libcuda(inputs: Inputs) -> str | None:
    """The real path of the driver's library, where the loader looks or else where a container has it mounted."""
    return _find_library(inputs) or _mounted_library(inputs)


def _mounted_library(inputs: Inputs) -> str | None:
    mounted = inputs.system(f"{MOUNTED_FOLDER}/{LIBCUDA}")
    return inputs.real_path(mounted) if inputs.exists(mounted) else None


def _kernel_module_version(inputs: Inputs) -> str | None:
    for path in KERNEL_MODULE_FILES:
        if version := version_in_text(inputs.first_line(inputs.system(f"/{path}"))):
            return version
    return None


def _find_library(inputs: Inputs) -> str | None:
    """The real path of libcuda.so.1. The toolkit's stubs are for linking, and are no driver."""
    candidates = [inputs.on_library_path(LIBCUDA), inputs.loader_cache.get(LIBCUDA)]
    candidates += [inputs.system(f"{folder}/{LIBCUDA}") for folder in (*default_folders(), *_OTHER_FOLDERS)]
    for path in candidates:
        if path and inputs.exists(path) and "/stubs/" not in inputs.real_path(path):
            return inputs.real_path(path)
    return None


def oldest_driver(cuda: Version) -> str | None:
    """The oldest driver that runs this CUDA. For a release that the table lacks, the oldest that runs its major."""
    floors = _floors()
    in_series = (floor for release, floor in floors.items() if cuda and same_series(release, cuda))
    return floors.get(cuda) or min(in_series, key=numbers, default=None)


@cache
def _floors() -> dict[Version, str]:
    """The oldest Linux driver for each CUDA release in the table."""
    beside_the_engine = os.path.abspath(f"{__file__}/../../..")
    text = read_text(os.path.join(beside_the_engine, CUDA_TABLE))
    rows = csv.DictReader(line for line in text.splitlines() if not line.startswith("#"))
    return {numbers(row["cuda"]): row["min_driver_linux"] for row in rows}
