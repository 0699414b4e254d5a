"""What this machine's files say about its driver, with no help from NVML."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping

from ..activation.cache.inputs import Inputs
from ..activation.nvidia.driver import KERNEL_MODULE_FILES, find_driver, version_in_name, version_in_text
from ..activation.nvidia.driver import WSL_FOLDER as WSL_FOLDER
from .model import DriverLibrary, Host


def system_root(environ: Mapping[str, str]) -> str:
    return environ.get("GPU_ENV_SYSTEM_ROOT") or "/"


def library_folders(variables: Mapping[str, str]) -> list[str]:
    """LD_LIBRARY_PATH without the toolkit's link-time stubs, which would answer in the driver's place."""
    folders = filter(None, re.split("[:;]", variables.get("LD_LIBRARY_PATH", "")))
    return [folder for folder in folders if not _holds_stubs(folder)]


def _holds_stubs(folder: str) -> bool:
    return os.path.basename(os.path.realpath(folder)) == "stubs"


def first_copy(name: str, folders: Iterable[str]) -> str | None:
    paths = (os.path.realpath(os.path.join(folder, name)) for folder in folders)
    return next((path for path in paths if os.path.isfile(path) and not _holds_stubs(os.path.dirname(path))), None)


def driver_library(path: str) -> DriverLibrary:
    return DriverLibrary(path, version_in_name(path))


def driver_off_path(variables: Mapping[str, str]) -> str | None:
    """The folder of the driver's libraries, if a program with these variables would not look there."""
    driver = find_driver(Inputs("", variables))
    return driver.off_path if driver and driver.off_path else None


def _text(root: str, path: str) -> str:
    try:
        with open(os.path.join(root, path), "rb") as file:
            return file.read(4096).decode("ascii", "replace")
    except OSError:
        return ""


def read_system(environ: Mapping[str, str]) -> Host:
    root = system_root(environ)
    module = version_in_text("".join(_text(root, path) for path in KERNEL_MODULE_FILES))
    wsl = "microsoft" in _text(root, "proc/sys/kernel/osrelease").lower()
    markers = (".dockerenv", "run/.containerenv", ".singularity.d")
    return Host(
        kernel_module=module,
        wsl=wsl,
        wsl_libcuda=first_copy("libcuda.so.1", [os.path.join(root, WSL_FOLDER)]) if wsl else None,
        container="KUBERNETES_SERVICE_HOST" in environ
        or any(os.path.exists(os.path.join(root, marker)) for marker in markers),
    )
