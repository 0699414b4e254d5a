"""The steps for a driver or a library that does not load."""

from __future__ import annotations

import re
import shlex

from ...activation.nvidia.components import COMPONENTS
from ...activation.nvidia.supply import wheel_name
from ...activation.reading.versions import dotted
from ...rules.spelling import FIRST_SPLIT_CUDA
from ...table import BuildRow
from .. import facts
from .case import Case

_FIRST_CUDA_WITH_WHEELS = 11
_VISUAL_CXX_RUNTIME = "Microsoft's latest Visual C++ Redistributable for x64"
# The conda-forge package for libraries that GPU packages take from the system, by the start of the library's name.
_SYSTEM_LIBRARIES = {
    "libav": "ffmpeg",
    "libsw": "ffmpeg",
    "libgomp": "libgomp",
    "libmpi": "openmpi",
    "libnuma": "libnuma",
    "libaio": "libaio",
    "libopenblas": "libopenblas",
    "libsox": "sox",
    "libsndfile": "libsndfile",
    "libGL.": "libgl",
    "libEGL.": "libegl",
}


def install_driver(case: Case) -> str:
    """The step for a machine with no driver."""
    return "If this machine has an NVIDIA GPU, install NVIDIA's driver for Windows." if case.on_windows else ""


def restart_driver(case: Case) -> str:
    """The step for a driver that is stuck."""
    return "Restart Windows. If the error remains, install NVIDIA's driver again." if case.on_windows else ""


def install_library(case: Case) -> str:
    """The step that installs the library of CUDA that the log names, for the CUDA that it belongs to."""
    name = case.field("library")
    library = facts.nvidia_library(name)
    cudas = facts.cudas_with(name, case.table)
    if not library or not cudas or cudas[0][0] != cudas[-1][0]:
        return ""
    major = cudas[0][0]
    component = COMPONENTS[library.component]
    if major >= _FIRST_CUDA_WITH_WHEELS and len(cudas) > 1 and not case.uses_conda:
        variable = "PATH" if case.on_windows else "LD_LIBRARY_PATH"
        step = f"Install {component.title} for CUDA {major}, and add the folder that holds {name} to {variable}."
        command = case.pip_install(wheel_name(component.name, major))
    else:
        step = f"Install {component.title} for CUDA {major}."
        toolkit = (f"cudatoolkit={dotted(cudas[-1])}",)
        split = (component.conda[0], f"cuda-version={major}")
        command = case.conda_install(*(split if major >= FIRST_SPLIT_CUDA else toolkit))
    return f"{step} Run: {command}{_or_another_build(case, 'CUDA')}"


def install_cudnn(case: Case) -> str:
    """The step that installs the cuDNN that the log names."""
    library = facts.nvidia_library(case.field("library"))
    if not library or library.component != "cudnn" or not library.version:
        return ""
    major = library.version[0]
    # The wheels of all versions write the same files, so pip would take away the cuDNN that a framework needs.
    if case.uses_conda:
        step = f"Install cuDNN {major}. Run: {case.conda_install(f'cudnn={major}')}"
    else:
        step = f"Install cuDNN {major}, as conda-forge's cudnn or as the nvidia-cudnn wheel for your CUDA."
    return step + _or_another_build(case, "cuDNN")


def _or_another_build(case: Case, what: str) -> str:
    """A further line, for a package that can be changed more easily than its libraries."""
    if not case.package.name or case.package.role == "framework":
        return ""
    return f"\nOr install a build of {case.package.name} for the {what} that you already have."


def put_on_path(case: Case) -> str:
    """The step for a library that is installed where the loader does not look."""
    name = case.field("library")
    if not name:
        return ""
    if case.on_windows:
        return f"Activate the environment, and add the folder that holds {name} to PATH."
    return f"Activate the environment, and add the folder that holds {name} to LD_LIBRARY_PATH."


def remove_other_copy(case: Case) -> str:
    """The step for a library of which another copy is loaded first."""
    if case.on_windows:
        return "Take other CUDA and cuDNN folders off PATH."
    if case.platform:
        return "Take other CUDA and cuDNN folders out of LD_LIBRARY_PATH. To test that, run: unset LD_LIBRARY_PATH"
    return ""


def newer_cxx_runtime(case: Case) -> str:
    """The step for a libstdc++ that is too old, by whose copy that is."""
    loaded = case.field("loaded_file")
    update = case.conda_install("libstdcxx-ng")
    if not loaded.startswith("/"):
        return ""
    if not re.match(r"/(usr/)?lib", loaded):
        return f"Update the environment's copy. Run: {update}"
    prefix, is_installed, _ = case.field("file").partition("/lib/python3")
    if not is_installed or not case.uses_conda:
        return ""
    own = shlex.quote(f"{prefix}/lib/libstdc++.so.6")
    return f"Start the program with LD_PRELOAD={own} set. If that file is missing or old too, run: {update}"


def other_library(case: Case) -> str:
    """The step for a library that is not NVIDIA's."""
    name = case.field("library")
    if not name:
        return ""
    if re.match(r"(?i)msvcp|vcruntime|vcomp|concrt", name):
        return f"Install {_VISUAL_CXX_RUNTIME}, which has {name}."
    if python := re.match(r"(?:lib)?python(3)\.?(\d+)", name):
        owner = case.package.name or "The package"
        step = f"{owner} was built for Python {python[1]}.{python[2]}, with its shared library. Use that Python."
        return step if case.on_windows else f"{step} If you do, add the folder that holds {name} to LD_LIBRARY_PATH."
    for start, package in _SYSTEM_LIBRARIES.items():
        if name.startswith(start) and case.uses_conda:
            return f"Install the version of {package} that has {name}. Run: {case.conda_install(package)}"
    other_build = f", or a build of {case.package.name} that does not need it" if case.package.name else ""
    return f"Install the package that holds {name}{other_build}."


def dll_dependency(case: Case) -> str:
    """The step for a DLL that lacks another, where Windows does not say which."""
    if not case.package.uses_gpu:
        package = case.package.name or "the package that owns the DLL"
        return f"Install {_VISUAL_CXX_RUNTIME}. If the error remains, install {package} again, with all that it needs."
    package = case.label(case.package.name)
    return f"Install {_VISUAL_CXX_RUNTIME}. If {package} still fails, install the CUDA and cuDNN that it was built for."


def for_onnx_runtime(case: Case) -> str:
    """The step for ONNX Runtime's CUDA provider, from what each of its releases on PyPI was built for."""
    if case.package.framework != "onnxruntime":
        return ""
    table = case.table.confirmed
    version = case.versions.get("onnxruntime-gpu", "")
    build = table.build("onnxruntime", version) if version else None
    where = "on PATH" if case.on_windows else "on LD_LIBRARY_PATH"
    if build:
        return f"Install {_needs(build)} for onnxruntime-gpu {version}, and put their folders {where}."
    first_releases: dict[str, str] = {}
    for row in table.builds("onnxruntime"):
        if not row.index_url:
            first_releases.setdefault(_needs(row), dotted(row.first))
    runs = "; ".join(f"{needs} from {first} on" for needs, first in first_releases.items())
    return f"Put the libraries that onnxruntime-gpu was built for {where}, or change its release. PyPI's need {runs}."


def _needs(build: BuildRow) -> str:
    return f"CUDA {build.cuda[0]} and cuDNN {build.cudnn[0]}"
