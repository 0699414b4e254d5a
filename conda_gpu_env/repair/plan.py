"""From findings to solved steps, in the order that they will run."""

from __future__ import annotations

import functools
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from ..activation import installation
from ..activation.environment import canonical
from ..cures import DisableScriptLine, InstallHooks, RemoveStaleMetadata, UnsetConfigVariable
from ..findings import Finding
from ..host.model import Host
from .conda_steps import conda_steps
from .edits import metadata_steps, script_steps, variable_steps
from .guard import Refused, harm_to_others, harmful_moves, refuse_any
from .hooks import SetUpHooks
from .installers.conda import Conda, find_conda
from .installers.pip import WheelInstaller, find_pip
from .installers.process import InstallerError, Runner
from .inventory import Inventory
from .pip_steps import pip_steps
from .request import Request, changes_packages
from .steps import Action, Step


@dataclass(frozen=True)
class Plan:
    inventory: Inventory  # the environment that the plan was solved for
    steps: tuple[Step, ...] = ()
    cured: tuple[Finding, ...] = ()
    refused: tuple[tuple[Finding, str], ...] = ()
    frameworks: frozenset[str] = frozenset()

    @property
    def actions(self) -> list[Action]:
        return [action for step in self.steps for action in step.actions]

    def moves_framework(self, action: Action) -> bool:
        change = action.change
        return bool(change and change.old and change.old != change.new and change.name in self.frameworks)


class Planner:
    def __init__(self, inventory: Inventory, frameworks: Collection[str], runner: Runner, host: Host) -> None:
        self.inventory = inventory
        self.frameworks = frozenset(map(canonical, frameworks))
        self.runner = runner
        self.host = host

    @functools.cached_property
    def conda(self) -> Conda:
        if not self.inventory.is_conda:
            raise Refused("conda can't install into a venv; run fix on the conda environment beneath it")
        return find_conda(self.runner, self.host, self.inventory.prefix)

    @functools.cached_property
    def pip(self) -> WheelInstaller:
        if not self.inventory.python:
            raise Refused("the environment has no Python for pip to install into")
        sources = [item.source for item in self.inventory.of("pip") if not item.by_conda]
        return find_pip(self.runner, self.inventory.python, prefer_uv=sources.count("uv") > sources.count("pip"))

    def plan(self, findings: Sequence[Finding]) -> Plan:
        """A finding's cures stand or fall together. `findings` come root cause first, which settles a conflict."""
        cured = [finding for finding in findings if set(finding.cures) != {InstallHooks()}]
        refused: list[tuple[Finding, str]] = []
        try:
            steps = self._steps(cured)
        except (Refused, InstallerError) as error:
            steps, cured, refused = self._one_by_one(cured) if len(cured) > 1 else ([], [], [(cured[0], str(error))])
        blocked = any(finding.severity == "error" and changes_packages(finding) for finding, _ in refused)
        if blocked and not any(map(changes_packages, cured)):
            # The hooks alone can turn a framework that ran on the CPU into one that aborts for want of a package.
            return Plan(self.inventory, refused=tuple(refused))
        hooks = SetUpHooks(self.inventory.prefix, installation.hooks_state(self.inventory.prefix))
        if steps or hooks.actions:
            steps.append(hooks)
        cured = [finding for finding in findings if finding not in dict(refused)]
        return Plan(self.inventory, tuple(steps), tuple(cured), tuple(refused), self.frameworks)

    def _one_by_one(self, findings: Sequence[Finding]) -> tuple[list[Step], list[Finding], list[tuple[Finding, str]]]:
        steps: list[Step] = []
        cured: list[Finding] = []
        refused = []
        for finding in findings:
            try:
                steps = self._steps([*cured, finding])
                cured.append(finding)
            except (Refused, InstallerError) as error:
                refused.append((finding, str(error)))
        return steps, cured, refused

    def _steps(self, findings: Sequence[Finding]) -> list[Step]:
        """Removals come first: they take away files that the packages which stay may share."""
        request, inventory = Request.merging(findings), self.inventory
        stale = metadata_steps(inventory, request.of(RemoveStaleMetadata))
        inventory = inventory.without(change.package for step in stale for change in step.changes)
        parts = []
        if request.named("conda") or request.removals("conda"):
            parts.append(conda_steps(self.conda, inventory, request, self.frameworks))
        if request.named("pip") or request.removals("pip"):
            parts.append(pip_steps(self.pip, inventory, request, self.frameworks))
        steps = [step for removals, _ in reversed(parts) for step in removals]
        steps += [step for _, installs in parts for step in installs]
        changes = [change for step in steps for change in step.changes]
        refuse_any(harmful_moves(changes, self.frameworks, request))
        refuse_any(harm_to_others(changes, inventory, request))
        steps += script_steps(inventory.prefix, request.of(DisableScriptLine))
        return [*stale, *steps, *variable_steps(inventory.prefix, request.of(UnsetConfigVariable))]
