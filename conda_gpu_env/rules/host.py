"""Finds the faults of a host's driver and GPUs. They are the same whatever the environment holds."""

from __future__ import annotations

import os
import shlex
from collections.abc import Mapping
from typing import NamedTuple

from ..activation.posix.paths import LIBRARY_PATH, split_path
from ..findings import Finding, Severity
from ..host.compat import libcuda_is_newer, libcuda_is_older, refuses_newer_libcuda
from ..host.model import Host
from ..host.visibility import visible_gpus
from ..native.programs import set_command
from ..table.platforms import this_platform

_NO_GPU = "Frameworks will list no GPU, and run on the CPU."
# The states in which the driver told nothing, each with the summary of its finding.
_UNANSWERED = {
    "crashed": "The NVIDIA driver crashed when it was asked about its GPUs.",
    "hung": "The NVIDIA driver did not answer when it was asked about its GPUs.",
    "unknown": "The NVIDIA driver could not be asked about its GPUs.",
}


class _Absence(NamedTuple):
    """Why a host offers no GPU."""

    summary: str
    step: str  # what to do if the host does have a GPU


def host_findings(host: Host, variables: Mapping[str, str], require_gpu: bool = False) -> list[Finding]:
    """The host's faults, for a program with these variables. `require_gpu` makes a lack of GPUs an error."""
    # This shell's variables say nothing about a host that was only described.
    own_variables = {} if host.declared else variables
    severity: Severity = "error" if require_gpu else "warning"
    # Each of these would explain the ones after it, so only the first is reported.
    driver_fault = (
        _wsl_fault(host)
        or _mismatch(host, own_variables)
        or _forward_compat_refused(host, own_variables)
        or _stuck(host)
        or _unanswered(host, severity)
        or _no_driver(host, severity)
    )
    findings = (driver_fault, _driver_not_on_path(host), _gpus_hidden(host, own_variables), _gpu_unreachable(host))
    return [finding for finding in findings if finding]


def _is_windows(host: Host) -> bool:
    """Whether the host was measured on native Windows."""
    return not host.declared and this_platform() == "win-64"


def _wsl_fault(host: Host) -> Finding | None:
    """The finding for a WSL2 in which programs don't get the libcuda that Windows provides."""
    # Only a Linux driver's libcuda has a version in its file's name.
    if host.wsl and host.libcuda and host.libcuda.version:
        return Finding(
            "wsl-driver",
            "error",
            f"NVIDIA's Linux driver {host.libcuda.version} is installed inside WSL2, "
            "where only the driver from Windows works.",
            evidence=(f"programs load {host.libcuda.path}", f"Windows provides {host.wsl_libcuda or 'no driver'}"),
            consequence=_NO_GPU,
            remedy="Remove the Linux driver's packages, but keep the CUDA toolkit. "
            f"To find the package, run: dpkg -S {shlex.quote(host.libcuda.path)}",
        )
    if host.wsl_libcuda and not host.libcuda:
        folder = os.path.dirname(host.wsl_libcuda)
        return Finding(
            "wsl-driver",
            "error",
            "Windows provides its driver to WSL2, but in a folder where the loader does not look.",
            evidence=(host.wsl_libcuda,),
            consequence=_NO_GPU,
            remedy=f"Run: echo {shlex.quote(folder)} | sudo tee /etc/ld.so.conf.d/wsl-gpu.conf && sudo ldconfig",
        )
    return None


def _mismatch(host: Host, variables: Mapping[str, str]) -> Finding | None:
    """The finding for a driver whose libraries don't belong to its kernel module."""
    if host.state == "mismatch":
        summary = "The driver's libraries and its kernel module are different versions, which happens after an upgrade."
        if host.container:
            remedy = "Remove the driver's packages from the container's image. If it has none, reboot the host."
        else:
            remedy = "Reboot, so that the new kernel module is loaded."
    elif host.state == "ok" and libcuda_is_older(host):
        summary = "Programs load a libcuda that is older than the driver's kernel module."
        remove_it = "Remove the package that installed that copy (often cuda-compat), then run: sudo ldconfig"
        remedy = _library_path_remedy(host, variables) or remove_it
    else:
        return None
    return Finding(
        "driver-library-mismatch",
        "error",
        summary,
        evidence=_driver_evidence(host),
        consequence="CUDA will not start (error 803 or 804), so frameworks will list no GPU.",
        remedy=remedy,
    )


def _forward_compat_refused(host: Host, variables: Mapping[str, str]) -> Finding | None:
    """The finding for a libcuda that is newer than the kernel module, beside a GPU that does not allow that."""
    refusing = [gpu.name for gpu in host.gpus if refuses_newer_libcuda(gpu)]
    if not refusing or not libcuda_is_newer(host):
        return None
    remove_it = "Remove cuda-compat, or upgrade the driver to that libcuda's version."
    return Finding(
        "forward-compat-unsupported",
        "error",
        "Programs load a libcuda that is newer than the driver, such as the one from cuda-compat. "
        f"The {refusing[0]} does not allow that.",
        evidence=_driver_evidence(host),
        consequence='CUDA will stop with error 804, "forward compatibility was attempted on non supported HW".',
        remedy=_library_path_remedy(host, variables) or remove_it,
    )


def _stuck(host: Host) -> Finding | None:
    """The finding for a driver that is loaded, and refuses to start or to open any of its GPUs."""
    if host.state != "stuck":
        return None
    if _is_windows(host):
        remedy = "Restart Windows."
    elif host.container:
        remedy = "Restart the container, which may have lost access to its devices. If that fails, reboot the host."
    elif host.wsl:
        remedy = "In Windows, run: wsl --shutdown"
    else:
        remedy = (
            "Reboot. After a suspend it may be enough to close the programs that use the GPU, "
            "and to run: sudo rmmod nvidia_uvm && sudo modprobe nvidia_uvm"
        )
    return Finding(
        "driver-stuck",
        "error",
        "The NVIDIA driver is loaded, but it refuses to start.",
        evidence=_driver_evidence(host),
        consequence=_NO_GPU,
        remedy=remedy,
    )


def _unanswered(host: Host, severity: Severity) -> Finding | None:
    """The finding for a driver that crashed, hung or gave an unknown error."""
    if host.state not in _UNANSWERED:
        return None
    remedy = "See whether nvidia-smi works. Until it does, describe the host with --driver and --gpu."
    if host.state == "hung":
        remedy += " If the driver is only slow, set GPU_ENV_DRIVER_TIMEOUT to a larger number of seconds."
    return Finding(
        "check-skipped",
        severity,
        _UNANSWERED[host.state],
        evidence=_driver_evidence(host),
        consequence="Whether the builds fit this driver and these GPUs was not checked.",
        remedy=remedy,
    )


def _no_driver(host: Host, severity: Severity) -> Finding | None:
    """The finding for a host that offers no GPU to this user."""
    absence = _why_no_gpu(host)
    if absence is None:
        return None
    return Finding(
        "no-driver",
        severity,
        absence.summary,
        evidence=_driver_evidence(host),
        consequence=f"{_NO_GPU} No environment variable can cure that. "
        "It is normal on TPU hosts, on login nodes and in image builds.",
        remedy=f"If there should be a GPU here, {absence.step}. "
        "To check for another host, give --driver and --gpu, or --host.",
    )


def _why_no_gpu(host: Host) -> _Absence | None:
    """Why the host offers no GPU, or None if nothing shows that it lacks one."""
    if _is_windows(host) and host.state != "ok":
        step = "install NVIDIA's driver, and see that the Device Manager shows the GPU as working"
        return _Absence("Windows has no NVIDIA driver that this user can use.", step)
    if host.state == "no-permission":
        step = "ask for a job with a GPU, or for access to /dev/nvidia*"
        return _Absence("This user may not open the NVIDIA driver.", step)
    if host.state == "ok":
        # The options need not name a GPU. A measured host has a kernel module, even if it was read from a file.
        described_by_options = host.declared and not host.kernel_module
        if host.gpus or described_by_options:
            return None
        return _Absence(f"The NVIDIA driver {host.driver} offers no GPU.", "ask for a job or a container with a GPU")
    if host.container and not host.wsl_libcuda:
        step = (
            "install the driver on the host, "
            "and start the container with 'docker run --gpus all' or 'apptainer run --nv'"
        )
        return _Absence("This container was given no NVIDIA driver.", step)
    if host.wsl:
        step = "install NVIDIA's driver in Windows, and none inside WSL2"
        return _Absence("WSL2 gets no NVIDIA driver from Windows.", step)
    if host.state == "not-loaded":
        step = "run 'sudo modprobe nvidia'; Secure Boot or a new kernel may be refusing the module"
        return _Absence("The NVIDIA driver is installed, but its kernel module is not loaded.", step)
    if host.kernel_module:
        step = "install the driver's libraries"
        return _Absence("The NVIDIA kernel module is loaded, but its libraries are missing.", step)
    return _Absence("This host has no NVIDIA driver.", "install NVIDIA's driver with the system's package manager")


def _driver_not_on_path(host: Host) -> Finding | None:
    folder = host.driver_off_path
    if not folder:
        return None
    return Finding(
        "driver-not-on-path",
        "error",
        f"The driver's libraries are in {folder}, where the loader does not look.",
        evidence=("Google Kubernetes Engine mounts them there, and leaves LD_LIBRARY_PATH to the image",),
        consequence=_NO_GPU,
        remedy=f"Run: export LD_LIBRARY_PATH={shlex.quote(folder)}${{LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}}",
    )


def _gpus_hidden(host: Host, variables: Mapping[str, str]) -> Finding | None:
    if not host.gpus or visible_gpus(host, variables):
        return None
    return Finding(
        "gpus-hidden",
        "error",
        f"CUDA_VISIBLE_DEVICES={variables['CUDA_VISIBLE_DEVICES']!r} hides every GPU.",
        evidence=tuple(f"GPU {index}: {gpu.name} {gpu.uuid}".rstrip() for index, gpu in enumerate(host.gpus)),
        consequence=_NO_GPU,
        remedy="Unless you meant to hide them, or a job scheduler set the variable, run: "
        + set_command("CUDA_VISIBLE_DEVICES", None),
    )


def _gpu_unreachable(host: Host) -> Finding | None:
    """The finding for a driver that lists some GPUs and can't open another. Only then has a sound driver a detail."""
    if host.state != "ok" or not host.detail or not host.gpus:
        return None
    summary = "The driver can't reach one of its GPUs, so that one was not checked."
    return Finding("check-skipped", "warning", summary, evidence=(host.detail,), remedy="Run: nvidia-smi")


def _driver_evidence(host: Host) -> tuple[str, ...]:
    """The lines that show the kernel module's version, libcuda's path and NVML's message, as far as they are known."""
    lines = []
    if host.kernel_module:
        lines.append(f"kernel module: {host.kernel_module}")
    if host.libcuda:
        lines.append(f"libcuda: {host.libcuda.path}")
    if host.detail:
        lines.append(host.detail)
    return tuple(lines)


def _library_path_remedy(host: Host, variables: Mapping[str, str]) -> str:
    """The remedy for a wrong libcuda that LD_LIBRARY_PATH leads to, or "" if that is not how it is found."""
    if not host.libcuda:
        return ""
    folder = os.path.dirname(host.libcuda.path)
    listed = [os.path.normpath(entry) for entry in split_path(variables.get(LIBRARY_PATH))]
    return f"Take {folder} off LD_LIBRARY_PATH." if folder in listed else ""
