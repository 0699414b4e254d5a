"""What a process that nobody activated must load by path: the loader read its LD_LIBRARY_PATH when it started.

The plan is the same for every process. The start-up hook skips whatever its own process would find anyway.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

from ..cache.inputs import Inputs
from ..frameworks.build import Build
from ..nvidia.components import COMPONENTS, component_of, parse_library
from ..nvidia.driver import Driver
from ..packages.consumers import Consumer
from ..posix.libraries import is_standard_build, is_versioned, library_name
from ..posix.paths import LIBRARY_PATH
from ..reading.elf import read_elf
from ..reading.files import list_folder
from ..survey import Survey
from ..views.layout import alias_path
from .cxx_runtime import LIBSTDCXX, newer_own_copy
from .decision import Decision

_OPENED_BY_NAME = ("cublasLt", "nvrtc-builtins")  # besides each component's main library
# cuDNN opens these by name as it goes, NVRTC as "libnvrtc.so", and its wheels' RUNPATH misspells NVRTC's folder.
_OPENED_BY_CUDNN = ("cublas", "nvrtc")
_NVRTC_PLAIN = library_name("nvrtc")


class Preload(NamedTuple):
    module: str  # whose import needs it
    name: str  # what the module will ask the loader for
    only_if_shadowed: bool  # the module finds it by itself, unless the process's path holds another
    files: tuple[str, ...]  # its dependencies, then itself


class _Libraries:
    """The libraries that activation would offer, by soname."""

    def __init__(self, survey: Survey, decision: Decision, view_path: str) -> None:
        self._view, self._view_path = survey.view, view_path
        self.paths: dict[str, str] = {}
        self._needed: dict[str, tuple[str, ...]] = {}
        for folder in decision.library_folders:
            if folder == f"{view_path}/lib64":
                offered = {name: f"{copy.folder}/{name}" for copy in survey.selection.libraries for name in copy.names}
            else:
                offered = {name: f"{folder}/{name}" for name in list_folder(folder) if component_of(name)}
            for name, path in offered.items():
                if is_standard_build(name) and is_versioned(name) and name not in self.paths:
                    elf = read_elf(path)
                    if elf.soname in (name, ""):
                        self.paths[name], self._needed[name] = path, elf.needed

    def of(self, components: Collection[str]) -> list[str]:
        return [name for name in self.paths if component_of(name) in components]

    def dependencies_first(self, names: Iterable[str]) -> list[str]:
        ordered: list[str] = []
        visited = set()

        def visit(name: str) -> None:
            if name in self.paths and name not in visited:
                visited.add(name)
                for dependency in self._needed[name]:
                    visit(dependency)
                ordered.append(name)

        for name in names:
            visit(name)
        return ordered

    def plan(
        self,
        modules: Collection[str],
        unfound: Collection[str],
        used: Collection[str],
        named: Collection[str],
        choose: Callable[[str], str | None],
    ) -> list[Preload]:
        """For an importer that uses some components, can't find some of them, and whose binaries name some files.

        `choose` gives the file to load for one that is offered: itself, another of that name, or none.
        """
        stems = set(map(_stem, named))
        asked_for = [name for name in self.paths if _stem(name) in stems or _opened_directly(name)]
        missing = [name for name in self.of(unfound) if name in asked_for]
        # cuDNN opens its parts by name, and a folder on the path beats its own. Other parts, such as libnvblas, which
        # prints a complaint when it is loaded, are nobody's unless named.
        at_risk = [name for name in self.of(used) if name in asked_for or component_of(name) == "cudnn"]
        steps = []
        for name in self.dependencies_first([*at_risk, *missing]):
            chosen = [choose(self.paths[library]) for library in self.dependencies_first([name])]
            if not chosen[-1]:
                continue
            files = tuple(filter(None, chosen))
            steps.append((name, name not in missing, files))
            plain_name = library_name(_stem(name))
            if name in missing and plain_name in named and self._has_alias(plain_name, files[-1]):
                steps.append((plain_name, False, (*files, f"{self._view_path}/{alias_path(plain_name)}")))
        return [Preload(module, *step) for module in modules for step in steps]

    def _has_alias(self, plain_name: str, path: str) -> bool:
        target = self._view.links.get(f"lib64/{plain_name}")
        in_view = target is not None and os.path.realpath(target) == os.path.realpath(path)
        return in_view and alias_path(plain_name) in self._view.files


def _stem(name: str) -> str:
    library = parse_library(name)
    return library.stem if library else ""


def _opened_directly(name: str) -> bool:
    """Once a main library is loaded by its real path, it finds its other parts beside it."""
    component = COMPONENTS.get(component_of(name))
    return component is not None and _stem(name) in (component.lead, *_OPENED_BY_NAME)


def plan_preloads(survey: Survey, decision: Decision, view_path: str, inputs: Inputs) -> list[Preload]:
    """For each module, in the order to load them."""
    builds = [build for build in survey.builds if build.origin != "conda"]  # an RPATH beats any LD_LIBRARY_PATH
    on_path = bool(decision.value(LIBRARY_PATH))
    programs = survey.consumers if survey.has_cuda else []
    if on_path:
        programs = [*programs, *survey.add_ons]
    if not builds and not programs:
        return []
    libraries = _Libraries(survey, decision, view_path)
    plan = []
    if runtime := newer_own_copy(survey.environment, inputs):
        plan += [Preload(module, LIBSTDCXX, False, (runtime,)) for module in _modules_of(builds, programs)]
    for build in builds:
        plan += _for_build(build, survey, libraries, on_path)
    for program in programs:
        plan += _for_program(program, survey, libraries)
    return plan


def plan_driver_preloads(survey: Survey, driver: Driver) -> list[Preload]:
    """The driver's own libraries, for every module that uses CUDA, where the loader would not find them."""
    paths = driver.off_path_libraries()
    modules = _modules_of(survey.builds, survey.consumers) if paths else []
    return [Preload(module, os.path.basename(path), False, (path,)) for module in modules for path in paths]


def _modules_of(builds: list[Build], programs: list[Consumer]) -> list[str]:
    modules = [module for build in builds for module in build.modules]
    return modules + [module for program in programs for module in program.modules]


def _for_build(build: Build, survey: Survey, libraries: _Libraries, on_path: bool) -> list[Preload]:
    used = [*build.needs, *build.may_use]
    unfound = [name for name in (used if on_path else build.needs) if not _finds(survey, build, name)]
    named = list(read_elf(build.binary).needed)
    if "cudnn" in unfound:
        unfound += _OPENED_BY_CUDNN
        named.append(_NVRTC_PLAIN)
    needed = libraries.dependencies_first(libraries.of(build.needs))

    def choose(path: str) -> str | None:
        takes_anothers_place = os.path.basename(path) not in needed and _frameworks_own(survey, path)
        return path if _acceptable(survey, build, path) and not takes_anothers_place else None

    return libraries.plan(build.modules, unfound, used, named, choose)


def _for_program(program: Consumer, survey: Survey, libraries: _Libraries) -> list[Preload]:
    components, named = list(program.components), list(program.sonames)
    plain_names = {library_name(component.lead) for component in COMPONENTS.values() if component.lead}
    if plain_names.intersection(named):
        # It asks for whatever the linker's names lead to. Such names are short enough for a compiler to put them in
        # the code and not among the strings, as in PaddlePaddle, so those that we see are not all.
        components, named = list(COMPONENTS), [*named, *plain_names]
    elif "cudnn" in components:
        components += _OPENED_BY_CUDNN
        named.append(_NVRTC_PLAIN)
    needed = libraries.dependencies_first(program.sonames)

    def choose(path: str) -> str | None:
        own = _frameworks_own(survey, path)
        if not own:
            return path
        if os.path.basename(path) not in needed:
            return None
        return own if program in survey.add_ons else path

    return libraries.plan(program.modules, components, components, named, choose)


def _frameworks_own(survey: Survey, path: str) -> str | None:
    """Another file of this name that a framework loads by itself. Whichever is loaded first would serve both."""
    name = os.path.basename(path)
    for build in survey.builds:
        copies = (copy for copy in survey.copies if name in copy.names and build.finds(copy) and build.accepts(copy))
        own = [f"{copy.folder}/{name}" for copy in copies]
        if own and path not in own:
            return own[-1]  # a wheel's, if there is one
    return None


def _finds(survey: Survey, build: Build, component: str) -> bool:
    return any(copy.component == component and build.finds(copy) and build.accepts(copy) for copy in survey.copies)


def _acceptable(survey: Survey, build: Build, path: str) -> bool:
    """The view may hold another framework's copy under the same soname, which must not displace this one's own."""
    folder, name = os.path.split(path)
    copy = next((copy for copy in survey.selection.libraries if copy.folder == folder and name in copy.names), None)
    return copy is None or build.accepts(copy) or not _finds(survey, build, copy.component)
