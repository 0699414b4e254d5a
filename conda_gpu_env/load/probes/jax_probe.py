"""The steps of `check --load` for JAX."""

# mypy: disable-error-code="import-not-found, import-untyped"
# ruff: noqa: UP006, UP035

import glob
import os
import sys
from typing import Any, List

from . import SIDE, WINDOW, BaseProbe, ones


class Probe(BaseProbe):
    """Runs each step on arrays that were placed on the first GPU."""

    def __init__(self) -> None:
        import jax
        import jaxlib

        self.jax = jax
        self.version = jax.__version__
        self.is_gpu_build = _has_cuda_code(os.path.dirname(jaxlib.__file__)) or _has_cuda_plugin()

    def devices(self) -> List[str]:
        try:
            return [str(device) for device in self.jax.devices("gpu")]
        except RuntimeError as error:
            if not _sees_no_device_file():
                raise
            raise RuntimeError("JAX does not try CUDA, because it sees no device file such as /dev/nvidia0") from error

    def product(self) -> float:
        return self._sum_on_gpu(self.jax.lax.dot, ones(SIDE, SIDE), ones(SIDE, SIDE))

    def convolution(self) -> float:
        def convolve(image: Any, weights: Any) -> Any:
            return self.jax.lax.conv(image, weights, (1, 1), "VALID")

        return self._sum_on_gpu(convolve, ones(1, 1, SIDE, SIDE), ones(1, 1, WINDOW, WINDOW))

    def compiled(self) -> float:
        return self._sum_on_gpu(self.jax.jit(self.jax.lax.sin), ones(SIDE))

    def _sum_on_gpu(self, function: Any, *arrays: Any) -> float:
        import numpy

        placed = [self.jax.device_put(array, self.jax.devices("gpu")[0]) for array in arrays]
        return float(numpy.asarray(function(*placed)).sum())


def _has_cuda_code(jaxlib_folder: str) -> bool:
    """Whether this jaxlib has CUDA's kernels built in, as the releases before the plugin did."""
    folder = glob.escape(jaxlib_folder)
    return bool(glob.glob(folder + "/*cusolver*.so") or glob.glob(folder + "/cuda/*.so"))


def _has_cuda_plugin() -> bool:
    return any(glob.glob(glob.escape(folder) + "/jax_cuda*") for folder in sys.path)


def _sees_no_device_file() -> bool:
    """Whether this release of JAX looks for NVIDIA's device files before it tries CUDA, and finds none."""
    hardware = sys.modules.get("jax._src.hardware_utils")
    has_visible_gpu = getattr(hardware, "has_visible_nvidia_gpu", None)
    return has_visible_gpu is not None and not has_visible_gpu()
