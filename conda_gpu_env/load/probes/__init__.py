"""The steps that `check --load` has each framework run. The file for a framework is KEY_probe.py, by its record's key.

These files run in the checked environment's own Python, from 3.6. They may import nothing from outside this folder
but the standard library. They import their framework only inside functions, so importing them is harmless.
"""

# mypy: disable-error-code="import-not-found, import-untyped"
# ruff: noqa: UP006, UP035

import importlib
import math
import sys
from typing import Any, List, Optional

SIDE = 8  # of the square matrices and the image, and the length of the vector
WINDOW = 3  # the side of the convolution's filter

# The sum of each computing step's result. Every input is filled with ones.
EXPECTED_SUMS = {
    "product": SIDE**3,
    "convolution": WINDOW**2 * (SIDE - WINDOW + 1) ** 2,
    "compiled": SIDE * math.sin(1),
}


class BaseProbe:
    """The steps for one framework. Each file here defines a subclass named Probe, whose constructor imports it.

    A step returns None if there is no test of it for the installed release.
    """

    version = ""
    is_gpu_build = True

    def devices(self) -> Optional[List[str]]:
        """The names of the GPUs that the framework lists."""
        return None

    def product(self) -> Optional[float]:
        """The sum of the product of two square matrices, computed on the GPU."""
        return None

    def convolution(self) -> Optional[float]:
        """The sum of the convolution of one image with one filter, with no padding, computed on the GPU."""
        return None

    def compiled(self) -> Optional[float]:
        """The sum of the sines of a vector, computed by a function that is compiled for the GPU at run time."""
        return None


class ImportOnlyProbe(BaseProbe):
    """Stands in for a framework that has no file here. It imports one module, and has no test of any other step."""

    def __init__(self, module: str) -> None:
        importlib.import_module(module)
        top_package = sys.modules[module.partition(".")[0]]
        self.version = getattr(top_package, "__version__", "")


def ones(*shape: int) -> Any:
    """A NumPy array of this shape, filled with ones."""
    import numpy

    return numpy.ones(shape, "float32")
