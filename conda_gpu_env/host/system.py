"""What this machine's files say about its driver, with no help from NVML."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping

from .model import DriverLibrary, Host

WSL_FOLDER = "usr/lib/wsl/lib"
_VERSION = r"\d{3}\.\d+(?:\.\d+)?"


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
    named = re.search(rf"\.so\.({_VERSION})$", path)
    return DriverLibrary(path, named[1] if named else None)


def _text(root: str, path: str) -> str:
    try:
        with open(os.path.join(root, path), "rb") as file:
            return file.read(4096).decode("ascii", "replace")
    except OSError:
        return ""


def read_system(environ: Mapping[str, str]) -> Host:
    root = system_root(environ)
    # The second file's wording varies, but its first three-digit version is the driver's, and gcc's follows.
    module = re.search(
        rf"\b{_VERSION}\b", _text(root, "sys/module/nvidia/version") or _text(root, "proc/driver/nvidia/version")
    )
    wsl = "microsoft" in _text(root, "proc/sys/kernel/osrelease").lower()
    markers = (".dockerenv", "run/.containerenv", ".singularity.d")
    return Host(
        kernel_module=module[0] if module else None,
        wsl=wsl,
        wsl_libcuda=first_copy("libcuda.so.1", [os.path.join(root, WSL_FOLDER)]) if wsl else None,
        container="KUBERNETES_SERVICE_HOST" in environ
        or any(os.path.exists(os.path.join(root, marker)) for marker in markers),
    )
