"""CuPy. It compiles every kernel with NVRTC, and loads the other libraries as a program uses them."""

from __future__ import annotations

import re

from ..nvidia.components import MATH_LIBRARIES
from ..packages.environment import Distribution, Environment
from ..reading.files import list_folder, read_text
from ..reading.versions import cuda_from_tag, numbers
from .build import Build, conda_needs
from .record import Framework

# CuPy looks for its CUDA root as it imports this, so the start-up hook names the root just before.
CORE_MODULE = "cupy._core"


def variants(environment: Environment) -> list[Distribution]:
    return [item for name, item in environment.distributions.items() if re.fullmatch(r"cupy(-(cuda|rocm).*)?", name)]


def read(environment: Environment) -> Build | None:
    installed = variants(environment)
    if not installed:
        return None
    stated = re.search(r'"cuda"\s*:\s*"([^"]*)', read_text(f"{installed[0].site}/cupy/.data/_wheel.json"))
    cuda = numbers(stated[1])[:2] if stated else ()
    distribution = next((item for item in installed if cuda and cuda_from_tag(item.name)[:1] == cuda[:1]), installed[0])
    package = FRAMEWORK.conda_package(environment, distribution)
    site, release = distribution.site, numbers(distribution.version)
    build = FRAMEWORK.cpu_build(distribution.version, site, (distribution.name,), by_conda=bool(package))
    if "rocm" in distribution.name:
        return build._replace(other_accelerator=True)
    folder = f"{site}/cupy_backends/cuda/libs"
    binaries = [
        f"{folder}/{name}" for name in list_folder(folder) if name.startswith("cublas.") and name.endswith(".so")
    ]
    return build._replace(
        gpu=True,
        cuda=cuda or cuda_from_tag(distribution.name) or conda_needs(package)[0],
        needs=("nvrtc", "cublas") if release >= (13,) else ("cudart", "nvrtc", *MATH_LIBRARIES),
        may_use=("cudart", *MATH_LIBRARIES, "nccl", "cutensor"),
        binary=next(iter(binaries), ""),
        finds_wheels=release >= (14,),
        preloads=("nvjitlink", "nvrtc", *MATH_LIBRARIES) if release >= (14,) else (),
        finds_conda_lib=True,
    )


FRAMEWORK = Framework(
    key="cupy",
    title="CuPy",
    precedence=50,
    read=read,
    modules=("cupy", "cupy_backends"),
    pip_names=("cupy", "cupy-cuda<cuda>"),
    conda_names=("cupy", "cupy-core"),
    depends_on=("cuda-pathfinder", "fastrlock", "numpy"),
    variants=variants,
    uses_nvrtc=True,
    conda_build_names_cuda=False,
    watched_modules=(CORE_MODULE,),
)
