"""Works out which GPUs CUDA_VISIBLE_DEVICES leaves visible to a program."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from .model import Gpu, Host


def visible_gpus(host: Host, variables: Mapping[str, str]) -> tuple[Gpu, ...]:
    """The GPUs that a program with these variables can use, in CUDA's order.

    All the GPUs of a described host count as visible, because its jobs don't have this shell's variables.
    """
    if host.declared:
        return host.gpus
    ordered = _cuda_order(host.gpus, variables)
    if "CUDA_VISIBLE_DEVICES" not in variables:
        return ordered
    chosen: list[int] = []
    entries = [entry.strip() for entry in variables["CUDA_VISIBLE_DEVICES"].split(",")]
    for entry in entries:
        if entry.startswith("MIG-"):
            return ordered  # The UUID of a slice of a GPU doesn't tell which GPU that is.
        position = _position(entry, ordered)
        if position is None:
            break  # CUDA keeps the entries before the first one that it can't use.
        if position in chosen:
            return ()  # CUDA fails to start when a GPU is named twice.
        chosen.append(position)
    return tuple(ordered[position] for position in chosen)


def _cuda_order(gpus: Sequence[Gpu], variables: Mapping[str, str]) -> tuple[Gpu, ...]:
    """The GPUs in the order in which CUDA numbers them. They are given in NVML's order, which follows the bus.

    By default CUDA puts the fastest first, by an unpublished rule. The highest capability is the nearest guess.
    """
    if variables.get("CUDA_DEVICE_ORDER") == "PCI_BUS_ID":
        return tuple(gpus)
    return tuple(sorted(gpus, key=lambda gpu: gpu.capability or (0, 0), reverse=True))


def _position(entry: str, gpus: Sequence[Gpu]) -> int | None:
    """The position of the GPU that an entry names by its number or by the start of its UUID, or else None."""
    if entry.startswith("GPU-"):
        matches = [position for position, gpu in enumerate(gpus) if gpu.uuid.startswith(entry)]
        return matches[0] if len(matches) == 1 else None
    number = re.match(r"\+?[0-9]{1,9}", entry)  # CUDA reads it as strtoul does, so "0gpu" means 0.
    return int(number[0]) if number and int(number[0]) < len(gpus) else None
