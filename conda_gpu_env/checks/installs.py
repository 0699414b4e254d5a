"""Small helpers for findings about installed packages: their names, their installers, and installing them again."""

from __future__ import annotations

from collections.abc import Iterable

from ..activation.nvidia.copy import Copy
from ..activation.packages.environment import Distribution
from ..cures import Cure, Installer, InstallPackages


def label_of(distribution: Distribution) -> str:
    """How messages name a distribution, such as "numpy 2.0.2"."""
    return f"{distribution.name} {distribution.version}"


def installer_of(copy: Copy) -> Installer:
    """The installer that can replace this copy of a library."""
    return "conda" if copy.origin == "conda" else "pip"


def reinstall_wheels(wheels: Iterable[Distribution]) -> InstallPackages:
    """The cure that writes the files of these wheels again."""
    return InstallPackages("pip", tuple(f"{wheel.name}=={wheel.version}" for wheel in wheels), reinstall=True)


def reinstall_copy(copy: Copy | None) -> tuple[Cure, ...]:
    """The cure that writes a library's files again, if its package is known."""
    if not copy or not copy.package:
        return ()
    operator = "=" if copy.origin == "conda" else "=="
    return (InstallPackages(installer_of(copy), (f"{copy.package}{operator}{copy.version}",), reinstall=True),)
