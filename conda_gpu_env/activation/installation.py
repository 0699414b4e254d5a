"""Putting the hooks into an environment and taking them out. Run as a module, it writes the gpu-env-hooks package."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Mapping

from . import companions, record, store
from .answers import FOLDER
from .engine import refresh
from .environment import Environment
from .files import list_folder, read_bytes, write_file
from .scripts import (
    FIX_HOME,
    FIX_SCRIPT,
    HERE,
    PACKAGE_HOME,
    PACKAGE_SCRIPT,
    UNDO_SCRIPT,
    script_paths,
    shell_scripts,
    source_file,
)


def _engine_files(home: str) -> dict[str, bytes]:
    folders = ("", "frameworks/", "shell/", "startup/")
    names = [folder + name for folder in folders for name in list_folder(f"{HERE}/{folder}") if "." in name[1:]]
    return {f"{home}/activation/{name}": source_file(name) for name in names if not name.endswith(".pyc")}


def _fix_files(environment: Environment) -> dict[str, bytes]:
    """The engine comes before the scripts that call it."""
    return _engine_files(FIX_HOME) | ({} if environment.is_venv else shell_scripts("activate.d", FIX_SCRIPT))


def package_installed(prefix: str) -> bool:
    return os.path.isfile(f"{prefix}/{PACKAGE_HOME}/activation/run.py")


def hooks_present(prefix: str) -> bool:
    if package_installed(prefix):
        return True
    script = script_paths("activate.d", FIX_SCRIPT)[0]
    reachable = os.path.isfile(f"{prefix}/{script}") or Environment.at(prefix).is_venv
    return reachable and os.path.isfile(f"{prefix}/{FIX_HOME}/activation/run.py")


def startup_present(environment: Environment) -> bool:
    return all(map(os.path.isfile, companions.startup_files(environment)))


def hooks_state(prefix: str) -> str:
    """One of "absent", "outdated" and "current". The package's files are conda's to keep current."""
    prefix = os.path.abspath(prefix)
    if not hooks_present(prefix):
        return "absent"
    environment = Environment.at(prefix)
    files = {} if package_installed(prefix) else _fix_files(environment)
    intact = all(read_bytes(f"{prefix}/{path}") == content for path, content in files.items())
    return "current" if intact and startup_present(environment) else "outdated"


def install_hooks(prefix: str, variables: Mapping[str, str] = os.environ) -> None:
    prefix = os.path.abspath(prefix)
    if not package_installed(prefix):
        files = _fix_files(Environment.at(prefix))
        written = [write_file(f"{prefix}/{path}", content) for path, content in files.items()]
        if any(written):  # another engine may decide otherwise
            store.remove_tree(f"{store.environment_state(prefix)}/{FOLDER}")
    refresh(prefix, record.undone(variables))


def owned_paths(prefix: str) -> list[str]:
    """The files and folders that `install_hooks` and later activations have added."""
    prefix = os.path.abspath(prefix)
    scripts = script_paths("activate.d", FIX_SCRIPT) + script_paths("deactivate.d", UNDO_SCRIPT)
    paths = [f"{prefix}/{path}" for path in scripts]
    for python in list_folder(f"{prefix}/lib"):
        site = f"{prefix}/lib/{python}/site-packages"
        if python.startswith("python") and not os.path.islink(os.path.dirname(site)):
            paths += [f"{site}/{companions.STARTUP_PTH}", f"{site}/{companions.STARTUP_MODULE}"]
            compiled = (name for name in list_folder(f"{site}/__pycache__") if name.startswith("_gpu_env_startup."))
            paths += [f"{site}/__pycache__/{name}" for name in compiled]
    return [path for path in (*paths, store.environment_state(prefix)) if os.path.lexists(path)]


def remove_hooks(prefix: str, variables: Mapping[str, str] = os.environ) -> None:
    """Where the caller's shell has the environment active, the script that takes the variables back must stay."""
    prefix = os.path.abspath(prefix)
    active = variables.get(record.PREFIX) == prefix
    for path in owned_paths(prefix):
        if os.path.isdir(path):
            store.remove_tree(path)
        elif not (active and UNDO_SCRIPT in os.path.basename(path)):
            os.unlink(path)
        folder = os.path.dirname(path)
        with contextlib.suppress(OSError):
            while folder != prefix and not folder.endswith("/site-packages"):
                os.rmdir(folder)
                folder = os.path.dirname(folder)


def write_package(prefix: str) -> None:
    files = _engine_files(PACKAGE_HOME)
    files |= shell_scripts("activate.d", PACKAGE_SCRIPT) | shell_scripts("deactivate.d", PACKAGE_SCRIPT)
    for path, content in files.items():
        write_file(f"{prefix}/{path}", content)
    write_file(f"{prefix}/bin/gpu-env-hooks", source_file("shell/command.sh"), 0o755)


if __name__ == "__main__":
    write_package(os.path.abspath(sys.argv[1]))
