"""The steps of `check --load` for Numba."""

# mypy: disable-error-code="import-not-found, import-untyped"
# ruff: noqa: UP006, UP035

import math
from typing import Any, List

from . import SIDE, BaseProbe, ones


class Probe(BaseProbe):
    """Runs a kernel that NVVM compiles. Numba has no product or convolution of its own."""

    def __init__(self) -> None:
        import numba.cuda

        self.cuda = numba.cuda
        self.version = numba.__version__

    def devices(self) -> List[str]:
        return [str(device) for device in self.cuda.list_devices()]

    def compiled(self) -> float:
        def wave(values: Any) -> None:
            for index in range(SIDE):
                values[index] = math.sin(values[index])

        values = self.cuda.to_device(ones(SIDE))
        self.cuda.jit(wave)[1, 1](values)  # One block of one thread runs it.
        return float(values.copy_to_host().sum())
