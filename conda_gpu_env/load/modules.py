"""Chooses the modules that stand for a GPU package.

Wheels also install their tests, scripts and helpers as top-level modules, and importing those can run anything.
"""

from __future__ import annotations

import os

from ..observe.disk import Disk
from ..observe.package_files import Binary, GpuPackage

# These are usual names in a project's repository, which reach a wheel by mistake.
_STRAYS = {
    *("test", "tests", "testing", "conftest", "bench", "benchmark", "benchmarks"),
    *("example", "examples", "sample", "samples", "demo", "demos", "tutorials", "doc", "docs"),
    *("setup", "build", "scripts", "tools", "utils", "src", "csrc", "third_party"),
}
_STRAY_ENDINGS = ("_test", "_tests", "_benchmarks", "_examples")


def modules_to_import(package: GpuPackage, disk: Disk) -> tuple[str, ...]:
    """The public top-level modules that are the package's own, with the one that bears its name first.

    A module is its own if it is named after the package, holds one of its GPU binaries, or is its only one.
    """
    public = [module for module in package.modules if _is_public(module) and _has_code(module, package, disk)]
    named = _named_after(package, public)
    with_binaries = [module for module in public if any(_holds(module, each, package) for each in package.binaries)]
    if named or with_binaries:
        return tuple(dict.fromkeys([*named, *with_binaries]))
    return tuple(public) if len(public) == 1 else ()


def _is_public(module: str) -> bool:
    name = module.lower()
    is_stray = name in _STRAYS or name.startswith("test_") or name.endswith(_STRAY_ENDINGS)
    return module.isidentifier() and not name.startswith("_") and not is_stray


def _has_code(module: str, package: GpuPackage, disk: Disk) -> bool:
    """False for a namespace that packages share, such as nvidia/, and for a library that is no Python module."""
    path = f"{package.root}/{module}"
    if disk.exists(f"{path}.py"):
        return True
    if entries := disk.names(path):
        return any(entry.startswith("__init__.") for entry in entries)
    libraries = [binary.path for binary in package.binaries if binary.path.startswith(f"{path}.")]
    return not libraries or not disk.missing_symbols([f"PyInit_{module}"], libraries)


def _named_after(package: GpuPackage, modules: list[str]) -> list[str]:
    """The module of the package's name, or else those that its name starts with, as paddlepaddle-gpu with paddle."""
    name = package.name.replace("-", "_")
    same = [module for module in modules if module.lower() == name]
    return same or [module for module in modules if name.startswith(module.lower())]


def _holds(module: str, binary: Binary, package: GpuPackage) -> bool:
    """Whether the binary is this module, or lies in its folder or in the MODULE.libs folder beside that."""
    in_site = os.path.relpath(binary.path, package.root).rpartition("site-packages/")[2]
    return in_site.startswith((f"{module}/", f"{module}."))
