"""The rules for LD_LIBRARY_PATH: which folders hold the libraries, and whether the loader must be shown them."""

from __future__ import annotations

import os
import re

from ..cache.inputs import Inputs
from ..frameworks.build import Build
from ..nvidia.components import COMPONENTS
from ..nvidia.copy import Copy
from ..nvidia.system import System
from ..nvidia.toolkit import Toolkit
from ..posix.libraries import is_versioned, library_name
from ..posix.paths import LIBRARY_PATH, join_path, split_path
from ..reading.elf import LOADER_TOKEN
from ..reading.files import list_folder
from ..survey import Survey
from .setting import Setting

# In LD_LIBRARY_PATH these end a folder's name, or are replaced: see ld.so(8).
_SPECIAL_TO_THE_LOADER = re.compile(f"[:;]|{LOADER_TOKEN.pattern}")
# A build uses these through NVIDIA's other libraries and tools, so it need not list them itself.
_USED_INDIRECTLY = ("nvjitlink", "nvvm")


def lacking(survey: Survey, build: Build) -> list[str]:
    """The components that the build needs and the environment has no fitting copy of."""
    usable = [*survey.selection.copies, *filter(build.finds, survey.copies)]
    present = {copy.component for copy in usable if build.accepts(copy)}
    return [name for name in build.needs if name not in present]


def library_folders(
    survey: Survey, view_path: str, toolkit: Toolkit | None, inputs: Inputs, system: System
) -> list[str]:
    """The folders that together hold the libraries, in order. `toolkit` is the system's, if one is needed."""
    outside = _outside_folders(survey, toolkit, system)
    view = [f"{view_path}/lib64"] if survey.view.has_libraries else []
    has_toolkit_libraries = any(name in COMPONENTS and COMPONENTS[name].in_toolkit for name in _in_view(survey))
    # A few of a toolkit's libraries ahead of a whole other toolkit would mix two releases.
    folders = outside + view if toolkit and has_toolkit_libraries else view + outside
    if cudnn_folder := _users_cudnn_folder(survey, inputs, system):
        folders.insert(0, cudnn_folder)
    return folders


def _outside_folders(survey: Survey, toolkit: Toolkit | None, system: System) -> list[str]:
    """The system's folders that have what the environment lacks, and nothing but CUDA."""
    folders = [toolkit.libraries] if toolkit and toolkit.libraries else []
    for build in survey.builds:
        if "cudnn" in lacking(survey, build):
            abi = build.cudnn[0] if build.cudnn else None
            if cudnn := system.find_cudnn(abi, toolkit):
                folders.append(os.path.dirname(cudnn))
    return [folder for folder in dict.fromkeys(folders) if not system.is_shared_folder(folder)]


def _users_cudnn_folder(survey: Survey, inputs: Inputs, system: System) -> str | None:
    """A folder on the user's path with a cuDNN, if the view's is too old for a build and so must not displace it."""
    own = survey.selection.get("cudnn")
    if not own or own.abi is None or len(own.release) < 2:
        return None
    if not any(build.accepts(own) and own.release < build.cudnn for build in survey.builds):
        return None
    soname = library_name("cudnn", own.abi)
    outside = filter(system.is_outside, split_path(inputs.variable(LIBRARY_PATH)))
    with_cudnn = [folder for folder in outside if inputs.exists(f"{folder}/{soname}")]
    return with_cudnn[0] if with_cudnn else None


def _in_view(survey: Survey) -> set[str]:
    """The components whose libraries are in the view."""
    return {copy.component for copy in survey.selection.libraries}


def library_path_setting(survey: Survey, view_path: str, folders: list[str], inputs: Inputs) -> Setting:
    """Whether these folders go on LD_LIBRARY_PATH."""
    for folder in folders:
        if special := _SPECIAL_TO_THE_LOADER.search(folder):
            return Setting(LIBRARY_PATH, f"the loader can't take a folder with {special[0]!r} in its name")
    if f"{view_path}/lib64" not in folders:
        # The variable becomes an input only if there is a folder to look for in it.
        unlisted = [folder for folder in folders if folder not in split_path(inputs.variable(LIBRARY_PATH))]
        if not unlisted:
            return Setting(LIBRARY_PATH, "there are no libraries that the loader needs to be shown")
        return Setting(LIBRARY_PATH, "the system's CUDA fits the framework", action="path", value=join_path(unlisted))
    reason = "other libraries complete the environment's" if len(folders) > 1 else _why_view_is_needed(survey, inputs)
    if not reason:
        titles = " and ".join(build.title for build in survey.builds)
        return Setting(LIBRARY_PATH, f"the only NVIDIA libraries are wheels that {titles} brought and can find unaided")
    return Setting(LIBRARY_PATH, reason, action="path", value=join_path(folders))


def _why_view_is_needed(survey: Survey, inputs: Inputs) -> str | None:
    """The first reason to put the view on the path, or None if everything works without it."""
    libraries = survey.selection.libraries
    for build in survey.builds:
        used = (copy for copy in libraries if copy.component in build.needs and build.accepts(copy))
        if not all(map(build.finds, used)):
            return f"{build.label} does not find the environment's libraries by itself"
    for copy in libraries:
        if copy.origin == "conda":
            return "conda's NVIDIA libraries are there for any program, and only conda's own builds find them"
        if not _belongs_to_a_framework(copy, survey):
            return f"{copy.label} was not brought by a framework, so some other program wants it"
    if survey.view.is_for_building:
        return "the programs that are built with the view's nvcc need the libraries too"
    if inputs.variable("GPU_ENV_HOOKS") == "all":
        return "GPU_ENV_HOOKS is all"
    if rival := _rival_on_path(survey, inputs):
        return f"{rival} on your path would shadow the environment's"
    for consumer in survey.consumers:
        if _in_view(survey).intersection(consumer.components):
            return f"{consumer.name} wants the libraries too"
    return None


def _belongs_to_a_framework(copy: Copy, survey: Survey) -> bool:
    """Whether a framework finds this copy by itself, and either uses it or brought its package."""
    finders = [build for build in survey.builds if build.finds(copy)]
    if not finders:
        return False
    is_used = any(copy.component in (*build.needs, *build.may_use, *_USED_INDIRECTLY) for build in finders)
    return is_used or copy.package in survey.brought


def _rival_on_path(survey: Survey, inputs: Inputs) -> str | None:
    """A file on the user's LD_LIBRARY_PATH that would be loaded in place of one of the view's."""
    on_path: set[str] = set()
    for folder in split_path(inputs.variables.get(LIBRARY_PATH)):
        on_path.update(list_folder(folder))
    for copy in survey.selection.libraries:
        # A library's parts arrive together, so a shell need only look out for the main one.
        main, *parts = copy.names
        for name in filter(is_versioned, [main, *sorted(on_path.intersection(parts))]):
            found = inputs.on_library_path(name)
            if found and inputs.real_path(found) != os.path.realpath(survey.view.links[f"lib64/{name}"]):
                return found
    return None
