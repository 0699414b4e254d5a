"""How the table compares versions, on top of the engine's tuples of numbers."""

from __future__ import annotations

from ..activation.reading.versions import Version, numbers

Pair = tuple[int, int]  # a CUDA version, a compute capability or a Python version


def pair(text: str) -> Pair:
    found = numbers(text)
    if not found:
        raise ValueError(f"{text!r} is not a version")
    return (found[0], found[1] if len(found) > 1 else 0)


def at_least(version: Version, floor: Version) -> bool:
    return version + (0,) * len(floor) >= floor


def between(version: Version, first: Version, last: Version) -> bool:
    """`last` takes in all that it is a prefix of: 2.11 covers 2.11.1."""
    return at_least(version, first) and version[: len(last)] <= last
