"""A framework's build and a GPU package on Windows, each with the searches that it would make."""

from __future__ import annotations

import os
from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

from ...activation.nvidia.supply import wheel_spec
from ...cures import Cure, InstallPackages
from ...observe.windows.snapshot import WindowsSnapshot
from ...resolve.loader import Load
from ...resolve.resolution import Resolution
from ...resolve.windows import DllLoader, resolve
from ..gpu_packages.libraries import certain_needs
from ..gpu_packages.subject import PackageSubject
from ..subject import Subject


class Searches(NamedTuple):
    """The DLLs that one program would load, by name, in each state of its environment."""

    label: str
    unactivated: Mapping[str, Load]
    now: Mapping[str, Load]  # once activated
    hooked: Mapping[str, Load]
    is_certain: bool  # its Python code is known not to look for the DLLs itself


def _unactivated(snapshot: WindowsSnapshot) -> Mapping[str, str]:
    """The variables of a Python that nobody activated. The start-up hook gives it all that activation would."""
    return snapshot.hooked if snapshot.hooks_act and snapshot.startup_present else snapshot.user.shell


class WindowsSubject(Subject):
    """A framework's build on Windows."""

    snapshot: WindowsSnapshot

    @cached_property
    def now(self) -> Resolution:
        return resolve(self.build, self.snapshot, self.table, self.snapshot.variables)

    @cached_property
    def hooked(self) -> Resolution:
        return resolve(self.build, self.snapshot, self.table, self.snapshot.hooked)

    def searches(self) -> Searches:
        """What the build would load."""
        unactivated = resolve(self.build, self.snapshot, self.table, _unactivated(self.snapshot))
        return Searches(self.build.label, unactivated.loads, self.now.loads, self.hooked.loads, is_certain=True)

    def install(self, *components: str) -> tuple[Cure, ...]:
        """The usual cures. Where those are conda's, NVIDIA's wheels are tried next, because conda has fewer here."""
        first, *others = super().install(*components)
        has_wheels = self.cuda is not None and self.cuda >= (11, 0)
        if has_wheels and isinstance(first, InstallPackages) and first.installer == "conda" and self.origin == "pypi":
            specs = (wheel_spec(name, self.build.cuda, self.cudnn_limits) for name in components)
            first = first._replace(fallbacks=((InstallPackages("pip", tuple(dict.fromkeys(specs))),),))
        return (first, *others)


class WindowsPackageSubject(PackageSubject):
    """A GPU package on Windows that is no framework."""

    snapshot: WindowsSnapshot

    def loader_with(self, variables: Mapping[str, str]) -> DllLoader:
        own_folders = [os.path.dirname(binary.path) for binary in self.package.binaries]
        if self.framework and self.framework.binary:  # The framework has loaded those that it bundles.
            own_folders.append(os.path.dirname(self.framework.binary))
        brought = self.snapshot.brought_by(self.package.name)  # A package finds the wheels that it requires.
        own_folders += [copy.folder for copy in self.snapshot.survey.copies if copy.package in brought]
        return DllLoader(self.snapshot, variables, dict.fromkeys(own_folders), adds_folders=True)

    def searches(self) -> Searches:
        """What the package would load, of the DLLs that it can't do without."""
        needs = certain_needs(self)

        def loads_with(variables: Mapping[str, str]) -> Mapping[str, Load]:
            loader = self.loader_with(variables)
            for name in needs:
                loader.open(name)
            return loader.loads

        snapshot = self.snapshot
        unactivated, now, hooked = map(loads_with, (_unactivated(snapshot), snapshot.variables, snapshot.hooked))
        return Searches(self.label, unactivated, now, hooked, is_certain=False)
