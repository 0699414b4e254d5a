"""After PyTorch has loaded its libraries, CTranslate2 still gets its own cuBLAS, and the parts of any cuDNN it has."""

import ctypes
from pathlib import Path

import torch

torchs_cudnn = torch.backends.cudnn.version()

import ctranslate2  # noqa: E402

for front in Path(ctranslate2.__file__).parents[1].glob("ctranslate2.libs/libcudnn-*"):
    cudnn = ctypes.CDLL(str(front))
    version_check = cudnn.cudnnCnnInferVersionCheck if ".so.8" in front.name else cudnn.cudnnCnnVersionCheck
    assert version_check() == 0
ctypes.CDLL("libcublas.so.12")
assert torch.backends.cudnn.version() == torchs_cudnn
print("the framework is satisfied")
