"""The catalogue of NVIDIA's components: their files, and the packages that supply them.

Names are those of NVIDIA's wheels on PyPI and of conda-forge's packages.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from ..posix.libraries import split_library_name


class Component(NamedTuple):
    name: str
    title: str
    lead: str  # the stem of its main library, as in lib<lead>.so; empty for a compiler part
    family: str  # a pattern for the stems of all its libraries, which must come from one package
    wheel: str  # nvidia-<wheel>-cu12
    conda: tuple[str, ...]  # the first is the one to install
    numbered_as_cuda: bool = False  # the number in its soname is CUDA's major
    in_toolkit: bool = True


_NVCC = ("cuda-nvcc-tools", "cuda-nvcc")
_NVVM = ("cuda-nvvm-tools", "cuda-nvvm-impl", "cuda-nvvm", *_NVCC)
COMPONENTS = {
    component.name: component
    for component in (
        Component("cudart", "the CUDA runtime", "cudart", "cudart", "cuda-runtime", ("cuda-cudart",), True),
        Component("cublas", "cuBLAS", "cublas", "cublas|cublasLt|nvblas", "cublas", ("libcublas",), True),
        Component("cufft", "cuFFT", "cufft", "cufftw?", "cufft", ("libcufft",)),
        Component("curand", "cuRAND", "curand", "curand", "curand", ("libcurand",)),
        Component("cusolver", "cuSOLVER", "cusolver", "cusolver|cusolverMg", "cusolver", ("libcusolver",)),
        Component("cusparse", "cuSPARSE", "cusparse", "cusparse", "cusparse", ("libcusparse",)),
        Component("nvjitlink", "nvJitLink", "nvJitLink", "nvJitLink", "nvjitlink", ("libnvjitlink",), True),
        Component("nvrtc", "NVRTC", "nvrtc", "nvrtc|nvrtc-builtins", "cuda-nvrtc", ("cuda-nvrtc",), True),
        Component(
            "cupti",
            "CUPTI",
            "cupti",
            r"cupti|nvperf_\w+|pcsamplingutil|checkpoint",
            "cuda-cupti",
            ("cuda-cupti",),
            True,
        ),
        Component("nvtx", "NVTX", "nvToolsExt", "nvToolsExt|nvtx3interop", "nvtx", ("cuda-nvtx",)),
        Component("cufile", "cuFile", "cufile", "cufile|cufile_rdma", "cufile", ("libcufile",)),
        Component("npp", "NPP", "nppc", "npp[cis][a-z]*", "npp", ("libnpp",), True),
        Component("nvjpeg", "nvJPEG", "nvjpeg", "nvjpeg", "nvjpeg", ("libnvjpeg",), True),
        Component("nvfatbin", "nvFatbin", "nvfatbin", "nvfatbin", "nvfatbin", ("libnvfatbin",), True),
        Component("nvvm", "NVVM", "nvvm", "nvvm", "cuda-nvcc", ("cuda-nvvm-impl", *_NVVM)),
        Component("cudnn", "cuDNN", "cudnn", r"cudnn\w*", "cudnn", ("cudnn", "libcudnn"), in_toolkit=False),
        Component("nccl", "NCCL", "nccl", "nccl", "nccl", ("nccl",), in_toolkit=False),
        Component(
            "cusparselt", "cuSPARSELt", "cusparseLt", "cusparseLt", "cusparselt", ("cusparselt",), in_toolkit=False
        ),
        Component("cutensor", "cuTENSOR", "cutensor", r"cutensor\w*", "", ("cutensor",), in_toolkit=False),
        Component("cudss", "cuDSS", "cudss", r"cudss\w*", "cudss", ("libcudss",), in_toolkit=False),
        Component("nvshmem", "NVSHMEM", "nvshmem_host", r"nvshmem_\w+", "nvshmem", ("libnvshmem3",), in_toolkit=False),
        Component("libdevice", "libdevice", "", "", "cuda-nvcc", _NVVM),
        Component("ptxas", "ptxas", "", "", "cuda-nvcc", _NVCC),
        Component("nvcc", "nvcc", "", "", "cuda-nvcc", ("cuda-nvcc", "cuda-nvcc-tools", "cudatoolkit-dev")),
    )
}
# Wheels that were split or renamed with CUDA 13.
WHEELS_FROM_13 = {"nvvm": "nvvm", "libdevice": "nvvm"}
MATH_LIBRARIES = ("cublas", "cufft", "curand", "cusolver", "cusparse")

_FAMILIES = re.compile("|".join(f"(?P<{item.name}>{item.family})" for item in COMPONENTS.values() if item.family))


class LibraryName(NamedTuple):
    stem: str
    version: tuple[int, ...]
    component: str  # empty for a library that is not NVIDIA's


def parse_library(name: str) -> LibraryName | None:
    parts = split_library_name(name)
    if not parts:
        return None
    stem, version = parts
    family = _FAMILIES.fullmatch(stem)
    return LibraryName(stem, version, (family and family.lastgroup) or "")


def component_of(name: str) -> str:
    library = parse_library(name)
    return library.component if library else ""
