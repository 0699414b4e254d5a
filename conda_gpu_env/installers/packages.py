"""Packages as repair sees them, whichever installer they came from."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from ..activation.frameworks import FRAMEWORKS
from ..activation.packages.environment import canonical
from ..cures import Installer


class Package(NamedTuple):
    installer: Installer
    name: str
    version: str
    build: str = ""

    @property
    def release(self) -> str:
        return f"{self.version} {self.build}".rstrip()

    def __str__(self) -> str:
        return f"{self.name} {self.release}"


class Incoming(NamedTuple):
    """A package that a solve would install."""

    package: Package
    size: int | None = None  # bytes to download; None when the index doesn't say
    source: str = ""  # its channel's URL, for a conda package


def wheel_package(name: str, version: str) -> Package:
    from packaging.version import InvalidVersion, Version

    with suppress(InvalidVersion):
        version = str(Version(version))
    return Package("pip", canonical(name), version)


def pypi_name(package: Package) -> str:
    """The name under which pip knows a package. It is conda's, unless a framework has two names."""
    name = canonical(package.name)
    for framework in FRAMEWORKS.values():
        if framework.conda_names[:1] == (name,) and name not in framework.pip_names:
            return framework.pip_names[0]
    return name


class Change(NamedTuple):
    """One package added, removed, moved or written again."""

    old: Package | None
    new: Package | None
    size: int | None = 0
    source: str = ""

    @property
    def package(self) -> Package:
        package = self.new or self.old
        assert package
        return package

    @property
    def name(self) -> str:
        return canonical(self.package.name)


def paired(outgoing: Iterable[Package], incoming: Iterable[Incoming]) -> tuple[Change, ...]:
    leaving = {package.name: package for package in outgoing}
    changes = [Change(leaving.pop(new.name, None), new, size, source) for new, size, source in incoming]
    changes += [Change(old, None) for old in leaving.values()]
    return tuple(sorted(changes, key=lambda change: change.name))
