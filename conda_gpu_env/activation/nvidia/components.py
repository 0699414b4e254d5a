"""The catalogue of NVIDIA's components: their files, and the packages that supply them.

Names are those of NVIDIA's wheels on PyPI and of conda-forge's packages.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable
from typing import NamedTuple

from ..posix.libraries import library_name, split_library_name


class Component(NamedTuple):
    """A library or compiler part of NVIDIA's that is packaged as one piece."""

    name: str
    title: str
    lead: str  # the stem of its main library, such as "cudnn"; empty for a compiler part
    family: str  # a pattern for the stems of all its libraries, which must come from one package
    wheel: str  # the middle of its wheel's name, as in nvidia-<wheel>-cu12
    conda: tuple[str, ...]  # the conda packages that hold it, starting with the one to install
    numbered_as_cuda: bool = False  # the number in its soname is CUDA's major
    in_toolkit: bool = True  # it is a part of the CUDA toolkit, which cuDNN is not


_NVCC_PACKAGES = ("cuda-nvcc-tools", "cuda-nvcc")
_NVVM_PACKAGES = ("cuda-nvvm-tools", "cuda-nvvm-impl", "cuda-nvvm", *_NVCC_PACKAGES)
_CATALOGUE = (
    Component(
        "cudart",
        "the CUDA runtime",
        lead="cudart",
        family="cudart",
        wheel="cuda-runtime",
        conda=("cuda-cudart",),
        numbered_as_cuda=True,
    ),
    Component(
        "cublas",
        "cuBLAS",
        lead="cublas",
        family="cublas|cublasLt|nvblas",
        wheel="cublas",
        conda=("libcublas",),
        numbered_as_cuda=True,
    ),
    Component("cufft", "cuFFT", lead="cufft", family="cufftw?", wheel="cufft", conda=("libcufft",)),
    Component("curand", "cuRAND", lead="curand", family="curand", wheel="curand", conda=("libcurand",)),
    Component(
        "cusolver", "cuSOLVER", lead="cusolver", family="cusolver|cusolverMg", wheel="cusolver", conda=("libcusolver",)
    ),
    Component("cusparse", "cuSPARSE", lead="cusparse", family="cusparse", wheel="cusparse", conda=("libcusparse",)),
    Component(
        "nvjitlink",
        "nvJitLink",
        lead="nvJitLink",
        family="nvJitLink",
        wheel="nvjitlink",
        conda=("libnvjitlink",),
        numbered_as_cuda=True,
    ),
    Component(
        "nvrtc",
        "NVRTC",
        lead="nvrtc",
        family="nvrtc|nvrtc-builtins",
        wheel="cuda-nvrtc",
        conda=("cuda-nvrtc",),
        numbered_as_cuda=True,
    ),
    Component(
        "cupti",
        "CUPTI",
        lead="cupti",
        family=r"cupti|nvperf_\w+|pcsamplingutil|checkpoint",
        wheel="cuda-cupti",
        conda=("cuda-cupti",),
        numbered_as_cuda=True,
    ),
    Component("nvtx", "NVTX", lead="nvToolsExt", family="nvToolsExt|nvtx3interop", wheel="nvtx", conda=("cuda-nvtx",)),
    Component("cufile", "cuFile", lead="cufile", family="cufile|cufile_rdma", wheel="cufile", conda=("libcufile",)),
    Component(
        "npp", "NPP", lead="nppc", family="npp[cis][a-z]*", wheel="npp", conda=("libnpp",), numbered_as_cuda=True
    ),
    Component(
        "nvjpeg", "nvJPEG", lead="nvjpeg", family="nvjpeg", wheel="nvjpeg", conda=("libnvjpeg",), numbered_as_cuda=True
    ),
    Component(
        "nvfatbin",
        "nvFatbin",
        lead="nvfatbin",
        family="nvfatbin",
        wheel="nvfatbin",
        conda=("libnvfatbin",),
        numbered_as_cuda=True,
    ),
    Component("nvvm", "NVVM", lead="nvvm", family="nvvm", wheel="cuda-nvcc", conda=("cuda-nvvm-impl", *_NVVM_PACKAGES)),
    Component(
        "cudnn", "cuDNN", lead="cudnn", family=r"cudnn\w*", wheel="cudnn", conda=("cudnn", "libcudnn"), in_toolkit=False
    ),
    Component("nccl", "NCCL", lead="nccl", family="nccl", wheel="nccl", conda=("nccl",), in_toolkit=False),
    Component(
        "cusparselt",
        "cuSPARSELt",
        lead="cusparseLt",
        family="cusparseLt",
        wheel="cusparselt",
        conda=("cusparselt",),
        in_toolkit=False,
    ),
    Component(
        "cutensor", "cuTENSOR", lead="cutensor", family=r"cutensor\w*", wheel="", conda=("cutensor",), in_toolkit=False
    ),
    Component("cudss", "cuDSS", lead="cudss", family=r"cudss\w*", wheel="cudss", conda=("libcudss",), in_toolkit=False),
    Component(
        "nvshmem",
        "NVSHMEM",
        lead="nvshmem_host",
        family=r"nvshmem_\w+",
        wheel="nvshmem",
        conda=("libnvshmem3",),
        in_toolkit=False,
    ),
    Component("libdevice", "libdevice", lead="", family="", wheel="cuda-nvcc", conda=_NVVM_PACKAGES),
    Component("ptxas", "ptxas", lead="", family="", wheel="cuda-nvcc", conda=_NVCC_PACKAGES),
    Component(
        "nvcc", "nvcc", lead="", family="", wheel="cuda-nvcc", conda=("cuda-nvcc", "cuda-nvcc-tools", "cudatoolkit-dev")
    ),
)
COMPONENTS = {component.name: component for component in _CATALOGUE}
# Wheels that were split or renamed with CUDA 13.
WHEELS_FROM_13 = {"nvvm": "nvvm", "libdevice": "nvvm"}
MATH_LIBRARIES = ("cublas", "cufft", "curand", "cusolver", "cusparse")
# The plain name of each component's main library, such as libcudnn.so.
PLAIN_NAMES = tuple(library_name(component.lead) for component in _CATALOGUE if component.lead)

# The name of the group that matches a stem is the name of its component.
_FAMILIES = re.compile("|".join(f"(?P<{item.name}>{item.family})" for item in _CATALOGUE if item.family))


class LibraryName(NamedTuple):
    """What a library's file name says."""

    stem: str
    version: tuple[int, ...]
    component: str  # empty for a library that is not NVIDIA's


@functools.lru_cache(maxsize=4096)  # Every binary names much the same libraries.
def parse_library(name: str) -> LibraryName | None:
    """The parts of a library's file name, or None if the name is not a library's. A DLL's are its soname's."""
    parts = _split_dll_name(name) if name.endswith((".dll", ".DLL")) else split_library_name(name)
    if not parts:
        return None
    stem, version = parts
    family = _FAMILIES.fullmatch(stem)
    component = family.lastgroup if family else None
    return LibraryName(stem, version, component or "")


def _split_dll_name(name: str) -> tuple[str, tuple[int, ...]] | None:
    from ..windows.libraries import split_dll_name  # Linux is spared this import.

    return split_dll_name(name)


def component_of(name: str) -> str:
    """The component that a library with this file name belongs to. It is empty for any other file."""
    library = parse_library(name)
    return library.component if library else ""


def fullest_version(names: Iterable[str]) -> tuple[int, ...]:
    """The longest version in these file names: (12, 4, 127) for libcudart.so.12 and libcudart.so.12.4.127."""
    libraries = filter(None, map(parse_library, names))
    return max((library.version for library in libraries), key=len, default=())


def wheel_stem(name: str) -> str:
    """The middle of an NVIDIA wheel's name: "cublas" for nvidia-cublas-cu12. It is empty for any other name."""
    found = re.fullmatch(r"nvidia-(.+?)(?:-cu\d\d)?", name)
    return found[1] if found else ""
