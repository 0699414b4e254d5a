"""Taking steps back, for a rollback, a recovery or `undo`, without harming what the user has done since."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from ..activation import installation
from ..activation.packages.environment import canonical
from ..errors import GpuEnvError
from ..installers.packages import Incoming, paired
from ..posix.signals import uninterrupted
from . import backup, history
from .conda_steps import BYPRODUCTS
from .files import digest, is_out_of_space, read_or_empty
from .inventory import Installed, Inventory
from .journal import Entry, Journal
from .steps import package_action


class Reversal(NamedTuple):
    entries: tuple[Entry, ...]  # to take back, the last first
    kept: tuple[tuple[Entry, str], ...]  # those that must stay, each with the reason
    since: tuple[str, ...]  # what others have changed


def _newcomers(journal: Journal, inventory: Inventory) -> list[Installed]:
    """The packages that someone else has installed."""
    known = journal.packages.union(*(entry.incoming + entry.outgoing for entry in journal.entries))
    half_written = {path for entry in journal.unsettled for path in entry.backup.paths}
    half_written |= set(map(os.path.dirname, half_written))
    return [item for item in inventory.own if item.package not in known and item.record not in half_written]


def _changes_since(journal: Journal, inventory: Inventory) -> Iterator[str]:
    gone = journal.packages.difference(inventory.packages, *(entry.outgoing for entry in journal.unsettled))
    come = inventory.packages - journal.packages
    if journal.unsettled:
        come = frozenset(item.package for item in _newcomers(journal, inventory))
    for installer in ("conda", "pip"):
        outgoing = [package for package in gone if package.installer == installer]
        for change in paired(outgoing, [Incoming(package) for package in come if package.installer == installer]):
            yield package_action(change).summary


def _obstacles(entry: Entry, journal: Journal, inventory: Inventory, newcomers: Sequence[Installed]) -> Iterator[str]:
    for path in backup.missing_copies(journal.copies(entry.number), entry.backup):
        yield f"the copy of {path} is gone from {journal.copies(entry.number)}"
    if (entry.incoming or entry.outgoing) and inventory.site != journal.site:
        yield "Python has moved to another version since"
    names = {canonical(package.name) for package in entry.incoming + entry.outgoing}
    added = names.difference(canonical(package.name) for package in entry.outgoing)
    # Wheels of one namespace all carry its empty __init__.py.
    paths = {path for path in entry.backup.paths if not os.path.basename(path).startswith("__init__.")}
    for item in newcomers:
        if canonical(item.package.name) in names:
            yield f"{item.package} has been installed since"
        elif item.needs & added:
            yield f"{item.package}, installed since, needs {' and '.join(sorted(item.needs & added))}"
        elif not entry.hooks and not paths.isdisjoint(item.files()):
            yield f"{item.package}, installed since, has some of the same files"
    for path, digests in entry.digests.items():
        content = read_or_empty(os.path.join(inventory.prefix, path))
        if digest(content) not in digests and (content or entry.settled):
            copy = os.path.join(journal.copies(entry.number), backup.copy_name(0, path))
            yield f"{path} has been edited since; the original is {copy}"


def plan_reversal(journal: Journal, entries: Sequence[Entry], inventory: Inventory) -> Reversal:
    newcomers = _newcomers(journal, inventory)
    reverted: list[Entry] = []
    kept: list[tuple[Entry, str]] = []
    for entry in reversed(entries):
        reason = next(_obstacles(entry, journal, inventory, newcomers), "")
        later = {path for other, _ in kept for path in other.backup.paths if path not in BYPRODUCTS}
        if not reason and not later.isdisjoint(entry.backup.paths):
            reason = "a later step, which stays, changed the same files"
        if reason:
            kept.append((entry, reason))
        else:
            reverted.append(entry)
    if any(entry.digests for entry, _ in kept):
        needed = [entry for entry in reverted if entry.hooks and entry.settled]
        kept += [(entry, "they do the work of a line or variable that stays disabled") for entry in needed]
        reverted = [entry for entry in reverted if entry not in needed]
    return Reversal(tuple(reverted), tuple(kept), tuple(_changes_since(journal, inventory)))


@contextmanager
def _unless_out_of_space() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if not is_out_of_space(error):
            raise


@uninterrupted()
def revert(prefix: str, journal: Journal, reversal: Reversal) -> None:
    """The journal always says what is left to do, so a killed reversal is finished by the next run.

    On a full disk it may also list steps that have been taken back. Doing those again is harmless.
    """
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
        standing = "".join(f"\n  {summary}" for left in journal.entries for summary in left.summaries)
        raise GpuEnvError(
            f"could not put the files back ({error}). Mend that, and run undo. "
            f"Until then these stand, whole or in part:{standing}"
        ) from error


def _take_back(prefix: str, journal: Journal, entry: Entry) -> None:
    if entry.hooks:
        installation.remove_hooks(prefix)
    backup.restore(prefix, journal.copies(entry.number), entry.backup)
    if entry.history:
        history.forget(prefix, entry.history)
