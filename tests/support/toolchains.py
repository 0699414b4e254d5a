"""Made-up toolchains: the headers in which nvcc and PyTorch state their limits, and compilers of any version."""

import shutil

from tests.support.prefixes import TARGET, Prefix, library, program, system_toolkit, write

BASIC_HEADERS = ("cuda_runtime.h", "cuda_runtime_api.h", "thrust/complex.h", "cub/cub.cuh")
LIBRARY_HEADERS = {"cublas": "cublas_v2.h", "cusparse": "cusparse.h", "cusolver": "cusolverDn.h"}
_HOST_CONFIG = """
#if defined(__GNUC__)
#if (__GRCO_CLANG_COMPILER__ == 1) && ((__clang_major__ < 16) || (__clang_major__ > 16))
#error -- unsupported Grace clang version!
#endif
#if __GNUC__ > {gcc}

#error -- unsupported GNU version!
#endif /* __GNUC__ > {gcc} */
#if (__clang_major__ >= 18) || (__clang_major__ < 3)
#error -- unsupported clang version!
#endif
#endif
"""
_CONTEXT = """#pragma once
#if !defined(TORCH_STABLE_ONLY)
#include <cuda_runtime_api.h>
#include <cusparse.h>  // a comment
#include <ATen/cuda/Handles.h>
#endif
"""
_HANDLES = """
#include <cublas_v2.h>
#ifdef USE_ROCM
#include <curand.h>
#else
#include <cusolverDn.h>
#endif
#if CUDA_VERSION >= 99000
#include <cufft.h>
#endif
/* #include <nvrtc.h> */
"""
_OLDEST_GCC = """
#if !defined(__clang__) && defined(__GNUC__) && \\
    __GNUC__ < {gcc}
#error \\
    "This GCC is too old."
#endif
"""


def compiler(path, version, family="gcc"):
    """A compiler that answers as one of this family and version does when it is asked for its macros."""
    major, minor = version.split(".")
    names = ("__GNUC__", "__GNUC_MINOR__") if family == "gcc" else ("__clang_major__", "__clang_minor__")
    macros = f"#define {names[0]} {major}\\n#define {names[1]} {minor}\\n"
    return write(path, f"#!/bin/sh\nprintf '{macros}'\n", 0o755)


def host_programs(folder, gcc="12.2", ninja=True):
    """A folder that serves as the whole of PATH."""
    folder.mkdir(parents=True, exist_ok=True)
    for name in ("gcc", "g++", "c++") if gcc else ():
        compiler(folder / name, gcc)
    if ninja:
        write(folder / "ninja", mode=0o755)
    for name in ("readlink", "bash"):
        (folder / name).symlink_to(shutil.which(name))
    return folder


def torch_with_headers(path, version="2.5.1", cuda="12.4", oldest_gcc=9, standard=17, last_target="9.0"):
    """PyTorch from wheels, with the headers that those have, and with its builder."""
    major = int(cuda.split(".")[0])
    prefix = Prefix(path).torch(version, cuda).wheels(cuda, "9.1.0")
    include = prefix.site / "torch/include"
    write(include / "ATen/cuda/CUDAContext.h", _CONTEXT)
    write(include / "ATen/cuda/Handles.h", _HANDLES)
    write(include / "c10/util/C++17.h", _OLDEST_GCC.format(gcc=oldest_gcc))
    write(
        include / "ATen/ATen.h", f"#if !defined(_MSC_VER) && __cplusplus < 20{standard}03L\n#error Too old.\n#endif\n"
    )
    builder = "\nCUDA_GCC_VERSIONS = {\n    '12.1': ((6, 0, 0), (12, 0)),\n}\n"
    builder += f"supported_arches = ['5.0', '7.0', '7.5', '8.0',\n '8.6', '9.0', '9.0a', '{last_target}']\n"
    write(prefix.site / "torch/utils/cpp_extension.py", builder)
    write(prefix.site / "setuptools/__init__.py")
    for wheel, header in LIBRARY_HEADERS.items():
        write(prefix.site / "nvidia" / ("cu13" if major == 13 else wheel) / "include" / header)
    return prefix


def write_headers(include, newest_gcc, more=()):
    for name in (*BASIC_HEADERS, *more):
        write(include / name)
    write(include / "crt/host_config.h", _HOST_CONFIG.format(gcc=newest_gcc))


def add_conda_nvcc(prefix, cuda="12.4", newest_gcc=13):
    prefix.conda_cuda(cuda, only=["cudart"], headers=True).conda_record("cuda-nvcc-impl", f"{cuda}.86")
    write_headers(prefix.path / f"targets/{TARGET}/include", newest_gcc)
    return prefix


def add_nvcc_wheels(prefix, cuda="13.0", nvvm="13.0"):
    prefix.nvcc_wheel(cuda).distribution("nvidia-nvvm", f"{nvvm}.88")
    write_headers(prefix.site / "nvidia/cu13/include", newest_gcc=15)
    return prefix


def whole_toolkit(root, cuda="12.4", newest_gcc=13):
    """A toolkit as NVIDIA's installer leaves it."""
    system_toolkit(root, cuda)
    program(root / "bin/nvcc", cuda)
    write_headers(root / "include", newest_gcc, LIBRARY_HEADERS.values())
    library(root / "lib64/libcudart.so")
    library(root / "lib64/stubs/libcuda.so", soname="libcuda.so.1")
    return root
