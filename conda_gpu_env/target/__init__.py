"""Finds the environment that a command is about, by its name, by its path or as the active one, or finds them all."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from ..activation.reading.files import list_folder, read_text
from ..errors import InputError
from ..native.programs import quoted
from .projects import environment_around, environment_in, manifest_in, working_folder
from .projects import is_environment as is_environment

# Where the installers of conda and mamba put a base environment by default, under the user's home.
_USUAL_ROOTS = ("miniforge3", "miniconda3", "anaconda3", "mambaforge", "micromamba", ".local/share/mamba")
_NAMES_OF_BASE = ("base", "root")
# Each of these lists folders that hold named environments.
_ENVS_DIRS_VARIABLES = ("CONDA_ENVS_PATH", "CONDA_ENVS_DIRS", "MAMBA_ENVS_DIRS")
# The files in which conda and mamba keep settings: under the user's home, in a base environment, and for all users.
_USER_SETTINGS = (".mambarc", ".condarc", ".conda/.condarc", ".conda/condarc", ".config/conda/.condarc")
_BASE_SETTINGS = (".mambarc", ".condarc", "condarc")
_SYSTEM_SETTINGS = ("etc/conda/.condarc", "etc/conda/condarc")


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


class NamedTarget(NamedTuple):
    """An environment with the name that -n takes for it. One that lies outside conda's folders has none."""

    target: Target
    name: str | None


def find_target(name: str | None, prefix: str | None, environ: Mapping[str, str], program: str) -> Target:
    """The environment with this name or at this path, or else the active one or that of the project around here.

    A path may also be a project's folder. Raises InputError if there is no such environment.
    """
    if name is not None:
        found = _by_name(name, environ)
        selector = f"-n {quoted(name)}"
    elif prefix is not None:
        if not prefix:
            raise InputError("-p was given an empty path")
        found = os.path.abspath(os.path.expanduser(prefix))
        if not is_environment(found):
            found = environment_in(found, environ) or found
        selector = f"-p {quoted(found)}"
    else:
        found = environ.get("VIRTUAL_ENV") or environ.get("CONDA_PREFIX", "")
        selector = ""
        # conda activates base in every new shell, so that says nothing about what the user is working on.
        if (not found or _is_base(found, environ)) and (own := environment_around(working_folder(), environ)):
            found = own
            selector = f"-p {quoted(own)}"
        if not found:
            raise InputError("no environment is active; activate one, or name it with -n NAME or -p PATH")
    require_environment(found)
    return Target(found, selector, program)


def _is_base(prefix: str, environ: Mapping[str, str]) -> bool:
    """Whether the active environment is conda's or mamba's base."""
    if environ.get("VIRTUAL_ENV"):
        return False
    return environ.get("CONDA_DEFAULT_ENV") == "base" or prefix in root_prefixes(environ)


def require_environment(prefix: str) -> None:
    """Raise InputError unless there is an environment at this path, and this user may look into it."""
    if is_environment(prefix):
        return
    if _is_closed(prefix):
        raise InputError(f"{prefix} can't be read: permission denied")
    if not os.path.exists(prefix):
        raise InputError(f"{prefix} does not exist")
    if manifest := manifest_in(prefix):
        raise InputError(
            f"the project in {prefix} has no environment in .venv or .pixi; install it, or give its file: -f "
            + quoted(manifest)
        )
    raise InputError(f"{prefix} is not a conda environment: it has no conda-meta folder")


def _is_closed(folder: str) -> bool:
    """Whether this user may not look into the folder, which then can't be told from an environment."""
    try:
        os.stat(os.path.join(folder, "conda-meta"))
    except (OSError, ValueError) as error:
        return isinstance(error, PermissionError)
    return False


def known_environments(environ: Mapping[str, str], program: str) -> list[NamedTarget]:
    """Each environment that conda, mamba or micromamba knows, once: base, the others with a name, and then the rest.

    One that was removed is left out, as conda leaves it out. One that this user may not read is kept.
    """
    names = environment_names(environ)
    recorded = [path for path in (*_registered(environ), environ.get("CONDA_PREFIX", "")) if os.path.isabs(path)]
    prefixes = [root for root in root_prefixes(environ) if is_environment(root)]
    prefixes += [path for path in (*_in_envs_dirs(environ), *recorded) if is_environment(path) or _is_closed(path)]
    known = []
    for prefix in map(os.path.abspath, prefixes):
        name = names.get(prefix)
        selector = f"-n {quoted(name)}" if name else f"-p {quoted(prefix)}"
        known.append(NamedTarget(Target(prefix, selector, program), name))
    known.sort(key=_rank_of_spelling)
    return sorted(without_duplicates(known), key=_place_in_list)


def _rank_of_spelling(environment: NamedTarget) -> int:
    """Which of several paths to one environment is listed: its own name, else a link's name, else a bare path."""
    if not environment.name:
        return 2
    is_alias = environment.name != "base" and os.path.islink(environment.target.prefix)
    return 1 if is_alias else 0


def _place_in_list(environment: NamedTarget) -> tuple[int, str]:
    if environment.name == "base":
        return 0, ""
    if environment.name:
        return 1, environment.name
    return 2, environment.target.prefix


def without_duplicates(environments: Iterable[NamedTarget]) -> list[NamedTarget]:
    """The environments in their order, without those that lead to the same folder as an earlier one."""
    by_folder: dict[str, NamedTarget] = {}
    for environment in environments:
        by_folder.setdefault(os.path.realpath(environment.target.prefix), environment)
    return list(by_folder.values())


def environment_names(environ: Mapping[str, str]) -> dict[str, str]:
    """The name of each environment that has one, by its path. Of two namesakes, only the one that -n finds has it."""
    prefixes: dict[str, str] = {}
    for root in filter(is_environment, root_prefixes(environ)):
        prefixes.setdefault("base", root)
    for path in filter(is_environment, _in_envs_dirs(environ)):
        if os.path.basename(path) not in _NAMES_OF_BASE:
            prefixes.setdefault(os.path.basename(path), path)
    return {os.path.abspath(prefix): name for name, prefix in prefixes.items()}


def _in_envs_dirs(environ: Mapping[str, str]) -> list[str]:
    """The path of everything in the folders that hold named environments, except a file system's lost+found."""
    paths = []
    for folder in dict.fromkeys(_all_envs_dirs(environ)):
        paths += [os.path.join(folder, name) for name in list_folder(folder) if name != "lost+found"]
    return paths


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


def _all_envs_dirs(environ: Mapping[str, str]) -> Iterator[str]:
    """The folders of `envs_dirs`, and then those that only a file of settings names, which are slower to learn."""
    yield from envs_dirs(environ)
    for path in _settings_files(environ):
        yield from _envs_dirs_in(path)


def _settings_files(environ: Mapping[str, str]) -> list[str]:
    """The usual files of conda's and mamba's settings, which need not exist."""
    paths = [environ[variable] for variable in ("MAMBARC", "CONDARC") if environ.get(variable)]
    paths += [os.path.join(_home(environ), name) for name in _USER_SETTINGS]
    for root in root_prefixes(environ):
        paths += [os.path.join(root, name) for name in _BASE_SETTINGS]
    system = environ.get("GPU_ENV_SYSTEM_ROOT") or "/"
    return paths + [os.path.join(system, name) for name in _SYSTEM_SETTINGS]


def _envs_dirs_in(path: str) -> list[str]:
    """The folders that a file of settings lists under envs_dirs. A missing or damaged file lists none."""
    text = read_text(path)
    if "envs_dirs" not in text:
        return []
    from ruamel.yaml import YAML  # This is slow to import, and few users have the setting.
    from ruamel.yaml.error import YAMLError

    try:
        settings = YAML(typ="base", pure=True).load(text)
    except (YAMLError, RecursionError):
        return []
    folders = settings.get("envs_dirs") if isinstance(settings, dict) else None
    if not isinstance(folders, list):
        return []
    return [os.path.expanduser(os.path.expandvars(folder)) for folder in folders if folder and isinstance(folder, str)]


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
    candidates: Iterable[str]
    if name in _NAMES_OF_BASE:
        candidates = root_prefixes(environ)
    else:
        candidates = (os.path.join(folder, name) for folder in _all_envs_dirs(environ))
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
