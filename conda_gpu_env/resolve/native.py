"""This operating system's model of the loader."""

from ..native import IS_WINDOWS

if IS_WINDOWS:
    from .windows import resolve
else:
    from .resolution import resolve

__all__ = ["resolve"]
