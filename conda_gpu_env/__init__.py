"""Finds, explains and repairs CUDA faults in conda environments.

The rest of this file keeps the Python names of earlier releases importable. It steps in only after Python has failed
to find a module or a name, and then asks moved.py. conda imports this file for every command, so it stays small.
"""

from __future__ import annotations

import sys
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType

__version__ = "0.2.0"


class _OldModuleFinder:
    """The last finder that the import system asks. It knows the modules that have moved."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if not name.startswith(f"{__name__}."):
            return None
        from .moved import spec_of_old_module

        return spec_of_old_module(name)


class _ModuleWithOldNames(ModuleType):
    """One of this package's modules. It also answers to the names that have moved out of it."""

    def __getattr__(self, name: str) -> object:
        # `from . import name` asks for the attribute before it imports the submodule.
        if name.startswith("_") or PathFinder.find_spec(name, vars(self).get("__path__", [])):
            raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")
        from .moved import value_of_old_name

        return value_of_old_name(self.__name__, name)

    def __setattr__(self, name: str, value: object) -> None:
        # The import system sets each new submodule as an attribute of its package.
        super().__setattr__(name, value)
        _adopt(value, f"{self.__name__}.{name}")


def _adopt(value: object, full_name: str) -> None:
    """If the value is the module of that name, give it, and the submodules that it has imported, their old names."""
    if type(value) is not ModuleType or value.__name__ != full_name:
        return
    value.__class__ = _ModuleWithOldNames
    if "__path__" in vars(value):
        for name, member in list(vars(value).items()):
            _adopt(member, f"{full_name}.{name}")


_adopt(sys.modules[__name__], __name__)
sys.meta_path.append(_OldModuleFinder())
