"""What a plan is made of. A step says what it will touch before it touches anything."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..installers.packages import Change
from .inventory import Inventory
from .project_files import FileEdit

# These are the statuses of a plan or a reversal, as the JSON spells them.
PLANNED = "planned"
APPLIED = "applied"
ROLLED_BACK = "rolled-back"


class Action(NamedTuple):
    """One line of a plan."""

    kind: str
    summary: str
    change: Change | None = None
    path: str = ""


def package_action(change: Change) -> Action:
    """The plan's line for a change to a package."""
    installer = change.package.installer
    if change.old and change.new and change.old != change.new:
        return Action("change", f"{installer}: change {change.old} to {change.new.release}", change)
    if change.new is None:
        kind = "remove"
    elif change.old is None:
        kind = "install"
    else:
        kind = "reinstall"
    return Action(kind, f"{installer}: {kind} {change.package}", change)


class Footprint(NamedTuple):
    """The paths that a step may delete, and those that it may write in place. They are relative to the prefix."""

    unlinked: Sequence[str] = ()
    written: Sequence[str] = ()


class Step(ABC):
    """One part of a plan, which is backed up, run and taken back as a whole."""

    changes: tuple[Change, ...] = ()
    # If the step writes to conda's history, these words from its command line find the entry again.
    history_words = ""
    file_edits: tuple[FileEdit, ...] = ()  # These are to a project's files, which lie outside the environment.

    @property
    def actions(self) -> list[Action]:
        """The step's lines in the plan."""
        return list(map(package_action, self.changes))

    @property
    def notes(self) -> list[str]:
        """What the user should know before agreeing to the step, as whole sentences."""
        return []

    def fetch(self, folder: str) -> Sequence[str]:
        """Download what the step needs into `folder`, and return the paths that those packages will write.

        The environment is not changed.
        """
        return ()

    def footprint(self, inventory: Inventory) -> Footprint:
        """The paths that the step may touch besides those from `fetch`, in the environment as it is just before."""
        return Footprint(unlinked=inventory.files_of(change.old for change in self.changes if change.old))

    @abstractmethod
    def run(self, folder: str) -> None:
        """Change the environment. `folder` holds what `fetch` downloaded."""


class InstallerSteps(NamedTuple):
    """One installer's part of a plan."""

    removals: list[Step]
    installs: list[Step]


def changes_of(steps: Iterable[Step]) -> list[Change]:
    """Every change to a package that these steps make."""
    return [change for step in steps for change in step.changes]
