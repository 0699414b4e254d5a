"""The NVIDIA driver's version, learnt from files. Asking NVML can take seconds, and can hang."""

from __future__ import annotations

import csv
import os
import re
from functools import cache
from typing import NamedTuple

from ..cache.inputs import Inputs
from ..reading.files import read_text
from ..reading.ldcache import default_folders
from ..reading.versions import Version, numbers, same_series

LIBCUDA = "libcuda.so.1"
WSL_FOLDER = "usr/lib/wsl/lib"
KERNEL_MODULE_FILES = ("sys/module/nvidia/version", "proc/driver/nvidia/version")
# The compatibility table's own file, which is copied into environments with the engine.
CUDA_TABLE = "data/table/cuda.csv"
# Where drivers are put apart from the loader's default folders.
_OTHER_FOLDERS = (f"/{WSL_FOLDER}", "/usr/local/lib")
# Google Kubernetes Engine mounts the driver here, and leaves it to each image to put this on LD_LIBRARY_PATH.
MOUNTED_FOLDER = "/usr/local/nvidia/lib64"
# What programs open of the driver, and what libcuda itself opens by name to compile PTX; dependencies first.
_LIBRARIES = (
    "libcuda.so.1",
    "libnvidia-ml.so.1",
    "libnvidia-gpucomp.so.{version}",
    "libnvidia-ptxjitcompiler.so.1",
    "libnvidia-nvvm.so.4",
)
_VERSION = r"\d{3}\.\d+(?:\.\d+)?"


class Driver(NamedTuple):
    version: str  # empty where no file tells it, as on WSL2
    off_path: str = ""  # the folder of its libraries, if the loader doesn't look there

    def off_path_libraries(self) -> list[str]:
        paths = (f"{self.off_path}/{name.format(version=self.version)}" for name in _LIBRARIES)
        return list(filter(os.path.exists, paths)) if self.off_path else []

    def runs(self, cuda: Version) -> bool:
        """False only where it is known to be too old for this CUDA."""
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
    """The driver that a program would get; None on a machine that has none.

    The library outranks the kernel module, because a container or cuda-compat can lend a newer one.
    """
    library, off_path = _find_library(inputs), ""
    if not library and inputs.exists(mounted := inputs.system(f"{MOUNTED_FOLDER}/{LIBCUDA}")):
        library, off_path = inputs.real_path(mounted), os.path.dirname(mounted)
    version = version_in_name(library) if library else None
    for path in KERNEL_MODULE_FILES:
        version = version or version_in_text(inputs.first_line(inputs.system(f"/{path}")))
    return Driver(version or "", off_path) if library or version else None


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
    text = read_text(os.path.join(os.path.abspath(f"{__file__}/../../.."), CUDA_TABLE))
    rows = csv.DictReader(line for line in text.splitlines() if not line.startswith("#"))
    return {numbers(row["cuda"]): row["min_driver_linux"] for row in rows}
