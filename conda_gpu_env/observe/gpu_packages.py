"""The installed packages that can use a GPU, recognised by what they hold and require rather than by their names."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterator

from ..activation.nvidia.components import COMPONENTS, WHEELS_FROM_13, component_of, wheel_stem
from ..activation.packages.closure import closure_of
from ..activation.packages.consumers import dependency_closure
from ..activation.packages.contents import read_contents
from ..activation.packages.environment import CondaPackage, Distribution, Environment, canonical, distributions_in
from ..activation.reading.files import read_text
from ..activation.survey import Survey
from .package_files import GpuPackage, editable_project, read_conda_package, read_wheel
from .packages import framework_packages

# These distributions compile CUDA code at run time, by way of PyTorch. checks/toolchain/run_time.py knows more of each.
NVCC_USERS = ("deepspeed", "flashinfer-python", "flashinfer", "gsplat")
_LIBRARY_WHEELS = {component.wheel for component in COMPONENTS.values() if component.wheel}
_LIBRARY_WHEELS.update(WHEELS_FROM_13.values())
_LIBRARY_CONDA_PACKAGES = {name for component in COMPONENTS.values() for name in component.conda}
# A conda package that depends on one of these was built for CUDA.
_CUDA_DEPENDENCIES = {"__cuda", "cuda-version", "cudatoolkit", *_LIBRARY_CONDA_PACKAGES}
_RECORD_HEAD_BYTES = 1 << 14


def find_gpu_packages(survey: Survey) -> list[GpuPackage]:
    """Each package that can use a GPU or that extends PyTorch, sorted by name.

    The frameworks, the packages that they brought along, and NVIDIA's own libraries are left out.
    """
    environment = survey.environment
    frameworks = framework_packages(survey.all_builds)
    found = {package.name: package for package in _gpu_wheels(survey, frameworks)}
    for package in _gpu_conda_packages(environment, frameworks):
        if canonical(package.name) not in found:  # pip's copy is the one that Python imports.
            found[canonical(package.name)] = read_conda_package(package, environment)
    return [found[name] for name in sorted(found)]


def unpacked_package(folder: str, name: str) -> GpuPackage | None:
    """The package of this name in a folder that a wheel was unpacked into, if it is there."""
    for distribution in distributions_in(folder):
        if distribution.name == name:
            return read_wheel(distribution, read_contents(distribution), distribution.requirements())
    return None


def _gpu_wheels(survey: Survey, frameworks: Collection[str]) -> Iterator[GpuPackage]:
    """Each such package that pip installed."""
    brought = dependency_closure(survey.environment, frameworks, survey.cache)
    for name, distribution in survey.environment.distributions.items():
        if name in brought or is_library_wheel(name):
            continue
        uses_gpu = _wheel_uses_gpu(distribution, survey)
        if uses_gpu or editable_project(distribution):
            package = read_wheel(distribution, survey.contents(distribution), survey.cache.requirements(distribution))
            is_gpu_package = uses_gpu or any(not binary.problem for binary in package.binaries)
            if is_gpu_package and not _is_only_libraries(package):
                yield package


def _is_only_libraries(package: GpuPackage) -> bool:
    """Whether its binaries are all NVIDIA's libraries under their own names, as those of cuTENSOR's wheel are."""
    return bool(package.binaries) and all(component_of(binary.name) for binary in package.binaries)


def is_library_wheel(name: str) -> bool:
    """Whether this wheel is a part of NVIDIA's toolkit, or the metapackage for them."""
    return name == "cuda-toolkit" or wheel_stem(name) in _LIBRARY_WHEELS


def _wheel_uses_gpu(distribution: Distribution, survey: Survey) -> bool:
    """Whether its binaries use the GPU, or it requires one of NVIDIA's libraries."""
    contents = survey.contents(distribution)
    if contents.by_conda:  # Such a package is recognised by its conda record.
        return False
    required = (item.name for item in survey.cache.requirements(distribution) if not item.optional)
    return contents.uses_gpu or any(is_library_wheel(name) for name in required)


def _gpu_conda_packages(environment: Environment, frameworks: Collection[str]) -> list[CondaPackage]:
    """Each such package that conda installed."""
    packages = environment.conda_packages
    dependencies = {name: _dependencies(package) for name, package in packages.items()}
    libraries = [name for name in packages if _is_library_package(name)]
    brought = closure_of([*frameworks, *libraries], lambda name: dependencies.get(name, ()))
    built_for_cuda = [name for name in packages if dependencies[name] & _CUDA_DEPENDENCIES]
    return [packages[name] for name in built_for_cuda if name not in brought]


def _is_library_package(name: str) -> bool:
    """Whether this conda package is a part of NVIDIA's toolkit, or one of its headers, tools or metapackages."""
    if name == "cuda" or name.startswith(("cuda-", "cudatoolkit", "nsight-", "gds-")):
        return True
    return re.sub(r"-(dev|static)$", "", name) in _LIBRARY_CONDA_PACKAGES


def _dependencies(package: CondaPackage) -> set[str]:
    """The names of the packages that a conda package depends on.

    A record can be megabytes long, and lists its dependencies before its files, so its head is tried first.
    """
    _, _, rest = read_text(package.path, _RECORD_HEAD_BYTES).partition('"depends":')
    try:
        specs, _ = json.JSONDecoder().raw_decode(rest.lstrip())
        return {re.split(r"[^\w.-]", spec, maxsplit=1)[0] for spec in specs}
    except (ValueError, TypeError, RecursionError):
        return set(package.depends())
