"""Versions as tuples of numbers: enough to find a row, with nothing heavy to import."""

from __future__ import annotations

import functools
import re

Pair = tuple[int, int]  # a CUDA version, a compute capability or a Python version
Numbers = tuple[int, ...]

_RELEASE = re.compile(r"[0-9]{1,9}(?:\.[0-9]{1,9})*")


@functools.lru_cache(maxsize=4096)
def numbers(text: str) -> Numbers:
    """The release numbers that the text starts with: (2, 1, 0) for "2.1.0+cu118", and () if there are none."""
    found = _RELEASE.match(text)
    return tuple(map(int, found[0].split("."))) if found else ()


def pair(text: str) -> Pair:
    found = numbers(text)
    if not found:
        raise ValueError(f"{text!r} is not a version")
    return (found[0], found[1] if len(found) > 1 else 0)


def dotted(version: Numbers) -> str:
    return ".".join(map(str, version))


def at_least(version: Numbers, floor: Numbers) -> bool:
    return version + (0,) * len(floor) >= floor


def between(version: Numbers, first: Numbers, last: Numbers) -> bool:
    """`last` takes in all that it is a prefix of: 2.11 covers 2.11.1."""
    return at_least(version, first) and version[: len(last)] <= last
