"""bitsandbytes has a binary named for PyTorch's CUDA, which is the one that it asks for, and that binary loads."""

import ctypes
import importlib.util
from pathlib import Path

import torch

cuda = torch.version.cuda.replace(".", "")
binary = Path(importlib.util.find_spec("bitsandbytes").origin).with_name(f"libbitsandbytes_cuda{cuda}.so")
assert binary.exists(), f"no binary for CUDA {cuda}"
assert ctypes.CDLL(str(binary)).get_context
print("the framework is satisfied")
