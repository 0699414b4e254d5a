"""ONNX Runtime. Its CUDA provider links CUDA's libraries, and has no search path for them."""

from __future__ import annotations

import os

from ..packages.environment import Environment
from ..reading.elf import read_elf
from ..reading.versions import numbers
from .build import Build, conda_needs, cudnn_floor, linked_needs
from .record import Framework

_CUDA_PROVIDER = "onnxruntime/capi/libonnxruntime_providers_cuda.so"


def read(environment: Environment) -> Build | None:
    """The installed ONNX Runtime, or None. It is a GPU build if it has the CUDA provider."""
    installed = [environment.distributions[name] for name in FRAMEWORK.pip_names if name in environment.distributions]
    if not installed:
        return None
    distribution = installed[0]
    package = FRAMEWORK.conda_package(environment, distribution)
    names = tuple(item.name for item in installed)
    build = FRAMEWORK.cpu_build(distribution.version, distribution.site, names, by_conda=bool(package))

    binary = f"{distribution.site}/{_CUDA_PROVIDER}"
    if not os.path.lexists(binary):
        return build

    elf = read_elf(binary)
    linked = linked_needs(elf.needed)
    conda = conda_needs(package)
    cudnn = linked.cudnn or conda.cudnn or cudnn_floor(distribution)
    return build._replace(
        gpu=True,
        cuda=conda.cuda or linked.cuda,
        cudnn=cudnn[:1],  # only the major
        needs=linked.components,
        may_use=("cudnn", "nvrtc", "cufft") if numbers(distribution.version) >= (1, 19) else (),
        binary=binary,
        linked=True,
        finds_conda_lib=elf.runpath is None,  # Python's RPATH serves only a binary that has no RUNPATH.
    )


FRAMEWORK = Framework(
    key="onnxruntime",
    title="ONNX Runtime",
    precedence=40,
    reading_order=50,
    windows_binary="onnxruntime/capi/onnxruntime_providers_cuda.dll",
    read=read,
    modules=("onnxruntime",),
    pip_names=("onnxruntime-gpu", "onnxruntime"),
    conda_names=("onnxruntime",),
    aliases=("ort", "onnx-runtime"),
    cpu_twins={"onnxruntime": "onnxruntime-gpu"},
    depends_on=("numpy", "protobuf"),
)
