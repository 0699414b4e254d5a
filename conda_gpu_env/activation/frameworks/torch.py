"""PyTorch. It links CUDA's libraries, and its wheels find their own through RPATH."""

from __future__ import annotations

import re

from ..packages.environment import Environment
from ..reading.elf import read_elf
from ..reading.files import read_text
from ..reading.versions import numbers
from .build import Build, conda_needs, cudnn_floor, first_distribution, linked_needs
from .record import Framework


def read(environment: Environment) -> Build | None:
    site = environment.find_module("torch/version.py")
    if not site:
        return None
    stated = dict(re.findall(r"^(\w+)[^=\n]*= *['\"]([^'\"]*)", read_text(f"{site}/torch/version.py"), re.MULTILINE))
    distribution = first_distribution(environment, site, "torch")
    package = FRAMEWORK.conda_package(environment, distribution)
    version = (
        package.version if package else stated.get("__version__") or (distribution.version if distribution else "")
    )
    build = FRAMEWORK.cpu_build(version, site, ("torch",), by_conda=bool(package))
    cuda = numbers(stated.get("cuda", ""))[:2]
    if not cuda:
        return build._replace(other_accelerator="hip" in stated or "xpu" in stated)

    binary = f"{site}/torch/lib/libtorch_cuda.so"
    # Some releases before 2.0 split the library in three.
    parts = (binary, f"{site}/torch/lib/libtorch_cuda_cpp.so", f"{site}/torch/lib/libtorch_cuda_cu.so")
    needs, _, cudnn = linked_needs(tuple(name for part in parts for name in read_elf(part).needed))
    floor = conda_needs(package)[1] or cudnn_floor(distribution)
    flags = read_text(f"{site}/torch/include/ATen/cuda/CUDAConfig.h")
    return build._replace(
        gpu=True,
        cuda=cuda,
        cudnn=floor if floor[:1] == cudnn or not cudnn else cudnn,
        needs=needs,
        may_use=(
            "cudart",
            "cublas",
            "cufft",
            "curand",
            "cusolver",
            "cusparse",
            "cudnn",
            "cupti",
            "nccl",
            "nvrtc",
            "nvtx",
        ),
        binary=binary,
        linked=True,
        loads_at_import=True,
        finds_wheels=True,
        preloads=("nvrtc", "nvjitlink") if numbers(version) >= (2, 6) else (),
        finds_conda_lib=True,
        architectures=tuple(dict.fromkeys(re.findall(r"code=\\?\"?((?:sm|compute)_\d+[af]?)", flags))),
    )


FRAMEWORK = Framework(
    key="torch",
    title="PyTorch",
    precedence=20,
    read=read,
    modules=("torch",),
    pip_names=("torch",),
    conda_names=("pytorch",),
    conda_switches=("pytorch-gpu", "pytorch-cpu"),
    related=("libtorch", "pytorch-cuda"),
    companions={"torchvision": "operator torchvision::nms does not exist", "torchaudio": "undefined symbol"},
    released_with=("triton", "torchtriton", "xformers", "torchtext"),
    depends_on=("fsspec", "networkx", "setuptools", "sympy", "typing-extensions"),
    builds_extensions=True,
    keeps_its_wheels=True,
)
