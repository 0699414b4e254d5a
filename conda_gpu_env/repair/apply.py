"""Carrying a plan out: download everything, then for each step copy, write the journal, and run."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable, Iterator, Sequence

from ..activation.reading.files import make_folder
from ..credentials import without_secrets
from ..errors import GpuEnvError
from ..native.files import folder_states, share_installed
from . import backup, history, project_files
from .edits import Rewrite
from .files import digest
from .hooks import SetUpHooks
from .inventory import Inventory, read_inventory
from .journal import Entry, Journal, downloads_folder
from .plan import Plan
from .steps import Step, changes_of


def apply(plan: Plan, journal: Journal, announce: Callable[[str], None]) -> None:
    """Carry the plan out. On any exception, the steps that were begun are the journal's unsettled entries."""
    prefix = plan.inventory.prefix
    downloads = downloads_folder(prefix)
    folders = [os.path.join(downloads, str(position)) for position in range(len(plan.steps))]
    if any(change.new for change in changes_of(plan.steps)):
        announce("Downloading; the environment is not touched yet")
    try:
        make_folder(downloads)
        fetched = [step.fetch(folder) for step, folder in zip(plan.steps, folders)]
        inventory = read_inventory(prefix)
        if inventory.packages != plan.inventory.packages:
            raise GpuEnvError("another program changed the environment's packages after the plan was made")
        for step, fetched_paths in zip(plan.steps, fetched):
            backup.require_not_in_use(prefix, _touched(step, fetched_paths, inventory))
        for step, fetched_paths, folder in zip(plan.steps, fetched, folders):
            for action in step.actions:
                announce(action.summary)
            entry = _begin(step, fetched_paths, inventory, journal)
            folders_before = folder_states(prefix, entry.backup.paths)
            step.run(folder)
            if step.changes:
                inventory = read_inventory(prefix)
                _verify(step, inventory)
                share_installed(prefix, inventory.files_of(entry.incoming), folders_before)
    finally:
        shutil.rmtree(downloads, ignore_errors=True)
    journal.settle(inventory.packages)


def _touched(step: Step, fetched_paths: Sequence[str], inventory: Inventory) -> Iterator[str]:
    """The paths that the step may delete or write. They are worked out only if they are asked for."""
    footprint = step.footprint(inventory)
    yield from (*footprint.unlinked, *footprint.written, *fetched_paths)


def _begin(step: Step, fetched_paths: Sequence[str], inventory: Inventory, journal: Journal) -> Entry:
    """Copy what the step may touch, and enter the step in the journal."""
    number = journal.last_number + 1
    copies = journal.copies(number)
    shutil.rmtree(copies, ignore_errors=True)
    footprint = step.footprint(inventory)
    written = [*footprint.written, *fetched_paths]
    entry = Entry(
        number=number,
        summaries=tuple(without_secrets(action.summary) for action in step.actions),
        backup=backup.save(inventory.prefix, copies, unlinked=footprint.unlinked, written=written),
        outgoing=tuple(change.old for change in step.changes if change.old),
        incoming=tuple(change.new for change in step.changes if change.new),
        hooks=isinstance(step, SetUpHooks),
        project_files=project_files.save(inventory.prefix, copies, step.file_edits),
    )
    if isinstance(step, Rewrite):
        entry.digests = {step.path: (digest(step.before), digest(step.after))}
    if step.history_words:
        entry.history = history.mark(inventory.prefix, step.history_words)
    journal.entries.append(entry)
    journal.write()
    return entry


def _verify(step: Step, inventory: Inventory) -> None:
    """Raise unless the step's changes have happened. An installer's settings can send a package elsewhere."""
    present = {item.package for item in inventory.installed}
    for change in step.changes:
        if change.new and change.new not in present:
            raise GpuEnvError(f"the installer reported success, but {change.new} is not in the environment")
        if change.old != change.new and change.old in present:
            raise GpuEnvError(f"the installer reported success, but {change.old} is still in the environment")
