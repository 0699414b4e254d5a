"""A project's manifest and lock file in the journal. `fix` changes no other file outside an environment."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ..errors import GpuEnvError
from ..posix.files import replace_file
from ..target.projects import MANIFESTS
from .backup import duplicate
from .files import digest, read_or_empty, write_back

_LOCK_FILES = ("uv.lock", "pixi.lock", "poetry.lock")
_MISSING = digest(b"")


class FileEdit(NamedTuple):
    """The content of one of a project's files before and after a step. A missing file has none."""

    path: str
    before: bytes
    after: bytes

    @property
    def is_lock_file(self) -> bool:
        """Whether the tool writes the file, and not the user."""
        return os.path.basename(self.path) in _LOCK_FILES

    def write(self) -> None:
        """Give the file its new content, through a link if it is one."""
        replace_file(os.path.realpath(self.path), self.after)


class ProjectFile(NamedTuple):
    """An edited file as the journal has it, with the digests of its content before and after the step."""

    path: str  # It is relative to the prefix if the project holds the environment, so that both can move together.
    before: str
    after: str


def checked_project_file(row: Any) -> ProjectFile:
    """Read a journal's row. Raises ValueError if it names any other kind of file."""
    file = ProjectFile(*map(str, row))
    if os.path.basename(file.path) not in (*MANIFESTS, *_LOCK_FILES):
        raise ValueError(f"{file.path} is not a project's manifest or lock file")
    return file


def _place(prefix: str, file: ProjectFile) -> str:
    return os.path.normpath(os.path.join(os.path.realpath(prefix), file.path))


def _copy(folder: str, position: int, path: str) -> str:
    return os.path.join(folder, f"project-{position}-{os.path.basename(path)}")


def save(prefix: str, folder: str, edits: Sequence[FileEdit]) -> tuple[ProjectFile, ...]:
    """Copy into `folder` the files that are about to be edited. Raises GpuEnvError if one has changed meanwhile."""
    real_prefix = os.path.realpath(prefix)
    paths = [os.path.join(os.path.realpath(os.path.dirname(edit.path)), os.path.basename(edit.path)) for edit in edits]
    is_inside_project = any(real_prefix.startswith(os.path.dirname(path) + os.sep) for path in paths)
    files = []
    for position, (edit, path) in enumerate(zip(edits, paths)):
        if read_or_empty(path) != edit.before:
            raise GpuEnvError(f"{edit.path} has changed since the plan was made")
        if edit.before:
            duplicate(os.path.realpath(path), _copy(folder, position, path), may_link=False)
        stored_path = os.path.relpath(path, real_prefix) if is_inside_project else path
        files.append(ProjectFile(stored_path, before=digest(edit.before), after=digest(edit.after)))
    return tuple(files)


def obstacles(prefix: str, folder: str, files: Sequence[ProjectFile]) -> Iterator[str]:
    """Each reason why the files can't be put back, as a clause that can follow "because"."""
    for position, file in enumerate(files):
        place = _place(prefix, file)
        copy = _copy(folder, position, place)
        if digest(read_or_empty(copy)) != file.before:
            yield f"the copy of {place} is gone from {folder}"
        elif digest(read_or_empty(place)) not in (file.before, file.after):
            yield f"{place} has been edited since" + (f"; the original is {copy}" if os.path.exists(copy) else "")


def restore(prefix: str, folder: str, files: Sequence[ProjectFile]) -> None:
    """Put the files back as they were saved. This can be repeated after an interruption."""
    for position, file in enumerate(files):
        place = _place(prefix, file)
        if digest(read_or_empty(place)) == file.before:
            continue
        if file.before == _MISSING:
            os.unlink(place)
        else:
            write_back(os.path.realpath(place), read_or_empty(_copy(folder, position, place)))
