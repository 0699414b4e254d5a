"""The rules for the variables that show a toolkit to CMake and to the linker, which don't read CUDA_HOME."""

from __future__ import annotations

import os

from ..cache.inputs import Inputs
from ..nvidia.system import System, is_view
from ..posix.libraries import library_name
from ..posix.paths import join_path, programs_folder
from ..reading.ldcache import default_folders
from ..survey import Survey
from ..views.toolchain import DRIVER_STUB, STUBS
from .cuda_home import builds_with_cuda_home
from .setting import Setting

LINKER_PATH = "LIBRARY_PATH"
DRIVER_FOR_LINKING = library_name("cuda")
_STUB_REASON = f"the linker needs a {DRIVER_FOR_LINKING}, and only the linker reads this variable"
# A Python that nobody activated lacks the environment's programs on PATH, and compilations start these by name.
_PROGRAMS = ("gcc", "g++", "ninja")


def build_settings(survey: Survey, view_path: str, cuda_home: Setting, inputs: Inputs, system: System) -> list[Setting]:
    """The settings that show other build tools the toolkit that CUDA_HOME names. Most environments get none."""
    if survey.view.is_for_building and _names_own_toolkit(survey, view_path, cuda_home, inputs):
        return [*_cmake_settings(survey, view_path, inputs), *_search_path_settings(survey, view_path)]
    stubs = _stubs_of_system_toolkit(survey, cuda_home, inputs, system)
    return [Setting(LINKER_PATH, _STUB_REASON, action="append", value=stubs)] if stubs else []


def _names_own_toolkit(survey: Survey, view_path: str, cuda_home: Setting, inputs: Inputs) -> bool:
    """Whether CUDA_HOME is the view, or the environment itself as many guides advise. The view completes the latter."""
    if cuda_home.action:
        return cuda_home.value == view_path
    return os.path.normpath(inputs.variable("CUDA_HOME") or "") == survey.environment.conda_prefix


def _has_wheels(survey: Survey) -> bool:
    return any(copy.origin == "wheel" for copy in survey.selection.copies)


def _cmake_settings(survey: Survey, view_path: str, inputs: Inputs) -> list[Setting]:
    """The settings that lead CMake to the view, if it would otherwise miss the files of NVIDIA's wheels."""
    if not _has_wheels(survey):
        return []
    values = {"CUDACXX": f"{view_path}/bin/nvcc", "CUDAToolkit_ROOT": view_path}
    own_values = filter(None, map(inputs.variable, values))
    if not all(map(is_view, own_values)):  # With only one of the two, CMake would mix two toolkits.
        return []
    reason = "CMake would otherwise not see the headers and libraries in NVIDIA's wheels"
    return [Setting(name, reason, action="set", value=value) for name, value in values.items()]


def _search_path_settings(survey: Survey, view_path: str) -> list[Setting]:
    """The settings for the compiler's and the linker's search paths. Any folder that a build names comes first."""
    stubs = [f"{view_path}/{STUBS}"] if DRIVER_STUB in survey.view.links else []
    nvcc = survey.selection.get("nvcc")
    if nvcc and nvcc.origin == "conda" and _has_wheels(survey):
        reason = "the nvcc on PATH is conda's, which does not look in NVIDIA's wheels"
        return [
            Setting("CPLUS_INCLUDE_PATH", reason, action="append", value=f"{view_path}/include"),
            Setting(LINKER_PATH, reason, action="append", value=join_path([f"{view_path}/lib64", *stubs])),
        ]
    return [Setting(LINKER_PATH, _STUB_REASON, action="append", value=folder) for folder in stubs]


def _stubs_of_system_toolkit(survey: Survey, cuda_home: Setting, inputs: Inputs, system: System) -> str | None:
    """The folder of stubs in the system's toolkit that extensions are built with, if the linker needs it."""
    if not builds_with_cuda_home(survey):
        return None
    toolkit = system.toolkit_at(cuda_home.value or inputs.variable("CUDA_HOME"))
    if not (toolkit and toolkit.compiler and toolkit.libraries and system.is_outside(toolkit.root)):
        return None
    stubs = f"{toolkit.libraries}/stubs"
    if not inputs.exists(f"{stubs}/{DRIVER_FOR_LINKING}") or linker_finds_driver(survey, inputs):
        return None
    return stubs


def linker_finds_driver(survey: Survey, inputs: Inputs) -> bool:
    """Whether the linker finds the driver's own libcuda.so unaided. conda's gcc ignores the system's folders."""
    if any(name.startswith("gcc_impl_") for name in survey.environment.conda_packages):
        return False
    return any(inputs.exists(inputs.system(f"{folder}/{DRIVER_FOR_LINKING}")) for folder in default_folders())


def programs_for_compiling(survey: Survey, cuda_home: Setting) -> dict[str, str]:
    """The folder of each of the environment's compilers and build tools, if PyTorch may start them at run time."""
    environment = survey.environment
    # PyTorch takes the folder above an nvcc on PATH for the toolkit, unless CUDA_HOME names one.
    has_stray_nvcc = not cuda_home.action and any(copy.component == "nvcc" for copy in survey.copies)
    if has_stray_nvcc or not builds_with_cuda_home(survey):
        return {}
    folders: dict[str, str] = {}
    for folder in (programs_folder(environment.conda_prefix), programs_folder(environment.prefix)):
        folders |= {name: folder for name in _PROGRAMS if os.path.exists(f"{folder}/{name}")}
    return folders
