"""Files that the engine keeps in an environment because no package can own them."""

from __future__ import annotations

import contextlib
import errno
import os
from collections.abc import Mapping

from ..cache.inputs import Inputs
from ..packages.environment import Environment
from ..reading.files import read_bytes, write_file
from ..survey import Survey
from ..views import store
from .scripts import FIX_HOME, FIX_SCRIPT, PACKAGE_HOME, PACKAGE_SCRIPT, UNDO_SCRIPT, package_installed, script_paths

STARTUP_PTH = "gpu-env-hooks.pth"
_IMPORTS = "imports-2"
_OLDEST_PYTHON = (3, 6)
# The .pth file runs this code. It runs the finder and does not import it, so that Python writes no bytecode for it.
# Once the hooks are removed, it does nothing.
_LOADER = """\
try:
    with open(__file__, "rb") as source: exec(source.read())
    install(prefix)
except FileNotFoundError: pass
except Exception as error: print("gpu-env-hooks: this process is not set up, because", ascii(error), file=sys.stderr)
"""
# This expression gives the prefix, three folders above the site-packages that is being read. The module `site` tells
# which one that is only through a local variable. sys.prefix can differ, if another Python has added this folder.
_PREFIX_EXPRESSION = "sys._getframe(1).f_locals.get('sitedir', '').rsplit('/', 3)[0] or sys.prefix"
_NOT_ALLOWED = (errno.EACCES, errno.EPERM, errno.EROFS)


def startup_files(environment: Environment) -> dict[str, bytes]:
    """The content of the .pth file that starts the start-up hook, by its path. Python runs it at every start."""
    site = environment.site_packages
    if not site or not os.path.isdir(site) or environment.python_version < _OLDEST_PYTHON:
        return {}
    home = PACKAGE_HOME if package_installed(environment.prefix) else FIX_HOME
    finder = f"_gpu_env + '/{home}/activation/startup/finder.py'"
    scope = f"dict(__name__='_gpu_env_finder', __file__={finder}, prefix=_gpu_env, sys=sys)"
    line = f"import sys; _gpu_env = {_PREFIX_EXPRESSION}; exec({_LOADER!r}, {scope})\n"
    return {f"{site}/{STARTUP_PTH}": line.encode()}


def place(environment: Environment) -> bool:
    """Put the start-up hook in place. Returns False if that should be tried again, as after a full disk."""
    prefix = environment.prefix
    placed = _write_all(startup_files(environment))
    if placed and package_installed(prefix) and os.path.isdir(f"{prefix}/{FIX_HOME}"):
        remove_fix_copy(prefix)  # The package takes over.
    return placed


def place_undo_scripts(environment: Environment) -> bool:
    """Copy the package's deactivation scripts. Returns False if that should be tried again.

    conda removes a package's scripts before it would run them, so the copies must do that. `fix` brings its own.
    """
    prefix = environment.prefix
    if not package_installed(prefix):
        return True
    pairs = zip(script_paths("deactivate.d", UNDO_SCRIPT), script_paths("deactivate.d", PACKAGE_SCRIPT))
    return _write_all({f"{prefix}/{copy}": read_bytes(f"{prefix}/{original}") for copy, original in pairs})


def _write_all(files: Mapping[str, bytes]) -> bool:
    """Write the files. Returns False if a write failed, unless the environment is simply read-only to this user."""
    try:
        for path, content in files.items():
            write_file(path, content)
    except OSError as error:
        return error.errno in _NOT_ALLOWED
    return True


def remove_fix_copy(prefix: str) -> None:
    """Remove the activation scripts and the engine that `fix` installed."""
    for path in script_paths("activate.d", FIX_SCRIPT):
        with contextlib.suppress(OSError):
            os.unlink(f"{prefix}/{path}")
    store.remove_tree(f"{prefix}/{FIX_HOME}")


def served_modules(survey: Survey) -> list[str]:
    """The modules, beyond the frameworks', whose import needs the libraries."""
    if not survey.view.has_libraries:
        return []
    return sorted({module for program in (*survey.consumers, *survey.add_ons) for module in program.modules})


def note_imports(survey: Survey, inputs: Inputs) -> None:
    """Write the served modules to a file for the start-up hook, followed by the time of site-packages."""
    prefix = survey.environment.prefix
    site = survey.environment.site_packages
    path = f"{store.environment_state(prefix)}/{_IMPORTS}"
    if site not in inputs.times or not (survey.view.has_libraries or os.path.exists(path)):
        return
    site_time = str(inputs.times[site])
    # Users' own packages make their lists differ, so a list that is up to date is left as it is.
    if store.shared_state(prefix) and not _ends_with_word(path, site_time):
        with contextlib.suppress(OSError):
            write_file(path, os.fsencode(" ".join([*served_modules(survey), site_time])))
    inputs.watch(path)


def _ends_with_word(path: str, word: str) -> bool:
    words = read_bytes(path).split()
    return bool(words) and words[-1] == word.encode()
