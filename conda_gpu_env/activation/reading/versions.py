"""Versions as tuples of their leading numbers, which is all that the engine compares."""

from __future__ import annotations

import re

Version = tuple[int, ...]


def numbers(text: str) -> Version:
    """(2, 5, 1) for "2.5.1+cu124"; empty where the text starts with no number."""
    found = re.match(r"\d{1,18}(?:\.\d{1,18})*", text)
    return tuple(map(int, found[0].split("."))) if found else ()


def dotted(version: Version) -> str:
    return ".".join(map(str, version))


def cuda_from_tag(text: str) -> Version:
    """The CUDA version in a name or build string: cuda111, cu124, cuda11.8, cuda12x, cuda92."""
    found = re.search(r"(?<![a-z])cu(?:da)?_?(1\d|[6-9])[._]?(\d(?!\d))?", text.replace("gpu_", ""))
    return tuple(int(part) for part in found.groups() if part) if found else ()


def same_series(have: Version, want: Version) -> bool:
    """Whether two CUDA versions share their library names: a major from 11 on, a minor before."""
    length = min(1 if want[:1] >= (11,) else 2, len(have), len(want))
    return have[:length] == want[:length]
