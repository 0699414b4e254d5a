"""Where uv, Poetry and pixi keep a project's environments."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping

from ..activation.reading.files import list_folder
from ..errors import InputError

# pixi takes the first of these that a folder has.
MANIFESTS = ("pixi.toml", "pyproject.toml")
PIXI_ENVIRONMENTS = os.path.join(".pixi", "envs")


def is_environment(prefix: str) -> bool:
    """Whether the folder is a conda environment or a venv."""
    return os.path.isdir(os.path.join(prefix, "conda-meta")) or os.path.isfile(os.path.join(prefix, "pyvenv.cfg"))


def manifest_in(folder: str) -> str:
    """The path of the folder's manifest, or "" if it has none."""
    return next(filter(os.path.isfile, (os.path.join(folder, name) for name in MANIFESTS)), "")


def venv_of(folder: str, environ: Mapping[str, str]) -> str:
    """Where the venv of the project in this folder is, or would be."""
    is_for_uv = os.path.isfile(os.path.join(folder, "uv.lock"))
    moved_to = environ.get("UV_PROJECT_ENVIRONMENT") if is_for_uv else ""
    return os.path.normpath(os.path.join(folder, moved_to or ".venv"))


def environment_in(folder: str, environ: Mapping[str, str]) -> str:
    """The environment of the project in this folder, or "" if it has none. Raises InputError if it is not plain which.

    Of pixi's environments it is the default one, or else the only one.
    """
    by_pixi = os.path.join(folder, PIXI_ENVIRONMENTS)
    names = [name for name in list_folder(by_pixi) if is_environment(os.path.join(by_pixi, name))]
    found = [os.path.join(by_pixi, name) for name in (["default"] if "default" in names else sorted(names))]
    if is_environment(venv_of(folder, environ)):
        found.append(venv_of(folder, environ))
    if len(found) > 1:
        raise InputError(f"the project in {folder} has several environments ({', '.join(found)}); choose one with -p")
    return found[0] if found else ""


def enclosing_projects(folder: str) -> Iterator[str]:
    """Yields the folder if it has a manifest, and then each folder above it that has one."""
    while True:
        if manifest_in(folder):
            yield folder
        if os.path.dirname(folder) == folder:
            return
        folder = os.path.dirname(folder)


def working_folder() -> str:
    """The current folder, or the root if that has been deleted."""
    try:
        return os.getcwd()
    except OSError:
        return os.sep


def environment_around(folder: str, environ: Mapping[str, str]) -> str:
    """The environment in this folder, or else that of the nearest project above it; "" if there is none.

    A workspace's member has a manifest and no environment, so the search ends only at a project with a lock file.
    """
    for project in (folder, *enclosing_projects(folder)):
        found = environment_in(project, environ)
        if found or any(name.endswith(("uv.lock", "pixi.lock", "poetry.lock")) for name in list_folder(project)):
            return found
    return ""
