"""Which variables activation sets, and why."""

from __future__ import annotations

import os
import re
from typing import NamedTuple

from ..cache.inputs import Inputs
from ..frameworks import FRAMEWORKS
from ..frameworks.build import Build
from ..nvidia.components import COMPONENTS
from ..nvidia.system import System, Toolkit, has_libdevice, is_view
from ..posix.libraries import is_versioned, library_name
from ..posix.paths import LIBRARY_PATH, join_path, programs_folder, split_path
from ..reading.elf import LOADER_TOKEN
from ..reading.files import is_within, list_folder
from ..reading.versions import dotted
from ..survey import Survey
from . import xla_flags

# Besides PyTorch, these start $CUDA_HOME/bin/nvcc without looking whether it is there.
_BUILDERS = {"deepspeed": "DeepSpeed", "paddlepaddle-gpu": "PaddlePaddle"}

# In LD_LIBRARY_PATH these end a folder's name, or are replaced: see ld.so(8).
_SPECIAL_TO_THE_LOADER = re.compile(f"[:;]|{LOADER_TOKEN.pattern}")


class Setting(NamedTuple):
    variable: str
    reason: str
    action: str = ""  # "path", "append", "prepend" or "set"; empty where the variable is withheld
    value: str = ""


class Decision(NamedTuple):
    settings: tuple[Setting, ...]
    toolkit: Toolkit | None = None  # the system's, where the environment lacks libraries that a framework needs
    library_folders: tuple[str, ...] = ()  # where the libraries are, whether or not they go on the path

    def setting(self, variable: str) -> Setting:
        return next((setting for setting in self.settings if setting.variable == variable), Setting(variable, ""))

    def value(self, variable: str) -> str:
        return self.setting(variable).value


def lacking(survey: Survey, build: Build) -> list[str]:
    """The components that the build needs and the environment has no fitting copy of."""
    usable = [*survey.selection.copies, *filter(build.finds, survey.copies)]
    present = {copy.component for copy in usable if build.accepts(copy)}
    return [name for name in build.needs if name not in present]


def decide(survey: Survey, view_path: str, inputs: Inputs, system: System) -> Decision:
    """`inputs` holds the user's own variables: those from before any activation of ours."""
    if not survey.has_cuda:
        reason = "the environment has neither CUDA nor a GPU framework"
        return Decision(tuple(Setting(name, reason) for name in (LIBRARY_PATH, "XLA_FLAGS", "CUDA_HOME")))
    short = (build for build in survey.builds if any(COMPONENTS[name].in_toolkit for name in lacking(survey, build)))
    toolkit = next(filter(None, (system.fitting_toolkit(build.cuda) for build in short)), None)
    folders = _library_folders(survey, view_path, toolkit, inputs, system)
    xla, xla_root = _xla_flags(survey, view_path, toolkit, inputs, system)
    home = _cuda_home(survey, view_path, inputs, system)
    settings = [_library_path(survey, view_path, folders, inputs), xla, home]
    settings += _cuda_path(survey, home, inputs, system) + _cuda_root(survey, xla_root, inputs)
    return Decision(tuple(settings), toolkit, tuple(folders))


def _library_folders(
    survey: Survey, view_path: str, toolkit: Toolkit | None, inputs: Inputs, system: System
) -> list[str]:
    outside = [toolkit.libraries] if toolkit and toolkit.libraries else []
    for build in survey.builds:
        if "cudnn" in lacking(survey, build) and (cudnn := system.find_cudnn(next(iter(build.cudnn), None), toolkit)):
            outside.append(os.path.dirname(cudnn))
    outside = [folder for folder in dict.fromkeys(outside) if not system.is_shared_folder(folder)]
    view = [f"{view_path}/lib64"] if survey.view.has_libraries else []
    # A few of a toolkit's libraries ahead of a whole other toolkit would mix two releases.
    partial = toolkit and any(name in COMPONENTS and COMPONENTS[name].in_toolkit for name in _components(survey))
    return _better_cudnn(survey, inputs) + (outside + view if partial else view + outside)


def _better_cudnn(survey: Survey, inputs: Inputs) -> list[str]:
    """A cuDNN that a build refuses must not displace one on the user's path."""
    own = survey.selection.get("cudnn")
    if not own or own.abi is None or len(own.release) < 2:
        return []
    if not any(build.accepts(own) and own.release < build.cudnn for build in survey.builds):
        return []
    folders = (folder for folder in split_path(inputs.variable(LIBRARY_PATH)) if not is_view(folder))
    others = (folder for folder in folders if not is_within(folder, survey.environment.prefix))
    return [folder for folder in others if inputs.exists(f"{folder}/{library_name('cudnn', own.abi)}")][:1]


def _components(survey: Survey) -> set[str]:
    return {copy.component for copy in survey.selection.libraries}


def _library_path(survey: Survey, view_path: str, folders: list[str], inputs: Inputs) -> Setting:
    name, view = LIBRARY_PATH, f"{view_path}/lib64"
    if found := next(filter(None, map(_SPECIAL_TO_THE_LOADER.search, folders)), None):
        return Setting(name, f"the loader can't take a folder with {found[0]!r} in its name")
    if view not in folders:
        folders = [folder for folder in folders if folder not in split_path(inputs.variable(name))]
        if not folders:
            return Setting(name, "there are no libraries that the loader needs to be shown")
        return Setting(name, "the system's CUDA fits the framework", "path", join_path(folders))
    reason = "other libraries complete the environment's" if len(folders) > 1 else _who_needs_path(survey, inputs)
    if not reason:
        titles = " and ".join(build.title for build in survey.builds)
        return Setting(name, f"the only NVIDIA libraries are wheels that {titles} brought and can find unaided")
    return Setting(name, reason, "path", join_path(folders))


def _who_needs_path(survey: Survey, inputs: Inputs) -> str:
    libraries = survey.selection.libraries
    for build in survey.builds:
        used = (copy for copy in libraries if copy.component in build.needs and build.accepts(copy))
        if not all(map(build.finds, used)):
            return f"{build.label} does not find the environment's libraries by itself"
    for copy in libraries:
        finders = [build for build in survey.builds if build.finds(copy)]
        used_by_one = any(copy.component in (*build.needs, *build.may_use, "nvjitlink", "nvvm") for build in finders)
        if copy.origin == "conda":
            return "conda's NVIDIA libraries are there for any program, and only conda's own builds find them"
        if not (used_by_one or (finders and copy.package in survey.brought)):
            return f"{copy.label} was not brought by a framework, so some other program wants it"
    if inputs.variable("GPU_ENV_HOOKS") == "all":
        return "GPU_ENV_HOOKS is all"
    if rival := _rival_on_path(survey, inputs):
        return f"{rival} on your path would shadow the environment's"
    for consumer in survey.consumers:
        if _components(survey).intersection(consumer.components):
            return f"{consumer.name} wants the libraries too"
    return ""


def _rival_on_path(survey: Survey, inputs: Inputs) -> str | None:
    """A file on the user's LD_LIBRARY_PATH that would be loaded in place of one of the view's."""
    present = {name for folder in split_path(inputs.variables.get(LIBRARY_PATH)) for name in list_folder(folder)}
    for copy in survey.selection.libraries:
        # A library's parts arrive together, so a shell need only look out for the main one.
        for name in (copy.names[0], *sorted(present.intersection(copy.names[1:]))):
            found = inputs.on_library_path(name) if is_versioned(name) else None
            if found and inputs.real_path(found) != os.path.realpath(survey.view.links[f"lib64/{name}"]):
                return found
    return None


def _xla_flags(
    survey: Survey, view_path: str, toolkit: Toolkit | None, inputs: Inputs, system: System
) -> tuple[Setting, str]:
    """The setting, and the folder that XLA should use."""
    name = "XLA_FLAGS"
    build = next((build for build in survey.builds if build.xla), None)
    root, reason = (view_path, "the view has libdevice") if survey.view.has_libdevice else ("", "")
    libdevice = survey.selection.get("libdevice")
    if build and not (libdevice and build.accepts(libdevice)):
        toolkit = toolkit or system.fitting_toolkit(build.cuda)
        if toolkit and toolkit.xla_root:
            root, reason = toolkit.xla_root, f"the system's CUDA {dotted(toolkit.version)} fits {build.label}"
    if not root:
        return Setting(name, "there is no libdevice"), ""
    flags = xla_flags.parse(inputs.variable(name) or "")
    if flags.file_name.strip():
        return Setting(name, "your value is a file name, which no flag can be added to"), root
    chosen = flags.data_dir
    if chosen and has_libdevice(chosen, inputs) and not is_view(chosen):
        # XLA aborts without ptxas, so a folder that lacks the one that we have doesn't work.
        ptxas_elsewhere = "bin/ptxas" in survey.view.links and not inputs.exists(f"{chosen}/bin/ptxas")
        on_path = ptxas_elsewhere and (
            inputs.exists(f"{programs_folder(survey.environment.prefix)}/ptxas") or inputs.which("ptxas")
        )
        if not ptxas_elsewhere or on_path:
            return Setting(name, f"you chose {chosen}, which works"), chosen
    action = "prepend" if flags.ignored or flags.open_quote else "append"
    return Setting(name, reason, action, xla_flags.data_dir_flag(root)), root


def _is_toolkit_for(survey: Survey, toolkit: Toolkit | None) -> bool:
    return bool(toolkit and toolkit.compiler and toolkit.fits(survey.selection.cuda) and not is_view(toolkit.root))


def _cuda_home(survey: Survey, view_path: str, inputs: Inputs, system: System) -> Setting:
    name, cuda = "CUDA_HOME", survey.selection.cuda
    own = system.toolkit_at(inputs.variable(name))
    if own and _is_toolkit_for(survey, own):
        return Setting(name, f"your own value is a CUDA {dotted(own.version)} toolkit")
    nvcc = survey.selection.get("nvcc")
    if survey.view.has_compiler and nvcc and (not cuda or nvcc.suits(cuda[0])):
        return Setting(name, "the view has a whole toolkit", "set", view_path)
    fitting = system.fitting_toolkit(cuda, compiler=True)
    if fitting:
        return Setting(name, f"the system's CUDA {dotted(fitting.version)} has a compiler", "set", fitting.root)
    if not survey.view.links:
        return Setting(name, "neither the environment nor the system has a fitting toolkit")
    if not survey.view.has_compiler and (builder := builds_with_cuda_home(survey)):
        return Setting(name, f"the view has no compiler, and {builder} would take it for one")
    visible = (own, system.toolkit_at(inputs.variable("CUDA_PATH")), system.nvcc_on_path, system.default_toolkit)
    hidden = next((toolkit for toolkit in visible if toolkit and toolkit.compiler and not is_view(toolkit.root)), None)
    if hidden and not survey.view.has_compiler:
        return Setting(name, f"the view has no compiler, and would hide the one in {hidden.root}")
    return Setting(name, "the view has the environment's CUDA", "set", view_path)


def builds_with_cuda_home(survey: Survey) -> str | None:
    """An installed package that takes CUDA_HOME, and CUDA_PATH likewise, to mean that there is a bin/nvcc in it."""
    titles = [build.title for build in survey.all_builds if FRAMEWORKS[build.key].builds_extensions]
    titles += [title for name, title in _BUILDERS.items() if name in survey.environment.distributions]
    return next(iter(titles), None)


def view_for_cupy(survey: Survey) -> bool:
    """Whether CuPy must be told of the view inside Python, because CUDA_PATH would mislead another package."""
    has_cupy = any(build.key == "cupy" for build in survey.builds)
    has_headers = "include/cuda_fp16.h" in survey.view.links
    return has_cupy and has_headers and not survey.view.has_compiler and bool(builds_with_cuda_home(survey))


def _cuda_path(survey: Survey, home: Setting, inputs: Inputs, system: System) -> list[Setting]:
    """CuPy and CMake read CUDA_PATH and never CUDA_HOME, and cuda-pathfinder warns where the two differ."""
    name = "CUDA_PATH"
    if not home.action:
        return []
    own = inputs.variable(name)
    if own and (is_within(own, survey.environment.prefix) or _is_toolkit_for(survey, system.toolkit_at(own))):
        return []
    if any(build.key == "cupy" for build in survey.builds):
        return [Setting(name, "CuPy reads it instead of CUDA_HOME", "set", home.value)]
    if survey.view.has_compiler:
        return [Setting(name, "CMake reads it instead of CUDA_HOME", "set", home.value)]
    return []


def _cuda_root(survey: Survey, xla_root: str, inputs: Inputs) -> list[Setting]:
    build = next((build for build in survey.builds if build.xla and build.xla.reads_cuda_root), None)
    if not build or not xla_root:
        return []
    own = inputs.variable("CUDA_ROOT")
    if own and has_libdevice(own, inputs) and not is_view(own):
        return [Setting("CUDA_ROOT", f"you chose {own}, which works")]
    return [Setting("CUDA_ROOT", f"{build.label} lets it override XLA_FLAGS", "set", xla_root)]
