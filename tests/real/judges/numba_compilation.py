"""Numba compiles a function to PTX, which takes NVVM and libdevice."""

import math

from numba import cuda, float32


def wave(x):
    return math.sin(x)


ptx, _ = cuda.compile_ptx(wave, (float32,), device=True, cc=(8, 0))
assert ".target sm_80" in ptx
print("the framework is satisfied")
