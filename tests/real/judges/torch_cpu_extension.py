"""As many a setup.py does, take PyTorch's CUDA_HOME to mean that there is an nvcc, and ask it for its version."""

import subprocess

from torch.utils import cpp_extension

if cpp_extension.CUDA_HOME is not None:
    subprocess.run([f"{cpp_extension.CUDA_HOME}/bin/nvcc", "--version"], check=True)
print("the framework is satisfied")
