"""The conda part of a plan."""

from __future__ import annotations

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from ..activation.packages.environment import spec_name
from ..installers.conda import Conda
from ..installers.packages import Change, Package, paired
from ..installers.process import InstallerError
from . import history
from .channels import Channels, sibling_channels
from .conda_files import cached_paths, stand_in
from .files import draft_of
from .guard import Refused, harmful_moves, protected, refuse_any
from .inventory import Inventory
from .request import Request
from .steps import Footprint, InstallerSteps, Step

# Any conda step may write these files besides those of its packages.
BYPRODUCTS = (".messages.txt", draft_of(history.HISTORY), os.path.join("conda-meta", "mamba_trash.txt"))


def _exactly(package: Package) -> str:
    """The spec that only this very build meets."""
    return f"{package.name}=={package.version}={package.build}"


@dataclass
class _CondaStep(Step):
    """A step that conda carries out."""

    conda: Conda
    inventory: Inventory
    changes: tuple[Change, ...]

    def footprint(self, inventory: Inventory) -> Footprint:
        return super().footprint(inventory)._replace(written=BYPRODUCTS)


class CondaRemove(_CondaStep):
    """Removes packages, and leaves both what they need and what needs them."""

    def __init__(self, conda: Conda, inventory: Inventory, changes: tuple[Change, ...]) -> None:
        super().__init__(conda, inventory, changes)
        self.names = [change.package.name for change in changes]
        self.history_words = f"remove {' '.join(self.names)} --yes"

    def run(self, folder: str) -> None:
        self.conda.remove_alone(self.inventory.prefix, self.names)


class CondaInstall(_CondaStep):
    """Installs the very builds that were shown, with no second solve to depart from them."""

    def __init__(
        self,
        conda: Conda,
        inventory: Inventory,
        changes: tuple[Change, ...],
        specs: Sequence[str],
        channels: Channels | list[str],
    ) -> None:
        super().__init__(conda, inventory, changes)
        self.specs = specs
        self.channels = channels if isinstance(channels, Channels) else Channels(conda, inventory.prefix, channels)
        self.builds = [_exactly(change.package) for change in changes]
        self.history_words = f"install {' '.join(self.builds)} --yes"
        self.removed_first: Sequence[Package] = ()

    @property
    def notes(self) -> list[str]:
        return self.channels.notes

    def fetch(self, folder: str) -> list[str]:
        with stand_in(self.inventory, self.removed_first) as prefix:
            self.channels.attempt(lambda options: self._install(prefix, *options, "--download-only"))
        caches = self.conda.package_caches()
        paths = []
        for change in self.changes:
            found = cached_paths(caches, change.package, self.inventory.site)
            if found is None:
                raise InstallerError(f"{self.conda.name} did not put {change.package} into {' or '.join(caches)}")
            paths += found
        return paths

    def run(self, folder: str) -> None:
        self._install(self.inventory.prefix, *self.channels.options)
        history.record_specs(self.inventory.prefix, self.history_words, self.specs)

    def _install(self, prefix: str, *options: str) -> None:
        if any(change.old == change.new for change in self.changes):
            options += ("--force-reinstall",)
        self.conda.install(prefix, self.builds, (), "--no-deps", *options)


def _solve(
    conda: Conda, inventory: Inventory, request: Request, frameworks: Collection[str], channels: Channels
) -> tuple[Change, ...]:
    """The changes that meet the request. If the guard refuses them, try again with Python and the frameworks pinned."""
    removed = [item.package for item in inventory.named("conda", request.removals("conda"))]

    def attempt(pins: Sequence[str]) -> tuple[Change, ...]:
        with stand_in(inventory, removed, pins) as prefix:
            solution = channels.attempt(lambda options: conda.solve(prefix, request.specs("conda"), (), *options))
        changes = paired(solution.outgoing, solution.incoming)
        for change in changes:
            if change.name in request.removals("conda") - request.named("conda"):
                raise Refused(f"{change.package} would come back, because another package needs it")
        refuse_any(harmful_moves(changes, frameworks, request))
        return changes

    try:
        return attempt(())
    except Refused as refusal:
        kept = inventory.named("conda", protected(frameworks, request) | {"python"})
        try:
            return attempt([_exactly(item.package) for item in kept])
        except InstallerError:
            raise refusal from None


def conda_steps(conda: Conda, inventory: Inventory, request: Request, frameworks: Collection[str]) -> InstallerSteps:
    """The steps in which conda meets its part of the request. Raises Refused or InstallerError if it can't."""
    channels = Channels(conda, inventory.prefix, sibling_channels(inventory, request.named("conda"), frameworks))
    removed = {item.package.name: item.package for item in inventory.named("conda", request.removals("conda"))}
    changes = {name: Change(package, None) for name, package in removed.items()}
    if request.specs("conda"):
        for change in _solve(conda, inventory, request, frameworks, channels):
            name = change.package.name
            # The solver saw the environment without the removed packages, so it does not know that it replaces one.
            changes[name] = change._replace(old=removed.get(name, change.old))
    for spec in request.specs("conda", reinstall=True):
        reinstall = _reinstall(inventory, spec)
        changes.setdefault(reinstall.package.name, reinstall)

    steps = InstallerSteps(removals=[], installs=[])
    leaving = tuple(change for change in changes.values() if change.new is None)
    if leaving:
        steps.removals.append(CondaRemove(conda, inventory, leaving))
    coming = tuple(change for change in changes.values() if change.new)
    if coming:
        install = CondaInstall(conda, inventory, changes=coming, specs=request.specs("conda"), channels=channels)
        install.removed_first = [change.package for change in leaving]
        steps.installs.append(install)
    return steps


def _reinstall(inventory: Inventory, spec: str) -> Change:
    """The change that writes an installed package again, from the channel that it came from."""
    present = inventory.named("conda", {spec_name(spec)})
    if not present:
        raise Refused(f"{spec} can't be reinstalled, because conda has not installed it here")
    installed = present[0]
    return Change(old=installed.package, new=installed.package, size=None, source=installed.source)
