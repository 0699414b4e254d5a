"""Which environment a command is about."""

from __future__ import annotations

import os
import shlex
import sys
from collections.abc import Mapping
from typing import NamedTuple

from .errors import InputError


class Target(NamedTuple):
    prefix: str
    selector: str = ""  # how the user named it, as shell text: "-n tf", or nothing for the active one
    program: str = "gpu-env"
    host: str = ""  # the options that described a host, as shell text

    def command(self, words: str) -> str:
        """A command line about this environment, such as "conda gpu-env fix -n tf"."""
        name = words.partition(" ")[0]
        selector, host = self.selector * (name != "pins"), self.host * (name != "undo")
        return " ".join(filter(None, (self.program, words, selector, host)))


def is_environment(prefix: str) -> bool:
    return os.path.isdir(os.path.join(prefix, "conda-meta")) or os.path.isfile(os.path.join(prefix, "pyvenv.cfg"))


def find_target(name: str | None, prefix: str | None, environ: Mapping[str, str], program: str) -> Target:
    if name is not None:
        found, selector = _by_name(name, environ), f"-n {shlex.quote(name)}"
    elif prefix is not None:
        if not prefix:
            raise InputError("-p was given an empty path")
        found = os.path.abspath(os.path.expanduser(prefix))
        selector = f"-p {shlex.quote(found)}"
    else:
        found, selector = environ.get("VIRTUAL_ENV") or environ.get("CONDA_PREFIX", ""), ""
        if not found:
            raise InputError("no environment is active; activate one, or name it with -n NAME or -p PATH")
    if not os.path.exists(found):
        raise InputError(f"{found} does not exist")
    if not is_environment(found):
        raise InputError(f"{found} is not a conda environment: it has no conda-meta folder")
    return Target(found, selector, program)


def _conda_settings() -> tuple[list[str], list[str]]:
    """conda's own root and envs_dirs, when we run inside conda."""
    module = sys.modules.get("conda.base.context")
    return ([module.context.root_prefix], list(module.context.envs_dirs)) if module else ([], [])


def root_prefixes(environ: Mapping[str, str]) -> list[str]:
    """Where a base environment may be, the likeliest first."""
    roots = _conda_settings()[0]
    if environ.get("CONDA_EXE"):
        roots.append(os.path.dirname(os.path.dirname(environ["CONDA_EXE"])))
    if environ.get("MAMBA_ROOT_PREFIX"):
        roots.append(environ["MAMBA_ROOT_PREFIX"])
    usual = ("miniforge3", "miniconda3", "anaconda3", "mambaforge", "micromamba", ".local/share/mamba")
    return roots + [os.path.join(_home(environ), folder) for folder in usual]


def envs_dirs(environ: Mapping[str, str]) -> list[str]:
    """The folders that hold named environments, in the order that they are searched."""
    folders = _conda_settings()[1]
    for variable in ("CONDA_ENVS_PATH", "CONDA_ENVS_DIRS", "MAMBA_ENVS_DIRS"):
        folders += filter(None, environ.get(variable, "").replace(",", os.pathsep).split(os.pathsep))
    folders += [os.path.join(root, "envs") for root in root_prefixes(environ)]
    return [*folders, os.path.join(_home(environ), ".conda", "envs")]


def _home(environ: Mapping[str, str]) -> str:
    return environ.get("HOME") or os.path.expanduser("~")


def _registered(environ: Mapping[str, str]) -> list[str]:
    try:
        with open(os.path.join(_home(environ), ".conda", "environments.txt"), "rb") as listing:
            return [os.fsdecode(line.strip()) for line in listing]
    except OSError:
        return []


def _by_name(name: str, environ: Mapping[str, str]) -> str:
    if not name or os.sep in name:
        raise InputError(f"{name!r} is not an environment's name; give a folder with -p")
    if name in ("base", "root"):
        candidates = root_prefixes(environ)
    else:
        candidates = [os.path.join(folder, name) for folder in envs_dirs(environ)]
    found = next(filter(is_environment, candidates), None)
    if found:
        return os.path.abspath(found)
    # A .condarc may name other envs_dirs; what was made there is in conda's register.
    namesakes = sorted({path for path in _registered(environ) if os.path.basename(path) == name})
    namesakes = [path for path in namesakes if is_environment(path)]
    if len(namesakes) > 1:
        raise InputError(f"several environments are named {name!r} ({', '.join(namesakes)}); choose one with -p")
    if not namesakes:
        raise InputError(f"no environment is named {name!r}; give its folder with -p")
    return namesakes[0]
