"""The pip part of a plan."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from packaging.requirements import InvalidRequirement, Requirement

from ..activation.packages.environment import spec_name
from ..installers.packages import Change, Incoming, Package, pypi_name, wheel_package
from ..installers.process import InstallerError
from ..installers.wheel_installer import WheelInstaller
from .guard import Refused, protected
from .inventory import Installed, Inventory
from .pinned import solve_within_pins
from .request import Request
from .steps import InstallerSteps, Step

_MOST_SOLVES = 6


@dataclass
class PipRemove(Step):
    """Uninstalls wheels."""

    pip: WheelInstaller
    changes: tuple[Change, ...]

    def run(self, folder: str) -> None:
        self.pip.uninstall([change.name for change in self.changes])


@dataclass
class PipInstall(Step):
    """Installs the very wheels that were shown, with no second solve to depart from them."""

    pip: WheelInstaller
    indexes: Sequence[str]
    site: str
    changes: tuple[Change, ...]

    def fetch(self, folder: str) -> list[str]:
        return self.pip.fetch([change.package for change in self.changes], self.indexes, folder, self.site)

    def run(self, folder: str) -> None:
        self.pip.install_fetched([change.package for change in self.changes], self.indexes, folder)


class _Conflict(NamedTuple):
    """An installed package's requirement that is met now, and that a new package would break."""

    dependent: Installed
    requirement: Requirement
    new: Package

    @property
    def needed(self) -> str:
        """The requirement without its extras and marker, which is the form that a constraint takes."""
        return f"{self.requirement.name}{self.requirement.specifier}"

    def refusal(self) -> Refused:
        """The error that refuses a cure because of this conflict."""
        return Refused(f"it would install {self.new}, but {self.dependent.package} needs {self.needed}")


def _constraints_to_stay(inventory: Inventory, request: Request, frameworks: Collection[str]) -> list[str]:
    """Constraints that hold the frameworks and conda's packages where they are, unless the request names them."""
    kept = protected(frameworks, request)
    requested = request.named("pip")
    constraints = []
    for item in inventory.of("pip"):
        name = item.package.name
        if (name in kept or item.by_conda) and name not in requested:
            constraints.append(f"{name}=={item.package.version}")
    return [constraint for constraint in constraints if _is_requirement(constraint)]


def _is_requirement(text: str) -> bool:
    try:
        Requirement(text)
    except InvalidRequirement:
        return False
    return True


def _meets(package: Package, requirement: Requirement) -> bool:
    return requirement.specifier.contains(package.version, prereleases=True)


def _conflicts(inventory: Inventory, incoming: Sequence[Incoming], removed: Collection[str]) -> Iterator[_Conflict]:
    """What the incoming packages would break. Neither pip nor uv heeds the packages that it was not asked about."""
    coming = {new.package.name: new.package for new in incoming}
    present = {item.package.name: item.package for item in inventory.of("pip")}
    for item in inventory.of("pip"):
        if item.package.name in coming or item.package.name in removed:
            continue
        for requirement in item.requirements:
            name = spec_name(requirement.name)
            is_met = name in present and _meets(present[name], requirement)
            if is_met and name in coming and not _meets(coming[name], requirement):
                yield _Conflict(item, requirement, coming[name])


def handed_to_conda(inventory: Inventory, changes: Sequence[Change]) -> tuple[str, ...]:
    """The names of pip's packages that these conda changes bring too.

    Raises Refused if conda's version of one is not what another of pip's packages requires.
    """
    from_pip = {item.package.name for item in inventory.own if item.package.installer == "pip"}
    added = [change.new for change in changes if change.new and not change.old]
    python_packages = [wheel_package(pypi_name(new), new.version) for new in added if "py" in new.build]
    incoming = [Incoming(package) for package in python_packages if package.name in from_pip]
    conflict = next(_conflicts(inventory, incoming, removed=()), None)
    if conflict:
        raise conflict.refusal()
    return tuple(new.package.name for new in incoming)


def solve_request(
    pip: WheelInstaller,
    inventory: Inventory,
    request: Request,
    frameworks: Collection[str],
    wheels_only: Collection[str] = (),
) -> list[Incoming]:
    """The packages that meet the request and break no other package. Raises Refused if there are none.

    The source packages of the names in `wheels_only` are not considered.
    """
    specs = list(request.specs("pip"))
    constraints = _constraints_to_stay(inventory, request, frameworks)
    constraints += [f"--only-binary {name}" for name in wheels_only]  # A constraints file may hold this option.
    present = {item.package for item in inventory.of("pip")}

    def solve(wanted: Sequence[str], limits: Sequence[str]) -> list[Incoming]:
        return solve_within_pins(lambda pins: pip.solve(wanted, request.indexes, [*limits, *pins]), inventory.pins)

    incoming = solve(specs, constraints)
    for _ in range(_MOST_SOLVES):
        conflicts = list(_conflicts(inventory, incoming, request.removals("pip")))
        if not conflicts:
            return [new for new in incoming if new.package not in present]
        # First look for a release that suits the dependent packages, and only then let them move as well.
        needed = [conflict.needed for conflict in conflicts]
        try:
            incoming = solve(specs, [*constraints, *needed])
            constraints += needed
        except (InstallerError, Refused):
            specs += [conflict.dependent.package.name for conflict in conflicts]
            try:
                incoming = solve(specs, constraints)
            except (InstallerError, Refused):
                break
    raise conflicts[0].refusal()


def _solve_afresh(
    pip: WheelInstaller, inventory: Inventory, request: Request, solved: Sequence[Incoming]
) -> list[Incoming]:
    """The packages that must be written although pip sees them installed, other than those already `solved`.

    They are the reinstalls, and the requested packages that this plan removes first.
    """
    removed_first = request.removals("pip") | request.removals("conda")
    wanted = list(request.specs("pip", reinstall=True))
    wanted += [spec for spec in request.specs("pip") if spec_name(spec) in removed_first]
    solved_names = {new.package.name for new in solved}
    specs = [spec for spec in wanted if spec_name(spec) not in solved_names]
    if not specs:
        return []
    return solve_within_pins(lambda pins: pip.solve(specs, request.indexes, pins, afresh=True), inventory.pins)


def pip_steps(
    pip: WheelInstaller, inventory: Inventory, request: Request, frameworks: Collection[str]
) -> InstallerSteps:
    """The steps in which pip meets its part of the request. Raises Refused or InstallerError if it can't."""
    incoming = solve_request(pip, inventory, request, frameworks) if request.specs("pip") else []
    incoming += _solve_afresh(pip, inventory, request, incoming)
    present = {item.package.name: item.package for item in inventory.of("pip") if item.removable}
    coming = {}
    for package, size, source in sorted(incoming):
        coming[package.name] = Change(old=present.get(package.name), new=package, size=size, source=source)
    leaving = [name for name in sorted(request.removals("pip")) if name in present and name not in coming]

    steps = InstallerSteps(removals=[], installs=[])
    if leaving:
        steps.removals.append(PipRemove(pip, tuple(Change(present[name], None) for name in leaving)))
    if coming:
        changes = tuple(coming.values())
        steps.installs.append(PipInstall(pip, indexes=request.indexes, site=inventory.site, changes=changes))
    return steps
