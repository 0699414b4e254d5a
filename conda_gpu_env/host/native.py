"""This operating system's way to measure the driver."""

import sys

if sys.platform == "win32":
    from .windows import Measurement
else:
    from .measure import Measurement

__all__ = ["Measurement"]
