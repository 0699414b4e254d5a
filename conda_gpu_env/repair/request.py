"""The cures of several findings, merged into what each installer is asked for."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeVar

from ..activation.packages.environment import canonical, spec_name
from ..cures import Cure, Installer, InstallPackages, RemovePackages, RemoveStaleMetadata
from ..findings import Finding

_Kind = TypeVar("_Kind")


def is_package_cure(cure: Cure) -> bool:
    """Whether the cure changes which packages the environment has."""
    return isinstance(cure, (InstallPackages, RemovePackages, RemoveStaleMetadata))


def changes_packages(finding: Finding) -> bool:
    """Whether any of the finding's cures changes packages."""
    return any(map(is_package_cure, finding.cures))


def _unique(items: Iterable[_Kind]) -> tuple[_Kind, ...]:
    return tuple(dict.fromkeys(items))


@dataclass(frozen=True)
class Request:
    """Cures that are to be solved together."""

    cures: tuple[Cure, ...]

    @classmethod
    def merging(cls, findings: Iterable[Finding]) -> Request:
        """The request for all the cures of these findings."""
        return cls(_unique(cure for finding in findings for cure in finding.cures))

    def of(self, kind: type[_Kind]) -> list[_Kind]:
        """The cures of one type."""
        return [cure for cure in self.cures if isinstance(cure, kind)]

    def specs(self, installer: Installer, reinstall: bool = False) -> tuple[str, ...]:
        """The specs that this installer is asked to install or, with `reinstall`, to write again."""
        cures = [cure for cure in self.of(InstallPackages) if cure.installer == installer]
        return _unique(spec for cure in cures if cure.reinstall == reinstall for spec in cure.specs)

    def removals(self, installer: Installer) -> frozenset[str]:
        """The canonical names of the packages that this installer is asked to remove."""
        cures = [cure for cure in self.of(RemovePackages) if cure.installer == installer]
        return frozenset(canonical(name) for cure in cures for name in cure.names)

    def named(self, installer: Installer) -> frozenset[str]:
        """The canonical names of the packages that this installer is asked to install or write again."""
        specs = self.specs(installer) + self.specs(installer, reinstall=True)
        return frozenset(map(spec_name, specs))

    def concerns(self, installer: Installer) -> bool:
        """Whether this installer has anything to install or remove."""
        return bool(self.named(installer) or self.removals(installer))

    @property
    def indexes(self) -> tuple[str, ...]:
        """The URLs of the indexes that the cures need besides the user's own."""
        return _unique(cure.index_url for cure in self.of(InstallPackages) if cure.index_url)

    @property
    def moved_frameworks(self) -> frozenset[str]:
        """The frameworks whose version or build a cure means to change."""
        named = [cure.moves_framework for cure in self.of(InstallPackages)]
        named += [cure.moves_framework for cure in self.of(RemovePackages)]
        return frozenset(canonical(name) for name in named if name)

    @property
    def moves_framework_to_conda(self) -> bool:
        """Whether a framework that pip installed gives way to conda's build of it."""
        leaving = {cure.moves_framework for cure in self.of(RemovePackages) if cure.installer == "pip"}
        coming = {cure.moves_framework for cure in self.of(InstallPackages) if cure.installer == "conda"}
        return any(framework != "" for framework in leaving & coming)
