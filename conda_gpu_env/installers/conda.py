"""conda, mamba and micromamba behind one interface."""

from __future__ import annotations

import os
import re
import shutil
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from ..host.model import Host
from ..target import root_prefixes
from ..text.embedded_json import json_object_in
from . import channel_settings
from .access import without_login
from .channel_settings import ChannelSettings
from .masked_paths import is_masked, unmasked
from .packages import Incoming, Package
from .process import InstallerError, Runner, Unreachable, failure

_TOOLS = ("conda", "mamba", "micromamba")
_SETTINGS = {
    # conda otherwise slips updates of itself, openssl and the certificates into every install.
    "CONDA_AUTO_UPDATE_CONDA": "false",
    "CONDA_AGGRESSIVE_UPDATE_PACKAGES": "",
    "CONDA_NOTIFY_OUTDATED_CONDA": "false",
}


class Solution(NamedTuple):
    incoming: tuple[Incoming, ...] = ()
    outgoing: tuple[Package, ...] = ()


@dataclass(frozen=True)
class Conda:
    name: str
    command: tuple[str, ...]
    runner: Runner

    def create(self, prefix: str, specs: Sequence[str], channels: Sequence[str] = (), *flags: str) -> None:
        self.runner.show(self.name, self._words("create", prefix, specs, channels, *flags))

    def install(self, prefix: str, specs: Sequence[str], channels: Sequence[str] = (), *flags: str) -> None:
        self.runner.show(self.name, self._words("install", prefix, specs, channels, *flags))

    def remove_alone(self, prefix: str, names: Sequence[str]) -> None:
        """These packages, and neither what needs them nor what they need."""
        flags = ["--force", "--offline"] if self._has_condas_options else ["--force"]
        self.runner.show(self.name, self._words("remove", prefix, names, (), *flags))

    def solve(self, prefix: str, specs: Sequence[str], channels: Sequence[str] = (), *flags: str) -> Solution:
        """What `install` would do, leaving the other packages as they are where that is possible."""
        words = self._words("install", prefix, specs, channels, "--dry-run", *flags)
        if self.name == "conda":  # tries it frozen first by itself
            return _solution(self._ask(words))
        frozen = ["--freeze-installed"] if self._has_condas_options else ["--freeze-installed", "--no-allow-uninstall"]
        try:
            return _solution(self._ask([*words, *frozen]))
        except Unreachable:
            raise
        except InstallerError:
            return _solution(self._ask(words))

    def package_caches(self) -> list[str]:
        return self._folders("pkgs_dirs", "package cache")

    def environment_folders(self) -> list[str]:
        return self._folders("envs_dirs", "envs directories")

    def channel_settings(self, prefix: str = "") -> ChannelSettings:
        """With `prefix`, that environment's own .condarc counts too."""
        runner = self.runner.with_variables(CONDA_PREFIX=prefix) if prefix else self.runner
        if not self._has_condas_options:
            words = [*self.command, "config", "list"]
        elif self.name == "mamba":  # mamba 1 leaves this command to the conda that it is built on
            words = [self._info["sys.executable"], "-I", "-m", "conda", "config", "--show"]
        else:
            words = [*self.command, "config", "--show"]
        try:
            config = replace(self, runner=runner)._ask([*words, *channel_settings.KEYS])
        except InstallerError:  # a release that can't tell may still be able to install
            config = {}
        return ChannelSettings.from_config(config)

    @cached_property
    def _info(self) -> dict[str, Any]:
        return self._ask([*self.command, "info"])

    @property
    def _has_condas_options(self) -> bool:
        """mamba 1 is conda with another solver; mamba 2 is micromamba under another name."""
        if self.name == "mamba":
            return "conda_version" in self._info
        return self.name == "conda"

    def _folders(self, condas_key: str, mambas_key: str) -> list[str]:
        hints = [*self.runner.environ.values(), *self.command]
        hints += [os.path.realpath(hint) for hint in hints if os.path.isabs(hint)]
        folders = [unmasked(path, hints) for path in self._info.get(condas_key) or self._info.get(mambas_key) or ()]
        return [folder for folder in folders if not is_masked(folder)]

    def _words(self, verb: str, prefix: str, specs: Sequence[str], channels: Sequence[str], *flags: str) -> list[str]:
        channel_flags = [f"--channel={channel}" for channel in channels]
        return [*self.command, verb, *specs, "--yes", "--prefix", prefix, *channel_flags, *flags]

    def _ask(self, words: Sequence[str]) -> dict[str, Any]:
        result = self.runner.capture([*words, "--json"])
        try:
            answer = json_object_in(result.stdout)
        except ValueError:
            answer = None
        if result.returncode or answer is None or answer.get("success") is False:
            raise failure(self.name, result.returncode, _complaint(answer or {}) or result.stdout + result.stderr)
        return answer


def _complaint(answer: dict[str, Any]) -> str:
    logged = [entry["message"] for entry in answer.get("log_history", ()) if entry["level"] in ("error", "critical")]
    return str(answer.get("message") or answer.get("error") or "\n".join([*answer.get("solver_problems", ()), *logged]))


def channel_of(package_url: str) -> str:
    """The URL of the package's channel, without a login. Installers record that masked, stripped or whole."""
    channel = package_url.rsplit("/", 2)[0]
    if channel.startswith("file://"):
        return "file://" + unmasked(channel.removeprefix("file://"))
    return without_login(channel)


def _solution(answer: dict[str, Any]) -> Solution:
    def package(record: dict[str, Any]) -> Package:
        return Package("conda", record["name"], record["version"], record.get("build_string") or record["build"])

    actions = answer.get("actions") or {}
    sizes = {package(record): record.get("size") for record in actions.get("FETCH", ())}
    incoming = [
        Incoming(package(record), sizes.get(package(record), 0), record.get("base_url") or channel_of(record["url"]))
        for record in actions.get("LINK", ())
    ]
    return Solution(tuple(sorted(incoming)), tuple(sorted(map(package, actions.get("UNLINK", ())))))


def _maker(prefix: str) -> str:
    """The tool that last changed the environment: its package cache is likely to hold what is needed."""
    try:
        with open(os.path.join(prefix, "conda-meta", "history"), encoding="utf-8", errors="replace") as history:
            used = re.findall(r"^# cmd: (?:\S*/)?(micromamba|mamba|conda)(?:/__main__\.py)? ", history.read(), re.M)
    except OSError:
        return ""
    return str(used[-1]) if used else ""


def _available(runner: Runner) -> Iterator[tuple[str, tuple[str, ...]]]:
    if "conda.base.context" in sys.modules:
        yield "conda", (sys.executable, "-I", "-m", "conda")
    programs = [runner.environ.get("CONDA_EXE", ""), runner.environ.get("MAMBA_EXE", ""), *_TOOLS]
    programs += [os.path.join(root, "bin", "conda") for root in root_prefixes(runner.environ)]
    for program in filter(None, programs):
        path = shutil.which(program, path=runner.environ.get("PATH"))
        if path:
            yield _kind(path), (path,)


def _kind(path: str) -> str:
    return next((name for name in ("micromamba", "mamba") if name in os.path.basename(path)), "conda")


def find_conda(runner: Runner, host: Host, prefix: str = "") -> Conda:
    """GPU_ENV_CONDA if set; else the tool that last changed `prefix`; else the first of the three to be found."""
    runner = runner.with_variables(**_SETTINGS)
    # A solver that sees no driver, as under an empty override or where its own probe fails, refuses every GPU build.
    if host.cuda and (host.declared or not runner.environ.get("CONDA_OVERRIDE_CUDA")):
        runner = runner.with_variables(CONDA_OVERRIDE_CUDA=".".join(map(str, host.cuda)))
    chosen = runner.environ.get("GPU_ENV_CONDA")
    if chosen:
        path = shutil.which(chosen, path=runner.environ.get("PATH"))
        if not path:
            raise InstallerError(f"GPU_ENV_CONDA names {chosen}, which is not a program")
        return Conda(_kind(path), (path,), runner)
    maker = _maker(prefix) if prefix else ""
    found = min(_available(runner), key=lambda tool: tool[0] != maker, default=None)
    if found is None:
        raise InstallerError("none of conda, mamba and micromamba was found; put one on PATH, or set GPU_ENV_CONDA")
    return Conda(*found, runner)
