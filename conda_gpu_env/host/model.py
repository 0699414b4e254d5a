"""A host, as the pure layers see it."""

from __future__ import annotations

from typing import Literal, NamedTuple

DriverState = Literal["ok", "absent", "not-loaded", "mismatch", "no-permission", "crashed", "hung", "unknown"]
Capability = tuple[int, int]


class Gpu(NamedTuple):
    name: str
    capability: Capability | None
    uuid: str = ""


class Host(NamedTuple):
    state: DriverState = "unknown"
    driver: str | None = None  # "535.104.05"
    cuda: tuple[int, int] | None = None  # the newest CUDA whose PTX this driver compiles
    gpus: tuple[Gpu, ...] = ()
    declared: bool = False  # described by flags or a file, so this machine's files say nothing about its driver
