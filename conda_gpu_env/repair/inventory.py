"""An environment's packages at one moment, with the files and requirements that each records."""

from __future__ import annotations

import csv
import os
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

from packaging.requirements import InvalidRequirement, Requirement

from ..activation.packages.environment import CondaPackage, Distribution, Environment, canonical
from ..activation.reading.files import read_text
from ..cures import Installer
from ..installers.conda import channel_of
from ..installers.packages import Package, wheel_package
from .backup import files_under, is_inside


@dataclass(frozen=True)
class Installed:
    package: Package
    environment: Environment
    origin: CondaPackage | Distribution

    @property
    def record(self) -> str:
        """Its file in conda-meta, or its .dist-info, relative to the prefix."""
        return os.path.relpath(self.origin.path, self.environment.prefix)

    @property
    def removable(self) -> bool:
        """False for what a venv sees of the environment beneath it."""
        return is_inside(self.record)

    @cached_property
    def source(self) -> str:
        """A conda package's channel; the tool that installed a distribution."""
        if isinstance(self.origin, Distribution):
            return read_text(os.path.join(self.origin.path, "INSTALLER")).strip()
        return channel_of(str((self.origin.record() or {}).get("url") or ""))

    @property
    def by_conda(self) -> bool:
        """A distribution that is part of a conda package."""
        return isinstance(self.origin, Distribution) and self.source == "conda"

    @cached_property
    def requirements(self) -> list[Requirement]:
        """What a distribution requires here, extras aside."""
        if not isinstance(self.origin, Distribution):
            return []
        python = ".".join(map(str, self.environment.python_version))
        here = {"extra": "", "python_version": python, "python_full_version": f"{python}.99"}
        found = []
        for line in re.findall(r"^Requires-Dist: *(.+)", self.origin.headers(), re.MULTILINE):
            try:
                requirement = Requirement(line.strip())
                if requirement.marker is None or requirement.marker.evaluate(here):
                    found.append(requirement)
            except (InvalidRequirement, ValueError, KeyError):
                continue
        return found

    @cached_property
    def needs(self) -> frozenset[str]:
        if isinstance(self.origin, CondaPackage):
            return frozenset(map(canonical, self.origin.depends()))
        return frozenset(canonical(requirement.name) for requirement in self.requirements)

    def files(self) -> list[str]:
        """Relative to the prefix. Empty where the record gives no list."""
        if isinstance(self.origin, CondaPackage):
            listed = (self.origin.record() or {}).get("files")
            return [self.record, *map(str, listed)] if isinstance(listed, list) else []
        site = os.path.dirname(self.record)
        rows = filter(None, csv.reader(self.origin.record().splitlines()))
        paths = [os.path.normpath(os.path.join(site, row[0])) for row in rows]
        paths = [os.path.relpath(path, self.environment.prefix) if os.path.isabs(path) else path for path in paths]
        return [*paths, *files_under(self.environment.prefix, self.record)] if paths else []


@dataclass(frozen=True)
class Inventory:
    prefix: str
    is_conda: bool
    python: str | None
    site: str  # relative to the prefix
    installed: tuple[Installed, ...]
    own: tuple[Installed, ...]  # each package of the environment itself once: as conda's or as pip's
    pins: tuple[str, ...]

    @property
    def packages(self) -> frozenset[Package]:
        return frozenset(item.package for item in self.own)

    def of(self, installer: Installer) -> list[Installed]:
        return [item for item in self.installed if item.package.installer == installer]

    def named(self, installer: Installer, names: Collection[str]) -> list[Installed]:
        return [item for item in self.of(installer) if canonical(item.package.name) in names]

    def files_of(self, packages: Iterable[Package]) -> list[str]:
        """Where one name has two records, an installer may act on either."""
        items = [item for package in packages for item in self.named(package.installer, {canonical(package.name)})]
        return [path for item in items if item.removable for path in item.files()]

    def without(self, packages: Iterable[Package]) -> Inventory:
        gone = set(packages)
        installed, own = ([item for item in items if item.package not in gone] for items in (self.installed, self.own))
        return replace(self, installed=tuple(installed), own=tuple(own))


def read_inventory(prefix: str) -> Inventory:
    environment = Environment.at(prefix)
    records = [] if environment.is_venv else environment.conda_packages.values()
    installed = [Installed(Package("conda", *record[:3]), environment, record) for record in records]
    # Of two with one name, the one that Python would import comes last.
    found = sorted(environment.all_distributions, key=lambda one: one is environment.distributions[one.name])
    installed += [Installed(wheel_package(one.name, one.version), environment, one) for one in found]
    lines = read_text(os.path.join(prefix, "conda-meta", "pinned")).lstrip("\ufeff").splitlines()
    return Inventory(
        prefix=prefix,
        is_conda=not environment.is_venv,
        python=environment.python,
        site=os.path.relpath(environment.site_packages, prefix) if environment.site_packages else "",
        installed=tuple(installed),
        own=tuple(item for item in installed if item.removable and not item.by_conda),
        pins=tuple(filter(None, (line.partition("#")[0].strip() for line in lines))),
    )
