"""How a finding names an installed wheel, and the cure that installs it again."""

from __future__ import annotations

from ..activation.packages.environment import Distribution
from ..cures import InstallPackages


def label_of(item: Distribution) -> str:
    return f"{item.name} {item.version}"


def reinstall_wheels(*items: Distribution) -> InstallPackages:
    return InstallPackages("pip", tuple(f"{item.name}=={item.version}" for item in items), reinstall=True)
