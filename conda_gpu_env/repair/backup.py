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
from ..native.files import files_in_use
from ..posix.files import keep_access
from .files import relative_path

# What conda, mamba, uv or the hooks' installer leaves, when killed, beside the files that it was working on.
_DEBRIS = re.compile(r".+\.(c~|conda_trash|mamba_trash)|\.condatmp|\.tmp(\w{6}|-[0-9a-f]{12})|conda-meta\.lock")
# A file in __pycache__, such as module.cpython-311.opt-1.pyc, or the draft of one.
_BYTECODE = re.compile(r"(?P<module>.+)\.[a-z]+-?\d+(\.opt-\d)?\.pyc(\.\d+)?")
_WHOLLY_GENERATED = ("__pycache__", ".dist-info")
_LONGEST_NAME_IN_COPY = 40
# pip sets a folder aside by writing "~" and up to two more signs over the start of its name.
_OVERWRITTEN_BY_PIP = 3


class Backup(NamedTuple):
    """What was there before a step. Paths are relative to the prefix, so that a renamed environment can be restored."""

    saved: tuple[str, ...] = ()  # These were copied. A copy's name starts with its position here.
    absent: tuple[str, ...] = ()  # The step may make these files.
    new_folders: tuple[str, ...] = ()  # The step may make these folders.
    older_debris: tuple[str, ...] = ()  # These were there before the step, so they are not ours to delete.

    @property
    def paths(self) -> tuple[str, ...]:
        """Every file that the step may touch."""
        return (*self.saved, *self.absent)


def copy_name(position: int, path: str) -> str:
    """The name of a saved file's copy. The position makes it unique, and the rest helps a person to find it."""
    return f"{position}-{os.path.basename(path)[-_LONGEST_NAME_IN_COPY:]}"


def files_under(prefix: str, path: str) -> Iterator[str]:
    """The path itself if it is a file or a link, or else every file and link in that folder, relative to the prefix."""
    top = os.path.join(prefix, path)
    if not _is_folder(top):
        yield relative_path(top, prefix)
        return
    for name in os.listdir(top):
        yield from files_under(prefix, os.path.join(top, name))


def _is_folder(path: str) -> bool:
    """Whether the path is a folder, and not a link to one."""
    return os.path.isdir(path) and not os.path.islink(path)


def _listing(folder: str) -> list[str]:
    """The names in a folder, or none if there is no such folder."""
    try:
        return os.listdir(folder)
    except (FileNotFoundError, NotADirectoryError):
        return []


def _resolver(prefix: str) -> Callable[[str], str]:
    """A function that gives a relative path as it is once the links among its folders are followed."""
    root = os.path.realpath(prefix)

    @functools.cache
    def real_folder(folder: str) -> str:
        return relative_path(os.path.realpath(os.path.join(root, folder)), root)

    def resolve(path: str) -> str:
        folder, name = os.path.split(path)
        return os.path.normpath(os.path.join(real_folder(folder), name))

    return resolve


def is_inside(path: str) -> bool:
    """Whether a path is relative, and names something below the folder that it is relative to."""
    return not os.path.isabs(path) and os.pardir not in path.split(os.sep) and os.path.normpath(path) != os.curdir


def _names_by_folder(paths: Iterable[str]) -> dict[str, set[str]]:
    """Each folder on the way to these paths, with the names in it that are on that way."""
    folders: dict[str, set[str]] = defaultdict(set)
    for path in paths:
        folder, name = os.path.split(path)
        while name and name not in folders[folder]:
            folders[folder].add(name)
            folder, name = os.path.split(folder)
    return folders


def _bytecode(prefix: str, folders: dict[str, set[str]]) -> Iterator[str]:
    """The compiled files that exist for the modules named in `folders`."""
    for folder, names in folders.items():
        for cached in _listing(os.path.join(prefix, folder, "__pycache__")):
            compiled = _BYTECODE.fullmatch(cached)
            if compiled and f"{compiled['module']}.py" in names:
                yield os.path.join(folder, "__pycache__", cached)


def _debris(prefix: str, folders: dict[str, set[str]]) -> Iterator[str]:
    """The temporary files and folders that a killed installer may have left in `folders`."""
    for folder, names in folders.items():
        kept_parts = {_as_pip_keeps_it(name) for name in names}
        for name in set(_listing(os.path.join(prefix, folder))) - names:
            was_set_aside = name.startswith("~") and _as_pip_keeps_it(name) in kept_parts
            if was_set_aside or _DEBRIS.fullmatch(name):
                yield os.path.join(folder, name)


def _as_pip_keeps_it(name: str) -> tuple[int, str]:
    """What stays of a folder's name when pip sets the folder aside: its length and its end."""
    return len(name), name[_OVERWRITTEN_BY_PIP:]


def duplicate(source: str, destination: str, *, may_link: bool) -> None:
    """Make a hard link if that is allowed and possible, and otherwise a copy with the same owner and mode."""
    if may_link:
        with suppress(OSError):  # Not every file system has hard links.
            os.link(source, destination, follow_symlinks=False)
            return
    # This is what shutil.copy2 does, except that on Windows that needs a call which Wine lacks.
    shutil.copyfile(source, destination, follow_symlinks=False)
    shutil.copystat(source, destination, follow_symlinks=False)
    keep_access(destination, os.lstat(source))


def save(prefix: str, folder: str, unlinked: Iterable[str], written: Iterable[str]) -> Backup:
    """Copy into `folder` the files that a step may touch, and note which of them are not there yet.

    A hard link is enough for a file that will be `unlinked`. One that is `written` may be changed in place.
    """
    resolve = _resolver(prefix)
    as_spelt = {os.path.normpath(path) for path in written}
    linkable = set(map(resolve, unlinked))
    touched = linkable | set(map(resolve, as_spelt))
    for path in touched:
        if not is_inside(path):
            raise GpuEnvError(f"{os.path.normpath(os.path.join(prefix, path))} lies outside the environment")
    folders = _names_by_folder(touched)
    linkable.update(_bytecode(prefix, folders))
    files = {path for path in touched | linkable if not _is_folder(os.path.join(prefix, path))}
    saved = sorted(path for path in files if os.path.lexists(os.path.join(prefix, path)))
    make_folder(folder)
    for position, path in enumerate(saved):
        copy = os.path.join(folder, copy_name(position, path))
        duplicate(os.path.join(prefix, path), copy, may_link=path in linkable)
    # A link to a folder may give way to a real folder, so a path also counts as it was spelt.
    through_links = {path for path in as_spelt if is_inside(path) and resolve(path) != path}
    absent = files.difference(saved) | through_links
    return Backup(
        saved=tuple(saved),
        absent=tuple(sorted(absent)),
        new_folders=tuple(_new_folders(prefix, files, absent)),
        older_debris=tuple(_debris(prefix, folders)),
    )


def _new_folders(prefix: str, files: Iterable[str], absent: Iterable[str]) -> list[str]:
    """The missing folders that would hold the absent files, or the bytecode of any of the files."""
    folders = set(_names_by_folder(absent))
    folders |= {os.path.join(os.path.dirname(path), "__pycache__") for path in files if path.endswith(".py")}
    return sorted(path for path in folders if path and not _is_folder(os.path.join(prefix, path)))


def require_not_in_use(prefix: str, paths: Iterable[str]) -> None:
    """Raise GpuEnvError if a running program keeps one of these files from being replaced, as on Windows."""
    in_use = files_in_use(os.path.normpath(os.path.join(prefix, path)) for path in paths)
    if in_use:
        others = f" and {len(in_use) - 1} more" if len(in_use) > 1 else ""
        raise GpuEnvError(
            f"could not go on, because a running program is using {in_use[0]}{others}. Nothing was replaced. Close "
            "every Python, Jupyter kernel and IDE that uses this environment, or another with the same package, "
            "and run the command again"
        )


def to_be_restored(prefix: str, folder: str, backup: Backup) -> Iterator[str]:
    """The paths that `restore` would delete or put back."""
    yield from backup.absent
    for position, path in enumerate(backup.saved):
        if not _is_untouched(os.path.join(folder, copy_name(position, path)), os.path.join(prefix, path)):
            yield path


def _is_untouched(copy: str, place: str) -> bool:
    """Whether the file is still the very one of which the copy is a hard link."""
    return os.path.lexists(place) and os.path.samestat(os.lstat(copy), os.lstat(place))


def missing_copies(folder: str, backup: Backup) -> list[str]:
    """The saved paths whose copies are no longer in `folder`."""
    present = set(_listing(folder))
    return [path for position, path in enumerate(backup.saved) if copy_name(position, path) not in present]


def restore(prefix: str, folder: str, backup: Backup) -> None:
    """Put the environment's files back as they were saved. This can be repeated after an interruption.

    It deletes first, because that makes room on a full disk.
    """
    _delete_what_is_new(prefix, backup)
    to_put_back = []
    for position, path in enumerate(backup.saved):
        copy = os.path.join(folder, copy_name(position, path))
        place = os.path.join(prefix, path)
        if not _is_untouched(copy, place):
            _unlink(place)
            to_put_back.append((copy, place))
    for copy, place in to_put_back:
        make_folder(os.path.dirname(place))
        duplicate(copy, place, may_link=True)


def _delete_what_is_new(prefix: str, backup: Backup) -> None:
    """Delete the files, debris and folders that the step has made. Nothing is deleted through a link."""
    resolve = _resolver(prefix)

    def not_through_links(paths: Iterable[str]) -> list[str]:
        return [os.path.join(prefix, path) for path in paths if resolve(path) == path]

    folders = _names_by_folder(backup.paths)
    for path in not_through_links([*backup.absent, *_bytecode(prefix, folders)]):
        if not _is_folder(path):
            _unlink(path)
    for path in not_through_links(set(_debris(prefix, folders)).difference(backup.older_debris)):
        delete(path)
    deepest_first = sorted(backup.new_folders, reverse=True)
    for path in filter(_is_folder, not_through_links(deepest_first)):
        if path.endswith(_WHOLLY_GENERATED):
            shutil.rmtree(path)
        elif not os.listdir(path):
            os.rmdir(path)


def delete(path: str) -> None:
    """Delete a file or a link if it is there, or a folder with all that it holds."""
    if _is_folder(path):
        shutil.rmtree(path)
    else:
        _unlink(path)


def _unlink(path: str) -> None:
    with suppress(FileNotFoundError, NotADirectoryError):
        os.unlink(path)
