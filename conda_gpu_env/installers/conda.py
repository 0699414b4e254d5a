"""conda, mamba and micromamba behind one interface. What differs between them is in conda_tools.py."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from ..activation.native import conda_program
from ..activation.reading.files import read_text
from ..activation.reading.versions import dotted
from ..host.model import Host
from ..native.programs import find_program
from ..target import root_prefixes
from ..text.embedded_json import json_object_in
from . import channel_settings
from .access import without_login
from .channel_settings import ChannelSettings
from .conda_tools import (
    ENVIRONMENT_FOLDER_KEYS,
    PACKAGE_CACHE_KEYS,
    PROGRAM_VARIABLES,
    TOOLS,
    Dialect,
    dialect_of,
    tool_of_program,
)
from .masked_paths import is_masked, unmasked
from .packages import Incoming, Package
from .process import InstallerError, Runner, Unreachable, Unsolvable, failure

# Without these, conda slips updates of itself, openssl and the certificates into every install.
_SETTINGS = {
    "CONDA_AUTO_UPDATE_CONDA": "false",
    "CONDA_AGGRESSIVE_UPDATE_PACKAGES": "",
    "CONDA_NOTIFY_OUTDATED_CONDA": "false",
}
_CONDA_AS_MODULE = ("-I", "-m", "conda")
_REFUSAL = re.compile(r"Could not solve|problems while solving|not available from|to be incompatible|Found conflicts")
_START_OF_TREE = "Could not solve for environment specs"
_TOOL_IN_HISTORY = re.compile(
    rf"^# cmd: (?:\S*[/\\])?({'|'.join(TOOLS)})(?:[/\\]__main__\.py|\.exe|-script\.py)? ", re.MULTILINE
)


class Solution(NamedTuple):
    """The packages that a solve would install, and those that it would remove or replace."""

    incoming: tuple[Incoming, ...] = ()
    outgoing: tuple[Package, ...] = ()


@dataclass(frozen=True)
class Conda:
    """One installed conda, mamba or micromamba. Its methods raise InstallerError where the tool fails."""

    name: str
    command: tuple[str, ...]
    runner: Runner

    def create(self, prefix: str, specs: Sequence[str], channels: Sequence[str] = (), *flags: str) -> None:
        """Make an environment with these packages."""
        self.runner.show(self.name, self._command_line("create", prefix, specs, channels, *flags))

    def install(self, prefix: str, specs: Sequence[str], channels: Sequence[str] = (), *flags: str) -> None:
        """Install these packages into an environment."""
        self.runner.show(self.name, self._command_line("install", prefix, specs, channels, *flags))

    def remove_alone(self, prefix: str, names: Sequence[str]) -> None:
        """Remove these packages, and neither what needs them nor what they need."""
        self.runner.show(self.name, self._command_line("remove", prefix, names, (), *self._dialect.remove_flags))

    def remove_environment(self, prefix: str) -> None:
        """Have the tool remove an environment, and take it off its list. The tool's exit code is ignored."""
        self.runner.capture([*self.command, "env", "remove", "--yes", "--prefix", prefix])

    def solve(self, prefix: str, specs: Sequence[str], channels: Sequence[str] = (), *flags: str) -> Solution:
        """What `install` would do, leaving the other packages as they are where that is possible."""
        command = self._command_line("install", prefix, specs, channels, "--dry-run", *flags)
        freeze_flags = self._dialect.freeze_flags
        if not freeze_flags:
            return _solution(self._ask(command))
        try:
            return _solution(self._ask([*command, *freeze_flags]))
        except Unreachable:
            raise
        except InstallerError:
            return _solution(self._ask(command))

    def dry_run_create(self, prefix: str, specs: Sequence[str], channels: Sequence[str], *flags: str) -> dict[str, Any]:
        """The tool's JSON for what `create` would do. Raises Unsolvable if its solver refuses the specs."""
        return self._ask(self._command_line("create", prefix, specs, channels, "--dry-run", *flags), may_refuse=True)

    def package_caches(self) -> list[str]:
        """The folders in which the tool keeps the packages that it has downloaded."""
        return self._folders(PACKAGE_CACHE_KEYS)

    def environment_folders(self) -> list[str]:
        """The folders in which the tool keeps named environments, the preferred one first."""
        return self._folders(ENVIRONMENT_FOLDER_KEYS)

    def channel_settings(self, prefix: str = "") -> ChannelSettings:
        """The user's channel settings. With `prefix`, that environment's own .condarc counts too."""
        runner = self.runner.with_variables(CONDA_PREFIX=prefix) if prefix else self.runner
        program = self.command
        if self._dialect.config_from_conda:
            program = (self._info["sys.executable"], *_CONDA_AS_MODULE)
        try:
            config = replace(self, runner=runner)._ask([*program, *self._dialect.show_config, *channel_settings.KEYS])
        except InstallerError:  # A release that can't tell may still be able to install.
            config = {}
        return ChannelSettings.from_config(config)

    @cached_property
    def _info(self) -> dict[str, Any]:
        return self._ask([*self.command, "info"])

    @property
    def _dialect(self) -> Dialect:
        return dialect_of(self.name, lambda: self._info)

    def _folders(self, keys: Sequence[str]) -> list[str]:
        """The folders that `info` lists under the first of these keys that it has, with their masks undone."""
        listed = next((self._info[key] for key in keys if self._info.get(key)), ())
        hints = [*self.runner.environ.values(), *self.command]
        hints += [os.path.realpath(hint) for hint in hints if os.path.isabs(hint)]
        folders = [unmasked(path, hints) for path in listed]
        return [folder for folder in folders if not is_masked(folder)]

    def _command_line(
        self, verb: str, prefix: str, specs: Sequence[str], channels: Sequence[str], *flags: str
    ) -> list[str]:
        channel_flags = [f"--channel={channel}" for channel in channels]
        return [*self.command, verb, *specs, "--yes", "--prefix", prefix, *channel_flags, *flags]

    def _ask(self, command: Sequence[str], may_refuse: bool = False) -> dict[str, Any]:
        """Run the command with --json, and return the object that it prints. `may_refuse` allows for Unsolvable."""
        result = self.runner.capture([*command, "--json"], tool=self.name)
        output = result.stdout + result.stderr
        try:
            answer = json_object_in(result.stdout)
        except ValueError:
            raise failure(self.name, result.returncode, output) from None
        if result.returncode or answer.get("success") is False:
            message = _error_message(answer) or output
            error = failure(self.name, result.returncode, message)
            is_refusal = answer.get("solver_problems") or _REFUSAL.search(message)
            if may_refuse and is_refusal and not isinstance(error, Unreachable):
                raise Unsolvable(self.name, _explanation(message))
            raise error
        return answer


def _error_message(answer: dict[str, Any]) -> str:
    """What a tool's JSON says about its failure. conda gives one message, and mamba its problems and its log."""
    message = answer.get("message") or answer.get("error")
    if message:
        return str(message)
    logged = [entry["message"] for entry in answer.get("log_history", ()) if entry["level"] in ("error", "critical")]
    return "\n".join([*answer.get("solver_problems", ()), *logged])


def _explanation(message: str) -> str:
    """The tree in which libmamba explains a refusal, if there is one. Its own short list may say next to nothing."""
    return message.partition(_START_OF_TREE)[2] or message


def channel_of(package_url: str) -> str:
    """The URL of the package's channel, without a login. Installers record that masked, stripped or whole."""
    channel = package_url.rsplit("/", 2)[0]  # The last two parts are the platform and the file.
    if channel.startswith("file://"):
        return "file://" + unmasked(channel.removeprefix("file://"))
    return without_login(channel)


def _package(record: dict[str, Any]) -> Package:
    build = record.get("build_string") or record["build"]
    return Package(installer="conda", name=record["name"], version=record["version"], build=build)


def _solution(answer: dict[str, Any]) -> Solution:
    """Read the JSON of a dry run. A package that it does not fetch is in the cache, so its size counts as 0."""
    actions = answer.get("actions") or {}
    sizes = {_package(record): record.get("size") for record in actions.get("FETCH", ())}
    incoming = []
    for record in actions.get("LINK", ()):
        package = _package(record)
        channel = record.get("base_url") or channel_of(record["url"])
        incoming.append(Incoming(package, size=sizes.get(package, 0), source=channel))
    outgoing = [_package(record) for record in actions.get("UNLINK", ())]
    return Solution(tuple(sorted(incoming)), tuple(sorted(outgoing)))


def find_conda(runner: Runner, host: Host, prefix: str = "") -> Conda:
    """The tool to use: GPU_ENV_CONDA if set, else the one that last changed `prefix`, else the first to be found."""
    runner = runner.with_variables(**_SETTINGS)
    # A solver that sees no driver, as under an empty override or where its own probe fails, refuses every GPU build.
    if host.cuda and (host.declared or not runner.environ.get("CONDA_OVERRIDE_CUDA")):
        runner = runner.with_variables(CONDA_OVERRIDE_CUDA=dotted(host.cuda))
    chosen = runner.environ.get("GPU_ENV_CONDA")
    if chosen:
        conda = _conda_at(chosen, runner)
        if conda is None:
            raise InstallerError(f"GPU_ENV_CONDA names {chosen}, which is not a program")
        return conda
    installed = list(_installed_tools(runner))
    if not installed:
        raise InstallerError("none of conda, mamba and micromamba was found; put one on PATH, or set GPU_ENV_CONDA")
    last_used = _last_used_tool(prefix) if prefix else None
    return next((conda for conda in installed if conda.name == last_used), installed[0])


def _conda_at(program: str, runner: Runner) -> Conda | None:
    """The tool at that path, or of that name on PATH."""
    path = find_program(program, runner.environ.get("PATH"))
    return Conda(tool_of_program(path), (path,), runner) if path else None


def _installed_tools(runner: Runner) -> Iterator[Conda]:
    """The conda that runs this plugin, then the tools of the user's shell, of PATH and of the usual folders."""
    if "conda.base.context" in sys.modules:
        yield Conda("conda", (sys.executable, *_CONDA_AS_MODULE), runner)
    programs = [runner.environ[variable] for variable in PROGRAM_VARIABLES if runner.environ.get(variable)]
    programs += TOOLS
    programs += [conda_program(root) for root in root_prefixes(runner.environ)]
    for program in programs:
        conda = _conda_at(program, runner)
        if conda:
            yield conda


def _last_used_tool(prefix: str) -> str | None:
    """The tool that last changed the environment. Its package cache is likely to hold what is needed."""
    used: list[str] = _TOOL_IN_HISTORY.findall(read_text(os.path.join(prefix, "conda-meta", "history")))
    return used[-1] if used else None
