"""The scripts that conda runs, for each shell, and the places where the hooks live in an environment."""

from __future__ import annotations

import os

from ..reading.files import read_bytes
from ..views.store import STATE

HERE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))  # the engine's folder
# The package's copy, and the one that `fix` makes. Their paths differ, so installing the package clobbers nothing.
PACKAGE_HOME, PACKAGE_SCRIPT = "share/gpu-env-hooks", "zz-gpu-env-hooks"
FIX_HOME, FIX_SCRIPT = f"{STATE}/hooks", "zz-gpu-env-fix"
# No package owns this one, so it is still there to clean up after the hooks are removed from an active environment.
UNDO_SCRIPT = "zz-gpu-env-undo"
_EXTENSIONS = ("sh", "fish", "csh", "ps1")


def source_file(name: str) -> bytes:
    """One of the engine's own files."""
    return read_bytes(os.path.join(HERE, name))


def script_paths(folder: str, name: str) -> list[str]:
    """The paths, in an environment, of a script for each shell. The first is the one for sh."""
    return [f"etc/conda/{folder}/{name}.{extension}" for extension in _EXTENSIONS]


def shell_scripts(folder: str, name: str) -> dict[str, bytes]:
    """The project's activate.d or deactivate.d scripts, by the paths that they have in an environment under `name`."""
    package = os.path.dirname(os.path.realpath(HERE))
    # A wheel has the two folders inside the Python package, and a checkout has them beside it.
    source = f"{package}/{folder}" if os.path.isdir(f"{package}/{folder}") else f"{os.path.dirname(package)}/{folder}"
    scripts = {}
    for path, extension in zip(script_paths(folder, name), _EXTENSIONS):
        with open(f"{source}/{PACKAGE_SCRIPT}.{extension}", "rb") as file:
            scripts[path] = file.read()
    return scripts


def package_installed(prefix: str) -> bool:
    return os.path.isfile(f"{prefix}/{PACKAGE_HOME}/activation/run.py")
