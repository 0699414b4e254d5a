"""uv, pixi and Poetry as the tools of a project. Each method works on the project whose manifest it is given."""

from __future__ import annotations

import json
import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from .process import InstallerError, Runner

# These would turn a command to another project, or make it skip a part of its work.
_DROPPED_VARIABLES = (
    *("VIRTUAL_ENV", "UV_PROJECT", "UV_WORKING_DIR", "UV_FROZEN", "UV_LOCKED", "UV_NO_SYNC", "UV_PYTHON"),
    *("PIXI_PROJECT_MANIFEST", "PIXI_IN_SHELL", "PIXI_FROZEN", "PIXI_LOCKED", "PIXI_NO_INSTALL"),
)
# The variable in which a tool gives its children its own path, and where its installer puts it under the user's home.
_PLACES = {
    "uv": ("UV", (".local/bin", ".cargo/bin")),
    "pixi": ("PIXI_EXE", (".pixi/bin",)),
    "poetry": ("", (".local/bin",)),
}


def find_program(tool: str, runner: Runner) -> str | None:
    """The user's tool: the one that started this process, or the one on PATH, or the one in its usual place."""
    variable, usual_folders = _PLACES[tool]
    home = runner.environ.get("HOME") or os.path.expanduser("~")
    folders = [runner.environ.get("PATH", os.defpath), *(os.path.join(home, folder) for folder in usual_folders)]
    starter = runner.environ.get(variable)
    return (starter and shutil.which(starter)) or shutil.which(tool, path=os.pathsep.join(folders))


def for_projects(runner: Runner) -> Runner:
    """The runner without the variables that would redirect a project's tool."""
    return _without(runner, _DROPPED_VARIABLES).with_variables(NO_COLOR="1")


def _without(runner: Runner, variables: Sequence[str]) -> Runner:
    return replace(runner, environ={name: value for name, value in runner.environ.items() if name not in variables})


@dataclass(frozen=True)
class UvProject:
    """uv's commands for a project, with the Python of the environment that is being repaired."""

    program: str
    python: str
    runner: Runner

    def edit(self, manifest: str, *words: str) -> None:
        """Run `uv add` or `uv remove` on the manifest alone."""
        verb, *rest = words
        # uv add would write these into the manifest, although they are the user's and not the project's.
        runner = _without(self.runner, ("UV_INDEX", "UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL"))
        runner.checked("uv", self._command(manifest, verb, "--frozen", *rest))

    def lock(self, manifest: str) -> None:
        """Bring the lock file up to date. uv keeps each locked version that still fits."""
        self.runner.checked("uv", self._command(manifest, "lock"))

    def would_replace(self, manifest: str, prefix: str) -> bool:
        """Whether a sync would delete the environment and make a new one, as it does after Python has changed."""
        command = self._command(manifest, "sync", "--frozen", "--dry-run")
        result = self.runner.with_variables(UV_PROJECT_ENVIRONMENT=prefix).capture(command)
        return "Would replace" in result.stderr

    def sync(self, manifest: str, prefix: str, options: Sequence[str]) -> None:
        """Install what the lock file says into an environment, and remove nothing."""
        command = self._command(manifest, "sync", "--frozen", "--inexact", *options)
        self.runner.with_variables(UV_PROJECT_ENVIRONMENT=prefix).show("uv", command)

    def _command(self, manifest: str, verb: str, *words: str) -> list[str]:
        return [self.program, verb, f"--directory={os.path.dirname(manifest)}", f"--python={self.python}", *words]


@dataclass(frozen=True)
class PixiProject:
    """pixi's commands for one of a workspace's environments."""

    program: str
    environment: str
    runner: Runner

    def edit(self, manifest: str, *words: str) -> None:
        """Run `pixi add` or `pixi remove` on the manifest alone."""
        verb, *rest = words
        self.runner.checked("pixi", self._command(manifest, verb, "--frozen", "--no-install", *rest))

    def lock(self, manifest: str) -> list[dict[str, Any]]:
        """Bring the lock file up to date, and return pixi's record of each package that the environment then has."""
        records: list[dict[str, Any]] = self._json(
            manifest, "list", "--no-install", f"--environment={self.environment}"
        )
        return records

    def prefix(self, manifest: str) -> str:
        """Where pixi keeps the environment, or "" if the manifest has no such environment."""
        environments = self._json(manifest, "info").get("environments_info", ())
        return next((str(each["prefix"]) for each in environments if each["name"] == self.environment), "")

    def install(self, manifest: str, skipped: Sequence[str] = ()) -> None:
        """Make the environment what the lock file says, apart from the skipped packages."""
        options = [f"--environment={self.environment}", *(f"--skip={name}" for name in skipped)]
        self.runner.show("pixi", self._command(manifest, "install", "--frozen", *options))

    def reinstall(self, manifest: str, names: Sequence[str]) -> None:
        """Do as `install` does, and write the files of these packages again."""
        options = ["--frozen", f"--environment={self.environment}"]
        self.runner.show("pixi", self._command(manifest, "reinstall", *options, *names))

    def _json(self, manifest: str, verb: str, *words: str) -> Any:
        output = self.runner.checked("pixi", self._command(manifest, verb, "--json", *words)).stdout
        try:
            return json.loads(output)
        except ValueError:
            raise InstallerError(f"'pixi {verb} --json' printed no JSON") from None

    def _command(self, manifest: str, verb: str, *words: str) -> list[str]:
        return [self.program, verb, f"--manifest-path={manifest}", *words]


@dataclass(frozen=True)
class PoetryProject:
    """Poetry's commands for a project whose environment is at `prefix`."""

    program: str
    prefix: str
    runner: Runner

    def lock(self, manifest: str) -> None:
        """Bring the lock file up to date, and keep each locked version that still fits."""
        # With an active venv, Poetry makes none of its own.
        runner = self.runner.with_variables(VIRTUAL_ENV=self.prefix, CONDA_DEFAULT_ENV="")
        command = [self.program, "lock", "--no-interaction", f"--directory={os.path.dirname(manifest)}"]
        # Poetry 1 would otherwise update every package. Poetry 2 does not, and has no such option.
        has_option = "--no-update" in runner.checked("poetry", [*command, "--help"]).stdout
        runner.checked("poetry", [*command, "--no-update"] if has_option else command)
