"""Files that the engine keeps in an environment because no package can own them."""

from __future__ import annotations

import contextlib
import os
import sys
from importlib.machinery import SourceFileLoader

from . import store
from .environment import Environment
from .files import write_file
from .scripts import FIX_HOME, FIX_SCRIPT, PACKAGE_HOME, UNDO_SCRIPT, script_paths, shell_scripts, source_file
from .survey import Survey

STARTUP_MODULE, STARTUP_PTH = "_gpu_env_startup.py", "gpu-env-hooks.pth"
# Python prints a traceback at every start if a .pth file's line raises.
_PTH = rb'import sys; exec("try: import _gpu_env_startup\nexcept Exception: pass")' + b"\n"
_IMPORTS = "imports-1"


def startup_files(environment: Environment) -> dict[str, bytes]:
    site = environment.site_packages
    if not site or not os.path.isdir(site) or environment.python_version < (3, 6):
        return {}
    return {f"{site}/{STARTUP_MODULE}": source_file("startup/trigger.py"), f"{site}/{STARTUP_PTH}": _PTH}


def place(environment: Environment) -> None:
    """Does what it may: the environment can be read-only."""
    prefix = environment.prefix
    files = {f"{prefix}/{path}": text for path, text in shell_scripts("deactivate.d", UNDO_SCRIPT).items()}
    for path, content in {**({} if environment.is_venv else files), **startup_files(environment)}.items():
        with contextlib.suppress(OSError):
            write_file(path, content)
    _compile_startup(environment)
    if os.path.isfile(f"{prefix}/{PACKAGE_HOME}/activation/run.py") and os.path.isdir(f"{prefix}/{FIX_HOME}"):
        remove_fix_copy(prefix)  # the package takes over


def _compile_startup(environment: Environment) -> None:
    """A Python that may not write there would compile the module at every start."""
    if environment.python_version != sys.version_info[:2]:
        return
    setting, sys.dont_write_bytecode = sys.dont_write_bytecode, False
    with contextlib.suppress(OSError):
        SourceFileLoader("startup", f"{environment.site_packages}/{STARTUP_MODULE}").get_code("startup")
    sys.dont_write_bytecode = setting


def remove_fix_copy(prefix: str) -> None:
    for path in script_paths("activate.d", FIX_SCRIPT):
        with contextlib.suppress(OSError):
            os.unlink(f"{prefix}/{path}")
    store.remove_tree(f"{prefix}/{FIX_HOME}")


def note_imports(survey: Survey) -> None:
    """Tell the start-up hook of the modules, beyond the frameworks', whose import needs the libraries."""
    wanted = survey.view.has_libraries
    modules = sorted({module for consumer in survey.consumers for module in consumer.modules}) if wanted else []
    with contextlib.suppress(OSError):
        write_file(f"{store.environment_state(survey.environment.prefix)}/{_IMPORTS}", " ".join(modules).encode())
