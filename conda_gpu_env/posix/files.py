"""Files as POSIX has them: each with an owner, a group and a mode, and some with no name."""

from __future__ import annotations

import os
import stat
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import IO

from ..activation.reading.files import write_file

_WRITE_BY_ANYONE = 0o222
_UNCHANGED = -1  # Given this id, chown(2) leaves the owner as it is.


def is_own(path: str) -> bool:
    """Whether this user owns the file or folder. Windows does not tell, and counts as yes."""
    return not hasattr(os, "getuid") or os.stat(path).st_uid == os.getuid()


def is_read_only(folder: str) -> bool:
    """Whether this user may not write there. A mode that lets nobody write holds for root too."""
    return not os.access(folder, os.W_OK) or not os.stat(folder).st_mode & _WRITE_BY_ANYONE


def keep_access(path: str, original: os.stat_result) -> None:
    """Give a file or folder the owner, group and mode of the one that it stands for, as far as this user may."""
    if not hasattr(os, "chown"):  # `fix -f` also runs on Windows.
        return
    with suppress(OSError):
        owner = original.st_uid if os.geteuid() == 0 else _UNCHANGED
        os.chown(path, owner, original.st_gid, follow_symlinks=False)
    with suppress(OSError):
        own = os.lstat(path)
        mode = stat.S_IMODE(original.st_mode)
        if own.st_gid != original.st_gid:
            mode &= ~stat.S_IWGRP  # That right was another group's.
        if not stat.S_ISLNK(own.st_mode):
            os.chmod(path, mode)


def replace_file(path: str, content: bytes) -> None:
    """Replace a file in one step, and keep its owner, group and mode.

    A new file takes the name, so a hard link into a package cache, or a link's target, is left as it is.
    """
    try:
        original = os.stat(path)
    except FileNotFoundError:
        write_file(path, content, durable=True)
        return
    was_replaced = write_file(path, content, stat.S_IMODE(original.st_mode), durable=True)
    if was_replaced:
        keep_access(path, original)


@contextmanager
def anonymous_file() -> Iterator[str]:
    """Yield a path for a child to write to. The file has no name that could outlive us, because it may get tokens."""
    with tempfile.TemporaryFile() as file:
        yield f"/proc/{os.getpid()}/fd/{file.fileno()}"


def read_at(file: IO[bytes], start: int, length: int) -> bytes:
    """Read a part of a file without moving its position, which a child that writes to the file shares."""
    return os.pread(file.fileno(), length, start)


def files_in_use(paths: Iterable[str]) -> list[str]:
    """None of the files, because POSIX lets a file be replaced while a program uses it."""
    return []


def stand_for(source: str, destination: str) -> None:
    """Make a file or folder appear at another path, for reading. It is linked, because it may hold logins."""
    os.symlink(source, destination)


def stand_for_python(python: str, prefix: str) -> None:
    """Make this Python run when the one in an otherwise empty prefix is started."""
    os.mkdir(os.path.join(prefix, "bin"))
    os.symlink(python, os.path.join(prefix, "bin", "python"))
