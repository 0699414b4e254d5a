"""A libcuda that is newer than the kernel's driver, as cuda-compat provides."""

from __future__ import annotations

import re

from ..activation.reading.versions import numbers
from .model import Gpu, Host


def libcuda_is_newer(host: Host) -> bool:
    lent = host.libcuda.version if host.libcuda else None
    return bool(lent and host.kernel_module and numbers(lent) > numbers(host.kernel_module))


def libcuda_is_older(host: Host) -> bool:
    lent = host.libcuda.version if host.libcuda else None
    return bool(lent and host.kernel_module and numbers(lent) < numbers(host.kernel_module))


def refuses_newer_libcuda(gpu: Gpu) -> bool:
    """NVIDIA allows forward compatibility on data-centre cards and some workstation ones, never on consumer cards."""
    return bool(re.search("geforce|titan", gpu.name, re.IGNORECASE))
