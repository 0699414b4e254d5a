"""This operating system's way to read an environment."""

import sys

if sys.platform == "win32":
    from .windows.coverage import coverage_of
    from .windows.snapshot import observe
else:
    from .coverage import coverage_of
    from .snapshot import observe

__all__ = ["coverage_of", "observe"]
