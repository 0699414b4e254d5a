"""Builds a host from the options --driver and --gpu."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ..activation.reading.versions import dotted
from ..errors import InputError
from ..table import Table
from ..table.gpu_names import names_meant
from ..table.platforms import this_platform
from .model import Gpu, Host

_DRIVER = re.compile(r"[rv]?(?P<version>[1-9][0-9]{2,3}(\.[0-9]{1,4}){0,2})", re.IGNORECASE)  # 535.104.05, 535 or r535
_CUDA_VERSION = re.compile(r"[0-9]{1,2}\.[0-9]+")  # 12.2, which nvidia-smi prints beside the driver's version
_CAPABILITY = re.compile(
    r"""
    (?: (?P<dotted_major>[1-9][0-9]?) \.               # 8.9 or 12.0
      | (?:sm|compute) _? (?P<major>[1-9][0-9]?)       # sm_89, sm89 or compute_120
    )
    (?P<minor>[0-9])
    [af]?                                              # sm_90a or sm_100f
    """,
    re.VERBOSE | re.IGNORECASE,
)


def declared_host(table: Table, base: Host, driver: str | None, gpus: Sequence[str]) -> Host:
    """The host `base`, with the driver and the GPUs that the options give in place of its own."""
    if driver is not None:
        version = _driver_version(driver)
        base = Host(
            "ok",
            driver=version,
            cuda=table.newest_cuda(version, windows=_is_windows_driver(version)),
            gpus=base.gpus,
            declared=True,
        )
    if gpus:
        base = base._replace(gpus=tuple(_gpu(table, text.strip()) for text in gpus))
    return base


def _is_windows_driver(version: str) -> bool:
    """Whether this is Windows, and the version has the two parts that its drivers have, as 560.94 does."""
    return this_platform() == "win-64" and version.count(".") == 1


def _driver_version(text: str) -> str:
    """The version in the value of --driver. Raises InputError if it is none."""
    driver = _DRIVER.fullmatch(text.strip())
    if driver:
        return driver["version"]
    hint = ", not its CUDA version" if _CUDA_VERSION.fullmatch(text.strip()) else ""
    raise InputError(f"--driver {text!r}: give the driver's version as nvidia-smi prints it, such as 535.104.05{hint}")


def _gpu(table: Table, text: str) -> Gpu:
    """The GPU that a value of --gpu describes, by its capability or by its name."""
    given = _CAPABILITY.fullmatch(text)
    if given:
        major = int(given["dotted_major"] or given["major"])
        minor = int(given["minor"])
        return Gpu(f"GPU of capability {major}.{minor}", (major, minor))
    capability = table.capability(text)
    if capability is None:
        raise InputError(_why_name_is_refused(table, text))
    return Gpu(text, capability)


def _why_name_is_refused(table: Table, text: str) -> str:
    meant = [f"{name} ({dotted(table.gpus[name])})" for name in names_meant(text, table.gpus)]
    if meant:
        return f"--gpu {text!r} could be {' or '.join(meant)}; give the whole name, or the capability"
    return (
        f"--gpu {text!r}: no GPU in the table has that name; give its compute capability, such as 8.9 "
        "('nvidia-smi --query-gpu=compute_cap --format=csv' prints it)"
    )
