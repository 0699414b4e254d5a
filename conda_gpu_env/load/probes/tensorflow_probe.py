"""The steps of `check --load` for TensorFlow."""

# mypy: disable-error-code="import-not-found, import-untyped"
# ruff: noqa: UP006, UP035

import inspect
from typing import Any, List, Optional

from . import SIDE, WINDOW, BaseProbe, ones

# The parameter of tf.function that asks for XLA: its present name, and its earlier one.
_XLA_PARAMETERS = ("jit_compile", "experimental_compile")


class Probe(BaseProbe):
    """Runs each step eagerly on the first GPU, with TensorFlow's fallback to the CPU turned off."""

    def __init__(self) -> None:
        import tensorflow

        self.tf = tensorflow
        self.version = tensorflow.__version__
        self.is_gpu_build = tensorflow.test.is_built_with_cuda()

    def devices(self) -> List[str]:
        self.tf.compat.v1.enable_eager_execution()
        self.tf.config.set_soft_device_placement(False)
        return [device.name for device in self.tf.config.experimental.list_physical_devices("GPU")]

    def product(self) -> float:
        return self._sum_on_gpu(self.tf.matmul, ones(SIDE, SIDE), ones(SIDE, SIDE))

    def convolution(self) -> float:
        def convolve(image: Any, weights: Any) -> Any:
            return self.tf.nn.conv2d(image, weights, 1, "VALID")

        return self._sum_on_gpu(convolve, ones(1, SIDE, SIDE, 1), ones(WINDOW, WINDOW, 1, 1))

    def compiled(self) -> Optional[float]:
        accepted = inspect.signature(self.tf.function).parameters
        for parameter in _XLA_PARAMETERS:
            if parameter in accepted:
                sine = self.tf.function(lambda x: self.tf.sin(x), autograph=False, **{parameter: True})
                return self._sum_on_gpu(sine, ones(SIDE))
        return None

    def _sum_on_gpu(self, function: Any, *arrays: Any) -> float:
        with self.tf.device("/GPU:0"):
            tensors = [self.tf.constant(array) for array in arrays]
            return float(function(*tensors).numpy().sum())
