"""conda-meta/pinned, made to hold for pip too."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from packaging.version import InvalidVersion

from ..activation.packages.environment import spec_name
from ..installers.packages import Incoming, Package
from ..installers.process import InstallerError, Unreachable
from ..rules.constraint import Constraint
from ..rules.requirement import parse_conda
from .guard import Refused


def _versions(pin: str) -> Constraint | None:
    """The versions that a pin allows, or None if it can't be read."""
    try:
        return parse_conda(pin).version
    except ValueError:
        return None


def _alternatives(pin: str) -> list[str]:
    """A pin as pip's constraints, one of which must hold. pip has no "or", and no build strings."""
    versions = _versions(pin)
    if versions is None:
        return []
    return [spec_name(pin) + ",".join(sorted(clauses)) for clauses in versions.alternatives]


def as_constraint(pin: str) -> str | None:
    """A pin in pip's notation, or None if it limits no version, or if one constraint can't say it."""
    alternatives = _alternatives(pin)
    if len(alternatives) != 1 or alternatives[0] == spec_name(pin):
        return None
    return alternatives[0]


def _goes_against(package: Package, pin: str) -> bool:
    """Whether the pin forbids the package. A pin or a version that can't be read counts as forbidding it."""
    if package.name != spec_name(pin):
        return False
    versions = _versions(pin)
    try:
        return versions is None or not versions.allows(package.version)
    except InvalidVersion:
        return True


def _first_violation(incoming: Sequence[Incoming], pins: Sequence[str]) -> tuple[Package, str] | None:
    """The first package that goes against a pin, with that pin."""
    for new in incoming:
        for pin in pins:
            if _goes_against(new.package, pin):
                return new.package, pin
    return None


def solve_within_pins(solve: Callable[[Sequence[str]], list[Incoming]], pins: Sequence[str]) -> list[Incoming]:
    """The answer of `solve`, which takes constraints, once it keeps every pin. Raises Refused if it can't.

    Where an answer goes against a pin with alternatives, `solve` is given each of them in turn.
    """

    def attempt(constraints: list[str]) -> list[Incoming]:
        incoming = solve(constraints)
        violation = _first_violation(incoming, pins)
        if violation is None:
            return incoming
        package, pin = violation
        for alternative in reversed(_alternatives(pin)):  # The newest is usually written last.
            if alternative in constraints:
                continue
            try:
                return attempt([*constraints, alternative])
            except Unreachable:
                raise
            except (InstallerError, Refused):
                continue
        raise Refused(f"it would install {package}, but conda-meta/pinned says {pin}")

    return attempt([constraint for constraint in map(as_constraint, pins) if constraint])
