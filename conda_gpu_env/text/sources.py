"""Reading from a path that the user gave, which may stand for standard input."""

from __future__ import annotations

import sys

STANDARD_INPUT = "-"


def read_start(path: str, length: int) -> bytes:
    """At most that many bytes from the start of a file, or of standard input if the path is "-"."""
    if path == STANDARD_INPUT:
        return sys.stdin.buffer.read(length)
    with open(path, "rb") as file:
        return file.read(length)
