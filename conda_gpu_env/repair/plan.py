"""From findings to solved steps, in the order that they will run."""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from ..activation import installation
from ..activation.packages.environment import canonical
from ..cures import DisableScriptLine, InstallHooks, RemovePackages, RemoveStaleMetadata, UnsetConfigVariable
from ..findings import Finding
from ..host.model import Host
from ..installers.conda import Conda, find_conda
from ..installers.pip_tools import find_pip
from ..installers.process import Runner
from ..installers.wheel_installer import WheelInstaller
from .choice import choose_cures
from .conda_steps import conda_steps
from .edits import metadata_steps, script_steps, variable_steps
from .guard import Refused, harm_to_others, harmful_moves, refuse_any
from .hooks import SetUpHooks
from .inventory import Inventory
from .pip_steps import handed_to_conda, pip_steps
from .request import Request, changes_packages
from .steps import Action, Step


@dataclass(frozen=True)
class Plan:
    inventory: Inventory  # the environment that the plan was solved for
    steps: tuple[Step, ...] = ()
    cured: tuple[Finding, ...] = ()
    refused: tuple[tuple[Finding, str], ...] = ()
    frameworks: frozenset[str] = frozenset()
    passed_over: tuple[str, ...] = ()  # a sentence for each finding whose best cure could not be had

    @property
    def actions(self) -> list[Action]:
        return [action for step in self.steps for action in step.actions]

    @property
    def notes(self) -> tuple[str, ...]:
        """What the user should know before agreeing, as whole sentences."""
        return (*self.passed_over, *dict.fromkeys(note for step in self.steps for note in step.notes))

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
        return find_pip(self.runner, self.inventory.python, used_before=sources)

    def plan(self, findings: Sequence[Finding], tell: Callable[[str], None] = lambda progress: None) -> Plan:
        """A finding's cures stand or fall together. `findings` come root cause first, which settles a conflict."""
        beyond_the_hooks = [finding for finding in findings if set(finding.cures) != {InstallHooks()}]
        choice = choose_cures(beyond_the_hooks, self._steps, tell)
        refused = tuple(choice.refused.items())
        blocked = any(finding.severity == "error" and changes_packages(finding) for finding in choice.refused)
        if blocked and not any(map(changes_packages, choice.taken)):
            # The hooks alone can turn a framework that ran on the CPU into one that aborts for want of a package.
            return Plan(self.inventory, refused=refused)
        steps = list(choice.steps)
        hooks = SetUpHooks(self.inventory.prefix, installation.hooks_state(self.inventory.prefix))
        if steps or hooks.actions:
            steps.append(hooks)
        cured = tuple(finding for finding in findings if finding not in choice.refused)
        return Plan(self.inventory, tuple(steps), cured, refused, self.frameworks, tuple(choice.passed_over))

    def _steps(self, request: Request) -> list[Step]:
        """Removals come first: they take away files that the packages which stay may share."""
        inventory = self.inventory
        stale = metadata_steps(inventory, request.of(RemoveStaleMetadata))
        inventory = inventory.without(change.package for step in stale for change in step.changes)
        parts = []
        if request.named("conda") or request.removals("conda"):
            parts.append(conda_steps(self.conda, inventory, request, self.frameworks))
        if request.moves_framework_to_conda:  # its dependencies change hands with it
            brought = [change for _, installs in parts for step in installs for change in step.changes]
            request = Request((*request.cures, RemovePackages("pip", handed_to_conda(inventory, brought))))
        if request.named("pip") or request.removals("pip"):
            parts.append(pip_steps(self.pip, inventory, request, self.frameworks))
        steps = [step for removals, _ in reversed(parts) for step in removals]
        steps += [step for _, installs in parts for step in installs]
        changes = [change for step in steps for change in step.changes]
        refuse_any(harmful_moves(changes, self.frameworks, request))
        refuse_any(harm_to_others(changes, inventory, request))
        steps += script_steps(inventory.prefix, request.of(DisableScriptLine))
        return [*stale, *steps, *variable_steps(inventory.prefix, request.of(UnsetConfigVariable))]
