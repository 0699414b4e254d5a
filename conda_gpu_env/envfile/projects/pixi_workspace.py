"""The platforms, features and environments of pixi's manifest.

An environment is made of features. Each feature has tables of dependencies, and may have more of them for a target,
which is a platform or a family of platforms.
"""

from __future__ import annotations

import fnmatch
from typing import NamedTuple

from ...errors import InputError
from ...table.rows import PLATFORMS
from ..toml_tree import Table, Text
from .standard import Project

DEFAULT_ENVIRONMENT = "default"


class Platform(NamedTuple):
    """One of a workspace's platforms. Since pixi 0.71, it may have a name, and declare virtual packages."""

    subdir: str
    name: str
    entry: Text | Table | None = None

    @property
    def cuda(self) -> str:
        """The driver's CUDA that it declares, if any."""
        return declared_cuda(self.entry) if isinstance(self.entry, Table) else ""

    def is_named(self, name: str) -> bool:
        """Whether a feature's or a target's name for a platform means this one."""
        family = self.subdir.partition("-")[0]
        if name in (self.subdir, family) or (name == "unix" and family != "win"):
            return True
        # pixi makes up a name such as linux-64-cuda-12-0 for an entry that has none.
        is_made_up = self.name == self.subdir and isinstance(self.entry, Table) and name.startswith(f"{self.subdir}-")
        return is_made_up or fnmatch.fnmatchcase(self.name, name)


class Feature(NamedTuple):
    """A feature's table, and its name, which is empty for the default feature and for an environment's own lines."""

    name: str
    table: Table


def selection_label(environment: str) -> str:
    """The words for an environment, as `EnvFile.selection` has them."""
    return "" if environment == DEFAULT_ENVIRONMENT else f"the environment {environment}"


def declared_cuda(table: Table) -> str:
    """The driver's CUDA in [system-requirements], or in a platform's entry."""
    if table.is_table("cuda"):
        return table.table("cuda").scalar("driver")
    return table.scalar("cuda") or table.scalar("__cuda")


def not_for_platform(path: str, platform: str, others: list[str]) -> InputError:
    """The error for a manifest or a lock file that has no environment for the platform."""
    listed = ", ".join(dict.fromkeys(others)) or "none"
    known = next((other for other in others if other in PLATFORMS and other != platform), "")
    advice = f"; add --platform {known}" if known else ""
    return InputError(f"{path} has no environment for {platform} (its platforms: {listed}){advice}")


class Workspace:
    """What all the environments of a manifest share."""

    def __init__(self, root: Table, pixi: Table) -> None:
        self.pixi = pixi
        self.settings = pixi.table("workspace" if "workspace" in pixi else "project")
        self.project = Project(root) if pixi is not root else None
        self.platforms = [_platform(entry) for entry in self.settings.entries("platforms")]

    def features_of(self, environment: str) -> list[Feature]:
        """An environment's features. The default one comes last, as it does for pixi."""
        environments = self.pixi.table("environments")
        features = []
        has_default = True
        if environments.is_table(environment):
            own = environments.table(environment)
            features.append(Feature("", own))
            names = own.strings("features")
            has_default = not own.flag("no-default-feature")
        else:
            names = environments.strings(environment)
        features += [Feature(name, self.pixi.table("feature", name)) for name in names]
        return [*features, Feature("", self.pixi)] if has_default else features

    def platforms_of(self, features: list[Feature], subdir: str) -> list[Platform]:
        """The platforms of this subdir that all the features allow. Those without CUDA are for machines with none."""
        limits = [feature.table.strings("platforms") for feature in features if "platforms" in feature.table]
        platforms = [platform for platform in self.platforms if platform.subdir == subdir]
        if not platforms and (limits or not self.platforms):
            platforms = [Platform(subdir, name=subdir)]
        allowed = [platform for platform in platforms if all(any(map(platform.is_named, names)) for names in limits)]
        return [platform for platform in allowed if platform.cuda] or allowed[:1]


def _platform(entry: Text | Table) -> Platform:
    if isinstance(entry, Text):
        return Platform(entry.value, name=entry.value, entry=entry)
    subdir = entry.string("platform") or entry.string("name")
    return Platform(subdir, name=entry.string("name") or subdir, entry=entry)
