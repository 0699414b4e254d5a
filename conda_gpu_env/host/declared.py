"""A host that flags describe."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ..activation.reading.versions import dotted
from ..errors import InputError
from ..table import Table
from ..table.gpu_names import names_meant
from .model import Gpu, Host


def declared_host(table: Table, base: Host, driver: str | None, gpus: Sequence[str]) -> Host:
    """`base`, with what the flags give in place of its own driver or GPUs."""
    if driver is not None:
        version = _driver_version(driver)
        base = Host("ok", version, table.newest_cuda(version), base.gpus, declared=True)
    if gpus:
        base = base._replace(gpus=tuple(_gpu(table, text.strip()) for text in gpus))
    return base


def _driver_version(text: str) -> str:
    version = re.fullmatch(r"[rv]?([1-9][0-9]{2,3}(\.[0-9]{1,4}){0,2})", text.strip(), re.IGNORECASE)
    if version:
        return version[1]
    hint = ", not its CUDA version" if re.fullmatch(r"[0-9]{1,2}\.[0-9]+", text.strip()) else ""
    raise InputError(f"--driver {text!r}: give the driver's version as nvidia-smi prints it, such as 535.104.05{hint}")


def _gpu(table: Table, text: str) -> Gpu:
    spelt = re.fullmatch(r"(?:([1-9][0-9]?)\.|(?:sm|compute)_?([1-9][0-9]?))([0-9])[af]?", text, re.IGNORECASE)
    if spelt:
        major, minor = int(spelt[1] or spelt[2]), int(spelt[3])
        return Gpu(f"GPU of capability {major}.{minor}", (major, minor))
    capability = table.capability(text)
    if capability is None:
        meant = [f"{name} ({dotted(table.gpus[name])})" for name in names_meant(text, table.gpus)]
        if meant:
            raise InputError(f"--gpu {text!r} could be {' or '.join(meant)}; give the whole name, or the capability")
        raise InputError(
            f"--gpu {text!r}: no GPU in the table has that name; give its compute capability, such as 8.9 "
            "('nvidia-smi --query-gpu=compute_cap --format=csv' prints it)"
        )
    return Gpu(text, capability)
