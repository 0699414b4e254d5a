"""From findings to solved steps, in the order that they will run."""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from ..activation.native import installation
from ..activation.packages.environment import canonical
from ..cures import (
    AddProgram,
    DisableScriptLine,
    InstallHooks,
    RemovePackages,
    RemoveStaleMetadata,
    UnsetConfigVariable,
)
from ..findings import Finding
from ..host.model import Host
from ..installers.conda import Conda, find_conda
from ..installers.pip_tools import find_pip
from ..installers.process import Runner
from ..installers.wheel_installer import WheelInstaller
from .choice import ChosenCures, choose_cures
from .conda_steps import conda_steps
from .edits import metadata_steps, script_steps, variable_steps
from .guard import Refused, harm_to_others, harmful_moves, refuse_any
from .hooks import SetUpHooks
from .inventory import Inventory
from .pip_steps import handed_to_conda, pip_steps
from .programs import program_steps
from .projects.by_hand import how_to_keep
from .projects.planning import find_project_tool, poetry_steps, project_steps
from .projects.tool import ProjectTool
from .releases import JudgeRelease, ReleaseSearch, cannot_judge
from .request import Request, changes_packages
from .steps import Action, InstallerSteps, Step, changes_of


@dataclass(frozen=True)
class Plan:
    """The steps of one round of `fix`, with the findings that they cure and those that they can't."""

    inventory: Inventory  # The plan was solved for the environment in this state.
    steps: tuple[Step, ...] = ()
    cured: tuple[Finding, ...] = ()
    refused: tuple[tuple[Finding, str], ...] = ()  # Each finding comes with the reason.
    frameworks: frozenset[str] = frozenset()
    passed_over: tuple[str, ...] = ()  # A sentence tells of each finding whose best cure could not be had.
    cautions: tuple[str, ...] = ()  # These sentences are about the plan as a whole.

    @property
    def actions(self) -> list[Action]:
        """The plan's lines, in the order in which they will run."""
        return [action for step in self.steps for action in step.actions]

    @property
    def notes(self) -> tuple[str, ...]:
        """What the user should know before agreeing, as whole sentences."""
        notes_of_steps = dict.fromkeys(note for step in self.steps for note in step.notes)
        return (*self.passed_over, *notes_of_steps, *self.cautions)

    def moves_framework(self, action: Action) -> bool:
        """Whether the action removes one of the user's frameworks, or changes its version or build."""
        change = action.change
        if change is None or change.old is None or change.old == change.new:
            return False
        return change.name in self.frameworks


class Planner:
    """Makes plans for one state of an environment. It looks for an installer only when a cure needs one."""

    def __init__(
        self,
        inventory: Inventory,
        frameworks: Collection[str],
        runner: Runner,
        host: Host,
        judge_release: JudgeRelease = cannot_judge,
    ) -> None:
        self.inventory = inventory
        self.frameworks = frozenset(map(canonical, frameworks))
        self.runner = runner
        self.host = host
        self._judge_release = judge_release

    @functools.cached_property
    def conda(self) -> Conda:
        """The tool for conda packages. Raises Refused for a venv."""
        if not self.inventory.is_conda:
            raise Refused("conda can't install into a venv; run fix on the conda environment beneath it")
        return find_conda(self.runner, self.host, self.inventory.prefix)

    @functools.cached_property
    def pip(self) -> WheelInstaller:
        """The tool for wheels. Raises Refused for an environment with no Python."""
        if not self.inventory.python:
            raise Refused("the environment has no Python for pip to install into")
        sources = [item.source for item in self.inventory.of("pip") if not item.by_conda]
        return find_pip(self.runner, self.inventory.python, used_before=sources)

    @functools.cached_property
    def project(self) -> ProjectTool | None:
        """The tool that makes this environment from a project's manifest, if one does and it can be found."""
        return find_project_tool(self.inventory, self.runner, self.host)

    def plan(self, findings: Sequence[Finding], tell: Callable[[str], None] = lambda progress: None) -> Plan:
        """The plan that cures as many of the findings as possible. A finding's cures stand or fall together.

        `findings` come root cause first, and that order settles a conflict.
        """
        beyond_the_hooks = [finding for finding in findings if set(finding.cures) != {InstallHooks()}]
        search = ReleaseSearch(lambda: self.pip, self.inventory, self.frameworks, self._judge_release, tell)
        chosen = choose_cures(beyond_the_hooks, lambda request: self._steps(search.with_releases(request)), tell)
        refused = tuple(chosen.refused.items())
        lacks_a_package = any(finding.severity == "error" and changes_packages(finding) for finding in chosen.refused)
        if lacks_a_package and not any(changes_packages(finding) for finding in chosen.taken):
            # The hooks alone can turn a framework that ran on the CPU into one that aborts because it lacks a package.
            return Plan(self.inventory, refused=refused)
        steps = list(chosen.steps)
        hooks = SetUpHooks(self.inventory.prefix, installation.hooks_state(self.inventory.prefix))
        if steps or hooks.actions:
            steps.append(hooks)
        return Plan(
            inventory=self.inventory,
            steps=tuple(steps),
            cured=tuple(finding for finding in findings if finding not in chosen.refused),
            refused=refused,
            frameworks=self.frameworks,
            passed_over=tuple(chosen.passed_over),
            cautions=self._cautions(chosen),
        )

    def _cautions(self, chosen: ChosenCures) -> tuple[str, ...]:
        """The sentence on keeping the changes, if a tool that `fix` does not work through would take them back."""
        if self.project or any(step.file_edits for step in chosen.steps) or not changes_of(chosen.steps):
            return ()
        cures = [cure for taken in chosen.taken.values() for cure in taken.request.cures]
        return how_to_keep(self.inventory.prefix, self.runner.environ, Request(tuple(cures)))

    def _steps(self, request: Request) -> list[Step]:
        """The steps that meet the request. Raises Refused or InstallerError if it can't be met safely."""
        stale_records = metadata_steps(self.inventory, request.of(RemoveStaleMetadata))
        inventory = self.inventory.without(change.package for change in changes_of(stale_records))
        return [
            *stale_records,
            *self._package_steps(inventory, request),
            *script_steps(inventory.prefix, request.of(DisableScriptLine)),
            *variable_steps(inventory.prefix, request.of(UnsetConfigVariable)),
            *program_steps(inventory.prefix, request.of(AddProgram)),
        ]

    def _package_steps(self, inventory: Inventory, request: Request) -> list[Step]:
        """The installers' steps, once the guard has accepted them."""
        by_conda = by_pip = InstallerSteps(removals=[], installs=[])
        if self.project and (request.concerns("conda") or request.concerns("pip")):
            return project_steps(self.project, inventory, request, self.frameworks, lambda: self.pip)
        if request.concerns("conda"):
            by_conda = conda_steps(self.conda, inventory, request, self.frameworks)
        if request.moves_framework_to_conda:  # The framework's dependencies move to conda with it.
            handed_over = handed_to_conda(inventory, changes_of(by_conda.installs))
            request = Request((*request.cures, RemovePackages("pip", handed_over)))
        if request.concerns("pip"):
            by_pip = pip_steps(self.pip, inventory, request, self.frameworks)
        # Removals come first, because they take away files that the packages which stay may share.
        steps = [*by_pip.removals, *by_conda.removals, *by_conda.installs, *by_pip.installs]
        changes = changes_of(steps)
        refuse_any(harmful_moves(changes, self.frameworks, request))
        refuse_any(harm_to_others(changes, inventory, request))
        return [*poetry_steps(inventory, request, self.runner), *steps] if request.concerns("pip") else steps
