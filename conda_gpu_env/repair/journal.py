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
from .state import STATE_FOLDER

FORMAT = 1
_FILE = "journal.json"
_BEING_UNDONE = ".undoing"


@dataclass
class Entry:
    number: int  # names the folder of its copies
    summaries: tuple[str, ...]
    backup: Backup
    outgoing: tuple[Package, ...] = ()
    incoming: tuple[Package, ...] = ()
    digests: dict[str, tuple[str, str]] = field(default_factory=dict)  # of each edited file, before and after
    history: Mark | None = None
    hooks: bool = False
    settled: bool = False  # until then, the next run takes the step back


@dataclass
class Journal:
    folder: str
    packages: frozenset[Package]  # the environment as this fix last knew it
    site: str  # changes when Python moves to another minor
    entries: list[Entry] = field(default_factory=list)
    closed: bool = False  # an open journal is continued by the next fix

    @property
    def unsettled(self) -> list[Entry]:
        return [entry for entry in self.entries if not entry.settled]

    def copies(self, number: int) -> str:
        return os.path.join(self.folder, f"step-{number}")

    def settle(self, packages: frozenset[Package]) -> None:
        """The steps so far stand."""
        settled = replace(self, packages=packages, entries=[replace(entry, settled=True) for entry in self.entries])
        settled.write()  # first, so that after a failure they are still taken back
        self.packages, self.entries = settled.packages, settled.entries

    def forget(self, entry: Entry) -> None:
        """The step has been taken back. Its copies stay until the journal on disk no longer lists it."""
        self.packages = self.packages.difference(entry.incoming).union(entry.outgoing)
        self.entries.remove(entry)
        self.write()

    def unsettle(self, entries: Sequence[Entry]) -> None:
        """Marks steps as being taken back. A mark is an empty file, for which even a full disk has room."""
        for entry in entries:
            entry.settled = False
            open(self.copies(entry.number) + _BEING_UNDONE, "ab").close()

    def write(self) -> None:
        """A journal with no entries is deleted."""
        if not self.entries:
            _delete(self.folder)
            return
        entries = [vars(entry) | {"backup": entry.backup._asdict()} for entry in self.entries]
        document = {"packages": sorted(self.packages), "site": self.site, "entries": entries, "closed": self.closed}
        replace_file(os.path.join(self.folder, _FILE), json.dumps({"format": FORMAT, **document}).encode())
        self._drop_leftovers()

    def _drop_leftovers(self) -> None:
        """Deletes the copies of the steps that are no longer listed, and the marks, which the journal now holds."""
        listed = {self.copies(entry.number) for entry in self.entries}
        for path in glob.glob(os.path.join(glob.escape(self.folder), "step-*")):
            if path.endswith(_BEING_UNDONE):
                os.unlink(path)
            elif path not in listed:
                shutil.rmtree(path, ignore_errors=True)


def _delete(folder: str) -> None:
    """The journal goes first: one that outlived its copies could be neither undone nor got rid of."""
    if os.path.exists(os.path.join(folder, _FILE)):
        os.unlink(os.path.join(folder, _FILE))
    shutil.rmtree(folder, ignore_errors=True)


def _folders(prefix: str) -> list[str]:
    """One for each fix, the oldest first."""
    state = os.path.join(prefix, STATE_FOLDER)
    numbers = filter(str.isdecimal, os.listdir(state) if os.path.isdir(state) else ())
    return [os.path.join(state, number) for number in sorted(numbers, key=int)]


def next_folder(prefix: str) -> str:
    number = max((int(os.path.basename(folder)) for folder in _folders(prefix)), default=0) + 1
    return os.path.join(prefix, STATE_FOLDER, str(number))


def downloads_folder(prefix: str) -> str:
    """In the environment, because /tmp is often too small for CUDA."""
    return os.path.join(prefix, STATE_FOLDER, "downloads")


def sweep(prefix: str) -> None:
    """Deletes what a killed run had gathered for a step that it never began."""
    shutil.rmtree(downloads_folder(prefix), ignore_errors=True)
    for folder in _folders(prefix):
        if not os.path.exists(os.path.join(folder, _FILE)):
            _delete(folder)


def _packages(rows: Any) -> tuple[Package, ...]:
    return tuple(Package(installer, str(name), str(version), str(build)) for installer, name, version, build in rows)


def _entry(row: Any) -> Entry:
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
        history=Mark(str(row["history"][0]), int(row["history"][1])) if row["history"] else None,
        hooks=bool(row["hooks"]),
        settled=bool(row["settled"]),
    )


def latest(prefix: str) -> Journal | None:
    for folder in reversed(_folders(prefix)):
        path = os.path.join(folder, _FILE)
        if not os.path.exists(path):
            continue
        try:
            document = json.loads(read_or_empty(path))
            if document["format"] > FORMAT:
                raise InputError(f"{path} was written by a newer conda-gpu-env; use that one, or update this one")
            packages, entries = frozenset(_packages(document["packages"])), list(map(_entry, document["entries"]))
            journal = Journal(folder, packages, str(document["site"]), entries, bool(document["closed"]))
        except (ValueError, KeyError, TypeError, AttributeError, IndexError, RecursionError) as error:
            raise InputError(
                f"the journal {path} is damaged ({error}), so that fix can't be taken back; "
                f"move {folder}, which holds its copies, out of the way to go on"
            ) from error
        for entry in journal.entries:
            if os.path.exists(journal.copies(entry.number) + _BEING_UNDONE):
                entry.settled = False
        return journal
    return None
