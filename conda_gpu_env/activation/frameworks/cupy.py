"""CuPy. It compiles every kernel with NVRTC, and loads the other libraries as a program uses them."""

from __future__ import annotations

import re

from ..nvidia.components import MATH_LIBRARIES
from ..packages.environment import Distribution, Environment
from ..reading.files import list_folder, read_text
from ..reading.versions import Version, cuda_from_tag, numbers
from .build import Build, conda_needs
from .record import Framework

# CuPy looks for its CUDA root as it imports this, so the start-up hook names the root just before.
CORE_MODULE = "cupy._core"


def variants(environment: Environment) -> list[Distribution]:
    """The installed packages of CuPy, such as cupy-cuda11x and cupy-cuda12x. They overwrite each other's files."""
    return [item for name, item in environment.distributions.items() if re.fullmatch(r"cupy(-(cuda|rocm).*)?", name)]


def read(environment: Environment) -> Build | None:
    """The installed CuPy, or None."""
    installed = variants(environment)
    if not installed:
        return None
    stated_cuda = _cuda_in_wheel_metadata(installed[0].site)
    distribution = _variant_for(stated_cuda, installed)
    package = FRAMEWORK.conda_package(environment, distribution)
    build = FRAMEWORK.cpu_build(distribution.version, distribution.site, (distribution.name,), by_conda=bool(package))
    if "rocm" in distribution.name:
        return build._replace(other_accelerator=True)

    release = numbers(distribution.version)
    finds_wheels = release >= (14,)
    return build._replace(
        gpu=True,
        cuda=stated_cuda or cuda_from_tag(distribution.name) or conda_needs(package).cuda,
        needs=("nvrtc", "cublas") if release >= (13,) else ("cudart", "nvrtc", *MATH_LIBRARIES),
        may_use=("cudart", *MATH_LIBRARIES, "nccl", "cutensor"),
        binary=_cublas_extension(distribution.site),
        finds_wheels=finds_wheels,
        preloads=("nvjitlink", "nvrtc", *MATH_LIBRARIES) if finds_wheels else (),
        finds_conda_lib=True,
    )


def _cuda_in_wheel_metadata(site: str) -> Version:
    """The CUDA that CuPy's files on disk were built for. It is empty if they don't say."""
    found = re.search(r'"cuda"\s*:\s*"([^"]*)', read_text(f"{site}/cupy/.data/_wheel.json"))
    return numbers(found[1])[:2] if found else ()


def _variant_for(cuda: Version, installed: list[Distribution]) -> Distribution:
    """The variant whose name has this CUDA's major, or else the first."""
    for distribution in installed:
        if cuda and cuda_from_tag(distribution.name)[:1] == cuda[:1]:
            return distribution
    return installed[0]


def _cublas_extension(site: str) -> str:
    """The path of the extension module through which CuPy loads cuBLAS. It is empty if there is none."""
    folder = f"{site}/cupy_backends/cuda/libs"
    for name in list_folder(folder):
        if name.startswith("cublas.") and name.endswith(".so"):
            return f"{folder}/{name}"
    return ""


FRAMEWORK = Framework(
    key="cupy",
    title="CuPy",
    precedence=50,
    reading_order=40,
    read=read,
    modules=("cupy", "cupy_backends"),
    pip_names=("cupy", "cupy-cuda<cuda>"),
    conda_names=("cupy", "cupy-core"),
    depends_on=("cuda-pathfinder", "fastrlock", "numpy"),
    variants=variants,
    uses_nvrtc=True,
    conda_build_names_cuda=False,
    extra_conda_libraries=("cuda-cudart-dev",),
    watched_modules=(CORE_MODULE,),
)
