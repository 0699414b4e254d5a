"""Keeps a shared environment shared: what a repair writes serves its other users, whoever runs it, with any umask."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterable
from contextlib import suppress

from ..activation.posix.ownership import inherit
from .files import keep_access

_READ_BY_OTHERS = stat.S_IRGRP | stat.S_IROTH
_FROM_READ_TO_EXECUTE = 2  # In a mode, each execute bit lies this far below its read bit.


def _folders_above(paths: Iterable[str]) -> list[str]:
    """Every folder that leads to one of these relative paths, with parents before their children."""
    folders: set[str] = set()
    for path in paths:
        folder = os.path.dirname(path)
        while folder and folder not in folders:
            folders.add(folder)
            folder = os.path.dirname(folder)
    return sorted(folders)


def folder_states(prefix: str, paths: Iterable[str]) -> dict[str, os.stat_result]:
    """The state of each existing folder above these paths, to be taken before an installer runs."""
    states = {}
    for folder in _folders_above(paths):
        with suppress(OSError):
            states[folder] = os.lstat(os.path.join(prefix, folder))
    return states


def _access(state: os.stat_result) -> tuple[int, int, int]:
    """A file's owner, group and mode."""
    return state.st_uid, state.st_gid, state.st_mode


def share_installed(prefix: str, files: Iterable[str], earlier: dict[str, os.stat_result]) -> None:
    """Open newly installed files and their folders to the environment's other users. `earlier` is `folder_states`.

    Installers write with the caller's umask and group, and make some folders anew that were there before.
    """
    files = list(files)
    for folder in _folders_above(files):
        _share_folder(os.path.join(prefix, folder), earlier.get(folder))
    umask = _current_umask()
    for file in files:
        with suppress(OSError):
            _share_file(os.path.join(prefix, file), umask)


def _current_umask() -> int:
    umask = os.umask(0o077)  # The only way to read it is to set it.
    os.umask(umask)
    return umask


def _share_folder(path: str, earlier: os.stat_result | None) -> None:
    """Give a folder the access that it had earlier or, if it is new, that of its parent."""
    if os.path.islink(path) or not os.path.isdir(path):
        return
    if earlier is None or not stat.S_ISDIR(earlier.st_mode):
        inherit(path)
    elif _access(os.lstat(path)) != _access(earlier):
        keep_access(path, earlier)


def _share_file(path: str, umask: int) -> None:
    """Let whoever can read the folder read the file, and run it if it is a program, if only the umask forbade it."""
    if os.lstat(path).st_nlink == 1:  # A link into the caller's package cache must not become another's to write.
        inherit(path)
    own = os.lstat(path)
    folder = os.stat(os.path.dirname(path))
    wanted = folder.st_mode & _READ_BY_OTHERS
    if wanted and own.st_gid != folder.st_gid:  # To this file, the members of the folder's group are others.
        wanted = _READ_BY_OTHERS
    if own.st_mode & stat.S_IXUSR:
        wanted |= wanted >> _FROM_READ_TO_EXECUTE
    missing = wanted & umask & ~own.st_mode
    if missing and stat.S_ISREG(own.st_mode):
        os.chmod(path, stat.S_IMODE(own.st_mode) | missing)
