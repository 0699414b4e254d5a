"""Packages as repair sees them, whichever installer they came from."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from ..activation.frameworks import FRAMEWORKS
from ..activation.packages.environment import canonical
from ..cures import Installer


class Package(NamedTuple):
    """One release of a package. Only conda's packages have a build string."""

    installer: Installer
    name: str
    version: str
    build: str = ""

    @property
    def release(self) -> str:
        """The version, and the build string if there is one."""
        return f"{self.version} {self.build}".rstrip()

    def __str__(self) -> str:
        return f"{self.name} {self.release}"


class Incoming(NamedTuple):
    """A package that a solve would install."""

    package: Package
    size: int | None = None  # The download is this many bytes; None means that the index doesn't say.
    source: str = ""  # For a conda package, this is its channel's URL.


def wheel_package(name: str, version: str) -> Package:
    """A package of pip's, with its name and version in their normal forms, so that two spellings compare equal."""
    from packaging.version import InvalidVersion, Version

    with suppress(InvalidVersion):
        version = str(Version(version))
    return Package("pip", canonical(name), version)


def pypi_name(package: Package) -> str:
    """The name under which pip knows a package. It is conda's, unless a framework has two names."""
    name = canonical(package.name)
    for framework in FRAMEWORKS.values():
        is_main_conda_name = bool(framework.conda_names) and framework.conda_names[0] == name
        if is_main_conda_name and name not in framework.pip_names:
            return framework.pip_names[0]
    return name


class Change(NamedTuple):
    """One package that is added, removed, replaced by another release, or written again.

    `size` and `source` are those of the new package, as in Incoming.
    """

    old: Package | None
    new: Package | None
    size: int | None = 0
    source: str = ""

    @property
    def package(self) -> Package:
        """The new package or, for a removal, the old one."""
        package = self.new or self.old
        assert package
        return package

    @property
    def name(self) -> str:
        """The package's canonical name."""
        return canonical(self.package.name)


def paired(outgoing: Iterable[Package], incoming: Iterable[Incoming]) -> tuple[Change, ...]:
    """The changes, sorted by name, in which each incoming package replaces the outgoing one of its name."""
    leaving = {package.name: package for package in outgoing}
    changes = []
    for arrival in incoming:
        replaced = leaving.pop(arrival.package.name, None)
        changes.append(Change(old=replaced, new=arrival.package, size=arrival.size, source=arrival.source))
    changes += [Change(old, None) for old in leaving.values()]
    return tuple(sorted(changes, key=lambda change: change.name))
