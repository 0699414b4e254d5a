"""Compiles, links and loads a small kernel in the current folder. It is run by the environment's own Python.

Its one argument is a JSON object with the keys "builder", "headers", "architecture", "link_flags" and "nvcc". The
kernel is never launched, so no GPU is needed. This file imports nothing of ours, and runs on Python 3.6.
"""

import ctypes
import importlib
import json
import os
import subprocess
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

LINKED = "gpu-env: linked"
LOADED = "gpu-env: loaded"
_KERNEL = """
#include <cub/warp/warp_reduce.cuh>
#include <cuda_fp16.h>
__global__ void halve(float *values) { values[threadIdx.x] *= 0.5f; }
extern "C" void launch(float *values) { halve<<<1, 32, 0, %s>>>(values); }
extern "C" const char *name_of_success() { return cudaGetErrorName(cudaSuccess); }
"""
_MODULE = """
#include <Python.h>
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "gpu_env_trial"};
PyMODINIT_FUNC PyInit_gpu_env_trial() { return PyModule_Create(&definition); }
"""


def _mark(stage: str) -> None:
    """Tell the parent that a stage has passed, at once, because the next one may crash."""
    os.write(sys.stdout.fileno(), f"{stage}\n".encode())


def _write_kernel(headers: "list[str]", stream: str) -> None:
    with open("kernel.cu", "w") as source:
        source.writelines(f"#include <{name}>\n" for name in headers)
        source.write(_KERNEL % stream)


def _build_with_torch(request: "dict[str, Any]") -> str:
    """Build as a package's setup.py does, import the module, and return its path."""
    os.environ["TORCH_CUDA_ARCH_LIST"] = request["architecture"]
    setuptools = importlib.import_module("setuptools")
    builder = importlib.import_module("torch.utils.cpp_extension")
    _write_kernel(["ATen/cuda/CUDAContext.h"], stream="at::cuda::getCurrentCUDAStream()")
    with open("module.cpp", "w") as source:
        source.write(_MODULE)
    sources = ["module.cpp", "kernel.cu"]
    extension = builder.CUDAExtension("gpu_env_trial", sources, extra_link_args=request["link_flags"])
    setuptools.setup(
        name="gpu_env_trial",
        py_modules=[],
        ext_modules=[extension],
        cmdclass={"build_ext": builder.BuildExtension},
        script_args=["--quiet", "build_ext", "--inplace"],
    )
    _mark(LINKED)
    sys.path.insert(0, os.getcwd())
    return str(importlib.import_module("gpu_env_trial").__file__)


def _build_with_nvcc(request: "dict[str, Any]") -> str:
    """Build as a Makefile does, and return the library's path."""
    _write_kernel(request["headers"], stream="0")
    command = [request["nvcc"], "--shared", "-Xcompiler=-fPIC", "kernel.cu", "-o", "kernel.so"]
    if request["architecture"]:
        command.append("-arch=sm_" + request["architecture"].replace(".", ""))
    command += [flag.replace("-Wl,", "-Xlinker=") for flag in request["link_flags"]]
    code = subprocess.call(command)
    if code:
        sys.exit(code)
    _mark(LINKED)
    return os.path.abspath("kernel.so")


def main(request: "dict[str, Any]") -> None:
    """Build the library, load it, and call the CUDA runtime through it."""
    build = _build_with_torch if request["builder"] == "torch" else _build_with_nvcc
    name_of_success = ctypes.CDLL(build(request)).name_of_success
    name_of_success.restype = ctypes.c_char_p
    if name_of_success() != b"cudaSuccess":
        sys.exit("error: the CUDA runtime that was loaded gave a wrong answer")
    _mark(LOADED)


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
