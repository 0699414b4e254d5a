"""A setup.py builds an extension on PyTorch's CUDA headers and on the driver's own interface, and it loads."""

import glob
import os

import torch
from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension

SOURCE = """
#include <ATen/cuda/CUDAContext.h>
#include <cub/block/block_reduce.cuh>
#include <cuda.h>
__global__ void negate(float *values) { values[blockIdx.x] = -values[blockIdx.x]; }
void start(float *values) { negate<<<4, 1, 0, at::cuda::getCurrentCUDAStream()>>>(values); }
CUresult driver_version(int *version) { return cuDriverGetVersion(version); }
"""

os.environ["TORCH_CUDA_ARCH_LIST"] = os.environ["FAKE_DRIVER_GPUS"].split()[0]
with open("negate.cu", "w") as source:
    source.write(SOURCE)
setup(
    name="negate",
    ext_modules=[CUDAExtension("negate", [source.name], libraries=["cuda"])],
    cmdclass={"build_ext": BuildExtension},
    script_args=["--quiet", "build_ext", "--inplace"],
)
[library] = glob.glob("negate*.so")
torch.ops.load_library(library)
print("the framework is satisfied")
