"""Indexes that hold one variant of PyTorch, such as .../whl/cu128, whose wheels have that word as their local tag."""

from __future__ import annotations

import re

_VARIANT = re.compile(r"/(cu\d+|cpu|rocm[\d.]*|xpu)(?:/simple)?/?$")


def variant_of_index(url: str) -> str:
    """The variant that the index holds, or "" for any other index."""
    found = _VARIANT.search(url.strip())
    return found[1] if found else ""
