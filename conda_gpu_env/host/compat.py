"""Compares the libcuda that programs load with the kernel module. The package cuda-compat provides a newer one."""

from __future__ import annotations

import re

from ..activation.reading.versions import numbers
from .model import Gpu, Host


def libcuda_version(host: Host) -> str | None:
    """The version of the libcuda that programs load, if there is one and its file's name tells."""
    return host.libcuda.version if host.libcuda else None


def libcuda_is_newer(host: Host) -> bool:
    """Whether libcuda is known to be newer than the kernel module."""
    version = libcuda_version(host)
    if not version or not host.kernel_module:
        return False
    return numbers(version) > numbers(host.kernel_module)


def libcuda_is_older(host: Host) -> bool:
    """Whether libcuda is known to be older than the kernel module."""
    version = libcuda_version(host)
    if not version or not host.kernel_module:
        return False
    return numbers(version) < numbers(host.kernel_module)


def refuses_newer_libcuda(gpu: Gpu) -> bool:
    """Whether this is a consumer card, on which a libcuda that is newer than the kernel module does not start.

    NVIDIA allows such "forward compatibility" only on data-centre cards and some workstation ones.
    """
    return bool(re.search("geforce|titan", gpu.name, re.IGNORECASE))
