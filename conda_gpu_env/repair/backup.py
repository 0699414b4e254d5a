"""Copies of the files that a step may touch, and putting them back with no installer and no network."""

from __future__ import annotations

import functools
import os
import re
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from ..activation.reading.files import make_folder
from ..errors import GpuEnvError
from ..posix.files import keep_access

# What conda, mamba, uv or the hooks' installer leaves, when killed, beside the files that it was working on.
_DEBRIS = re.compile(r".+\.(c~|conda_trash|mamba_trash)|\.condatmp|\.tmp(\w{6}|-[0-9a-f]{12})|conda-meta\.lock")
_BYTECODE = re.compile(r"(.+)\.[a-z]+-?\d+(\.opt-\d)?\.pyc(\.\d+)?")
_WHOLLY_GENERATED = ("__pycache__", ".dist-info")
_LONGEST_HINT = 40


class Backup(NamedTuple):
    """Paths are relative to the prefix, so that a renamed environment can still be restored."""

    saved: tuple[str, ...] = ()  # a copy's name starts with its position here
    absent: tuple[str, ...] = ()
    new_folders: tuple[str, ...] = ()
    older_debris: tuple[str, ...] = ()  # was there before, so is not ours to sweep

    @property
    def paths(self) -> tuple[str, ...]:
        return (*self.saved, *self.absent)


def copy_name(position: int, path: str) -> str:
    return f"{position}-{os.path.basename(path)[-_LONGEST_HINT:]}"


def files_under(prefix: str, path: str) -> Iterator[str]:
    """A file or link itself, or all that a folder holds."""
    top = os.path.join(prefix, path)
    if not _is_folder(top):
        yield os.path.relpath(top, prefix)
        return
    for name in os.listdir(top):
        yield from files_under(prefix, os.path.join(top, name))


def _is_folder(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


def _listing(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except (FileNotFoundError, NotADirectoryError):
        return []


def _resolver(prefix: str) -> Callable[[str], str]:
    """Gives a path as it is once the links among its folders are followed."""
    root = os.path.realpath(prefix)
    real_folder = functools.cache(lambda folder: os.path.relpath(os.path.realpath(os.path.join(root, folder)), root))
    return lambda path: os.path.normpath(os.path.join(real_folder(os.path.dirname(path)), os.path.basename(path)))


def is_inside(path: str) -> bool:
    return not os.path.isabs(path) and os.pardir not in path.split(os.sep) and os.path.normpath(path) != os.curdir


def _names_by_folder(paths: Iterable[str]) -> dict[str, set[str]]:
    folders: dict[str, set[str]] = defaultdict(set)
    for path in paths:
        while path and os.path.basename(path) not in folders[os.path.dirname(path)]:
            path, name = os.path.split(path)
            folders[path].add(name)
    return folders


def _bytecode(prefix: str, folders: dict[str, set[str]]) -> Iterator[str]:
    for folder, names in folders.items():
        for cached in _listing(os.path.join(prefix, folder, "__pycache__")):
            source = _BYTECODE.fullmatch(cached)
            if source and f"{source[1]}.py" in names:
                yield os.path.join(folder, "__pycache__", cached)


def _debris(prefix: str, folders: dict[str, set[str]]) -> Iterator[str]:
    for folder, names in folders.items():
        # pip sets a folder aside by writing "~" and up to two more signs over the start of its name.
        stashed = {(len(name), name[3:]) for name in names}
        for name in set(_listing(os.path.join(prefix, folder))) - names:
            if _DEBRIS.fullmatch(name) or (name.startswith("~") and (len(name), name[3:]) in stashed):
                yield os.path.join(folder, name)


def _duplicate(source: str, destination: str, link: bool) -> None:
    if link:
        with suppress(OSError):  # not every file system has hard links
            os.link(source, destination, follow_symlinks=False)
            return
    shutil.copy2(source, destination, follow_symlinks=False)
    keep_access(destination, os.lstat(source))


def save(prefix: str, folder: str, unlinked: Iterable[str], written: Iterable[str]) -> Backup:
    """A hard link is enough for files that will be `unlinked`; those `written` may be changed in place."""
    resolve = _resolver(prefix)
    spelt = {os.path.normpath(path) for path in written}
    linkable = set(map(resolve, unlinked))
    paths = linkable | set(map(resolve, spelt))
    for path in paths:
        if not is_inside(path):
            raise GpuEnvError(f"{os.path.normpath(os.path.join(prefix, path))} lies outside the environment")
    folders = _names_by_folder(paths)
    linkable.update(_bytecode(prefix, folders))
    paths = {path for path in paths | linkable if not _is_folder(os.path.join(prefix, path))}
    saved = sorted(path for path in paths if os.path.lexists(os.path.join(prefix, path)))
    make_folder(folder)
    for position, path in enumerate(saved):
        _duplicate(os.path.join(prefix, path), os.path.join(folder, copy_name(position, path)), path in linkable)
    # A link to a folder may give way to a real one, so a path counts as it was spelt too.
    absent = paths.difference(saved) | {path for path in spelt if is_inside(path) and resolve(path) != path}
    holders = set(_names_by_folder(absent))
    holders |= {os.path.join(os.path.dirname(path), "__pycache__") for path in paths if path.endswith(".py")}
    new_folders = [path for path in holders if path and not _is_folder(os.path.join(prefix, path))]
    return Backup(tuple(saved), tuple(sorted(absent)), tuple(sorted(new_folders)), tuple(_debris(prefix, folders)))


def missing_copies(folder: str, backup: Backup) -> list[str]:
    present = set(_listing(folder))
    return [path for position, path in enumerate(backup.saved) if copy_name(position, path) not in present]


def _unlink(path: str) -> None:
    with suppress(FileNotFoundError, NotADirectoryError):
        os.unlink(path)


def restore(prefix: str, folder: str, backup: Backup) -> None:
    """Can be repeated after an interruption. It deletes first, which makes room on a full disk."""
    resolve = _resolver(prefix)

    def direct(paths: Iterable[str]) -> list[str]:
        """Nothing is deleted through a link."""
        return [os.path.join(prefix, path) for path in paths if resolve(path) == path]

    folders = _names_by_folder(backup.paths)
    for path in direct([*backup.absent, *_bytecode(prefix, folders)]):
        if not _is_folder(path):
            _unlink(path)
    for path in direct(set(_debris(prefix, folders)).difference(backup.older_debris)):
        (shutil.rmtree if _is_folder(path) else _unlink)(path)
    for path in filter(_is_folder, direct(sorted(backup.new_folders, reverse=True))):
        if path.endswith(_WHOLLY_GENERATED):
            shutil.rmtree(path)
        elif not os.listdir(path):
            os.rmdir(path)
    changed = []
    for position, path in enumerate(backup.saved):
        copy, place = os.path.join(folder, copy_name(position, path)), os.path.join(prefix, path)
        if not (os.path.lexists(place) and os.path.samestat(os.lstat(copy), os.lstat(place))):
            _unlink(place)
            changed.append((copy, place))
    for copy, place in changed:
        make_folder(os.path.dirname(place))
        _duplicate(copy, place, link=True)
