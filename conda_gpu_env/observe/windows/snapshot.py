"""Reads an environment on Windows into a snapshot."""

from __future__ import annotations

import os
from collections.abc import Mapping

from ...activation.cache.inputs import Inputs
from ...activation.nvidia.components import component_of
from ...activation.nvidia.system import System
from ...activation.preview import Activation, Preview, switched_off
from ...activation.reading.versions import Version
from ...activation.survey import Survey
from ...activation.variables.decision import Decision
from ...activation.variables.setting import Setting
from ...activation.windows import installation, record
from ...activation.windows.decision import decide
from ...activation.windows.environment import WindowsEnvironment
from ...binaries.dlls import Dll, dlls_named_in, read_dll
from ...binaries.kernels import Kernels
from ...target import Target
from ..disk import Disk
from ..package_files import GpuPackage
from ..packages import read_packages
from ..snapshot import Snapshot
from .packages import find_gpu_packages
from .survey import WindowsSurvey
from .variables import user_variables


class WindowsDisk(Disk):
    """The file system of a Windows environment. It tells neither a DLL's version nor the GPUs that it has code for."""

    def __init__(self, links: Mapping[str, str]) -> None:
        super().__init__(links)
        self._dlls: dict[str, Dll] = {}

    def dll(self, path: str) -> Dll:
        """What the file's headers and import tables say."""
        if path not in self._dlls:
            self._dlls[path] = read_dll(path)
        return self._dlls[path]

    def dlls_named_in(self, path: str) -> list[str]:
        """The names of DLLs that occur in the file."""
        return dlls_named_in(path)

    def size(self, path: str) -> int:
        """The file's size, or 0 if it can't be learnt."""
        return os.path.getsize(path) if os.path.isfile(path) else 0

    def kernels(self, path: str, everything: bool = False) -> Kernels:
        return Kernels()

    def library_version(self, path: str) -> Version:
        return ()

    def gpu_packages(self, survey: Survey) -> list[GpuPackage]:
        if self._gpu_packages is None:
            self._gpu_packages = find_gpu_packages(survey)
        return self._gpu_packages


class WindowsSnapshot(Snapshot):
    """An environment on Windows, as it would be once activated."""

    disk: WindowsDisk

    @property
    def survey(self) -> WindowsSurvey:
        assert isinstance(self.preview.survey, WindowsSurvey)
        return self.preview.survey

    @property
    def knows_toolchains(self) -> bool:
        return False

    def activation(self) -> Activation:
        return Activation(self.preview.decision.settings, message="", runnable=self.preview, driver=None)

    def why_not_judged(self, package: GpuPackage) -> str:
        if why := super().why_not_judged(package):
            return why
        wants_a_library = any(binary.opens or any(map(component_of, binary.links)) for binary in package.binaries)
        return "" if wants_a_library else "it needs no DLL of NVIDIA's, and its kernels are not read on Windows"


def observe(target: Target, environ: Mapping[str, str]) -> WindowsSnapshot:
    """The snapshot of an environment, as seen from a shell that has these variables."""
    prefix = target.prefix
    user = user_variables(WindowsEnvironment.at(prefix), environ)
    survey = WindowsSurvey(WindowsEnvironment(prefix, user.values.get))
    settings = tuple(Setting(*fields) for fields in decide(survey.layout, user.values))
    inputs = Inputs(prefix, user.values)
    view = survey.layout.view
    return WindowsSnapshot(
        target=target,
        forecast=Preview(survey, inputs, System(prefix, inputs), view_path=view, decision=Decision(settings)),
        user=user,
        hooked=record.applied(user.values, settings, prefix),
        hooks_present=installation.hooks_present(prefix),
        hooks_off=switched_off(user.values),
        startup_present=installation.startup_present(prefix),
        caller=environ,
        packages=read_packages(survey),
        disk=WindowsDisk(
            {os.path.join(os.path.realpath(view), name): path for name, path in survey.view.links.items()}
        ),
        loader_cache={},
        default_folders=_system_folders(environ),
    )


def _system_folders(environ: Mapping[str, str]) -> tuple[str, ...]:
    """System32 and the Windows folder, which the loader searches before PATH."""
    windows = environ.get("SYSTEMROOT") or environ.get("WINDIR")
    return (os.path.join(windows, "System32"), windows) if windows else ()
