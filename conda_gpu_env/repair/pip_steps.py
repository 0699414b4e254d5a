"""The pip part of a plan."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from packaging.requirements import InvalidRequirement, Requirement

from ..activation.packages.environment import spec_name
from ..installers.packages import Change, Incoming, Package, pypi_name, wheel_package
from ..installers.process import InstallerError
from ..installers.wheel_installer import WheelInstaller
from .guard import Refused, protected
from .inventory import Installed, Inventory
from .pinned import as_constraint as as_constraint
from .pinned import solve_within_pins
from .request import Request
from .steps import Step

_MOST_SOLVES = 6


@dataclass
class PipRemove(Step):
    pip: WheelInstaller
    changes: tuple[Change, ...]

    def run(self, folder: str) -> None:
        self.pip.uninstall([change.name for change in self.changes])


@dataclass
class PipInstall(Step):
    pip: WheelInstaller
    indexes: Sequence[str]
    site: str
    changes: tuple[Change, ...]

    def fetch(self, folder: str) -> list[str]:
        return self.pip.fetch([change.package for change in self.changes], self.indexes, folder, self.site)

    def run(self, folder: str) -> None:
        self.pip.install_fetched([change.package for change in self.changes], self.indexes, folder)


def _limits(inventory: Inventory, request: Request, frameworks: Collection[str]) -> list[str]:
    """The frameworks stay, and pip leaves conda's packages alone."""
    kept = protected(frameworks, request)
    limits = [
        f"{item.package.name}=={item.package.version}"
        for item in inventory.of("pip")
        if (item.package.name in kept or item.by_conda) and item.package.name not in request.named("pip")
    ]
    return [limit for limit in limits if _is_requirement(limit)]


def _is_requirement(text: str) -> bool:
    try:
        Requirement(text)
    except InvalidRequirement:
        return False
    return True


def _broken(
    inventory: Inventory, incoming: Sequence[Incoming], removed: Collection[str]
) -> Iterator[tuple[Installed, Requirement, Package]]:
    """Neither pip nor uv heeds what the packages that it was not asked about require."""
    coming = {new.package.name: new.package for new in incoming}
    present = {item.package.name: item.package for item in inventory.of("pip")}
    for item in inventory.of("pip"):
        if item.package.name in coming or item.package.name in removed:
            continue
        for requirement in item.requirements:
            name, allowed = spec_name(requirement.name), requirement.specifier
            met = name in present and allowed.contains(present[name].version, prereleases=True)
            if met and name in coming and not allowed.contains(coming[name].version, prereleases=True):
                yield item, requirement, coming[name]


def _unmet(user: Installed, requirement: Requirement, new: Package) -> Refused:
    return Refused(f"it would install {new}, but {user.package} needs {requirement.name}{requirement.specifier}")


def handed_to_conda(inventory: Inventory, changes: Sequence[Change]) -> tuple[str, ...]:
    """The names of pip's packages that these conda changes bring too. What pip's others require must still hold."""
    theirs = {item.package.name for item in inventory.own if item.package.installer == "pip"}
    coming = [change.new for change in changes if change.new and not change.old and "py" in change.new.build]
    incoming = [Incoming(wheel_package(pypi_name(new), new.version)) for new in coming if pypi_name(new) in theirs]
    for broken in _broken(inventory, incoming, ()):
        raise _unmet(*broken)
    return tuple(new.package.name for new in incoming)


def _solve(pip: WheelInstaller, inventory: Inventory, request: Request, frameworks: Collection[str]) -> list[Incoming]:
    specs, limits = list(request.specs("pip")), _limits(inventory, request, frameworks)
    present = {item.package for item in inventory.of("pip")}

    def solve(constraints: Sequence[str]) -> list[Incoming]:
        return solve_within_pins(lambda pins: pip.solve(specs, request.indexes, [*constraints, *pins]), inventory.pins)

    incoming = solve(limits)
    for _ in range(_MOST_SOLVES):
        broken = list(_broken(inventory, incoming, request.removals("pip")))
        if not broken:
            return [new for new in incoming if new.package not in present]
        # First look for a release that suits those packages; only then let them move as well.
        wishes = [f"{requirement.name}{requirement.specifier}" for _, requirement, _ in broken]
        try:
            incoming = solve([*limits, *wishes])
            limits += wishes
        except (InstallerError, Refused):
            specs += [item.package.name for item, _, _ in broken]
            try:
                incoming = solve(limits)
            except (InstallerError, Refused):
                break
    raise _unmet(*broken[0])


def pip_steps(
    pip: WheelInstaller, inventory: Inventory, request: Request, frameworks: Collection[str]
) -> tuple[list[Step], list[Step]]:
    """The removals, and the installs."""
    incoming = _solve(pip, inventory, request, frameworks) if request.specs("pip") else []
    # To pip, a package that this plan removes first still looks installed.
    gone = request.removals("pip") | request.removals("conda")
    afresh = [
        *request.specs("pip", reinstall=True),
        *(spec for spec in request.specs("pip") if spec_name(spec) in gone),
    ]
    afresh = [spec for spec in afresh if spec_name(spec) not in {new.package.name for new in incoming}]
    if afresh:
        incoming += solve_within_pins(lambda pins: pip.solve(afresh, request.indexes, pins, True), inventory.pins)
    present = {item.package.name: item.package for item in inventory.of("pip") if item.removable}
    coming = {new.package.name: Change(present.get(new.package.name), *new) for new in sorted(incoming)}
    leaving = tuple(
        Change(present[name], None) for name in sorted(request.removals("pip") & present.keys() - coming.keys())
    )
    install = PipInstall(pip, request.indexes, inventory.site, tuple(coming.values()))
    return [PipRemove(pip, leaving)] if leaving else [], [install] if coming else []
