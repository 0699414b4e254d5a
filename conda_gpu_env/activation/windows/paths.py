"""Where an environment on Windows keeps its programs and Python's packages."""

from __future__ import annotations

import os

SITE_PACKAGES = os.path.join("Lib", "site-packages")
# Activation puts these folders of an environment on PATH, in this order (conda/activate.py).
_ON_PATH = ((), ("Library", "mingw-w64", "bin"), ("Library", "usr", "bin"), ("Library", "bin"), ("Scripts",), ("bin",))


def split_path(value: str | None) -> list[str]:
    """The folders of PATH, without its empty entries and without the quotes that some have."""
    entries = (entry.strip().strip('"') for entry in (value or "").split(";"))
    return [entry for entry in entries if entry]


def folders_on_path(prefix: str) -> list[str]:
    """The folders that conda's activation puts on PATH."""
    return [os.path.join(prefix, *parts) for parts in _ON_PATH]


def same_folder(first: str, second: str) -> bool:
    """Whether two paths are spellings of one. Windows ignores case, and takes either slash."""
    return os.path.normpath(first).lower() == os.path.normpath(second).lower()


def python_program(prefix: str) -> str:
    """The path of an environment's Python, whether or not it has one. A venv keeps it among its scripts."""
    is_venv = os.path.isfile(os.path.join(prefix, "pyvenv.cfg")) and not os.path.isdir(f"{prefix}/conda-meta")
    return os.path.join(prefix, "Scripts", "python.exe") if is_venv else os.path.join(prefix, "python.exe")


def script_paths(name: str) -> list[str]:
    """The files that an installer may make for a script of this name, relative to the prefix."""
    return [os.path.join("Scripts", name + ending) for ending in ("", ".exe", "-script.py")]


def conda_program(root: str) -> str:
    """The path of the conda in a base environment."""
    return os.path.join(root, "Scripts", "conda.exe")
