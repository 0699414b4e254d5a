"""The tools that install conda packages, and all that differs between their command lines.

To add one, give it a row in TOOLS, and a Dialect of its own if none of these fits.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple


class Dialect(NamedTuple):
    """How a tool is asked for the things that conda and mamba spell differently."""

    # These flags make `remove` take the named packages alone.
    remove_flags: tuple[str, ...]
    # These make a solve leave the other packages as they are. A tool that tries that first by itself needs none.
    freeze_flags: tuple[str, ...]
    # These words print the settings whose names follow.
    show_config: tuple[str, ...]
    # Whether the conda that the tool is built on must be asked for the settings.
    config_from_conda: bool = False


_CONDA = Dialect(remove_flags=("--force", "--offline"), freeze_flags=(), show_config=("config", "--show"))
# mamba 1 is conda with another solver.
_MAMBA_1 = _CONDA._replace(freeze_flags=("--freeze-installed",), config_from_conda=True)
# mamba 2 is micromamba under another name.
_MICROMAMBA = Dialect(
    remove_flags=("--force",),
    freeze_flags=("--freeze-installed", "--no-allow-uninstall"),
    show_config=("config", "list"),
)

# Each program's name, in the order in which they are looked for. A name that contains another must come after it.
TOOLS = {"conda": _CONDA, "mamba": _MICROMAMBA, "micromamba": _MICROMAMBA}
# The variables in which a tool's shell function keeps the path of its program.
PROGRAM_VARIABLES = ("CONDA_EXE", "MAMBA_EXE")
# The keys under which `info --json` lists folders: conda's, then micromamba's.
PACKAGE_CACHE_KEYS = ("pkgs_dirs", "package cache")
ENVIRONMENT_FOLDER_KEYS = ("envs_dirs", "envs directories")


def tool_of_program(path: str) -> str:
    """The tool that a program is, judged by its file's name. One with an unknown name is taken for conda."""
    for name in reversed(TOOLS):
        if name in os.path.basename(path):
            return name
    return "conda"


def dialect_of(tool: str, info: Callable[[], Mapping[str, Any]]) -> Dialect:
    """The tool's dialect. `info` runs its `info --json`, and is called only where the name does not tell."""
    if tool == "mamba" and "conda_version" in info():
        return _MAMBA_1
    return TOOLS.get(tool, _MICROMAMBA)
