"""Finds the environment that a command is about, by its name, by its path or as the active one."""

from __future__ import annotations

import os
import shlex
import sys
from collections.abc import Mapping
from typing import Any, NamedTuple

from .errors import InputError

# Where the installers of conda and mamba put a base environment by default, under the user's home.
_USUAL_ROOTS = ("miniforge3", "miniconda3", "anaconda3", "mambaforge", "micromamba", ".local/share/mamba")
# Each of these lists folders that hold named environments.
_ENVS_DIRS_VARIABLES = ("CONDA_ENVS_PATH", "CONDA_ENVS_DIRS", "MAMBA_ENVS_DIRS")


class Target(NamedTuple):
    """An environment, with what is needed to write advice about it in the user's own spelling."""

    prefix: str
    selector: str = ""  # how the user named it, as shell text: "-n tf", or nothing for the active one
    program: str = "gpu-env"  # how the user called this tool: "gpu-env" or "conda gpu-env"
    host: str = ""  # the options that described a host, as shell text

    def command(self, words: str) -> str:
        """A command line about this environment, such as "conda gpu-env fix -n tf"."""
        subcommand = words.partition(" ")[0]
        parts = [self.program, words]
        if subcommand != "pins":  # Its choice does not depend on an environment.
            parts.append(self.selector)
        if subcommand != "undo":  # It takes no host options.
            parts.append(self.host)
        return " ".join(part for part in parts if part)


def is_environment(prefix: str) -> bool:
    """Whether the folder is a conda environment or a venv."""
    return os.path.isdir(os.path.join(prefix, "conda-meta")) or os.path.isfile(os.path.join(prefix, "pyvenv.cfg"))


def find_target(name: str | None, prefix: str | None, environ: Mapping[str, str], program: str) -> Target:
    """The environment with this name or at this path, or else the active one. Raises InputError if there is none."""
    if name is not None:
        found = _by_name(name, environ)
        selector = f"-n {shlex.quote(name)}"
    elif prefix is not None:
        if not prefix:
            raise InputError("-p was given an empty path")
        found = os.path.abspath(os.path.expanduser(prefix))
        selector = f"-p {shlex.quote(found)}"
    else:
        found = environ.get("VIRTUAL_ENV") or environ.get("CONDA_PREFIX", "")
        selector = ""
        if not found:
            raise InputError("no environment is active; activate one, or name it with -n NAME or -p PATH")
    if not os.path.exists(found):
        raise InputError(f"{found} does not exist")
    if not is_environment(found):
        raise InputError(f"{found} is not a conda environment: it has no conda-meta folder")
    return Target(found, selector, program)


def _conda_context() -> Any:
    """conda's own settings if this runs inside conda, and otherwise None. Importing conda would be slow."""
    module = sys.modules.get("conda.base.context")
    return module.context if module else None


def root_prefixes(environ: Mapping[str, str]) -> list[str]:
    """Where a base environment may be, the likeliest first."""
    context = _conda_context()
    roots: list[str] = [] if context is None else [context.root_prefix]
    if environ.get("CONDA_EXE"):
        roots.append(os.path.dirname(os.path.dirname(environ["CONDA_EXE"])))
    if environ.get("MAMBA_ROOT_PREFIX"):
        roots.append(environ["MAMBA_ROOT_PREFIX"])
    return roots + [os.path.join(_home(environ), folder) for folder in _USUAL_ROOTS]


def envs_dirs(environ: Mapping[str, str]) -> list[str]:
    """The folders that hold named environments, in the order that they are searched."""
    context = _conda_context()
    folders: list[str] = [] if context is None else list(context.envs_dirs)
    for variable in _ENVS_DIRS_VARIABLES:
        listed = environ.get(variable, "").replace(",", os.pathsep).split(os.pathsep)
        folders += [folder for folder in listed if folder]
    folders += [os.path.join(root, "envs") for root in root_prefixes(environ)]
    return [*folders, os.path.join(_home(environ), ".conda", "envs")]


def _home(environ: Mapping[str, str]) -> str:
    return environ.get("HOME") or os.path.expanduser("~")


def _registered(environ: Mapping[str, str]) -> list[str]:
    """The path of each environment that conda has recorded for this user."""
    try:
        with open(os.path.join(_home(environ), ".conda", "environments.txt"), "rb") as listing:
            return [os.fsdecode(line.strip()) for line in listing]
    except OSError:
        return []


def _by_name(name: str, environ: Mapping[str, str]) -> str:
    """The path of the environment with this name."""
    if not name or os.sep in name:
        raise InputError(f"{name!r} is not an environment's name; give a folder with -p")
    if name in ("base", "root"):
        candidates = root_prefixes(environ)
    else:
        candidates = [os.path.join(folder, name) for folder in envs_dirs(environ)]
    for candidate in candidates:
        if is_environment(candidate):
            return os.path.abspath(candidate)
    return _registered_by_name(name, environ)


def _registered_by_name(name: str, environ: Mapping[str, str]) -> str:
    """The path of the one recorded environment with this name. It may lie in a folder that only a .condarc names."""
    paths = sorted(set(_registered(environ)))
    namesakes = [path for path in paths if os.path.basename(path) == name and is_environment(path)]
    if len(namesakes) > 1:
        raise InputError(f"several environments are named {name!r} ({', '.join(namesakes)}); choose one with -p")
    if not namesakes:
        raise InputError(f"no environment is named {name!r}; give its folder with -p")
    return namesakes[0]
