"""Stamps: empty files that let a shell test whether a path still has the time that the engine saw.

A shell's built-in `test` can't read a file's time, but it can tell which of two files is newer. So each time gets two
stamps that enclose it: NAME has that very time, and NAME- is a second older.
"""

from __future__ import annotations

import contextlib
import os
import time

from ..reading.files import list_folder, read_bytes, scratch_name, write_file

_SECOND = 10**9
# On a file system that keeps only whole seconds, a time is trusted once it is this old.
_COARSE_SECONDS = 2
# A younger stamp is never removed, because another process may be about to cache a decision that names it.
_KEEP_SECONDS = 3600


def stamp_name(nanoseconds: int) -> str:
    """The file name of the stamp for this time."""
    return f"t{nanoseconds}"


def is_too_fresh(nanoseconds: int) -> bool:
    """Whether a further change could still get this same time, because the file system keeps only whole seconds."""
    is_whole_second = nanoseconds % _SECOND == 0
    return is_whole_second and abs(time.time() - nanoseconds / _SECOND) < _COARSE_SECONDS


def make_stamps(folder: str, nanoseconds: int) -> bool:
    """Make the two stamps for a time. Returns False if a later change could still fall between them."""
    path = f"{folder}/{stamp_name(nanoseconds)}"
    _make_stamp(f"{path}-", nanoseconds - _SECOND)  # busybox compares whole seconds.
    if _make_stamp(path, nanoseconds) == nanoseconds:
        return True
    # This file system keeps coarser times than the environment's does, so the stamp must be rounded up.
    return _make_stamp(path, nanoseconds + _SECOND) < time.time_ns()


def _make_stamp(path: str, nanoseconds: int) -> int:
    """Make an empty file with this time, and return the time that it got."""
    if not os.path.exists(path) or os.stat(path).st_mtime_ns != nanoseconds:
        scratch = scratch_name(path)  # The file is made anew, because only its owner can set its time.
        write_file(scratch, b"")
        os.utime(scratch, ns=(nanoseconds, nanoseconds))
        os.replace(scratch, path)
    return os.stat(path).st_mtime_ns


def remove_unused_stamps(folder: str) -> None:
    """Remove the old stamps that no decision in this folder names. The decisions are the files named by a number."""
    names = list_folder(folder)
    decisions = b"".join(read_bytes(f"{folder}/{name}") for name in names if name.isdigit())
    for name in names:
        last_field = os.fsencode(f"\t{name.rstrip('-')}\n")
        if name.isdigit() or last_field in decisions:
            continue
        with contextlib.suppress(OSError):
            if time.time() - os.stat(f"{folder}/{name}").st_ctime > _KEEP_SECONDS:
                os.unlink(f"{folder}/{name}")
