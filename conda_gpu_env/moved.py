"""Finds the Python names of earlier releases in their present places, by the table in data/moved-names.txt.

The package's __init__.py imports this module only when a program asks for a name that is not there.
"""

from __future__ import annotations

import functools
import importlib
import inspect
import pkgutil
from collections.abc import Callable
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

# Parameters that were renamed wherever they occur: the released name, and the present one.
_PARAMETERS = {"witness": "inputs"}


@functools.cache
def _table() -> dict[str, str]:
    """Each old place with the present one. A place is "package.module" or "package.module:name"."""
    lines = (Path(__file__).with_name("data") / "moved-names.txt").read_text().splitlines()
    rows = [line.split() for line in lines if line.strip() and not line.startswith("#")]
    return {f"{__package__}.{old}": f"{__package__}.{new}" for old, new in rows}


class _OldModuleLoader(Loader):
    """Makes a module that holds nothing, and looks each name up when it is asked for."""

    def exec_module(self, module: ModuleType) -> None:
        old = module.__name__
        present = vars(importlib.import_module(_table()[old]))
        names = [name for name in present if not name.startswith("_")]
        names += [place.partition(":")[2] for place in _table() if place.startswith(f"{old}:")]
        vars(module).update(__all__=names, __dir__=names.copy, __getattr__=functools.partial(value_of_old_name, old))


def spec_of_old_module(name: str) -> ModuleSpec | None:
    """The spec from which the import system makes a module that has moved, or None if no module had this name."""
    if name not in _table():
        return None
    had_submodules = any(place.startswith(f"{name}.") for place in _table())
    return ModuleSpec(name, _OldModuleLoader(), is_package=had_submodules)


def value_of_old_name(module: str, name: str) -> object:
    """What `module.name` used to be. Raises AttributeError if there was no such name."""
    table = _table()
    if f"{module}.{name}" in table:
        return importlib.import_module(f"{module}.{name}")
    if f"{module}:{name}" in table:
        return _with_old_parameters(pkgutil.resolve_name(table[f"{module}:{name}"]))
    if module in table and not name.startswith("__"):
        present = vars(importlib.import_module(table[module]))
        if name in present:
            return _with_old_parameters(present[name])
    raise AttributeError(f"module {module!r} has no attribute {name!r}")


def _with_old_parameters(value: object) -> object:
    """The value, made to accept the released names of its parameters. A class is changed in place, to stay itself."""
    if inspect.isfunction(value):
        return _translating(value)
    if inspect.isclass(value) and value.__module__.startswith(f"{__package__}."):
        constructor = "__new__" if issubclass(value, tuple) else "__init__"
        if inspect.isfunction(getattr(value, constructor)):
            setattr(value, constructor, _translating(getattr(value, constructor)))
    return value


@functools.cache
def _translating(function: Callable[..., Any]) -> Callable[..., Any]:
    """The function, or a wrapper that shows and takes the old names if one of its parameters was renamed."""
    signature = inspect.signature(function)
    old_names = {new: old for old, new in _PARAMETERS.items() if new in signature.parameters}
    if not old_names:
        return function

    @functools.wraps(function)
    def wrapper(*arguments: Any, **keywords: Any) -> Any:
        return function(*arguments, **{_PARAMETERS.get(name, name): value for name, value in keywords.items()})

    parameters = [each.replace(name=old_names.get(each.name, each.name)) for each in signature.parameters.values()]
    vars(wrapper)["__signature__"] = signature.replace(parameters=parameters)
    return wrapper
