"""This operating system's list of checks."""

from ..native import IS_WINDOWS

if IS_WINDOWS:
    from .windows.run import run_checks
else:
    from .run import run_checks

__all__ = ["run_checks"]
