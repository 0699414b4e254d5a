"""PyTorch's extension builder finds a toolkit, and what it compiles and links against the runtime loads."""

import ctypes
import os
import sys

from torch.utils.cpp_extension import load

SOURCE = """
#include <cuda_runtime_api.h>
__global__ void halve(float *values) { values[blockIdx.x] *= 0.5f; }
extern "C" const char *name_of(int code) { return cudaGetErrorName(static_cast<cudaError_t>(code)); }
"""

os.environ["TORCH_CUDA_ARCH_LIST"] = os.environ["FAKE_DRIVER_GPUS"].split()[0]
os.environ["PATH"] = os.pathsep.join([os.environ["PATH"], os.path.join(sys.prefix, "bin")])  # ninja is there
with open("halve.cu", "w") as source:
    source.write(SOURCE)
load("halve", [source.name], build_directory=os.getcwd(), is_python_module=False)

name_of = ctypes.CDLL(os.path.abspath("halve.so")).name_of
name_of.restype = ctypes.c_char_p
assert name_of(0) == b"cudaSuccess"
print("the framework is satisfied")
