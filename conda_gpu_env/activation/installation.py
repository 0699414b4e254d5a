"""Putting the hooks into an environment and taking them out. Run as a module, it writes the gpu-env-hooks package."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Mapping

from .frameworks import FRAMEWORKS
from .nvidia.driver import CUDA_TABLE
from .packages.environment import Environment
from .posix.paths import SHELL, SITE_PACKAGES, libraries_folder, programs_folder, site_packages
from .reading.files import list_folder, read_bytes, write_file
from .setup import unowned, upgrade
from .setup.scripts import (
    FIX_HOME,
    FIX_SCRIPT,
    HERE,
    PACKAGE_HOME,
    PACKAGE_SCRIPT,
    UNDO_SCRIPT,
    package_installed,
    script_path,
    script_paths,
    shell_scripts,
    source_file,
)
from .variables import record
from .views import store

_REFRESH_SECONDS = 60


def _files_under(top: str) -> list[str]:
    """The relative paths of the files under a folder, without Python's bytecode."""
    paths = (os.path.join(folder, name) for folder, _, names in os.walk(top) for name in names)
    return sorted(os.path.relpath(path, top) for path in paths if not path.endswith(".pyc"))


def _engine_files(home: str) -> dict[str, bytes]:
    """The content of each of the engine's files, by the path that it has in an environment under `home`."""
    files = {f"{home}/activation/{name}": source_file(name) for name in _files_under(HERE)}
    files[f"{home}/activation/startup/framework-modules"] = _framework_modules()
    return files | {f"{home}/{CUDA_TABLE}": source_file(f"../{CUDA_TABLE}")}


def _framework_modules() -> bytes:
    """The modules whose import the start-up hook waits for, a line each. It can't read the records themselves."""
    modules: list[str] = []
    for framework in FRAMEWORKS.values():
        modules += [*framework.modules, *framework.watched_modules]
    return "".join(f"{name}\n" for name in modules).encode()


def _fix_files(environment: Environment) -> dict[str, bytes]:
    """The content of each file that `fix` installs, by path. Each file comes before those that call it."""
    files = _engine_files(FIX_HOME)
    if not environment.is_venv:  # Nothing sources scripts in a venv.
        files |= shell_scripts("deactivate.d", UNDO_SCRIPT) | shell_scripts("activate.d", FIX_SCRIPT)
    return files


def hooks_present(prefix: str) -> bool:
    """Whether the environment has the hooks, from the package or from `fix`."""
    if package_installed(prefix):
        return True
    script = script_path("activate.d", FIX_SCRIPT)
    is_reachable = os.path.isfile(f"{prefix}/{script}") or Environment.at(prefix).is_venv
    return is_reachable and os.path.isfile(f"{prefix}/{FIX_HOME}/activation/run.py")


def package_is_older(prefix: str) -> bool:
    """Whether the installed package is release 0.1.0, whose engine decides otherwise than this one."""
    return package_installed(prefix) and not os.path.exists(f"{prefix}/{PACKAGE_HOME}/activation/run.sh")


def startup_present(environment: Environment) -> bool:
    """Whether the start-up hook is in place, or the environment has no Python that it could serve."""
    return all(map(os.path.isfile, unowned.startup_files(environment)))


def hooks_state(prefix: str) -> str:
    """The state of the hooks: "absent", "outdated" or "current". It is conda's job to keep the package current."""
    prefix = os.path.abspath(prefix)
    if not hooks_present(prefix):
        return "absent"
    environment = Environment.at(prefix)
    files = {} if package_installed(prefix) else _fix_files(environment)
    intact = all(read_bytes(f"{prefix}/{path}") == content for path, content in files.items())
    return "current" if intact and startup_present(environment) else "outdated"


def install_hooks(prefix: str, variables: Mapping[str, str] = os.environ) -> None:
    """Copy the hooks in, unless the package has brought them, and build the view."""
    prefix = os.path.abspath(prefix)
    if package_installed(prefix):
        run_hooks(prefix, {**variables, "GPU_ENV_HOOKS": ""})  # The user asked for them, even if they are off here.
        return
    files = _fix_files(Environment.at(prefix))
    written = [write_file(f"{prefix}/{path}", content) for path, content in files.items()]
    for name in _files_under(f"{prefix}/{FIX_HOME}"):
        if f"{FIX_HOME}/{name}" not in files:  # An older engine left it.
            os.unlink(f"{prefix}/{FIX_HOME}/{name}")
    if any(written):  # Another engine may decide otherwise, and this folder's time is an input of every decision.
        os.utime(f"{prefix}/{FIX_HOME}")
    from .engine import refresh  # `check` imports this module too, and never runs the engine.

    refresh(prefix, record.undone(variables))


def run_hooks(prefix: str, variables: Mapping[str, str] = os.environ, seconds: float = _REFRESH_SECONDS) -> None:
    """Activate in a child, by the environment's own script, because its hooks may be of another release than ours."""
    scripts = (f"{prefix}/{script_path('activate.d', name)}" for name in (PACKAGE_SCRIPT, FIX_SCRIPT))
    script = next(filter(os.path.isfile, scripts), None)
    if not script:
        return
    child_variables = {**variables, "CONDA_PREFIX": prefix, "CONDA_PYTHON_EXE": sys.executable}
    import subprocess  # `check` imports this module too, and starts no such process.

    with contextlib.suppress(subprocess.TimeoutExpired):
        subprocess.run([SHELL, script], env=child_variables, input=b"", capture_output=True, timeout=seconds)


def owned_paths(prefix: str) -> list[str]:
    """The files and folders that `install_hooks` and later activations have added."""
    prefix = os.path.abspath(prefix)
    scripts = script_paths("activate.d", FIX_SCRIPT) + script_paths("deactivate.d", UNDO_SCRIPT)
    paths = [f"{prefix}/{path}" for path in scripts]
    for python in list_folder(libraries_folder(prefix)):
        site = site_packages(prefix, python)
        if python.startswith("python") and not os.path.islink(os.path.dirname(site)):
            paths += [f"{site}/{unowned.STARTUP_PTH}", *upgrade.startup_leftovers(site)]
    return [path for path in (*paths, store.environment_state(prefix)) if os.path.lexists(path)]


def remove_hooks(prefix: str, variables: Mapping[str, str] = os.environ) -> None:
    """Remove what `owned_paths` lists.

    If the caller's shell has the environment active, the script that takes the variables back stays.
    """
    prefix = os.path.abspath(prefix)
    is_active = variables.get(record.PREFIX) == prefix
    for path in owned_paths(prefix):
        if os.path.isdir(path):
            store.remove_tree(path)
        elif not (is_active and UNDO_SCRIPT in os.path.basename(path)):
            os.unlink(path)
        _remove_empty_parents(path, prefix)


def _remove_empty_parents(path: str, prefix: str) -> None:
    """Remove the folders above a path as long as they are empty, but never site-packages or the prefix."""
    folder = os.path.dirname(path)
    with contextlib.suppress(OSError):
        while folder != prefix and os.path.basename(folder) != SITE_PACKAGES:
            os.rmdir(folder)
            folder = os.path.dirname(folder)


def write_package(prefix: str) -> None:
    """Write the files of the gpu-env-hooks package under a prefix."""
    files = _engine_files(PACKAGE_HOME)
    files |= {f"{PACKAGE_HOME}/activation/{name}": text for name, text in upgrade.STAND_INS_FOR_OLDER_FIX.items()}
    for folder in ("activate.d", "deactivate.d"):
        files |= shell_scripts(folder, PACKAGE_SCRIPT) | shell_scripts(folder, PACKAGE_SCRIPT, extensions=["bat"])
    # conda puts bin/ on PATH on Windows too.
    files["bin/gpu-env-hooks.bat"] = source_file("windows/command.bat")
    for path, content in files.items():
        write_file(f"{prefix}/{path}", content)
    write_file(f"{programs_folder(prefix)}/gpu-env-hooks", source_file("command.sh"), mode=0o755)


if __name__ == "__main__":
    write_package(os.path.abspath(sys.argv[1]))
