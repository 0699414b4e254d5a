"""Measuring this machine. The NVML child runs while the caller does other work."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping

from ..errors import InputError
from ..table import load_table
from .compat import libcuda_is_newer, refuses_newer_libcuda
from .interpret import with_answer
from .model import Host
from .nvml import Answer, NvmlQuery
from .system import WSL_FOLDER, driver_library, driver_off_path, first_copy, library_folders, read_system, system_root

NVML = "libnvidia-ml.so.1"
TIMEOUT_VARIABLE = "GPU_ENV_DRIVER_TIMEOUT"
DEFAULT_SECONDS = 15  # eight GPUs with no persistence daemon take several seconds to wake


def seconds_from(environ: Mapping[str, str], variable: str, default: float) -> float:
    text = environ.get(variable)
    try:
        seconds = float(text) if text else default
    except ValueError:
        seconds = 0
    if not 0 < seconds <= 86400:
        raise InputError(f"{variable} must be a number of seconds, above 0 and at most 86400, not {text!r}")
    return seconds


class Measurement:
    """Starts at once. Call it for the host, with the variables as activated if they are not this process's."""

    def __init__(self, environ: Mapping[str, str]) -> None:
        self._environ = environ
        self._seconds = seconds_from(environ, TIMEOUT_VARIABLE, DEFAULT_SECONDS)
        self._pending = self._start() if sys.platform == "linux" else Answer([])

    def _start(self) -> NvmlQuery | Answer:
        root, folders = system_root(self._environ), library_folders(self._environ)
        if off_path := driver_off_path(self._environ):
            folders.append(off_path)
        library = first_copy(NVML, [*folders, os.path.join(root, WSL_FOLDER)])
        if library is None and root != "/":
            if first_copy("libcuda.so.1", folders) is None:
                return Answer([["unloadable", f"{NVML} is not on LD_LIBRARY_PATH or under {root}"]])
            library = os.path.join(root, NVML)  # the loader's own search would leave that root
        try:
            return NvmlQuery(library or NVML, {**self._environ, "LD_LIBRARY_PATH": ":".join(folders)}, self._seconds)
        except OSError as error:
            return Answer([["failed", str(error)]])

    def __call__(self, variables: Mapping[str, str] | None = None) -> Host:
        if sys.platform != "linux":
            return Host(detail="the driver is measured on Linux only; describe it with --driver and --gpu")
        if isinstance(self._pending, NvmlQuery):
            self._pending = self._pending.answer()
        host = with_answer(read_system(self._environ), self._pending, self._seconds)
        by_loader = next((record[1] for record in self._pending.records if record[0] == "libcuda"), None)
        variables = self._environ if variables is None else variables
        off_path = driver_off_path(variables)
        found = first_copy("libcuda.so.1", [off_path] if off_path else library_folders(variables)) or by_loader
        return _settled(host._replace(libcuda=driver_library(found) if found else None, driver_off_path=off_path))


def _settled(host: Host) -> Host:
    """Weigh NVML's answer against the libcuda that programs really get."""
    lent = host.libcuda.version if host.libcuda else None
    if host.wsl:
        return host
    if host.state == "ok":
        # Where libcuda answered in NVML's place, only its file's name tells the driver's version. A Jetson's doesn't.
        host = host._replace(kernel_module=host.kernel_module or host.driver, driver=host.driver or lent)
        if libcuda_is_newer(host) and not any(map(refuses_newer_libcuda, host.gpus)):
            return _with_driver(host, lent)
    elif host.state == "absent" and lent and host.kernel_module:
        # A container may be given the driver's compute half without NVML.
        return _with_driver(host._replace(state="unknown"), lent)
    return host


def _with_driver(host: Host, version: str | None) -> Host:
    return host._replace(driver=version, cuda=load_table().newest_cuda(version) if version else None)
