"""Installed programs that want NVIDIA's libraries although no table lists them, found from their own binaries."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from typing import NamedTuple

from .components import COMPONENTS, component_of
from .elf import constants, read_elf, symbol_names
from .environment import Distribution, Environment
from .frameworks.build import Build

_SONAME = re.compile(rb"lib(?:cu|nv|nccl|npp)[\w-]{0,40}\.so(?:\.\d{1,4}){0,3}")
_BINARY = re.compile(r"\.so(\.\d+)*$|(^|/)bin/[^./]+$")
_RUNTIME_WHEELS = {component.wheel: name for name, component in COMPONENTS.items() if component.lead}


class Consumer(NamedTuple):
    name: str
    modules: tuple[str, ...]
    sonames: tuple[str, ...]
    components: tuple[str, ...]
    binaries: tuple[tuple[str, tuple[str, ...]], ...]  # each file that names a library, with the names


def dependency_closure(environment: Environment, names: Iterable[str]) -> set[str]:
    """These distributions and all that they may have brought. NVIDIA's wheels often come through an extra."""
    closure: set[str] = set()
    waiting = list(names)
    while waiting:
        name = waiting.pop()
        if name not in closure and name in environment.distributions:
            closure.add(name)
            wanted = environment.distributions[name].requirements()
            waiting += (item.name for item in wanted if not item.optional or item.name.startswith("nvidia-"))
    return closure


def find_consumers(environment: Environment, builds: list[Build]) -> list[Consumer]:
    frameworks = {name for build in builds if build.gpu for name in build.packages}
    brought = dependency_closure(environment, frameworks)
    consumers = []
    for name, distribution in environment.distributions.items():
        if name in brought or name == "cuda-toolkit" or re.match(r"nvidia-.*-cu\d\d$", name) or _wheel_component(name):
            continue
        consumer = _examine(distribution)
        # A framework's add-on runs after the framework has loaded the libraries.
        if consumer and not any(item.name in frameworks and not item.optional for item in distribution.requirements()):
            consumers.append(consumer)
    return consumers


def _wheel_component(name: str) -> str:
    return _RUNTIME_WHEELS.get(re.sub(r"^nvidia-|-cu\d\d$", "", name), "") if name.startswith("nvidia-") else ""


def _examine(distribution: Distribution) -> Consumer | None:
    if distribution.installed_by_conda():  # conda's builds have an RPATH to conda's libraries
        return None
    files = files_of(distribution)
    binaries = binaries_among(files)
    bundled = {os.path.basename(name) for name in binaries}
    paths = (f"{distribution.site}/{name}" for name in binaries)
    askers = tuple((path, tuple(sorted(names))) for path in paths if (names := _wanted_by(path) - bundled))
    wanted = {soname for _, names in askers for soname in names}
    components = {component_of(soname) for soname in wanted}
    components |= {_wheel_component(item.name) for item in distribution.requirements() if not item.optional} - {""}
    if not components:
        return None
    tops = {name.partition("/")[0].partition(".")[0] for name in files if name.endswith((".py", ".so"))}
    modules = sorted(top for top in tops if top.isidentifier())
    return Consumer(distribution.name, tuple(modules), tuple(sorted(wanted)), tuple(sorted(components)), askers)


def binaries_among(files: list[str]) -> list[str]:
    """NVIDIA's own aside."""
    return [name for name in files if _BINARY.search(name) and not name.startswith("nvidia/")]


def files_of(distribution: Distribution) -> list[str]:
    recorded = [line.partition(",")[0] for line in distribution.record().splitlines()]
    if recorded:
        return recorded
    walk = os.walk(os.path.join(distribution.site, distribution.name.replace("-", "_")))
    return [os.path.relpath(f"{folder}/{name}", distribution.site) for folder, _, names in walk for name in names]


def _wanted_by(path: str) -> set[str]:
    elf = read_elf(path)
    names = set(elf.needed)
    if not elf.problem and b"dlopen\0" in symbol_names(path, elf):
        names |= {name.decode() for name in _SONAME.findall(constants(path))}
    return {name for name in names if component_of(name)}
