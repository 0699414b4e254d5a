"""The steps of `check --load` for CuPy."""

# mypy: disable-error-code="import-not-found, import-untyped"
# ruff: noqa: UP006, UP035

from typing import List

from . import SIDE, BaseProbe, ones


class Probe(BaseProbe):
    """Runs a product, and a kernel that NVRTC compiles."""

    def __init__(self) -> None:
        import cupy

        self.cupy = cupy
        self.version = cupy.__version__

    def devices(self) -> List[str]:
        return [str(self.cupy.cuda.Device(index)) for index in range(self.cupy.cuda.runtime.getDeviceCount())]

    def product(self) -> float:
        square = self.cupy.asarray(ones(SIDE, SIDE))
        return float(square.dot(square).get().sum())

    def compiled(self) -> float:
        sine = self.cupy.ElementwiseKernel("float32 x", "float32 y", "y = sin(x)", "wave")
        return float(sine(self.cupy.asarray(ones(SIDE))).get().sum())
