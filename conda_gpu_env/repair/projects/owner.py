"""Which project an environment belongs to."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from typing import NamedTuple

from ...activation.reading.files import read_text
from ...target.projects import PIXI_ENVIRONMENTS, enclosing_projects, manifest_in, venv_of, working_folder

PIXI_MARKER = os.path.join("conda-meta", "pixi")
# The tools that make a venv from pyproject.toml. Each has a lock file that is named for it.
_VENV_TOOLS = ("uv", "poetry", "pdm")


class Owner(NamedTuple):
    """The tool that makes an environment, and the manifest that it makes it from."""

    tool: str
    manifest: str
    has_conda_beside: bool = False  # uv was pointed at a conda environment, whose conda packages are not its own.

    @property
    def installs_everything(self) -> bool:
        """Whether every cure that changes packages is left to the tool."""
        return self.tool in ("uv", "pixi") and not self.has_conda_beside

    @property
    def folder(self) -> str:
        """The project's folder."""
        return os.path.dirname(self.manifest)

    @property
    def lock_file(self) -> str:
        """The path of the project's lock file."""
        return os.path.join(self.folder, f"{self.tool}.lock")


def owner_of(prefix: str, environ: Mapping[str, str]) -> Owner | None:
    """The environment's owner, or None for one that people install into directly."""
    prefix = os.path.abspath(prefix)
    if is_pixi(prefix):
        return Owner("pixi", pixi_manifest(prefix))
    settings = read_text(os.path.join(prefix, "pyvenv.cfg"))
    for folder in (os.path.dirname(prefix), *enclosing_projects(working_folder())):
        manifest = os.path.join(folder, "pyproject.toml")
        if os.path.isfile(manifest) and os.path.realpath(venv_of(folder, environ)) == os.path.realpath(prefix):
            owners = [Owner(tool, manifest, has_conda_beside=not settings) for tool in _VENV_TOOLS]
            locked = [owner for owner in owners if os.path.isfile(owner.lock_file)]
            # A project that has changed its tool may keep both lock files. uv signs the venvs that it makes.
            return next(iter(locked if "\nuv = " in settings else reversed(locked)), None)
    return None


def is_pixi(prefix: str) -> bool:
    """Whether pixi manages this environment."""
    return os.path.exists(os.path.join(prefix, PIXI_MARKER)) or _is_in_pixi_project(prefix)


def _is_in_pixi_project(prefix: str) -> bool:
    return os.path.dirname(prefix).endswith(os.sep + PIXI_ENVIRONMENTS)


def pixi_manifest(prefix: str) -> str:
    """The manifest of the project around the environment, or else the one that pixi recorded.

    In a project that was copied, the record names the original's.
    """
    project = os.path.normpath(os.path.join(prefix, "..", "..", ".."))  # The prefix is PROJECT/.pixi/envs/NAME.
    if _is_in_pixi_project(prefix) and manifest_in(project):
        return manifest_in(project)
    try:
        return str(json.loads(read_text(os.path.join(prefix, PIXI_MARKER)))["manifest_path"])
    except (ValueError, KeyError, TypeError):
        return os.path.join(project, "pixi.toml")
