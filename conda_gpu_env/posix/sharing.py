"""Keeps a shared environment shared: what a repair writes serves its other users, whoever runs it, with any umask."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterable
from contextlib import suppress

from ..activation.posix.ownership import inherit
from .files import keep_access

_READ_BY_OTHERS = stat.S_IRGRP | stat.S_IROTH


def _folders_above(paths: Iterable[str]) -> list[str]:
    """Parents before their children."""
    folders: set[str] = set()
    for path in paths:
        while (path := os.path.dirname(path)) and path not in folders:
            folders.add(path)
    return sorted(folders)


def folder_states(prefix: str, paths: Iterable[str]) -> dict[str, os.stat_result]:
    """The state of each existing folder above these paths, to be taken before an installer runs."""
    states = {}
    for folder in _folders_above(paths):
        with suppress(OSError):
            states[folder] = os.lstat(os.path.join(prefix, folder))
    return states


def _access(state: os.stat_result) -> tuple[int, int, int]:
    return state.st_uid, state.st_gid, state.st_mode


def share_installed(prefix: str, files: Iterable[str], earlier: dict[str, os.stat_result]) -> None:
    """Installers write with the caller's umask and group, and make some folders anew that were there before."""
    files = list(files)
    for folder in _folders_above(files):
        path = os.path.join(prefix, folder)
        if os.path.islink(path) or not os.path.isdir(path):
            continue
        if folder not in earlier or not stat.S_ISDIR(earlier[folder].st_mode):
            inherit(path)
        elif _access(os.lstat(path)) != _access(earlier[folder]):
            keep_access(path, earlier[folder])
    umask = os.umask(0o077)
    os.umask(umask)
    for file in files:
        with suppress(OSError):
            _share_file(os.path.join(prefix, file), umask)


def _share_file(path: str, umask: int) -> None:
    """Whoever can read the folder can read the file, if only the umask kept them from it."""
    if os.lstat(path).st_nlink == 1:  # a link into the caller's package cache must not become another's to write
        inherit(path)
    own, folder = os.lstat(path), os.stat(os.path.dirname(path))
    readers = folder.st_mode & _READ_BY_OTHERS
    if own.st_gid != folder.st_gid and readers:
        readers = _READ_BY_OTHERS
    runners = readers >> 2 if own.st_mode & stat.S_IXUSR else 0
    missing = (readers | runners) & umask & ~own.st_mode
    if missing and stat.S_ISREG(own.st_mode):
        os.chmod(path, stat.S_IMODE(own.st_mode) | missing)
