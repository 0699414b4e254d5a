"""Small helpers for the files that a repair reads, edits and records."""

from __future__ import annotations

import errno
import hashlib
import os

from ..posix.files import replace_file


def draft_of(path: str) -> str:
    """The name under which the first release wrote a file's next content. Its journals list such paths."""
    return f"{path}.gpu-env-draft"


def read_or_empty(path: str) -> bytes:
    """A file's content, or nothing if it is missing. Any other error is raised, so that no edit rests on a guess."""
    try:
        with open(path, "rb") as file:
            return file.read()
    except FileNotFoundError:
        return b""


def digest(content: bytes) -> str:
    """The hash by which the journal knows a file's content."""
    return hashlib.sha256(content).hexdigest()


def is_out_of_space(error: OSError) -> bool:
    """Whether the disk, or the user's quota on it, is full."""
    return error.errno in (errno.ENOSPC, errno.EDQUOT)


def write_back(path: str, content: bytes) -> None:
    """Give a file its earlier content, even on a full disk, provided that this takes no more blocks."""
    try:
        replace_file(path, content)
    except OSError as error:
        if not is_out_of_space(error):
            raise
        with open(path, "r+b") as file:  # This is not safe against a kill, but it needs no room.
            file.write(content)
            file.truncate()


def relative_path(path: str, folder: str) -> str:
    """The path from the folder. On Windows, a path on another drive has none, and stays absolute."""
    try:
        return os.path.relpath(path, folder)
    except ValueError:
        return path
