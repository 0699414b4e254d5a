"""The steps of `check --load` for PyTorch."""

# mypy: disable-error-code="import-not-found, import-untyped"
# ruff: noqa: UP006, UP035

from typing import Any, List, Optional

from . import SIDE, WINDOW, BaseProbe


class Probe(BaseProbe):
    """Runs each step on tensors that PyTorch makes itself, because NumPy may not be installed."""

    def __init__(self) -> None:
        import torch

        self.torch = torch
        self.version = torch.__version__
        self.is_gpu_build = bool(torch.version.cuda)

    def devices(self) -> List[str]:
        self.torch.cuda.init()  # This raises an error with the reason, where is_available() only returns False.
        return [self.torch.cuda.get_device_name(index) for index in range(self.torch.cuda.device_count())]

    def product(self) -> float:
        result = self._ones(SIDE, SIDE) @ self._ones(SIDE, SIDE)
        return float(result.cpu().sum())

    def convolution(self) -> float:
        result = self.torch.nn.functional.conv2d(self._ones(1, 1, SIDE, SIDE), self._ones(1, 1, WINDOW, WINDOW))
        return float(result.cpu().sum())

    def compiled(self) -> Optional[float]:
        # This compiles with NVRTC. torch.compile would also need a C compiler, which is no part of CUDA.
        try:
            from torch.cuda.jiterator import _create_jit_fn
        except ImportError:
            return None
        sine = _create_jit_fn("template <typename T> T wave(T x) { return ::sin(x); }")
        return float(sine(self._ones(SIDE)).cpu().sum())

    def _ones(self, *shape: int) -> Any:
        return self.torch.ones(shape, device="cuda")
