"""The steps for a build that lacks a compiler, a toolkit or headers."""

from __future__ import annotations

import re

from ...activation.nvidia.components import COMPONENTS
from ...rules.spelling import FIRST_SPLIT_CUDA
from .. import facts
from .case import Case

_BUILD_TOOLS = 'Visual Studio\'s Build Tools with the workload "Desktop development with C++"'


def python_headers(case: Case) -> str:
    """The step for a Python that has no headers, or no library for the linker."""
    python = f"Python {case.field('python')}" if case.field("python") else "Python of the same version"
    if case.field("embedded"):
        return f"Copy the folders include and libs from a full installation of {python} into {case.field('embedded')}."
    if case.on_windows:
        return f"Use a full installation of {python}, which has the folders include and libs."
    package = f"python{case.field('python') or '3'}-dev"
    return f"Install Python's headers. On Debian or Ubuntu, run: sudo apt install {package}"


def install_compiler(case: Case) -> str:
    """The step for a machine that has no C or C++ compiler, or only a part of one."""
    if case.on_windows or case.field("program") == "cl":
        return f'Install {_BUILD_TOOLS}, and start the program from their "x64 Native Tools Command Prompt".'
    if case.uses_conda:
        return f"Install the C and C++ compilers. Run: {case.conda_install('gcc', 'gxx')}"
    return "Install the C and C++ compilers. On Debian or Ubuntu, run: sudo apt install build-essential"


def for_triton(case: Case) -> str:
    """The step for a launcher that Triton could not compile, where the compiler's own words are lost."""
    if case.field("embedded"):
        return python_headers(case)
    return f"{install_compiler(case)}\n{python_headers(case)}"


def other_compiler(case: Case) -> str:
    """The step for a compiler of a version that nvcc refuses."""
    newest = case.field("newest_gcc")
    if newest:
        return f"Build with gcc {newest}. Run: {case.conda_install(f'gcc={newest}', f'gxx={newest}')}"
    if case.on_windows:
        return "Install the Build Tools of an earlier Visual Studio, or a later CUDA toolkit of the same major version."
    return ""


def after_a_crash(case: Case) -> str:
    """The step for a crash in one of nvcc's programs on Windows, where the usual prompt has the 32-bit compiler."""
    if not case.on_windows:
        return ""
    return 'Build in Visual Studio\'s "x64 Native Tools Command Prompt". If it still crashes, try another nvcc.'


def install_toolkit(case: Case) -> str:
    """The step for a build that finds no CUDA toolkit."""
    cuda = re.search(r"\+cu(\d+)(\d)$", case.versions.get("torch", ""))
    version = f"CUDA {cuda[1]}.{cuda[2]}" if cuda else "your framework's CUDA"
    if case.on_windows:
        return f"Install NVIDIA's toolkit for {version}, and open a new terminal, so that CUDA_PATH is set."
    if cuda and case.uses_conda and int(cuda[1]) >= FIRST_SPLIT_CUDA:
        return f"Install the toolkit for {version}. Run: {case.conda_install(f'cuda-toolkit={cuda[1]}.{cuda[2]}')}"
    return f"Install the toolkit for {version}, and point CUDA_HOME at it." if cuda else ""


def matching_nvcc(case: Case) -> str:
    """The step for an nvcc of another CUDA than PyTorch's, which the message names."""
    built = facts.version_text(case.field("built"))
    if not re.fullmatch(r"\d+\.\d", built):
        return ""
    if case.on_windows:
        return f"Install NVIDIA's toolkit for CUDA {built}, and point CUDA_PATH at it."
    step = f"Install the toolkit for CUDA {built}, and point CUDA_HOME at it."
    if int(built.partition(".")[0]) < FIRST_SPLIT_CUDA:
        return step
    return f"{step} With conda, run: {case.conda_install(f'cuda-toolkit={built}')}"


def cuda_headers(case: Case) -> str:
    """The step for a header of CUDA that the compiler does not find."""
    header = case.field("header")
    if not header:
        return ""
    variable = "CUDA_PATH" if case.on_windows else "CUDA_HOME"
    step = f"Point {variable} at a whole CUDA toolkit, which has include/{header}."
    return f"{step} On conda-forge, the package is {_package_with(header)}."


def _package_with(header: str) -> str:
    if header.startswith(("thrust/", "cub/", "nv/", "cuda/")):
        return "cuda-cccl"
    if header.startswith("crt/"):
        return "cuda-nvcc"
    for component in COMPONENTS.values():
        if component.lead and header.startswith(component.lead):
            return f"{component.conda[0]}-dev"
    return "cuda-cudart-dev" if header.startswith(("cuda.h", "cuda_runtime", "cuda_fp", "cuda_bf")) else "cuda-toolkit"
