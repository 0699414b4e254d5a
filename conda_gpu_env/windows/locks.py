"""Locks on files, by LockFileEx. A child does not share them, but processes.py lets no child outlive its parent."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ..activation.reading.files import make_folder
from . import win32

_SECONDS_BETWEEN_TRIES = 0.1
_TRIES_WHILE_DELETED = 20


def open_lock_file(path: str) -> int:
    """Open the file, making it if it is missing, and return its descriptor. Its holder may delete it while open."""
    for _ in range(_TRIES_WHILE_DELETED):
        # A file that its last holder has deleted refuses to be opened, until every waiting process has closed it.
        with suppress(PermissionError):
            return _open(path)
        time.sleep(_SECONDS_BETWEEN_TRIES)
    return _open(path)


def _open(path: str) -> int:
    make_folder(os.path.dirname(path))
    sharing = win32.FILE_SHARE_READ_WRITE | win32.FILE_SHARE_DELETE
    handle = win32.create_file(path, win32.GENERIC_READ | win32.GENERIC_WRITE, sharing, win32.OPEN_ALWAYS)
    return win32.descriptor_for(handle)


def try_lock(descriptor: int, *, shared: bool = False) -> bool:
    """Take the lock if it is free, and say whether it was. Raises OSError on a file system that gives no locks."""
    try:
        win32.lock_first_byte(descriptor, shared=shared)
    except OSError as error:
        if error.winerror != win32.ERROR_LOCK_VIOLATION:
            raise
        return False
    return True


def wait_for_lock(descriptor: int, *, shared: bool = False) -> None:
    """Take the lock, however long another process holds it. Windows' own way to wait would not heed Ctrl-C."""
    while not try_lock(descriptor, shared=shared):
        time.sleep(_SECONDS_BETWEEN_TRIES)


def is_still_at(descriptor: int, path: str) -> bool:
    """Whether the open file still has that name. The last holder of a lock may have deleted its file."""
    try:
        return os.path.samestat(os.fstat(descriptor), os.stat(path))
    except (FileNotFoundError, PermissionError):
        return False


@contextmanager
def claim(path: str) -> Iterator[bool]:
    """Yield whether this process got the claim. If so, no other gets it until the block has ended."""
    descriptor = open_lock_file(path)
    try:
        is_ours = try_lock(descriptor) and is_still_at(descriptor, path)
        try:
            yield is_ours
        finally:
            if is_ours:
                os.unlink(path)
    finally:
        os.close(descriptor)
