"""PyTorch. It links CUDA's libraries, and its wheels find their own through RPATH."""

from __future__ import annotations

import re

from ..nvidia.components import MATH_LIBRARIES
from ..packages.environment import CondaPackage, Distribution, Environment
from ..reading.elf import read_elf
from ..reading.files import read_text
from ..reading.versions import numbers
from .build import Build, conda_needs, cudnn_floor, first_distribution, least_cudnn, linked_needs
from .record import Framework

_VERSION_FILE = "torch/version.py"
# Some releases before 2.0 split the CUDA code in three. The others have only the first of these.
_CUDA_BINARIES = ("libtorch_cuda.so", "libtorch_cuda_cpp.so", "libtorch_cuda_cu.so")


def read(environment: Environment) -> Build | None:
    """The installed PyTorch, or None. It is a GPU build if its version.py names a CUDA."""
    site = environment.find_module(_VERSION_FILE)
    if not site:
        return None
    stated = _strings_in_version_file(site)
    distribution = first_distribution(environment, site, "torch")
    package = FRAMEWORK.conda_package(environment, distribution)
    version = _version(package, stated, distribution)
    build = FRAMEWORK.cpu_build(version, site, ("torch",), by_conda=bool(package))

    cuda = numbers(stated.get("cuda", ""))[:2]
    if not cuda:
        return build._replace(other_accelerator="hip" in stated or "xpu" in stated)

    linked = linked_needs(_linked_libraries(site))
    return build._replace(
        gpu=True,
        cuda=cuda,
        cudnn=least_cudnn(major=linked.cudnn, floor=conda_needs(package).cudnn or cudnn_floor(distribution)),
        needs=linked.components,
        may_use=("cudart", *MATH_LIBRARIES, "cudnn", "cupti", "nccl", "nvrtc", "nvtx"),
        binary=f"{site}/torch/lib/{_CUDA_BINARIES[0]}",
        linked=True,
        loads_at_import=True,
        finds_wheels=True,
        preloads=("nvrtc", "nvjitlink") if numbers(version) >= (2, 6) else (),
        finds_conda_lib=True,
        architectures=_architectures(site),
    )


def _strings_in_version_file(site: str) -> dict[str, str]:
    """The strings that version.py assigns, by name. `cuda: Optional[str] = '12.4'` gives "cuda" the value "12.4"."""
    text = read_text(f"{site}/{_VERSION_FILE}")
    return dict(re.findall(r"^(\w+)[^=\n]*= *['\"]([^'\"]*)", text, re.MULTILINE))


def _version(package: CondaPackage | None, stated: dict[str, str], distribution: Distribution | None) -> str:
    """The version in conda's record, else in version.py, else in pip's record."""
    if package:
        return package.version
    if stated.get("__version__"):
        return stated["__version__"]
    return distribution.version if distribution else ""


def _linked_libraries(site: str) -> tuple[str, ...]:
    """The names of the libraries that its CUDA code depends on."""
    names: list[str] = []
    for binary in _CUDA_BINARIES:
        names += read_elf(f"{site}/torch/lib/{binary}").needed
    return tuple(names)


def _architectures(site: str) -> tuple[str, ...]:
    """The GPUs that it was compiled for, from the flags to nvcc that a header records, such as code=sm_80."""
    header = read_text(f"{site}/torch/include/ATen/cuda/CUDAConfig.h")
    targets = re.findall(r"code=\\?\"?((?:sm|compute)_\d+[af]?)", header)
    return tuple(dict.fromkeys(targets))


FRAMEWORK = Framework(
    key="torch",
    title="PyTorch",
    precedence=20,
    reading_order=30,
    bundle_folders=("torch/lib",),
    windows_binary="torch/lib/torch_cuda.dll",
    read=read,
    modules=("torch",),
    pip_names=("torch",),
    conda_names=("pytorch",),
    conda_switches=("pytorch-gpu", "pytorch-cpu"),
    own_index="https://download.pytorch.org/whl/",
    related=("libtorch", "pytorch-cuda"),
    companions={"torchvision": "operator torchvision::nms does not exist", "torchaudio": "undefined symbol"},
    released_with=("triton", "torchtriton", "xformers", "torchtext"),
    depends_on=("fsspec", "networkx", "setuptools", "sympy", "typing-extensions"),
    builds_extensions=True,
    keeps_its_wheels=True,
)
