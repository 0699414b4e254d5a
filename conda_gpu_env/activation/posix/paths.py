"""How search paths are written, and where an environment keeps its programs and Python's packages."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from typing import NamedTuple

SHELL = "/bin/sh"
# The variable that lists the folders in which the loader looks for libraries.
LIBRARY_PATH = "LD_LIBRARY_PATH"
SITE_PACKAGES = "site-packages"
_SEPARATOR = ":"
_PYTHON_FOLDER = re.compile(r"python(\d)\.(\d+)(t?)")


def split_path(value: str | None) -> list[str]:
    """The folders of a search path such as PATH, without its empty entries."""
    return [entry for entry in (value or "").split(_SEPARATOR) if entry]


def join_path(folders: Iterable[str]) -> str:
    """The search path that lists these folders."""
    return _SEPARATOR.join(folders)


def programs_folder(prefix: str) -> str:
    """The folder of an environment's programs, which activation puts on PATH."""
    return f"{prefix}/bin"


def libraries_folder(prefix: str) -> str:
    """The folder of an environment's shared libraries, which also holds a folder for each Python."""
    return os.path.join(prefix, "lib")


def python_program(prefix: str) -> str:
    """The path of an environment's Python, whether or not it has one."""
    return os.path.join(prefix, "bin", "python")


class PythonFolder(NamedTuple):
    """A folder such as lib/python3.11, which holds one Python's modules."""

    name: str
    version: tuple[int, ...]
    is_free_threaded: bool


def parse_python_folder(name: str) -> PythonFolder | None:
    """What a name such as "python3.13t" says, or None if it is not the name of such a folder."""
    parts = _PYTHON_FOLDER.fullmatch(name)
    if not parts:
        return None
    major, minor, suffix = parts.groups()
    return PythonFolder(name, (int(major), int(minor)), is_free_threaded=suffix == "t")


def site_packages(prefix: str, python_folder: str) -> str:
    """The folder of installed packages under a prefix, for the Python whose folder has a name such as "python3.11"."""
    return os.path.join(libraries_folder(prefix), python_folder, SITE_PACKAGES)


def script_paths(name: str) -> list[str]:
    """The files that an installer makes for a script of this name, relative to the prefix."""
    return [os.path.join("bin", name)]


def conda_program(root: str) -> str:
    """The path of the conda in a base environment."""
    return os.path.join(root, "bin", "conda")
