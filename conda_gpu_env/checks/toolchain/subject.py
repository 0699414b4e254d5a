"""The toolchain as a build would find it, with all that its checks ask about it."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

from ...activation.nvidia.copy import Copy
from ...activation.reading.versions import Version, dotted
from ...host.model import Host
from ...observe.compilers import Identity, identity_by_asking, identity_from_files
from ...observe.snapshot import Snapshot
from ...resolve.programs import Command, find_command, which, with_condas_compilers
from ...resolve.resolution import copy_at, resolve
from ...resolve.toolkit import FoundToolkit
from ...rules.machine import machine_of
from ...rules.toolchain import Limit, expected_nvcc_limits, nvcc_targets, target_for
from ...table import Table
from ...table.versions import Pair
from .demands import read_demands
from .headers import stated_limits

_HOST_COMPILER_FLAG = re.compile(r"(?:-ccbin|--compiler-bindir)[= ]+(\S+)")


class Compiler(NamedTuple):
    """A C++ compiler that a build would start."""

    command: Command
    identity: Identity

    @property
    def title(self) -> str:
        """Its family and version, such as "gcc 12.2.0", or else its command."""
        if not self.identity.version:
            return self.command.label
        return f"{self.identity.family} {dotted(self.identity.version)}"


class ToolchainSubject:
    """An environment's toolchain on a host. `now` is the toolkit as things are, and `hooked` is that with the hooks.

    Compilers are asked for their versions only if `may_run` is true. Otherwise their files have to tell.
    """

    def __init__(self, snapshot: Snapshot, host: Host, table: Table, *, may_run: bool) -> None:
        self.snapshot = snapshot
        self.table = table
        self.environment = snapshot.survey.environment
        self.machine = machine_of(table, host)
        self.gpus_are_here = bool(host.gpus) and not host.declared
        self.demands = read_demands(snapshot)
        self.variables = with_condas_compilers(snapshot, snapshot.variables)
        self.now = FoundToolkit(snapshot, self.variables)
        self.hooked = self.now if snapshot.hooks_off else FoundToolkit(snapshot, snapshot.hooked)
        self._may_run = may_run

    @property
    def has_conda(self) -> bool:
        """Whether conda can install into the environment."""
        return not self.environment.is_venv

    def which(self, name: str) -> str | None:
        """The program that a build would find by this name."""
        return which(self.snapshot, self.variables, name)

    @cached_property
    def compilers(self) -> list[Compiler]:
        """The compiler of a build's C++ files, and then the one that nvcc hands its host code to."""
        commands = [find_command(self.snapshot, self.variables, "CXX", "c++", "g++"), self._host_command()]
        return [Compiler(command, self._identify(command)) for command in commands]

    def _host_command(self) -> Command:
        """nvcc's host compiler. PyTorch names the one in CC, and nvcc itself reads its variables and then takes gcc."""
        variables = self.variables
        if self.demands.is_for_extensions and variables.get("CC"):
            return find_command(self.snapshot, variables, "CC")
        for name in ("NVCC_APPEND_FLAGS", "NVCC_PREPEND_FLAGS"):
            if flags := _HOST_COMPILER_FLAG.findall(variables.get(name, "")):
                return self._named_by(name, flags[-1])
        if variables.get("NVCC_CCBIN"):
            return self._named_by("NVCC_CCBIN", variables["NVCC_CCBIN"])
        if "cuda-nvcc" in self.environment.conda_packages and variables.get("CXX"):  # Its script passes CXX to nvcc.
            return find_command(self.snapshot, variables, "CXX")
        return find_command(self.snapshot, variables, "", "gcc")

    def _named_by(self, variable: str, value: str) -> Command:
        """The compiler that one of nvcc's variables names, either itself or by its folder."""
        return Command((value,), variable, self.which(value) or self.which(f"{value}/gcc"))

    def _identify(self, command: Command) -> Identity:
        if not command.path:
            return Identity()
        if not self._may_run:
            return identity_from_files(command.path)
        answer = identity_by_asking((command.path, *command.words[1:]), self.variables)
        return answer if answer.family or answer.failure else identity_from_files(command.path)

    def limits_with(self, nvcc: Version, installed: FoundToolkit | None = None) -> list[Limit]:
        """All limits on the compiler beside this release of nvcc. Those of an installed one are in its header."""
        if len(nvcc) < 2:
            return list(self.demands.limits)
        limits: list[Limit] = []
        if header := installed and installed.header("crt/host_config.h"):
            real = self.snapshot.disk.real(header)
            limits = stated_limits(self.snapshot.disk.text(real), owner=f"nvcc {dotted(nvcc)}", source=real)
        if not any(limit.family == "gcc" for limit in limits):
            limits += expected_nvcc_limits(self.table, (nvcc[0], nvcc[1]))
        if _waives_limits(self.variables):
            limits = []
        return [*limits, *self.demands.limits_beside(nvcc)]

    def targets_of(self, nvcc: Version) -> tuple[Pair, ...]:
        """The capabilities that both this nvcc and the framework's builder know. There are none for an unknown nvcc."""
        if len(nvcc) < 2:
            return ()
        allowed = self.demands.targets
        return tuple(item for item in nvcc_targets(self.table, (nvcc[0], nvcc[1])) if not allowed or item in allowed)

    def gpus_unknown_to(self, nvcc: Version) -> list[tuple[str, Pair]]:
        """The name and capability of each of the host's GPUs that this nvcc can write no machine code for."""
        if len(nvcc) < 2:
            return []
        release = (nvcc[0], nvcc[1])
        targets = nvcc_targets(self.table, release)
        return [gpu for gpu in self.machine.gpus if targets and not target_for(gpu[1], targets, release)]

    @cached_property
    def runtime(self) -> Copy | None:
        """The environment's CUDA runtime that a build would link, if it is of the demanded major."""
        copy = self.snapshot.survey.selection.get("cudart")
        return copy if copy and self.demands.cuda and copy.is_for(self.demands.cuda[0]) else None

    @cached_property
    def libraries_in_use(self) -> dict[Copy, str]:
        """Each of the environment's libraries that a framework runs on, with that framework's label."""
        in_use = {}
        for build in self.snapshot.survey.builds:
            for load in resolve(build, self.snapshot, self.table, self.snapshot.hooked).loads.values():
                if copy := load.winner and copy_at(load.winner.path, self.snapshot):
                    in_use[copy] = build.label
        return in_use


def _waives_limits(variables: Mapping[str, str]) -> bool:
    """Whether the user tells nvcc to take any compiler."""
    flags = f"{variables.get('NVCC_PREPEND_FLAGS', '')} {variables.get('NVCC_APPEND_FLAGS', '')}"
    return "-allow-unsupported-compiler" in flags
