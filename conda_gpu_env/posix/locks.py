"""Locks on files, by flock(2).

A child that inherits the descriptor holds the lock too, and the kernel lifts it when the last holder has ended.
"""

from __future__ import annotations

import os
from contextlib import suppress

from ..activation.posix.ownership import inherit
from ..activation.reading.files import make_folder

_READ_AND_WRITE = 0o666


def open_lock_file(path: str) -> int:
    """Open the file, making it if it is missing, and return its descriptor.

    Whoever can write the folder can open a new file for writing, because a lock on NFS requires that.
    """
    make_folder(os.path.dirname(path))
    try:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600)
    except FileExistsError:
        # A dangling link must not look like a file that its last holder has just deleted, which callers try again.
        return os.open(path, os.O_NOFOLLOW | (os.O_RDWR if os.access(path, os.W_OK) else os.O_RDONLY))
    inherit(path)
    with suppress(OSError):
        os.fchmod(descriptor, os.stat(os.path.dirname(path)).st_mode & _READ_AND_WRITE)
    return descriptor


def try_lock(descriptor: int, *, shared: bool = False) -> bool:
    """Take the lock if it is free, and say whether it was. Raises OSError on a file system that gives no locks."""
    import fcntl

    mode = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def wait_for_lock(descriptor: int, *, shared: bool = False) -> None:
    """Take the lock, however long another process holds it."""
    import fcntl

    fcntl.flock(descriptor, fcntl.LOCK_SH if shared else fcntl.LOCK_EX)


def is_still_at(descriptor: int, path: str) -> bool:
    """Whether the open file still has that name. The last holder of a lock may have deleted its file."""
    try:
        return os.path.samestat(os.fstat(descriptor), os.stat(path))
    except FileNotFoundError:
        return False
