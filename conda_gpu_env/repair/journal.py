"""The record of one fix: what each step was about to do, written before it did it."""

from __future__ import annotations

import glob
import json
import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ..errors import InputError
from ..installers.packages import Package
from ..posix.files import replace_file
from .backup import Backup, is_inside
from .files import read_or_empty
from .history import Mark
from .project_files import ProjectFile, checked_project_file
from .state import STATE_FOLDER

# Format 2 adds a project's files to a step. A journal that has none is still written in format 1, which the first
# release can undo.
FORMAT = 2
_FORMAT_WITHOUT_PROJECTS = 1
_FILE = "journal.json"
_BEING_UNDONE = ".undoing"


@dataclass
class Entry:
    """One step of a fix, with all that is needed to take it back. Its fields are the keys in the journal's file."""

    number: int  # This names the folder of the step's copies.
    summaries: tuple[str, ...]
    backup: Backup
    outgoing: tuple[Package, ...] = ()
    incoming: tuple[Package, ...] = ()
    # Each edited file has the digests of its content before and after the step.
    digests: dict[str, tuple[str, str]] = field(default_factory=dict)
    history: Mark | None = None
    hooks: bool = False  # This is true for the step that sets up the hooks.
    settled: bool = False  # Until its whole plan has succeeded, the next run takes the step back.
    project_files: tuple[ProjectFile, ...] = ()


@dataclass
class Journal:
    """The steps of one fix. Its folder holds the journal's file, and a folder of copies for each step."""

    folder: str
    packages: frozenset[Package]  # These are the environment's packages as this fix last knew them.
    site: str  # The folder site-packages changes when Python moves to another minor.
    entries: list[Entry] = field(default_factory=list)
    closed: bool = False  # An open journal is continued by the next fix.

    @property
    def unsettled(self) -> list[Entry]:
        """The steps that were begun, or were being taken back, and that do not stand yet."""
        return [entry for entry in self.entries if not entry.settled]

    @property
    def last_number(self) -> int:
        """The number of the latest step, or 0 if there is none."""
        return max((entry.number for entry in self.entries), default=0)

    def copies(self, number: int) -> str:
        """The folder that holds the copies for the step with this number."""
        return os.path.join(self.folder, f"step-{number}")

    def settle(self, packages: frozenset[Package]) -> None:
        """Record that the steps so far stand, and that the environment now has these packages."""
        settled = replace(self, packages=packages, entries=[replace(entry, settled=True) for entry in self.entries])
        settled.write()  # This comes first, so that the steps are still taken back if it fails.
        self.packages = settled.packages
        self.entries = settled.entries

    def forget(self, entry: Entry) -> None:
        """Drop a step that has been taken back. Its copies stay until the journal on disk no longer lists it."""
        self.packages = self.packages.difference(entry.incoming).union(entry.outgoing)
        self.entries.remove(entry)
        self.write()

    def unsettle(self, entries: Sequence[Entry]) -> None:
        """Mark steps as being taken back. A mark is an empty file, for which even a full disk has room."""
        for entry in entries:
            entry.settled = False
            open(self.copies(entry.number) + _BEING_UNDONE, "ab").close()

    def write(self) -> None:
        """Save the journal, or delete it if it has no entries."""
        if not self.entries:
            _delete(self.folder)
            return
        document = {
            "format": FORMAT if any(entry.project_files for entry in self.entries) else _FORMAT_WITHOUT_PROJECTS,
            "packages": sorted(self.packages),
            "site": self.site,
            "entries": [{**vars(entry), "backup": entry.backup._asdict()} for entry in self.entries],
            "closed": self.closed,
        }
        replace_file(os.path.join(self.folder, _FILE), json.dumps(document).encode())
        self._drop_leftovers()

    def _drop_leftovers(self) -> None:
        """Delete the copies of the steps that are no longer listed, and the marks, which the journal now holds."""
        listed = {self.copies(entry.number) for entry in self.entries}
        for path in glob.glob(os.path.join(glob.escape(self.folder), "step-*")):
            if path.endswith(_BEING_UNDONE):
                os.unlink(path)
            elif path not in listed:
                shutil.rmtree(path, ignore_errors=True)


def _delete(folder: str) -> None:
    """Delete a fix's folder. The journal goes first, because one that outlived its copies could never be undone."""
    if os.path.exists(os.path.join(folder, _FILE)):
        os.unlink(os.path.join(folder, _FILE))
    shutil.rmtree(folder, ignore_errors=True)


def _folders(prefix: str) -> list[str]:
    """The folder of each fix, the oldest first."""
    state = os.path.join(prefix, STATE_FOLDER)
    if not os.path.isdir(state):
        return []
    numbers = [name for name in os.listdir(state) if name.isdecimal()]
    return [os.path.join(state, number) for number in sorted(numbers, key=int)]


def next_folder(prefix: str) -> str:
    """The folder for the journal of a new fix."""
    number = max((int(os.path.basename(folder)) for folder in _folders(prefix)), default=0) + 1
    return os.path.join(prefix, STATE_FOLDER, str(number))


def downloads_folder(prefix: str) -> str:
    """The folder for a plan's downloads. It is in the environment, because /tmp is often too small for CUDA."""
    return os.path.join(prefix, STATE_FOLDER, "downloads")


def sweep(prefix: str) -> None:
    """Delete what a killed run had gathered for a step that it never began."""
    shutil.rmtree(downloads_folder(prefix), ignore_errors=True)
    for folder in _folders(prefix):
        if not os.path.exists(os.path.join(folder, _FILE)):
            _delete(folder)


def _packages(rows: Any) -> tuple[Package, ...]:
    return tuple(
        Package(installer=installer, name=str(name), version=str(version), build=str(build))
        for installer, name, version, build in rows
    )


def _mark(row: Any) -> Mark:
    words, earlier, *_ = row
    return Mark(str(words), int(earlier))


def _entry(row: Any) -> Entry:
    """Read one step. Raises ValueError if it names a path outside the environment."""
    backup = Backup(**{key: tuple(row["backup"][key]) for key in Backup._fields})
    digests = {path: (before, after) for path, (before, after) in row["digests"].items()}
    for path in (*backup.paths, *backup.new_folders, *digests):
        if not is_inside(path):
            raise ValueError(f"{path} is not in the environment")
    return Entry(
        number=int(row["number"]),
        summaries=tuple(map(str, row["summaries"])),
        backup=backup,
        outgoing=_packages(row["outgoing"]),
        incoming=_packages(row["incoming"]),
        digests=digests,
        history=_mark(row["history"]) if row["history"] else None,
        hooks=bool(row["hooks"]),
        settled=bool(row["settled"]),
        project_files=tuple(map(checked_project_file, row.get("project_files", ()))),
    )


def _read(folder: str) -> Journal:
    """The journal in this folder. Raises InputError if it is damaged, or too new."""
    path = os.path.join(folder, _FILE)
    try:
        document = json.loads(read_or_empty(path))
        if document["format"] > FORMAT:
            raise InputError(f"{path} was written by a newer conda-gpu-env; use that one, or update this one")
        journal = Journal(
            folder=folder,
            packages=frozenset(_packages(document["packages"])),
            entries=[_entry(row) for row in document["entries"]],
            site=str(document["site"]),
            closed=bool(document["closed"]),
        )
    except (ValueError, KeyError, TypeError, AttributeError, IndexError, RecursionError) as error:
        raise InputError(
            f"the journal {path} is damaged ({error}), so that fix can't be taken back; "
            f"move {folder}, which holds its copies, out of the way to go on"
        ) from error
    for entry in journal.entries:
        if os.path.exists(journal.copies(entry.number) + _BEING_UNDONE):
            entry.settled = False
    return journal


def latest(prefix: str) -> Journal | None:
    """The journal of the environment's last fix, or None if there is no fix to take back."""
    for folder in reversed(_folders(prefix)):
        if os.path.exists(os.path.join(folder, _FILE)):
            return _read(folder)
    return None
