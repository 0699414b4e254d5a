"""CuPy loads cuBLAS, and compiles a kernel with NVRTC. Its public way to compile asks for a device first."""

from cupy._core.core import assemble_cupy_compiler_options
from cupy_backends.cuda.libs import cublas, nvrtc

assert cublas.CUBLAS_OP_N == 0
source = '#include <cupy/carray.cuh>\nextern "C" __global__ void twice(float *x) { *x *= 2; }'
program = nvrtc.createProgram(source, "twice.cu", [], [])
options = [*assemble_cupy_compiler_options(()), "-arch=sm_80"]
# From 12.9 NVRTC keeps a cache in the driver, through an interface that the stand-in lacks.
nvrtc.compileProgram(program, [*options, *["--no-cache"] * (nvrtc.getVersion() >= (12, 9))])
assert nvrtc.getCUBIN(program)
print("the framework is satisfied")
