"""The scripts that conda runs, for each shell, and the places where the hooks live in an environment."""

from __future__ import annotations

import os

from .files import read_bytes
from .store import STATE

HERE = os.path.dirname(os.path.abspath(__file__))
# The package's copy, and the one that `fix` makes. Their paths differ, so installing the package clobbers nothing.
PACKAGE_HOME, PACKAGE_SCRIPT = "share/gpu-env-hooks", "zz-gpu-env-hooks"
FIX_HOME, FIX_SCRIPT = f"{STATE}/hooks", "zz-gpu-env-fix"
# No package owns this one, so it is still there to clean up after the hooks are removed from an active environment.
UNDO_SCRIPT = "zz-gpu-env-undo"
_RELAYS = ("fish", "csh", "ps1")


def source_file(name: str) -> bytes:
    return read_bytes(os.path.join(HERE, name))


def script_paths(folder: str, name: str) -> list[str]:
    return [f"etc/conda/{folder}/{name}.{extension}" for extension in ("sh", *_RELAYS)]


def shell_scripts(folder: str, name: str) -> dict[str, bytes]:
    """By path in the environment. Every other shell has sh run the .sh script, and repeats its changes."""
    posix, *others = script_paths(folder, name)
    scripts = {posix: source_file("shell/activate.sh" if folder == "activate.d" else "shell/undo.sh")}
    for path, extension in zip(others, _RELAYS):
        scripts[path] = source_file(f"shell/relay.{extension}").replace(b"@SCRIPT@", posix.encode())
    return scripts
