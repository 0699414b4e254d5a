"""Taking steps back, for a rollback, a recovery or `undo`, without harming what the user has done since."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from ..activation.native import installation
from ..activation.packages.environment import canonical
from ..errors import GpuEnvError
from ..installers.packages import Incoming, paired
from ..posix.signals import uninterrupted
from . import backup, history, project_files
from .conda_steps import BYPRODUCTS
from .files import digest, is_out_of_space, read_or_empty
from .inventory import Installed, Inventory
from .journal import Entry, Journal
from .steps import package_action


class Reversal(NamedTuple):
    """The plan for taking steps back."""

    entries: tuple[Entry, ...]  # These steps are taken back, the last first.
    kept: tuple[tuple[Entry, str], ...]  # These must stay, each for the reason given.
    since: tuple[str, ...]  # Each line tells of a change that someone else has made since.

    @property
    def summaries(self) -> list[str]:
        """The plan's lines for the steps that are taken back."""
        return [summary for entry in self.entries for summary in entry.summaries]

    @property
    def kept_summaries(self) -> list[str]:
        """The plan's lines for the steps that must stay."""
        return [summary for entry, _ in self.kept for summary in entry.summaries]


def _newcomers(journal: Journal, inventory: Inventory) -> list[Installed]:
    """The packages that someone else has installed."""
    known = set(journal.packages)
    for entry in journal.entries:
        known.update(entry.incoming, entry.outgoing)
    half_written = {path for entry in journal.unsettled for path in entry.backup.paths}
    half_written |= {os.path.dirname(path) for path in half_written}  # A wheel's record is a folder.
    return [item for item in inventory.own if item.package not in known and item.record not in half_written]


def _changes_since(journal: Journal, inventory: Inventory) -> Iterator[str]:
    """A line for each change to a package that someone else has made."""
    removed_by_us = {package for entry in journal.unsettled for package in entry.outgoing}
    gone = journal.packages - inventory.packages - removed_by_us
    if journal.unsettled:
        added = frozenset(item.package for item in _newcomers(journal, inventory))
    else:
        added = inventory.packages - journal.packages
    for installer in ("conda", "pip"):
        outgoing = [package for package in gone if package.installer == installer]
        incoming = [Incoming(package) for package in added if package.installer == installer]
        for change in paired(outgoing, incoming):
            yield package_action(change).summary


def _obstacles(entry: Entry, journal: Journal, inventory: Inventory, newcomers: Sequence[Installed]) -> Iterator[str]:
    """Each reason why the step can't be taken back, as a clause that can follow "because"."""
    copies = journal.copies(entry.number)
    for path in backup.missing_copies(copies, entry.backup):
        yield f"the copy of {path} is gone from {copies}"
    # An environment that had no Python may have got one from the fix itself.
    if (entry.incoming or entry.outgoing) and journal.site not in ("", inventory.site):
        yield "Python has moved to another version since"
    yield from _harm_to_newcomers(entry, newcomers)
    yield from project_files.obstacles(inventory.prefix, copies, entry.project_files)
    for path, known_digests in entry.digests.items():
        content = read_or_empty(os.path.join(inventory.prefix, path))
        lost_by_us = not content and not entry.settled  # A killed reversal may have deleted the file.
        if digest(content) not in known_digests and not lost_by_us:
            original = os.path.join(copies, backup.copy_name(0, path))  # An edit saves only this one file.
            yield f"{path} has been edited since; the original is {original}"


def _harm_to_newcomers(entry: Entry, newcomers: Sequence[Installed]) -> Iterator[str]:
    """A clause for each package, installed since, that taking the step back would damage."""
    outgoing = {canonical(package.name) for package in entry.outgoing}
    added = {canonical(package.name) for package in entry.incoming} - outgoing
    # Wheels of one namespace all carry its empty __init__.py.
    paths = {path for path in entry.backup.paths if not os.path.basename(path).startswith("__init__.")}
    for item in newcomers:
        if canonical(item.package.name) in outgoing | added:
            yield f"{item.package} has been installed since"
        elif item.needs & added:
            yield f"{item.package}, installed since, needs {' and '.join(sorted(item.needs & added))}"
        elif not entry.hooks and not paths.isdisjoint(item.files()):
            yield f"{item.package}, installed since, has some of the same files"


def plan_reversal(journal: Journal, entries: Sequence[Entry], inventory: Inventory) -> Reversal:
    """Sort these steps of the journal into those that can be taken back and those that must stay."""
    newcomers = _newcomers(journal, inventory)
    reverted: list[Entry] = []
    kept: list[tuple[Entry, str]] = []
    kept_paths: set[str] = set()
    for entry in reversed(entries):
        reason = next(_obstacles(entry, journal, inventory, newcomers), "")
        paths = [*entry.backup.paths, *(file.path for file in entry.project_files)]
        if not reason and not kept_paths.isdisjoint(paths):
            reason = "a later step, which stays, changed the same files"
        if reason:
            kept.append((entry, reason))
            kept_paths.update(path for path in paths if path not in BYPRODUCTS)
        else:
            reverted.append(entry)
    an_edit_stays = any(entry.digests for entry, _ in kept)
    if an_edit_stays:
        hooks = [entry for entry in reverted if entry.hooks and entry.settled]
        kept += [(entry, "they do the work of a line or variable that stays disabled") for entry in hooks]
        reverted = [entry for entry in reverted if entry not in hooks]
    return Reversal(entries=tuple(reverted), kept=tuple(kept), since=tuple(_changes_since(journal, inventory)))


@contextmanager
def _unless_out_of_space() -> Iterator[None]:
    """Give up on the block, and go on, if the disk is full."""
    try:
        yield
    except OSError as error:
        if not is_out_of_space(error):
            raise


@uninterrupted()
def revert(prefix: str, journal: Journal, reversal: Reversal) -> None:
    """Carry out a reversal. The journal always says what is left to do, so the next run finishes a killed one.

    On a full disk it may also list steps that have been taken back. Taking those back again is harmless.
    """
    for entry in reversal.entries:
        backup.require_not_in_use(prefix, backup.to_be_restored(prefix, journal.copies(entry.number), entry.backup))
    try:
        for entry, _ in reversal.kept:
            entry.settled = True
        with _unless_out_of_space():
            journal.unsettle([entry for entry in reversal.entries if entry.settled])
        with _unless_out_of_space():
            journal.write()
        for entry in reversal.entries:
            _take_back(prefix, journal, entry)
            with _unless_out_of_space():
                journal.forget(entry)
        journal.write()
    except OSError as error:
        standing = "".join(f"\n  {summary}" for entry in journal.entries for summary in entry.summaries)
        raise GpuEnvError(
            f"could not put the files back ({error}). Mend that, and run undo. "
            f"Until then these stand, whole or in part:{standing}"
        ) from error


def _take_back(prefix: str, journal: Journal, entry: Entry) -> None:
    """Put back the files and the history that one step changed."""
    if entry.hooks:
        installation.remove_hooks(prefix)
    backup.restore(prefix, journal.copies(entry.number), entry.backup)
    project_files.restore(prefix, journal.copies(entry.number), entry.project_files)
    if entry.history:
        history.forget(prefix, entry.history)
