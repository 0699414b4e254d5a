"""ONNX Runtime. Its CUDA provider links CUDA's libraries, and has no search path for them."""

from __future__ import annotations

import os

from ..packages.environment import Environment
from ..reading.elf import read_elf
from ..reading.versions import numbers
from .build import Build, conda_needs, conda_owner, cudnn_floor, linked_needs

_NAMES = ("onnxruntime-gpu", "onnxruntime")


def read(environment: Environment) -> Build | None:
    installed = [environment.distributions[name] for name in _NAMES if name in environment.distributions]
    if not installed:
        return None
    distribution = installed[0]
    package = conda_owner(environment, distribution, "onnxruntime")
    origin = "conda" if package else "pypi"
    names = tuple(item.name for item in installed)
    build = Build(
        "onnxruntime", "ONNX Runtime", distribution.version, origin, distribution.site, names, ("onnxruntime",)
    )
    binary = f"{distribution.site}/onnxruntime/capi/libonnxruntime_providers_cuda.so"
    if not os.path.lexists(binary):
        return build
    elf = read_elf(binary)
    needs, cuda, cudnn = linked_needs(elf.needed)
    conda_cuda, conda_cudnn = conda_needs(package)
    return build._replace(
        gpu=True,
        cuda=conda_cuda or cuda,
        cudnn=cudnn or (conda_cudnn or cudnn_floor(distribution))[:1],
        needs=needs,
        may_use=("cudnn", "nvrtc", "cufft") if numbers(distribution.version) >= (1, 19) else (),
        binary=binary,
        linked=True,
        finds_conda_lib=elf.runpath is None,
    )
