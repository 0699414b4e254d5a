"""A claim on a piece of work: a lock file that nobody waits for, and that is deleted afterwards."""

from __future__ import annotations

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from .locks import is_still_at, try_lock


@contextmanager
def claim(path: str) -> Iterator[bool]:
    """Yield whether this process got the claim. If so, no other gets it until the block has ended."""
    while True:
        with open(path, "a+b", buffering=0, opener=_open_unless_link) as file:
            if not _take(file.fileno()):
                yield False
                return
            if not is_still_at(file.fileno(), path):
                continue
            try:
                yield True
            finally:
                with suppress(FileNotFoundError):
                    os.unlink(path)
            return


def _open_unless_link(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NOFOLLOW, 0o666)


def _take(descriptor: int) -> bool:
    """Take the claim if it is free, and say whether it was."""
    try:
        return try_lock(descriptor)
    except PermissionError:  # This is how some file systems say that another process holds the lock.
        return False
    except OSError as error:
        if error.errno != errno.ENOSYS:
            raise
    return _sign_first(descriptor)


def _sign_first(descriptor: int) -> bool:
    """Append this process's node and id to the file, and say whether all who did so earlier have ended.

    This stands in for the lock on a file system that has none, such as Lustre mounted without flock.
    """
    signature = f"{os.uname().nodename} {os.getpid()}\n".encode()
    os.write(descriptor, signature)
    own_start = os.lseek(descriptor, 0, os.SEEK_CUR) - len(signature)
    earlier = os.pread(descriptor, own_start, 0).decode(errors="replace").splitlines()
    return all(_has_ended(line) for line in earlier)


def _has_ended(signature: str) -> bool:
    """Whether the process is known to have ended. That can't be known of one on another node."""
    node, _, pid = signature.rpartition(" ")
    if node != os.uname().nodename or not pid.isdecimal():
        return False
    try:
        os.kill(int(pid), 0)  # Signal 0 only asks whether the process exists.
    except OSError as error:
        return error.errno == errno.ESRCH
    return False
