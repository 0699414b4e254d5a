"""What a plan is made of. A step says what it will touch before it touches anything."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

from ..installers.packages import Change
from .inventory import Inventory


class Action(NamedTuple):
    """One line of a plan."""

    kind: str
    summary: str
    change: Change | None = None
    path: str = ""


def package_action(change: Change) -> Action:
    old, new = change.old, change.new
    if old and new and old != new:
        return Action("change", f"{new.installer}: change {old} to {new.release}", change)
    kind = "remove" if new is None else "reinstall" if old else "install"
    return Action(kind, f"{change.package.installer}: {kind} {change.package}", change)


class Footprint(NamedTuple):
    """Paths relative to the prefix."""

    unlinked: Sequence[str] = ()
    written: Sequence[str] = ()


class Step(ABC):
    changes: tuple[Change, ...] = ()
    history_words = ""  # from the command line, for a step that writes to conda's history

    @property
    def actions(self) -> list[Action]:
        return list(map(package_action, self.changes))

    @property
    def notes(self) -> list[str]:
        """What the user should know before agreeing to the step, as whole sentences."""
        return []

    def fetch(self, folder: str) -> Sequence[str]:
        """Downloads what the step needs, changing nothing, and returns the paths that those packages hold."""
        return ()

    def footprint(self, inventory: Inventory) -> Footprint:
        """The step's other paths, as the environment is just before it."""
        return Footprint(inventory.files_of(change.old for change in self.changes if change.old))

    @abstractmethod
    def run(self, folder: str) -> None: ...
