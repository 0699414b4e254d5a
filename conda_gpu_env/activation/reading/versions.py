"""Versions as tuples of their leading numbers, which is all that the engine compares."""

from __future__ import annotations

import re

Version = tuple[int, ...]
# The groups are CUDA's major, from 6 to 19, and its minor, which is one digit and may be missing.
_CUDA_TAG = re.compile(r"(?<![a-z])cu(?:da)?_?(1\d|[6-9])[._]?(\d(?!\d))?")


def numbers(text: str) -> Version:
    """The numbers that a version starts with: (2, 5, 1) for "2.5.1+cu124". There are none if it starts with text."""
    found = re.match(r"\d{1,18}(?:\.\d{1,18})*", text)
    return tuple(map(int, found[0].split("."))) if found else ()


def dotted(version: Version) -> str:
    """The version as text, such as "12.4"."""
    return ".".join(map(str, version))


def cuda_from_tag(text: str) -> Version:
    """The CUDA version in a name or build string, such as cuda111, cu124, cuda11.8, cuda12x or cuda92."""
    found = _CUDA_TAG.search(text.replace("gpu_", ""))
    return tuple(int(part) for part in found.groups() if part) if found else ()


def same_series(have: Version, want: Version) -> bool:
    """Whether two CUDA versions have the same library names, as far as both versions are known."""
    # From CUDA 11 on, the names change only with the major. Before that, they changed with each minor.
    significant = 1 if want >= (11,) else 2
    length = min(significant, len(have), len(want))
    return have[:length] == want[:length]


def cuda_from_number(number: int) -> tuple[int, int]:
    """The version that CUDA writes as one number: (12, 4) for 12040."""
    major, rest = divmod(number, 1000)
    return major, rest // 10
