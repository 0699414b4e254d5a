"""The part of a plan that goes through a project's tool."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from ...activation.packages.environment import canonical, spec_name
from ...cures import RemovePackages
from ...errors import InputError
from ...host.model import Host
from ...installers.packages import Change, Package, pypi_name
from ...installers.process import Runner
from ...installers.project_tools import PoetryProject, find_program, for_projects
from ...installers.wheel_installer import WheelInstaller
from ...native import IS_WINDOWS
from ..files import read_or_empty
from ..guard import Refused, harm_to_others, harmful_moves, refuse_any
from ..inventory import Inventory, read_inventory
from ..pip_steps import PipRemove
from ..project_files import FileEdit
from ..request import Request
from ..steps import Action, Footprint, Step
from .owner import Owner, owner_of
from .tool import ProjectTool, Solution, wanted_lines


def find_project_tool(inventory: Inventory, runner: Runner, host: Host) -> ProjectTool | None:
    """The tool that owns the environment, if one does, and it and its manifest are there."""
    if IS_WINDOWS:  # The tool works in a shadow, which is made of symbolic links.
        return None
    owner = owner_of(inventory.prefix, runner.environ)
    if owner is None or not owner.installs_everything or not os.path.isfile(owner.manifest):
        return None
    program = find_program(owner.tool, runner)
    if program is None:
        return None
    # These import tomlkit, which other repairs have no use for.
    from .pixi import PixiTool
    from .uv import UvTool

    if owner.tool == "pixi":
        return PixiTool(owner, program, inventory.prefix, for_projects(runner), host)
    return UvTool(owner, program, inventory, for_projects(runner))


@dataclass
class UpdateProject(Step):
    """Writes the manifest and the lock file that were shown."""

    owner: Owner
    file_edits: tuple[FileEdit, ...]

    @property
    def actions(self) -> list[Action]:
        name = self.owner.tool
        edits = [Action("edit-file", f"{name}: update {edit.path}", path=edit.path) for edit in self.file_edits]
        return [*edits, *super().actions]

    def run(self, folder: str) -> None:
        for edit in self.file_edits:
            edit.write()


class SyncProject(UpdateProject):
    """Writes those files, and has the tool install from them."""

    def __init__(
        self, tool: ProjectTool, solution: Solution, changes: tuple[Change, ...], file_edits: tuple[FileEdit, ...]
    ) -> None:
        super().__init__(tool.owner, file_edits)
        self.tool = tool
        self.solution = solution
        self.changes = changes

    @property
    def notes(self) -> list[str]:
        return list(self.solution.notes)

    def fetch(self, folder: str) -> Sequence[str]:
        incoming = [change.new for change in self.changes if change.new]
        if not incoming:
            return ()
        return read_inventory(self.tool.install_spare(self.solution, self.changes, folder)).files_of(incoming)

    def footprint(self, inventory: Inventory) -> Footprint:
        return super().footprint(inventory)._replace(written=self.tool.own_files())

    def run(self, folder: str) -> None:
        super().run(folder)
        if self.changes:
            self.tool.install(self.solution, self.changes)


def project_steps(
    tool: ProjectTool,
    inventory: Inventory,
    request: Request,
    frameworks: Collection[str],
    find_pip: Callable[[], WheelInstaller],
) -> list[Step]:
    """The steps that meet the request through the tool. Raises Refused or InstallerError if it can't be met safely."""
    try:
        solution = tool.solve(inventory, request)
    except InputError as error:
        raise Refused(str(error)) from error
    refuse_any(_unmet(solution, request, tool.owner.lock_file))
    changes = _changes(solution, inventory, request)
    moves = harmful_moves(changes, frameworks, request)
    refuse_any(f"to bring the environment in line with {tool.owner.lock_file}, {move}" for move in moves)
    refuse_any(_harm_to_others(changes, inventory, request, solution))
    edits = _edits(solution.files)

    # A package that the tool did not install is one that it does not remove.
    by_tool = set(solution.leaving) if tool.removes_packages else set()
    removals = tuple(change for change in changes if change.new is None and change.old not in by_tool)
    steps: list[Step] = [PipRemove(find_pip(), removals)] if removals else []
    others = tuple(change for change in changes if change not in removals)
    if others or edits:
        steps.append(SyncProject(tool, solution, changes=others, file_edits=edits))
    return steps


def poetry_steps(inventory: Inventory, request: Request, runner: Runner) -> list[Step]:
    """The step that puts the request into the project's files, if Poetry owns the environment and can be found."""
    owner = owner_of(inventory.prefix, runner.environ)
    program = find_program("poetry", runner) if owner and owner.tool == "poetry" else None
    if owner is None or program is None:
        return []
    from .poetry import locked_files  # This imports tomlkit.

    poetry = PoetryProject(program, inventory.prefix, for_projects(runner))
    edits = _edits(locked_files(poetry, owner, inventory, request))
    return [UpdateProject(owner, edits)] if edits else []


def _edits(files: Mapping[str, bytes]) -> tuple[FileEdit, ...]:
    """The edits that give the files these contents. Raises Refused if one of those files is read-only."""
    edits = [FileEdit(path, read_or_empty(path), content) for path, content in files.items()]
    edits = [edit for edit in edits if edit.before != edit.after]
    refuse_any(f"{edit.path} is read-only" for edit in edits if not _is_writable(edit.path))
    return tuple(edits)


def _is_writable(path: str) -> bool:
    real_path = os.path.realpath(path)
    return all(os.access(each, os.W_OK) for each in (real_path, os.path.dirname(real_path)) if os.path.exists(each))


def _unmet(solution: Solution, request: Request, lock_file: str) -> Iterator[str]:
    """An objection to each part of the request that the new lock file does not meet, as happens under an override."""
    locked = {(new.package.installer, canonical(new.package.name)): new.package for new in solution.packages}
    by_conda = {pypi_name(package) for package in locked.values() if package.installer == "conda"}
    for line, _ in wanted_lines(request, locked={}):
        package = locked.get((line.installer, line.name))
        if package is None and line.name not in by_conda:
            yield f"{lock_file} would not have {line.name} for this environment"
        elif package and line.installer == "pip":
            version, _, tag = package.version.partition("+")
            if not line.version.allows(version) or line.build not in ("", tag):
                yield f"the manifest's other settings would lock {package}, and not {line.text}"
    for installer in ("conda", "pip"):
        for name in sorted(request.removals(installer) - request.named(installer)):
            if (installer, name) in locked:
                yield f"{locked[installer, name]} would come back, because another package needs it"


def _changes(solution: Solution, inventory: Inventory, request: Request) -> list[Change]:
    """What must change for the environment to be as the new lock file says, and to meet the request."""
    # The names are not made canonical, because conda has both typing_extensions and typing-extensions.
    present = {(item.package.installer, item.package.name): item.package for item in inventory.own}
    changes = []
    for package, size, source in solution.packages:
        old = present.pop((package.installer, package.name), None)
        # A package that is removed for sharing files with another is written again if the request names it too.
        rewritten = {*map(spec_name, request.specs(package.installer, reinstall=True))}
        rewritten |= request.named(package.installer) if request.removals(package.installer) else set()
        if old != package or canonical(package.name) in rewritten:
            changes.append(Change(old=old, new=package, size=size, source=source))
    for package in present.values():
        if package in solution.leaving or canonical(package.name) in request.removals(package.installer):
            changes.append(Change(old=package, new=None))
    return sorted(changes, key=lambda change: (change.new is not None, change.name))


def _harm_to_others(
    changes: Sequence[Change], inventory: Inventory, request: Request, solution: Solution
) -> Iterator[str]:
    """The guard's objections. The manifest says what the user wants, so what it drops counts as asked for."""
    leaving: list[Package] = [change.package for change in changes if change.new is None]
    removals = [RemovePackages(package.installer, (package.name,)) for package in leaving]
    # What a local project needs was recorded before its manifest changed.
    local = [item.package for item in inventory.named("pip", solution.local)]
    return harm_to_others(changes, inventory.without(local), Request((*request.cures, *removals)))
