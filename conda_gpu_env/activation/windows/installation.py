"""Putting the hooks into an environment on Windows and taking them out. The functions are ../installation.py's."""

from __future__ import annotations

import contextlib
import os
import shutil
from collections.abc import Mapping

from ..reading.files import read_bytes, write_file
from ..setup.scripts import (
    FIX_HOME,
    FIX_SCRIPT,
    PACKAGE_HOME,
    package_installed,
    script_path,
    shell_scripts,
    source_file,
)
from ..views.store import STATE
from . import decision, pth
from .environment import WindowsEnvironment
from .paths import SITE_PACKAGES, same_folder

EXTENSIONS = ("bat", "ps1")
_ENGINE = ("decision.py", "pth.py", "record.py", "shells.py", "startup.py")
_OLDEST_PYTHON = (3, 6)
_SCRIPT_FOLDERS = ("deactivate.d", "activate.d")


def _fix_files(prefix: str) -> dict[str, bytes]:
    """The content of each file that `fix` copies in, by path. Each file comes before those that call it."""
    if package_installed(prefix):
        return {}
    files = {f"{FIX_HOME}/activation/windows/{name}": source_file(f"windows/{name}") for name in _ENGINE}
    if not WindowsEnvironment.at(prefix).is_venv:  # Nothing runs scripts in a venv.
        for folder in _SCRIPT_FOLDERS:
            files |= shell_scripts(folder, FIX_SCRIPT, EXTENSIONS)
    return files


def _home(prefix: str) -> str:
    """The folder of the hooks that the start-up hook is to run."""
    return PACKAGE_HOME if package_installed(prefix) else FIX_HOME


def _has_python(prefix: str) -> bool:
    """Whether the environment has a Python that can run the hooks."""
    return WindowsEnvironment.at(prefix).python_version >= _OLDEST_PYTHON


def hooks_present(prefix: str) -> bool:
    """Whether the environment has the hooks, from the package or from `fix`."""
    return package_installed(prefix) or os.path.isfile(f"{prefix}/{FIX_HOME}/activation/windows/startup.py")


def startup_present(prefix: str) -> bool:
    """Whether the start-up hook is in place, or the environment has no Python that it could serve."""
    return not _has_python(prefix) or pth.is_placed(prefix, _home(prefix))


def hooks_state(prefix: str) -> str:
    """The state of the hooks: "absent", "outdated" or "current"."""
    if not hooks_present(prefix):
        return "absent"
    intact = all(read_bytes(os.path.join(prefix, path)) == content for path, content in _fix_files(prefix).items())
    return "current" if intact and startup_present(prefix) else "outdated"


def install_hooks(prefix: str, variables: Mapping[str, str] = os.environ) -> None:
    """Copy the hooks in, unless the package has brought them, and place the start-up hook."""
    prefix = os.path.abspath(prefix)
    for path, content in _fix_files(prefix).items():
        write_file(os.path.normpath(os.path.join(prefix, path)), content)
    if _has_python(prefix):
        pth.place(prefix, _home(prefix))
    decision.write_view(decision.Layout(prefix))


def run_hooks(prefix: str, variables: Mapping[str, str] = os.environ, seconds: float = 0) -> None:
    """Place the start-up hook of a package that conda has just installed. The hooks keep nothing else up to date."""
    if package_installed(prefix):
        install_hooks(prefix)


def owned_paths(prefix: str) -> list[str]:
    """The files and folders that `install_hooks` and later activations have added."""
    scripts = [script_path(folder, FIX_SCRIPT, extension) for folder in _SCRIPT_FOLDERS for extension in EXTENSIONS]
    paths = (os.path.normpath(os.path.join(os.path.abspath(prefix), path)) for path in (pth.PTH, *scripts, STATE))
    return [path for path in paths if os.path.lexists(path)]


def remove_hooks(prefix: str, variables: Mapping[str, str] = os.environ) -> None:
    """Remove what `owned_paths` lists, and the folders that are then empty."""
    kept_folders = (prefix, os.path.join(prefix, SITE_PACKAGES))
    for path in owned_paths(prefix):
        if os.path.isdir(path):
            shutil.rmtree(path)
        else:
            os.unlink(path)
        folder = os.path.dirname(path)
        with contextlib.suppress(OSError):
            while not any(same_folder(folder, os.path.abspath(kept)) for kept in kept_folders):
                os.rmdir(folder)
                folder = os.path.dirname(folder)
