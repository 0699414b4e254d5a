"""Writing a file so that a kill leaves either the old one or the new."""

from __future__ import annotations

import hashlib
import os
import shutil
from contextlib import suppress


def draft_of(path: str) -> str:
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
    draft = draft_of(path)
    try:
        with open(draft, "wb") as file:
            with suppress(FileNotFoundError):
                shutil.copymode(path, draft)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, path)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(draft)
