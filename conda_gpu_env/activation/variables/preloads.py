"""The libraries that a process must load by path if nobody activated it.

The loader reads LD_LIBRARY_PATH only when a process starts, so the start-up hook is too late to change it. The plan is
the same for every process. The hook skips whatever its own process would find anyway.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import NamedTuple

from ..cache.inputs import Inputs
from ..frameworks.build import Build
from ..nvidia.components import COMPONENTS, PLAIN_NAMES, component_of, parse_library
from ..nvidia.driver import Driver
from ..packages.consumers import Consumer
from ..posix.libraries import is_standard_build, is_versioned, library_name
from ..posix.paths import LIBRARY_PATH
from ..reading.elf import read_elf
from ..reading.files import list_folder
from ..survey import Survey
from ..views.layout import alias_path
from ..views.selection import loads_by_itself
from .cxx_runtime import LIBSTDCXX, newer_own_copy
from .decision import Decision

# Programs open these by name, as they do each component's main library.
_OPENED_BY_NAME = ("cublasLt", "nvrtc-builtins")
# cuDNN opens these by name as it goes, NVRTC as "libnvrtc.so", and its wheels' RUNPATH misspells NVRTC's folder.
_OPENED_BY_CUDNN = ("cublas", "nvrtc")
_NVRTC_PLAIN_NAME = library_name("nvrtc")


class Preload(NamedTuple):
    """One library to load before a module is imported."""

    module: str
    name: str  # what the module will ask the loader for
    files: tuple[str, ...]  # the paths of its dependencies, and then its own
    only_if_shadowed: bool = False  # the module finds it by itself, unless the process's path holds another
    or_if_embedded: bool = False  # or unless the program is not Python itself, whose RPATH is how the module finds it


class _Importer(NamedTuple):
    """What one framework or program wants of NVIDIA's libraries."""

    modules: Collection[str]
    used: Collection[str]  # the components that it uses
    not_found: Collection[str]  # the components that it can't find by itself
    found_by_python: Collection[str]  # those that it finds only through the RPATH of the environment's Python
    named: Collection[str]  # the file names that its binaries ask for
    choose: Callable[[str], str | None]  # given an offered file: that file, another of its name, or None to load none


class _OfferedLibraries:
    """The libraries that activation would offer, by soname."""

    def __init__(self, survey: Survey, decision: Decision, view_path: str) -> None:
        self._view = survey.view
        self._view_path = view_path
        self._paths: dict[str, str] = {}
        self._needed: dict[str, tuple[str, ...]] = {}
        for folder in decision.library_folders:
            is_the_view = folder == f"{view_path}/lib64"
            files = _files_of_view(survey) if is_the_view else _nvidia_files_in(folder)
            for name, path in files.items():
                self._offer(name, path)

    def _offer(self, name: str, path: str) -> None:
        """Add the file if the name is its soname, and no earlier folder had that name."""
        if is_standard_build(name) and is_versioned(name) and name not in self._paths:
            elf = read_elf(path)
            if elf.soname in (name, ""):
                self._paths[name] = path
                self._needed[name] = elf.needed

    def sonames_of(self, components: Collection[str]) -> list[str]:
        """The offered libraries that belong to these components."""
        return [name for name in self._paths if component_of(name) in components]

    def dependencies_first(self, names: Iterable[str]) -> list[str]:
        """The offered libraries among these names and all that they need, in an order in which they can be loaded."""
        ordered: list[str] = []
        visited = set()

        def visit(name: str) -> None:
            if name in self._paths and name not in visited:
                visited.add(name)
                for dependency in self._needed[name]:
                    visit(dependency)
                ordered.append(name)

        for name in names:
            visit(name)
        return ordered

    def plan(self, importer: _Importer) -> list[Preload]:
        """The preloads for each of the importer's modules."""
        steps = list(self._steps(importer))
        return [step._replace(module=module) for module in importer.modules for step in steps]

    def _steps(self, importer: _Importer) -> Iterator[Preload]:
        """The importer's preloads, with the module left empty."""
        named_stems = set(map(_stem, importer.named))
        asked_for = [name for name in self._paths if _stem(name) in named_stems or _is_opened_by_name(name)]
        missing = [name for name in self.sonames_of(importer.not_found) if name in asked_for]
        # cuDNN opens its parts by name, and a folder on the path beats its own. The parts of other components are
        # loaded only if they are named, because libnvblas prints a complaint when it is loaded.
        used = self.sonames_of(importer.used)
        at_risk = [name for name in used if name in asked_for or component_of(name) == "cudnn"]
        for name in self.dependencies_first([*at_risk, *missing]):
            *dependencies, own = [importer.choose(self._paths[each]) for each in self.dependencies_first([name])]
            if not own:
                continue
            files = (*filter(None, dependencies), own)
            needs_python = name in asked_for and component_of(name) in importer.found_by_python
            yield Preload("", name, files, only_if_shadowed=name not in missing, or_if_embedded=needs_python)
            plain_name = library_name(_stem(name))
            if name in missing and plain_name in importer.named and self._alias_leads_to(plain_name, own):
                yield Preload("", plain_name, (*files, f"{self._view_path}/{alias_path(plain_name)}"))

    def _alias_leads_to(self, plain_name: str, path: str) -> bool:
        if not self._view.has_alias(plain_name):
            return False
        return os.path.realpath(self._view.links[f"lib64/{plain_name}"]) == os.path.realpath(path)


def _files_of_view(survey: Survey) -> dict[str, str]:
    """The path of each of the view's libraries, by name. The view itself may not have been written."""
    files = {}
    for copy in survey.selection.libraries:
        for name in copy.names:
            files[name] = f"{copy.folder}/{name}"
    return files


def _nvidia_files_in(folder: str) -> dict[str, str]:
    return {name: f"{folder}/{name}" for name in list_folder(folder) if component_of(name)}


def _stem(name: str) -> str:
    library = parse_library(name)
    return library.stem if library else ""


def _is_opened_by_name(name: str) -> bool:
    """Whether programs open this library themselves. A main library finds its other parts beside its real path."""
    component = COMPONENTS.get(component_of(name))
    return component is not None and _stem(name) in (component.lead, *_OPENED_BY_NAME)


def plan_preloads(survey: Survey, decision: Decision, view_path: str, inputs: Inputs) -> list[Preload]:
    """The preloads for every module that wants NVIDIA's libraries, in the order to load them."""
    # conda's builds have an RPATH, which beats any LD_LIBRARY_PATH.
    builds = [build for build in survey.builds if build.origin != "conda"]
    sets_path = bool(decision.value(LIBRARY_PATH))
    programs = list(survey.consumers) if survey.has_cuda else []
    if sets_path:
        programs += survey.add_ons
    if not builds and not programs:
        return []
    libraries = _OfferedLibraries(survey, decision, view_path)
    plan = []
    if runtime := newer_own_copy(survey.environment, inputs):
        plan += [Preload(module, LIBSTDCXX, (runtime,)) for module in _modules_of(builds, programs)]
    for build in builds:
        plan += libraries.plan(_build_as_importer(build, survey, libraries, sets_path))
    for program in programs:
        plan += libraries.plan(_program_as_importer(program, survey, libraries))
    return plan


def plan_driver_preloads(survey: Survey, driver: Driver) -> list[Preload]:
    """The preloads of the driver's own libraries, for every module that uses CUDA, if the loader can't find them."""
    paths = driver.off_path_libraries()
    if not paths:
        return []
    modules = _modules_of(survey.builds, survey.consumers)
    return [Preload(module, os.path.basename(path), (path,)) for module in modules for path in paths]


def _modules_of(builds: list[Build], programs: list[Consumer]) -> list[str]:
    modules = [module for build in builds for module in build.modules]
    return modules + [module for program in programs for module in program.modules]


def _build_as_importer(build: Build, survey: Survey, libraries: _OfferedLibraries, sets_path: bool) -> _Importer:
    """What a framework wants. It gets its optional libraries only if activation would put them on the path."""
    used = [*build.needs, *build.may_use]
    wanted = used if sets_path else build.needs
    not_found = [name for name in wanted if not _origins_found(survey, build, name)]
    named = list(read_elf(build.binary).needed)
    if "cudnn" in not_found:
        not_found += _OPENED_BY_CUDNN
        named.append(_NVRTC_PLAIN_NAME)
    needed = libraries.dependencies_first(libraries.sonames_of(build.needs))

    def choose(path: str) -> str | None:
        is_optional = os.path.basename(path) not in needed
        if is_optional and _frameworks_own_file(survey, path):
            return None
        return None if _would_displace_own_copy(survey, build, path) else path

    found_by_python = [name for name in build.needs if _origins_found(survey, build, name) == {"conda"}]
    return _Importer(
        build.modules, used=used, not_found=not_found, found_by_python=found_by_python, named=named, choose=choose
    )


def _program_as_importer(program: Consumer, survey: Survey, libraries: _OfferedLibraries) -> _Importer:
    """What a program that is no framework wants. It is taken to find nothing by itself."""
    components = list(program.components)
    named = list(program.sonames)
    if any(name in PLAIN_NAMES for name in named):
        # It asks for whatever the plain names lead to. Such names are short enough for a compiler to put them in the
        # code and not among the strings, as in PaddlePaddle, so it may ask for others than those that we see.
        components = list(COMPONENTS)
        named += PLAIN_NAMES
    elif "cudnn" in components:
        components += _OPENED_BY_CUDNN
        named.append(_NVRTC_PLAIN_NAME)
    needed = libraries.dependencies_first(program.sonames)

    def choose(path: str) -> str | None:
        frameworks_file = _frameworks_own_file(survey, path)
        if not frameworks_file:
            return path
        if os.path.basename(path) not in needed:
            return None
        return frameworks_file if program in survey.add_ons else path

    return _Importer(
        program.modules, used=components, not_found=components, found_by_python=(), named=named, choose=choose
    )


def _frameworks_own_file(survey: Survey, path: str) -> str | None:
    """Another file of this name that a framework loads by itself. Whichever is loaded first would serve both."""
    name = os.path.basename(path)
    for build in survey.builds:
        own = [f"{copy.folder}/{name}" for copy in survey.copies if name in copy.names and loads_by_itself(build, copy)]
        if own and path not in own:
            return own[-1]  # The survey lists conda's copies first, so this is a wheel's if there is one.
    return None


def _origins_found(survey: Survey, build: Build, component: str) -> set[str]:
    """The origins, such as "conda", of the copies of the component that the build finds by itself."""
    return {copy.origin for copy in survey.copies if copy.component == component and loads_by_itself(build, copy)}


def _would_displace_own_copy(survey: Survey, build: Build, path: str) -> bool:
    """Whether this file of the view does not fit the build, which has a copy of its own that does."""
    folder, name = os.path.split(path)
    for copy in survey.selection.libraries:
        if copy.folder == folder and name in copy.names:
            return not build.accepts(copy) and bool(_origins_found(survey, build, copy.component))
    return False
