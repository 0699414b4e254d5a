"""An environment's packages at one moment, with the files and requirements that each records."""

from __future__ import annotations

import csv
import os
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from packaging.requirements import InvalidRequirement, Requirement

from ..activation.native import Environment
from ..activation.packages.environment import CondaPackage, Distribution, canonical
from ..activation.reading.files import read_text
from ..activation.reading.versions import dotted
from ..cures import Installer
from ..installers.conda import channel_of
from ..installers.packages import Package, wheel_package
from .backup import files_under, is_inside
from .files import relative_path


@dataclass(frozen=True)
class Installed:
    """A conda package or a Python distribution in the environment. Its details are read when first needed."""

    package: Package
    environment: Environment
    origin: CondaPackage | Distribution

    @property
    def record(self) -> str:
        """The path of its file in conda-meta, or of its .dist-info, relative to the prefix."""
        return relative_path(self.origin.path, self.environment.prefix)

    @property
    def removable(self) -> bool:
        """Whether it lies in this environment. A venv may also see the packages of the environment beneath it."""
        return is_inside(self.record)

    @cached_property
    def source(self) -> str:
        """The channel of a conda package, or the name of the tool that installed a distribution."""
        if isinstance(self.origin, Distribution):
            return read_text(os.path.join(self.origin.path, "INSTALLER")).strip()
        record = self.origin.record() or {}
        return channel_of(str(record.get("url") or ""))

    @property
    def by_conda(self) -> bool:
        """Whether it is a distribution that is part of a conda package."""
        return isinstance(self.origin, Distribution) and self.source == "conda"

    @cached_property
    def requirements(self) -> list[Requirement]:
        """What a distribution requires here, extras aside."""
        if not isinstance(self.origin, Distribution):
            return []
        python = dotted(self.environment.python_version)
        # Only Python's minor is known, so the markers are judged for a late patch release of it.
        marker_values = {"extra": "", "python_version": python, "python_full_version": f"{python}.99"}
        found = []
        for line in re.findall(r"^Requires-Dist: *(.+)", self.origin.headers(), re.MULTILINE):
            try:
                requirement = Requirement(line.strip())
                if requirement.marker is None or requirement.marker.evaluate(marker_values):
                    found.append(requirement)
            except (InvalidRequirement, ValueError, KeyError):
                continue
        return found

    @cached_property
    def needs(self) -> frozenset[str]:
        """The canonical names of the packages that it depends on."""
        if isinstance(self.origin, CondaPackage):
            return frozenset(map(canonical, self.origin.depends()))
        return frozenset(canonical(requirement.name) for requirement in self.requirements)

    def files(self) -> list[str]:
        """Its files and its record, relative to the prefix. The list is empty where the record names no files."""
        if isinstance(self.origin, CondaPackage):
            listed = (self.origin.record() or {}).get("files")
            return [self.record, *(os.path.normpath(str(path)) for path in listed)] if isinstance(listed, list) else []
        site = os.path.dirname(self.record)
        paths = []
        for row in csv.reader(self.origin.record().splitlines()):
            if row:
                path = os.path.normpath(os.path.join(site, row[0]))
                paths.append(relative_path(path, self.environment.prefix) if os.path.isabs(path) else path)
        if not paths:
            return []
        return [*paths, *files_under(self.environment.prefix, self.record)]


@dataclass(frozen=True)
class Inventory:
    """What a plan needs to know about an environment."""

    prefix: str
    is_conda: bool
    python: str | None
    site: str  # This is the folder site-packages, relative to the prefix.
    installed: tuple[Installed, ...]  # A conda package with a .dist-info is here twice.
    own: tuple[Installed, ...]  # Each package of the environment itself is here once, as conda's or as pip's.
    pins: tuple[str, ...]

    @property
    def packages(self) -> frozenset[Package]:
        """The environment's own packages. Two inventories are compared by these."""
        return frozenset(item.package for item in self.own)

    def of(self, installer: Installer) -> list[Installed]:
        """The conda packages, or the Python distributions, whoever installed those."""
        return [item for item in self.installed if item.package.installer == installer]

    def named(self, installer: Installer, names: Collection[str]) -> list[Installed]:
        """Those `of` the installer that have one of these canonical names."""
        return [item for item in self.of(installer) if canonical(item.package.name) in names]

    def files_of(self, packages: Iterable[Package]) -> list[str]:
        """The files of these packages. Of two records with one name both count, because an installer may use either."""
        paths = []
        for package in packages:
            for item in self.named(package.installer, {canonical(package.name)}):
                if item.removable:
                    paths += item.files()
        return paths

    def without(self, packages: Iterable[Package]) -> Inventory:
        """The inventory as it will be once these packages are gone."""
        gone = set(packages)
        return replace(
            self,
            installed=tuple(item for item in self.installed if item.package not in gone),
            own=tuple(item for item in self.own if item.package not in gone),
        )


def read_inventory(prefix: str) -> Inventory:
    """Read the environment's packages as they are now."""
    environment = Environment.at(prefix)
    installed = [*_conda_packages(environment), *_distributions(environment)]
    return Inventory(
        prefix=prefix,
        is_conda=not environment.is_venv,
        python=environment.python,
        site=relative_path(environment.site_packages, prefix) if environment.site_packages else "",
        installed=tuple(installed),
        own=tuple(item for item in installed if item.removable and not item.by_conda),
        pins=_read_pins(prefix),
    )


def _conda_packages(environment: Environment) -> Iterator[Installed]:
    if environment.is_venv:
        return
    for record in environment.conda_packages.values():
        package = Package(installer="conda", name=record.name, version=record.version, build=record.build)
        yield Installed(package, environment, record)


def _distributions(environment: Environment) -> Iterator[Installed]:
    """Every Python distribution. Of two with one name, the one that Python would import comes last."""

    def is_imported(distribution: Distribution) -> bool:
        return distribution is environment.distributions[distribution.name]

    for distribution in sorted(environment.all_distributions, key=is_imported):
        yield Installed(wheel_package(distribution.name, distribution.version), environment, distribution)


def _read_pins(prefix: str) -> tuple[str, ...]:
    """The specs in conda-meta/pinned, without comments."""
    lines = read_text(os.path.join(prefix, "conda-meta", "pinned")).lstrip("\ufeff").splitlines()
    specs = [line.partition("#")[0].strip() for line in lines]
    return tuple(spec for spec in specs if spec)
