"""Measures this machine's driver and GPUs. A child process asks NVML while the caller does other work."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping

from ..activation.nvidia.driver import WSL_FOLDER
from ..activation.posix.paths import LIBRARY_PATH, join_path
from ..errors import InputError
from ..table import load_table
from .compat import libcuda_is_newer, libcuda_version, refuses_newer_libcuda
from .interpret import value_of, with_answer
from .model import Host
from .nvml import Answer, NvmlQuery
from .system import driver_library, driver_off_path, first_copy, library_folders, read_system, system_root

NVML = "libnvidia-ml.so.1"
TIMEOUT_VARIABLE = "GPU_ENV_DRIVER_TIMEOUT"
DEFAULT_SECONDS = 15  # Eight GPUs with no persistence daemon take several seconds to wake.
_MOST_SECONDS = 24 * 60 * 60


def seconds_from(environ: Mapping[str, str], variable: str, default: float) -> float:
    """The time limit that this variable sets, or the default. Raises InputError if its value is no such limit."""
    text = environ.get(variable)
    if not text:
        return default
    refusal = InputError(f"{variable} must be a number of seconds, above 0 and at most {_MOST_SECONDS}, not {text!r}")
    try:
        seconds = float(text)
    except ValueError:
        raise refusal from None
    if not 0 < seconds <= _MOST_SECONDS:
        raise refusal
    return seconds


class Measurement:
    """A measurement of this machine. It starts when it is made, and calling it waits for the host."""

    def __init__(self, environ: Mapping[str, str]) -> None:
        self._environ = environ
        self._seconds = seconds_from(environ, TIMEOUT_VARIABLE, DEFAULT_SECONDS)
        self._pending = self._start() if sys.platform == "linux" else Answer([])

    def _start(self) -> NvmlQuery | Answer:
        """Start the child that asks NVML, or return the answer if it is known without one."""
        root = system_root(self._environ)
        folders = library_folders(self._environ)
        if off_path := driver_off_path(self._environ):
            folders.append(off_path)
        library = first_copy(NVML, [*folders, os.path.join(root, WSL_FOLDER)])
        if library is None and root != "/":
            if first_copy("libcuda.so.1", folders) is None:
                return Answer([["unloadable", f"{NVML} is not on LD_LIBRARY_PATH or under {root}"]])
            library = os.path.join(root, NVML)  # Given a bare name, the loader would search outside that root.
        try:
            return NvmlQuery(library or NVML, {**self._environ, LIBRARY_PATH: join_path(folders)}, self._seconds)
        except OSError as error:
            return Answer([["failed", str(error)]])

    def __call__(self, variables: Mapping[str, str] | None = None) -> Host:
        """The host. `variables` are those of the activated environment, and default to this process's."""
        if sys.platform != "linux":
            return Host(detail="the driver is measured on Linux and Windows only; describe it with --driver and --gpu")
        if isinstance(self._pending, NvmlQuery):
            self._pending = self._pending.answer()
        host = with_answer(read_system(self._environ), self._pending, self._seconds)
        host = _with_libcuda(host, self._pending, self._environ if variables is None else variables)
        return _with_effective_driver(host)


def _with_libcuda(host: Host, answer: Answer, variables: Mapping[str, str]) -> Host:
    """The host, with the libcuda that a program with these variables would load."""
    off_path = driver_off_path(variables)
    folders = [off_path] if off_path else library_folders(variables)
    # If these folders have no copy, a program gets the one that the loader found for the child.
    path = first_copy("libcuda.so.1", folders) or value_of(answer, "libcuda")
    return host._replace(libcuda=driver_library(path) if path else None, driver_off_path=off_path)


def _with_effective_driver(host: Host) -> Host:
    """The host, with libcuda's version as the driver's if NVML gave none, or if a newer libcuda takes its place."""
    if host.wsl:
        return host
    version = libcuda_version(host)
    if host.state == "ok":
        # If libcuda answered in NVML's place, only its file's name tells the driver's version. A Jetson's name doesn't.
        host = host._replace(kernel_module=host.kernel_module or host.driver, driver=host.driver or version)
        if libcuda_is_newer(host) and not any(refuses_newer_libcuda(gpu) for gpu in host.gpus):
            return _with_driver(host, version)
    elif host.state == "absent" and version and host.kernel_module:
        # A container may be given libcuda without NVML.
        return _with_driver(host._replace(state="unknown"), version)
    return host


def _with_driver(host: Host, version: str | None) -> Host:
    """The host, with this driver and the CUDA version that the table gives for it."""
    return host._replace(driver=version, cuda=load_table().newest_cuda(version) if version else None)
