"""Which GPUs CUDA_VISIBLE_DEVICES leaves to a program."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from .model import Gpu, Host


def visible_gpus(host: Host, variables: Mapping[str, str]) -> tuple[Gpu, ...]:
    """In CUDA's order. Another host's GPUs are all visible, for its jobs don't have this shell's variables."""
    if host.declared:
        return host.gpus
    ordered = _cuda_order(host.gpus, variables)
    if "CUDA_VISIBLE_DEVICES" not in variables:
        return ordered
    chosen: list[int] = []
    for word in variables["CUDA_VISIBLE_DEVICES"].split(","):
        if word.strip().startswith("MIG-"):
            return ordered  # a slice's UUID doesn't name its card
        position = _position(word.strip(), ordered)
        if position is None:
            break  # CUDA keeps what stands before the first entry that it can't use
        if position in chosen:
            return ()  # and fails to start when a GPU is named twice
        chosen.append(position)
    return tuple(ordered[position] for position in chosen)


def _cuda_order(gpus: Sequence[Gpu], variables: Mapping[str, str]) -> tuple[Gpu, ...]:
    """NVML counts along the bus. CUDA puts the fastest first by a private rule; the newest is our nearest guess."""
    if variables.get("CUDA_DEVICE_ORDER") == "PCI_BUS_ID":
        return tuple(gpus)
    return tuple(sorted(gpus, key=lambda gpu: gpu.capability or (0, 0), reverse=True))


def _position(word: str, gpus: Sequence[Gpu]) -> int | None:
    if word.startswith("GPU-"):
        matches = [position for position, gpu in enumerate(gpus) if gpu.uuid.startswith(word)]
        return matches[0] if len(matches) == 1 else None
    number = re.match(r"\+?[0-9]{1,9}", word)  # as strtoul reads it: "0gpu" is 0
    return int(number[0]) if number and int(number[0]) < len(gpus) else None
