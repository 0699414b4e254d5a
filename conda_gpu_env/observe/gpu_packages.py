"""The installed packages that can use a GPU, recognised by what they hold and require rather than by their names."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterable, Mapping

from ..activation.nvidia.components import COMPONENTS, WHEELS_FROM_13
from ..activation.packages.consumers import dependency_closure
from ..activation.packages.environment import CondaPackage, Distribution, canonical
from ..activation.reading.files import read_text
from ..activation.survey import Survey

_LIBRARY_WHEELS = {component.wheel for component in COMPONENTS.values()} | set(WHEELS_FROM_13.values())
_LIBRARY_CONDA_PACKAGES = {name for component in COMPONENTS.values() for name in component.conda}
_CUDA_MARKERS = {"__cuda", "cuda-version", "cudatoolkit", *_LIBRARY_CONDA_PACKAGES}
_RECORD_HEAD = 1 << 14


def other_gpu_packages(survey: Survey, frameworks: Collection[str]) -> dict[str, str]:
    """Their versions by name, without `frameworks`, what those brought along, and NVIDIA's own libraries."""
    environment = survey.environment
    brought = dependency_closure(environment, frameworks, survey.cache)
    found = {
        name: distribution.version
        for name, distribution in environment.distributions.items()
        if name not in brought and not _is_library_wheel(name) and _wheel_uses_gpu(distribution, survey)
    }
    dependencies = {name: _dependencies(package) for name, package in environment.conda_packages.items()}
    brought = _closure([*frameworks, *filter(_is_library_package, dependencies)], dependencies)
    for name, package in environment.conda_packages.items():
        if name not in brought and dependencies[name] & _CUDA_MARKERS:
            found.setdefault(canonical(name), package.version)
    return dict(sorted(found.items()))


def _is_library_wheel(name: str) -> bool:
    wheel = re.fullmatch(r"nvidia-(.+?)(?:-cu\d\d)?", name)
    return name == "cuda-toolkit" or bool(wheel and wheel[1] in _LIBRARY_WHEELS)


def _is_library_package(name: str) -> bool:
    """Whether this conda package is a part of NVIDIA's toolkit, or one of its headers, tools or metapackages."""
    if name == "cuda" or name.startswith(("cuda-", "cudatoolkit", "nsight-", "gds-")):
        return True
    return re.sub(r"-(dev|static)$", "", name) in _LIBRARY_CONDA_PACKAGES


def _wheel_uses_gpu(distribution: Distribution, survey: Survey) -> bool:
    contents = survey.contents(distribution)
    if contents.by_conda:  # its conda record tells
        return False
    required = (item.name for item in survey.cache.requirements(distribution) if not item.optional)
    return contents.uses_gpu or any(map(_is_library_wheel, required))


def _dependencies(package: CondaPackage) -> set[str]:
    """A record can be megabytes long, and lists its dependencies before its files, so its head is tried first."""
    _, _, rest = read_text(package.path, _RECORD_HEAD).partition('"depends":')
    try:
        specs, _ = json.JSONDecoder().raw_decode(rest.lstrip())
        return {re.split(r"[^\w.-]", spec, maxsplit=1)[0] for spec in specs}
    except (ValueError, TypeError, RecursionError):
        return set(package.depends())


def _closure(names: Iterable[str], dependencies: Mapping[str, set[str]]) -> set[str]:
    closure: set[str] = set()
    waiting = list(names)
    while waiting:
        name = waiting.pop()
        if name not in closure:
            closure.add(name)
            waiting += dependencies.get(name, ())
    return closure
