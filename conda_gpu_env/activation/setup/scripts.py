"""The scripts that conda runs, for each shell, and the places where the hooks live in an environment."""

from __future__ import annotations

import os
from collections.abc import Sequence

from ..reading.files import read_bytes
from ..views.store import STATE

HERE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))  # This is the engine's folder.
# The hooks come from the package or from `fix`. Their paths differ, so installing the package clobbers nothing.
PACKAGE_HOME = "share/gpu-env-hooks"
PACKAGE_SCRIPT = "zz-gpu-env-hooks"
FIX_HOME = f"{STATE}/hooks"
FIX_SCRIPT = "zz-gpu-env-fix"
# No package owns this script, so it is still there to clean up after the hooks are removed from an active environment.
UNDO_SCRIPT = "zz-gpu-env-undo"
_EXTENSIONS = ("sh", "fish", "csh", "ps1")


def source_file(name: str) -> bytes:
    """The content of one of the engine's own files."""
    return read_bytes(os.path.join(HERE, name))


def script_paths(folder: str, name: str) -> list[str]:
    """The paths of a script for each shell, relative to an environment. `folder` is activate.d or deactivate.d."""
    return [script_path(folder, name, extension) for extension in _EXTENSIONS]


def script_path(folder: str, name: str, extension: str = "sh") -> str:
    """The path of the script for one shell, relative to an environment."""
    return f"etc/conda/{folder}/{name}.{extension}"


def shell_scripts(folder: str, name: str, extensions: Sequence[str] = _EXTENSIONS) -> dict[str, bytes]:
    """The project's activate.d or deactivate.d scripts, by the paths that they have in an environment under `name`."""
    package = os.path.dirname(os.path.realpath(HERE))
    # A wheel has the two folders inside the Python package, and a checkout has them beside it.
    source = f"{package}/{folder}" if os.path.isdir(f"{package}/{folder}") else f"{os.path.dirname(package)}/{folder}"
    scripts = {}
    for extension in extensions:
        with open(f"{source}/{PACKAGE_SCRIPT}.{extension}", "rb") as file:
            scripts[script_path(folder, name, extension)] = file.read()
    return scripts


def package_installed(prefix: str) -> bool:
    """Whether the environment has the gpu-env-hooks package."""
    return os.path.isfile(f"{prefix}/{PACKAGE_HOME}/activation/run.py")
