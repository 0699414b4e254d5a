"""What a process that nobody activated must load by path: the loader read its LD_LIBRARY_PATH when it started."""

from __future__ import annotations

import os
from collections.abc import Container, Iterable

from .components import COMPONENTS, component_of, parse_library
from .cxx_runtime import newer_own_copy
from .decision import Decision
from .elf import read_elf
from .frameworks.build import Build
from .survey import Survey
from .witness import Witness, split_path

_OPENED_BY_NAME = ("cublasLt", "nvrtc-builtins")  # besides each component's main library


class _Libraries:
    """The libraries that activation would offer, by soname."""

    def __init__(self, survey: Survey, decision: Decision, view_path: str, loader_path: str, witness: Witness) -> None:
        self.paths: dict[str, str] = {}
        for folder in decision.library_folders:
            if folder == f"{view_path}/lib64":
                offered = {name: f"{copy.folder}/{name}" for copy in survey.selection.libraries for name in copy.names}
            else:
                offered = {name: f"{folder}/{name}" for name in witness.list_folder(folder) if component_of(name)}
            for name, path in offered.items():
                if (
                    name.startswith("lib")
                    and ".so." in name
                    and ".alt." not in name
                    and read_elf(path).soname in (name, "")
                ):
                    self.paths.setdefault(name, path)
        self.on_loader_path: dict[str, str] = {}
        for folder in split_path(loader_path):
            for name in self.paths.keys() & set(witness.list_folder(folder)):
                self.on_loader_path.setdefault(name, f"{folder}/{name}")

    def shadowed(self, name: str) -> bool:
        found = self.on_loader_path.get(name)
        return found is not None and os.path.realpath(found) != os.path.realpath(self.paths[name])

    def of(self, components: Iterable[str]) -> list[str]:
        return [name for name in self.paths if component_of(name) in components]

    def dependencies_first(self, names: Iterable[str]) -> list[str]:
        ordered: list[str] = []
        visited = set()

        def visit(name: str) -> None:
            if name in self.paths and name not in visited:
                visited.add(name)
                for dependency in read_elf(self.paths[name]).needed:
                    visit(dependency)
                ordered.append(name)

        for name in names:
            visit(name)
        return ordered

    def to_load(self, unfound: Iterable[str], used: Iterable[str], named: Container[str]) -> list[str]:
        """Of the components that the importer may load, it can't find `unfound`. Its binaries name some sonames."""
        asked_for = (name for name in self.of(unfound) if name in named or _opened_directly(name))
        missing = [name for name in asked_for if name not in self.on_loader_path]
        shadowed = filter(self.shadowed, self.dependencies_first(self.of(used)))
        return [self.paths[name] for name in self.dependencies_first([*shadowed, *missing])]


def _opened_directly(name: str) -> bool:
    """Once a main library is loaded by its real path, it finds its other parts beside it."""
    library = parse_library(name)
    return library is not None and library.stem in (COMPONENTS[library.component].lead, *_OPENED_BY_NAME)


def plan_preloads(
    survey: Survey, decision: Decision, view_path: str, loader_path: str, witness: Witness
) -> list[tuple[str, str]]:
    """Pairs of a module's name and a file, in the order to load them."""
    libraries = _Libraries(survey, decision, view_path, loader_path, witness)
    runtime = list(filter(None, [newer_own_copy(survey.environment, loader_path, witness)]))
    plan = []
    for build in survey.builds:
        if build.origin == "conda":  # its RPATH beats any LD_LIBRARY_PATH
            continue
        used = (*build.needs, *build.may_use)
        # CuPy opens what it may use by name, with no other way to find it; the others can do without.
        wanted = used if build.key == "cupy" else build.needs
        unfound = [name for name in wanted if not _finds(survey, build, name)]
        paths = libraries.to_load(unfound, used, read_elf(build.binary).needed)
        paths = [path for path in paths if _acceptable(survey, build, path)]
        plan += [(module, path) for module in build.modules for path in (*runtime, *paths)]
    for consumer in survey.consumers:
        paths = libraries.to_load(consumer.components, consumer.components, consumer.sonames)
        plan += [(module, path) for module in consumer.modules for path in (*runtime, *paths)]
    return plan


def _finds(survey: Survey, build: Build, component: str) -> bool:
    return any(copy.component == component and build.finds(copy) and build.accepts(copy) for copy in survey.copies)


def _acceptable(survey: Survey, build: Build, path: str) -> bool:
    """The view may hold another framework's copy under the same soname, which must not displace this one's own."""
    folder, name = os.path.split(path)
    copy = next((copy for copy in survey.selection.libraries if copy.folder == folder and name in copy.names), None)
    return copy is None or build.accepts(copy) or not _finds(survey, build, copy.component)
