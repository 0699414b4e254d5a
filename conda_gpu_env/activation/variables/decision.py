"""Which variables activation sets, and why. The rules for each variable are in a module beside this one."""

from __future__ import annotations

from typing import NamedTuple

from ..cache.inputs import Inputs
from ..nvidia.components import COMPONENTS
from ..nvidia.system import System
from ..nvidia.toolkit import Toolkit
from ..posix.paths import LIBRARY_PATH
from ..survey import Survey
from .build_tools import build_settings
from .cuda_home import cuda_home_setting, cuda_path_setting
from .library_path import lacking, library_folders, library_path_setting
from .setting import Setting
from .xla_root import cuda_root_setting, xla_flags_setting


class Decision(NamedTuple):
    """What activation does with each variable in one environment."""

    settings: tuple[Setting, ...]
    toolkit: Toolkit | None = None  # the system's, where the environment lacks libraries that a framework needs
    library_folders: tuple[str, ...] = ()  # where the libraries are, whether or not they go on the path

    def setting(self, variable: str) -> Setting:
        """The setting for a variable. One that the decision does not mention is left alone."""
        return next((setting for setting in self.settings if setting.variable == variable), Setting(variable, ""))

    def value(self, variable: str) -> str:
        """The text that is added to a variable, or that it is set to. It is empty if the variable is left alone."""
        return self.setting(variable).value


def decide(survey: Survey, view_path: str, inputs: Inputs, system: System) -> Decision:
    """The decision for an environment. `inputs` holds the user's own variables, from before any activation of ours."""
    if not survey.has_cuda:
        reason = "the environment has neither CUDA nor a GPU framework"
        return Decision(tuple(Setting(name, reason) for name in (LIBRARY_PATH, "XLA_FLAGS", "CUDA_HOME")))
    toolkit = _completing_toolkit(survey, system)
    folders = library_folders(survey, view_path, toolkit, inputs, system)
    xla_flags, xla_root = xla_flags_setting(survey, view_path, toolkit, inputs, system)
    cuda_home = cuda_home_setting(survey, view_path, inputs, system)
    settings = [library_path_setting(survey, view_path, folders, inputs), xla_flags, cuda_home]
    if cuda_path := cuda_path_setting(survey, cuda_home, inputs, system):
        settings.append(cuda_path)
    if cuda_root := cuda_root_setting(survey, xla_root, inputs):
        settings.append(cuda_root)
    settings += build_settings(survey, view_path, cuda_home, inputs, system)
    return Decision(tuple(settings), toolkit, tuple(folders))


def _completing_toolkit(survey: Survey, system: System) -> Toolkit | None:
    """The system's toolkit for the first build that lacks one of the toolkit's libraries, if one fits."""
    for build in survey.builds:
        lacks_a_library = any(COMPONENTS[name].in_toolkit for name in lacking(survey, build))
        if lacks_a_library and (toolkit := system.fitting_toolkit(build.cuda)):
            return toolkit
    return None
