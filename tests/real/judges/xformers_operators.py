"""The library that holds xformers' operators loads into this PyTorch, and registers them."""

import importlib.util
from pathlib import Path

import torch

folder = Path(importlib.util.find_spec("xformers").origin).parent
torch.ops.load_library(folder / "_C.so")
assert any(name.startswith("xformers::") for name in torch._C._dispatch_get_all_op_names())
print("the framework is satisfied")
