"""The rules for CUDA_HOME and CUDA_PATH, which name the toolkit that programs compile with."""

from __future__ import annotations

from ..cache.inputs import Inputs
from ..frameworks import FRAMEWORKS
from ..nvidia.system import System, is_view
from ..nvidia.toolkit import Toolkit
from ..reading.files import is_within
from ..reading.versions import dotted
from ..survey import Survey
from .setting import Setting

# Like PyTorch, these distributions start $CUDA_HOME/bin/nvcc without looking whether it is there.
_BUILDERS = {"deepspeed": "DeepSpeed", "paddlepaddle-gpu": "PaddlePaddle"}


def cuda_home_setting(survey: Survey, view_path: str, inputs: Inputs, system: System) -> Setting:
    """The setting for CUDA_HOME. A toolkit with a fitting compiler is best: the user's, the view, or the system's."""
    name = "CUDA_HOME"
    cuda = survey.selection.cuda
    own = system.toolkit_at(inputs.variable(name))
    if own and _can_compile_for(survey, own):
        return Setting(name, f"your own value is a CUDA {dotted(own.version)} toolkit")
    nvcc = survey.selection.get("nvcc")
    if survey.view.has_compiler and nvcc and (not cuda or nvcc.suits(cuda[0])):
        return Setting(name, "the view has a whole toolkit", action="set", value=view_path)
    if fitting := system.fitting_toolkit(cuda, compiler=True):
        reason = f"the system's CUDA {dotted(fitting.version)} has a compiler"
        return Setting(name, reason, action="set", value=fitting.root)
    if not survey.view.links:
        return Setting(name, "neither the environment nor the system has a fitting toolkit")
    if not survey.view.has_compiler and (builder := builds_with_cuda_home(survey)):
        return Setting(name, f"the view has no compiler, and {builder} would take it for one")
    visible = (own, system.toolkit_at(inputs.variable("CUDA_PATH")), system.nvcc_on_path, system.default_toolkit)
    for toolkit in visible:
        if toolkit and _has_own_compiler(toolkit) and not survey.view.has_compiler:
            return Setting(name, f"the view has no compiler, and would hide the one in {toolkit.root}")
    return Setting(name, "the view has the environment's CUDA", action="set", value=view_path)


def cuda_path_setting(survey: Survey, cuda_home: Setting, inputs: Inputs, system: System) -> Setting | None:
    """The setting that makes CUDA_PATH follow CUDA_HOME, or None if the user's value works or nothing reads it.

    CuPy and CMake read CUDA_PATH and never CUDA_HOME, and cuda-pathfinder warns where the two differ.
    """
    name = "CUDA_PATH"
    if not cuda_home.action:
        return None
    own = inputs.variable(name)
    if own and (is_within(own, survey.environment.prefix) or _can_compile_for(survey, system.toolkit_at(own))):
        return None
    if _has_cupy(survey):
        return Setting(name, "CuPy reads it instead of CUDA_HOME", action="set", value=cuda_home.value)
    if survey.view.has_compiler:
        return Setting(name, "CMake reads it instead of CUDA_HOME", action="set", value=cuda_home.value)
    return None


def builds_with_cuda_home(survey: Survey) -> str | None:
    """The title of an installed package that takes CUDA_HOME or CUDA_PATH to mean that there is a bin/nvcc in it."""
    titles = [build.title for build in survey.all_builds if FRAMEWORKS[build.key].builds_extensions]
    titles += [title for name, title in _BUILDERS.items() if name in survey.environment.distributions]
    return titles[0] if titles else None


def view_for_cupy(survey: Survey) -> bool:
    """Whether CuPy must be told of the view inside Python, because CUDA_PATH would mislead another package."""
    has_headers = "include/cuda_fp16.h" in survey.view.links
    return _has_cupy(survey) and has_headers and not survey.view.has_compiler and bool(builds_with_cuda_home(survey))


def _has_cupy(survey: Survey) -> bool:
    return any(build.key == "cupy" for build in survey.builds)


def _has_own_compiler(toolkit: Toolkit) -> bool:
    """Whether the toolkit has nvcc, and is not a view left by another activation."""
    return toolkit.compiler and not is_view(toolkit.root)


def _can_compile_for(survey: Survey, toolkit: Toolkit | None) -> bool:
    """Whether the toolkit has a compiler for the environment's CUDA."""
    return toolkit is not None and _has_own_compiler(toolkit) and toolkit.fits(survey.selection.cuda)
