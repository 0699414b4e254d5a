"""Reads what this machine's files say about its driver, with no help from NVML."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping

from ..activation.cache.inputs import Inputs
from ..activation.nvidia.driver import KERNEL_MODULE_FILES, WSL_FOLDER, find_driver, version_in_name, version_in_text
from ..activation.posix.paths import LIBRARY_PATH
from .model import DriverLibrary, Host

_CONTAINER_MARKERS = (".dockerenv", "run/.containerenv", ".singularity.d")  # left in / by Docker, Podman and Apptainer
_MOST_BYTES = 4096  # that are read from one of the kernel's files


def system_root(environ: Mapping[str, str]) -> str:
    """The folder that stands for /. Tests set GPU_ENV_SYSTEM_ROOT to hide this machine's own driver."""
    return environ.get("GPU_ENV_SYSTEM_ROOT") or "/"


def library_folders(variables: Mapping[str, str]) -> list[str]:
    """The folders on LD_LIBRARY_PATH, except a toolkit's stubs, which would answer in the driver's place."""
    folders = re.split("[:;]", variables.get(LIBRARY_PATH, ""))  # The loader takes either separator.
    return [folder for folder in folders if folder and not _holds_stubs(folder)]


def _holds_stubs(folder: str) -> bool:
    return os.path.basename(os.path.realpath(folder)) == "stubs"


def first_copy(name: str, folders: Iterable[str]) -> str | None:
    """The real path of the first library of this name in the folders that is not a stub, or else None."""
    for folder in folders:
        path = os.path.realpath(os.path.join(folder, name))
        if os.path.isfile(path) and not _holds_stubs(os.path.dirname(path)):
            return path
    return None


def driver_library(path: str) -> DriverLibrary:
    """The record for the copy of libcuda at this real path."""
    return DriverLibrary(path, version_in_name(path))


def driver_off_path(variables: Mapping[str, str]) -> str | None:
    """The folder of the driver's libraries, if a program with these variables would not look there."""
    driver = find_driver(Inputs("", variables))
    return driver.off_path if driver and driver.off_path else None


def _read_start(root: str, path: str) -> str:
    """The start of a file under the root, or "" if it can't be read."""
    try:
        with open(os.path.join(root, path), "rb") as file:
            return file.read(_MOST_BYTES).decode("ascii", "replace")
    except OSError:
        return ""


def read_system(environ: Mapping[str, str]) -> Host:
    """A host that has only the kernel module's version, and whether this is WSL2 or a container."""
    root = system_root(environ)
    module = version_in_text("".join(_read_start(root, path) for path in KERNEL_MODULE_FILES))
    wsl = "microsoft" in _read_start(root, "proc/sys/kernel/osrelease").lower()
    return Host(
        kernel_module=module,
        wsl=wsl,
        wsl_libcuda=first_copy("libcuda.so.1", [os.path.join(root, WSL_FOLDER)]) if wsl else None,
        container=_is_container(root, environ),
    )


def _is_container(root: str, environ: Mapping[str, str]) -> bool:
    if "KUBERNETES_SERVICE_HOST" in environ:
        return True
    return any(os.path.exists(os.path.join(root, marker)) for marker in _CONTAINER_MARKERS)
