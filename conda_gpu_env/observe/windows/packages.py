"""The packages on Windows, other than frameworks, whose DLLs use the GPU."""

from __future__ import annotations

import csv
import os
from collections.abc import Iterator

from ...activation.nvidia.components import component_of
from ...activation.packages.consumers import dependency_closure
from ...activation.packages.environment import Distribution
from ...activation.survey import Survey
from ...binaries.dlls import dlls_named_in, read_dll
from ..gpu_packages import is_library_wheel
from ..package_files import Binary, GpuPackage
from ..packages import framework_packages

_DRIVER = "nvcuda.dll"
_TORCH_DLLS = ("c10.dll", "c10_cuda.dll", "torch_cpu.dll", "torch_cuda.dll")
# cuDNN's main DLL names all its parts, and can't run a convolution without these.
_ESSENTIAL_CUDNN_PARTS = ("cudnn_graph", "cudnn_ops64", "cudnn_cnn64", "cudnn_ops_infer", "cudnn_cnn_infer")


class WindowsBinary(Binary):
    """A DLL or an extension module that has to do with the GPU."""

    @property
    def links_torch(self) -> bool:
        return any(name.lower() in _TORCH_DLLS for name in self.links)


def is_essential_cudnn_part(name: str) -> bool:
    """Whether cuDNN is of no use without the DLL of this name."""
    return name.lower().startswith(_ESSENTIAL_CUDNN_PARTS)


def find_gpu_packages(survey: Survey) -> list[GpuPackage]:
    """Each Python package with such DLLs, sorted by name, apart from NVIDIA's and those that came with a framework."""
    environment = survey.environment
    brought = dependency_closure(environment, framework_packages(survey.all_builds), survey.cache)
    packages = []
    for name, distribution in sorted(environment.distributions.items()):
        if name in brought or is_library_wheel(name):
            continue
        binaries = sorted(_gpu_binaries(distribution), key=lambda binary: binary.size, reverse=True)
        if not all(binary.is_nvidias for binary in binaries):
            package = GpuPackage(
                name=name,
                version=distribution.version,
                installer="conda" if distribution.installed_by_conda() else "pip",
                root=distribution.site,
                modules=(),
                binaries=tuple(binaries),
                dependencies=tuple(distribution.requirements()),
            )
            packages.append(package)
    return packages


def _gpu_binaries(distribution: Distribution) -> Iterator[Binary]:
    """The distribution's DLLs that name NVIDIA's libraries or its driver. Only those are parsed."""
    lines = [line for line in distribution.record().splitlines() if ".dll" in line.lower() or ".pyd" in line.lower()]
    files = [row[0] for row in csv.reader(lines) if row[0].lower().endswith((".dll", ".pyd"))]
    own_names = {os.path.basename(file).lower() for file in files}
    for file in files:
        path = os.path.normpath(os.path.join(distribution.site, file))
        named = [name for name in dlls_named_in(path) if component_of(name) or name.lower() == _DRIVER]
        if not named:
            continue
        dll = read_dll(path)
        opened = [name for name in named if name not in dll.imports and name.lower() not in (*own_names, _DRIVER)]
        yield WindowsBinary(
            path=path,
            size=os.path.getsize(path),
            links=dll.imports,
            opens=tuple(name for name in opened if not name.startswith("cudnn_") or is_essential_cudnn_part(name)),
            has_kernels=dll.has_kernels,
            problem=dll.problem,
        )
