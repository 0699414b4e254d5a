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
    """The versions that a pin allows; None if it can't be read."""
    try:
        return parse_conda(pin).version
    except ValueError:
        return None


def _alternatives(pin: str) -> list[str]:
    """A pin as pip's constraints, one of which must hold. pip has no "or", and no build strings."""
    versions = _versions(pin)
    return [spec_name(pin) + ",".join(sorted(clauses)) for clauses in versions.alternatives] if versions else []


def as_constraint(pin: str) -> str | None:
    """A pin in pip's words; None if it limits no version, or if one constraint can't say it."""
    alternatives = _alternatives(pin)
    return alternatives[0] if len(alternatives) == 1 and alternatives[0] != spec_name(pin) else None


def _goes_against(package: Package, pin: str) -> bool:
    if package.name != spec_name(pin):
        return False
    versions = _versions(pin)
    try:
        return versions is None or not versions.allows(package.version)
    except InvalidVersion:
        return True


def solve_within_pins(solve: Callable[[Sequence[str]], list[Incoming]], pins: Sequence[str]) -> list[Incoming]:
    """`solve` takes constraints. Where its answer goes against a pin with alternatives, it is given each in turn."""

    def attempt(constraints: list[str]) -> list[Incoming]:
        incoming = solve(constraints)
        broken = [(new.package, pin) for new in incoming for pin in pins if _goes_against(new.package, pin)]
        if not broken:
            return incoming
        package, pin = broken[0]
        for alternative in reversed(_alternatives(pin)):  # the newest is usually written last
            try:
                if alternative not in constraints:
                    return attempt([*constraints, alternative])
            except Unreachable:
                raise
            except (InstallerError, Refused):
                continue
        raise Refused(f"it would install {package}, but conda-meta/pinned says {pin}")

    return attempt(list(filter(None, map(as_constraint, pins))))
