"""Installed programs that want NVIDIA's libraries although no table lists them, found from their own binaries."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from ..cache.packages import PackageCache
from ..frameworks.build import Build
from ..nvidia.components import COMPONENTS, component_of, wheel_stem
from .closure import closure_of
from .environment import Distribution, Environment

_COMPONENTS_BY_WHEEL = {
    component.wheel: name for name, component in COMPONENTS.items() if component.lead and component.wheel
}


class Consumer(NamedTuple):
    """A distribution that is no framework, and that wants NVIDIA's libraries."""

    name: str
    modules: tuple[str, ...]  # its top-level modules
    sonames: tuple[str, ...]  # the libraries that its binaries ask for
    components: tuple[str, ...]  # those libraries' components, and those whose wheels it requires
    binaries: tuple[tuple[str, tuple[str, ...]], ...]  # each file that names a library, with the names


def dependency_closure(environment: Environment, names: Iterable[str], cache: PackageCache | None = None) -> set[str]:
    """These distributions and all that they may have brought. That includes NVIDIA's wheels behind an extra."""
    packages = cache or PackageCache(environment)
    installed = environment.distributions

    def brought_by(name: str) -> list[str]:
        wanted = packages.requirements(installed[name])
        names = [item.name for item in wanted if not item.optional or item.name.startswith("nvidia-")]
        return [name for name in names if name in installed]

    return closure_of([name for name in names if name in installed], brought_by)


def find_consumers(environment: Environment, builds: list[Build], cache: PackageCache | None = None) -> list[Consumer]:
    """The programs that stand alone, and so must find the libraries by themselves."""
    return _find(environment, builds, cache or PackageCache(environment), add_ons=False)


def find_add_ons(environment: Environment, builds: list[Build], cache: PackageCache) -> list[Consumer]:
    """The programs that require a framework, and so run after it has loaded the usual libraries."""
    return _find(environment, builds, cache, add_ons=True)


def _find(environment: Environment, builds: list[Build], cache: PackageCache, *, add_ons: bool) -> list[Consumer]:
    """The consumers that require a GPU framework if `add_ons` is true, and otherwise those that don't."""
    gpu_builds = [build for build in builds if build.gpu]
    frameworks = {name for build in gpu_builds for name in build.packages}
    brought = dependency_closure(environment, frameworks, cache)
    found = []
    for name, distribution in environment.distributions.items():
        if name in brought or _is_nvidias(name):
            continue
        consumer = _examine(distribution, cache)
        if not consumer:
            continue
        is_add_on = not frameworks.isdisjoint(_required_by(distribution, cache))
        if is_add_on == add_ons:
            found.append(consumer)
    return found


def _is_nvidias(name: str) -> bool:
    """Whether the distribution is one of NVIDIA's CUDA wheels."""
    return bool(name == "cuda-toolkit" or re.match(r"nvidia-.*-cu\d\d$", name) or _wheel_component(name))


def _wheel_component(name: str) -> str:
    """The component whose libraries this wheel holds. It is empty for any other distribution."""
    return _COMPONENTS_BY_WHEEL.get(wheel_stem(name), "")


def _required_by(distribution: Distribution, cache: PackageCache) -> list[str]:
    """The names that the distribution always requires, whatever its extras."""
    return [item.name for item in cache.requirements(distribution) if not item.optional]


def _examine(distribution: Distribution, cache: PackageCache) -> Consumer | None:
    """The distribution as a consumer, or None if it wants none of NVIDIA's libraries or conda installed it."""
    contents = cache.contents(distribution)
    if contents.by_conda:
        return None
    sonames = {soname for _, names in contents.wanted for soname in names}
    required = _required_by(distribution, cache)
    components = {*map(component_of, sonames), *map(_wheel_component, required)} - {""}
    if not components:
        return None
    return Consumer(
        name=distribution.name,
        modules=contents.modules,
        sonames=tuple(sorted(sonames)),
        components=tuple(sorted(components)),
        binaries=tuple((f"{distribution.site}/{name}", names) for name, names in contents.wanted),
    )
