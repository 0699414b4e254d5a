"""Writing a file so that a kill leaves either the old one or the new."""

from __future__ import annotations

import errno
import hashlib


def draft_of(path: str) -> str:
    """The name under which the first release wrote a file's next content. Its journals list such paths."""
    return f"{path}.gpu-env-draft"


def read_or_empty(path: str) -> bytes:
    """Empty for a file that isn't there."""
    try:
        with open(path, "rb") as file:
            return file.read()
    except FileNotFoundError:
        return b""


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def is_out_of_space(error: OSError) -> bool:
    return error.errno in (errno.ENOSPC, errno.EDQUOT)
