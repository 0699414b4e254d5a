"""Faults of the driver and its GPUs, whatever the environment holds."""

from __future__ import annotations

import os
import shlex
from collections.abc import Mapping

from ..findings import Finding, Severity
from ..host.compat import libcuda_is_newer, libcuda_is_older, refuses_newer_libcuda
from ..host.model import Host
from ..host.visibility import visible_gpus

__all__ = ["host_findings", "visible_gpus"]

_NO_GPU = "Frameworks will list no GPU, and run on the CPU."
_GIVE_CONTAINER_GPUS = "install the driver on the host and hand it in (docker run --gpus all, apptainer run --nv)"


def host_findings(host: Host, variables: Mapping[str, str], require_gpu: bool = False) -> list[Finding]:
    """`variables` is the environment as activated."""
    own_variables = {} if host.declared else variables
    severity: Severity = "error" if require_gpu else "warning"
    driver = (
        _wsl_fault(host)
        or _mismatch(host, own_variables)
        or _forward_compat(host, own_variables)
        or _unanswered(host, severity)
        or _no_driver(host, severity)
    )
    return [
        finding for finding in (driver, _driver_not_on_path(host), _hidden(host, own_variables), _lost(host)) if finding
    ]


def _wsl_fault(host: Host) -> Finding | None:
    if host.wsl and host.libcuda and host.libcuda.version:
        return Finding(
            "wsl-driver",
            "error",
            f"NVIDIA's Linux driver {host.libcuda.version} is installed inside WSL2, where only Windows's works.",
            (f"programs get {host.libcuda.path}", f"Windows lends {host.wsl_libcuda or 'no driver'}"),
            _NO_GPU,
            "Remove the Linux driver's packages, and keep the toolkit. "
            f"To name them, run: dpkg -S {shlex.quote(host.libcuda.path)}",
        )
    if host.wsl_libcuda and not host.libcuda:
        folder = os.path.dirname(host.wsl_libcuda)
        return Finding(
            "wsl-driver",
            "error",
            "Windows lends WSL2 its driver, but the loader does not look there.",
            (host.wsl_libcuda,),
            _NO_GPU,
            f"Run: echo {shlex.quote(folder)} | sudo tee /etc/ld.so.conf.d/wsl-gpu.conf && sudo ldconfig",
        )
    return None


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


def _halves(host: Host) -> tuple[str, ...]:
    kernel = f"kernel module: {host.kernel_module}" if host.kernel_module else ""
    return tuple(filter(None, (kernel, f"libcuda: {host.libcuda.path}" if host.libcuda else "", host.detail)))


def _off_the_path(host: Host, variables: Mapping[str, str]) -> str:
    """The remedy, if LD_LIBRARY_PATH is what leads to this libcuda."""
    folder = os.path.dirname(host.libcuda.path) if host.libcuda else ""
    listed = map(os.path.normpath, variables.get("LD_LIBRARY_PATH", "").split(":"))
    return f"Take {folder} off LD_LIBRARY_PATH." if folder in listed else ""


def _mismatch(host: Host, variables: Mapping[str, str]) -> Finding | None:
    if host.state == "mismatch":
        summary = "The driver's libraries and its kernel module are different versions, as after an upgrade."
        remedy = "Reboot, so that the new kernel module is loaded."
        if host.container:
            remedy = "Remove the driver's packages from the container's image; if it has none, reboot the host."
    elif host.state == "ok" and libcuda_is_older(host):
        summary = "Programs get a libcuda that is older than the driver's kernel module."
        remedy = _off_the_path(host, variables) or (
            "Remove the package that installed that copy (often cuda-compat), then run: sudo ldconfig"
        )
    else:
        return None
    consequence = "CUDA will not start (error 803 or 804), so frameworks will list no GPU."
    return Finding("driver-library-mismatch", "error", summary, _halves(host), consequence, remedy)


def _forward_compat(host: Host, variables: Mapping[str, str]) -> Finding | None:
    refusing = next(filter(refuses_newer_libcuda, host.gpus), None)
    if not refusing or not libcuda_is_newer(host):
        return None
    return Finding(
        "forward-compat-unsupported",
        "error",
        f"Programs get a libcuda newer than the driver, as cuda-compat lends it, and {refusing.name} refuses that.",
        _halves(host),
        'CUDA will stop with error 804, "forward compatibility was attempted on non supported HW".',
        _off_the_path(host, variables) or "Remove cuda-compat, or upgrade the driver to that libcuda's version.",
    )


def _unanswered(host: Host, severity: Severity) -> Finding | None:
    if host.state not in ("crashed", "hung", "unknown"):
        return None
    remedy = "See whether nvidia-smi works; meanwhile, describe the host with --driver and --gpu."
    if host.state == "hung":
        remedy += " GPU_ENV_DRIVER_TIMEOUT gives a slow driver more seconds."
    what = {"crashed": "crashed when asked", "hung": "did not answer"}.get(host.state, "could not be asked")
    return Finding(
        "check-skipped",
        severity,
        f"The NVIDIA driver {what} about its GPUs.",
        _halves(host),
        "Whether the builds fit this driver and these GPUs was not checked.",
        remedy,
    )


def _why_no_driver(host: Host) -> tuple[str, str] | None:
    """The fact, and the step to take if this host does have a GPU."""
    if host.state == "no-permission":
        return "This user may not open the NVIDIA driver.", "ask for a job with a GPU, or for access to /dev/nvidia*"
    if host.state == "ok":
        if host.gpus or (host.declared and not host.kernel_module):  # flags need not name a GPU
            return None
        return f"The NVIDIA driver {host.driver} offers no GPU.", "ask for a job or a container with a GPU"
    if host.container and not host.wsl_libcuda:
        return "This container was given no NVIDIA driver.", _GIVE_CONTAINER_GPUS
    if host.wsl:
        return "WSL2 gets no NVIDIA driver from Windows.", "install NVIDIA's driver in Windows, and none inside WSL2"
    if host.state == "not-loaded":
        step = "run 'sudo modprobe nvidia'; Secure Boot or a new kernel may be refusing the module"
        return "The NVIDIA driver is installed, but its kernel module is not loaded.", step
    if host.kernel_module:
        return "The NVIDIA kernel module is loaded, but its libraries are missing.", "install the driver's libraries"
    return "This host has no NVIDIA driver.", "install NVIDIA's driver with the system's package manager"


def _no_driver(host: Host, severity: Severity) -> Finding | None:
    why = _why_no_driver(host)
    if why is None:
        return None
    return Finding(
        "no-driver",
        severity,
        why[0],
        _halves(host),
        f"{_NO_GPU} No variable will cure that. It is normal on TPU hosts, on login nodes and in image builds.",
        f"If there should be a GPU here, {why[1]}. To check for another host, give --driver and --gpu, or --host.",
    )


def _hidden(host: Host, variables: Mapping[str, str]) -> Finding | None:
    if not host.gpus or visible_gpus(host, variables):
        return None
    return Finding(
        "gpus-hidden",
        "error",
        f"CUDA_VISIBLE_DEVICES={variables['CUDA_VISIBLE_DEVICES']!r} hides every GPU.",
        tuple(f"GPU {index}: {gpu.name} {gpu.uuid}".rstrip() for index, gpu in enumerate(host.gpus)),
        _NO_GPU,
        "Unless that is meant, or a scheduler set it, run: unset CUDA_VISIBLE_DEVICES",
    )


def _lost(host: Host) -> Finding | None:
    if host.state != "ok" or not host.detail or not host.gpus:
        return None
    summary = "The driver can't reach one of its GPUs, so that one was not checked."
    return Finding("check-skipped", "warning", summary, (host.detail,), remedy="Run: nvidia-smi")
