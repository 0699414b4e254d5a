"""Writing a file so that a kill leaves either the old one or the new."""

from __future__ import annotations

import errno
import hashlib
import os
import stat

from ..activation.reading.files import write_file
from .sharing import keep_access


def draft_of(path: str) -> str:
    """The name under which the first release wrote a file's next content. Its journals list such paths."""
    return f"{path}.gpu-env-draft"


def read_bytes(path: str) -> bytes:
    """Empty for a file that isn't there."""
    try:
        with open(path, "rb") as file:
            return file.read()
    except FileNotFoundError:
        return b""


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def replace_file(path: str, content: bytes) -> None:
    """A new file takes the name, so a hard link into a package cache, or a link's target, is left as it is."""
    try:
        original = os.stat(path)
    except FileNotFoundError:
        write_file(path, content, durable=True)
        return
    if write_file(path, content, stat.S_IMODE(original.st_mode), durable=True):
        keep_access(path, original)


def is_out_of_space(error: OSError) -> bool:
    return error.errno in (errno.ENOSPC, errno.EDQUOT)
