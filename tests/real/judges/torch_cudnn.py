"""PyTorch imports, accepts the cuDNN that it gets, and that cuDNN finds its own parts."""

import ctypes

import torch

major = torch.backends.cudnn.version() // 10000  # raises if it isn't compatible with the build's
cudnn = ctypes.CDLL(f"libcudnn.so.{major}")
checks = (cudnn.cudnnGraphVersionCheck, cudnn.cudnnOpsVersionCheck, cudnn.cudnnCnnVersionCheck)
assert [check() for check in checks] == [0, 0, 0], "cuDNN's parts come from several releases"
print("the framework is satisfied")
