"""How the table compares versions, on top of the engine's tuples of numbers."""

from __future__ import annotations

import functools

from ..activation.reading.versions import Version, dotted, numbers

Pair = tuple[int, int]  # a CUDA version, a compute capability or a Python version

# `numbers` with a cache. Each listed release is compared with every build of its package.
release_numbers = functools.cache(numbers)


@functools.cache
def pair(text: str) -> Pair:
    """The major and minor of a version, where a missing minor is 0. Raises ValueError if it has no number."""
    found = numbers(text)
    if not found:
        raise ValueError(f"{text!r} is not a version")
    return (found[0], found[1] if len(found) > 1 else 0)


def at_least(version: Version, floor: Version) -> bool:
    """Whether the version is the floor or later. Missing numbers count as 0, so 9 is at least 9.0."""
    padding = (0,) * len(floor)
    return version + padding >= floor


def between(version: Version, first: Version, last: Version) -> bool:
    """Whether the version is from `first` to `last`. `last` stands for its whole series: 2.11 covers 2.11.1."""
    return at_least(version, first) and version[: len(last)] <= last


def span(first: Version, last: Version) -> str:
    """A range in words: "3.9 to 3.12", or "3.9" if that is both ends."""
    return dotted(first) if first == last else f"{dotted(first)} to {dotted(last)}"
