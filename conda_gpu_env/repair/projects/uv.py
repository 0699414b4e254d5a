"""A cure for a venv that uv syncs from pyproject.toml and uv.lock."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterable, Mapping, Sequence

from ...activation.frameworks import framework_owning
from ...activation.packages.environment import Environment
from ...activation.reading.versions import dotted
from ...envfile.projects.selection import Selection
from ...envfile.projects.uv_lock import Locked, LockGraph
from ...installers.packages import Change, Incoming, wheel_package
from ...installers.process import Runner
from ...installers.project_tools import UvProject
from ...table.platforms import this_platform
from ...text.documents import decode
from ..files import read_or_empty
from ..guard import Refused
from ..inventory import Inventory
from ..request import Request
from .owner import Owner
from .shadow import Shadow, temporary_shadow
from .tool import ProjectTool, Solution, wanted_lines
from .uv_manifest import ManifestChange
from .uv_selection import synced_selection


class UvTool(ProjectTool):
    """uv, for a project's venv."""

    def __init__(self, owner: Owner, program: str, inventory: Inventory, runner: Runner) -> None:
        self.owner = owner
        self._prefix = inventory.prefix
        self._uv = UvProject(program, inventory.python or os.path.join(inventory.prefix, "bin", "python"), runner)
        self._python = dotted(Environment.at(inventory.prefix).python_version)
        self._installed = frozenset(item.package for item in inventory.of("pip"))

    def solve(self, inventory: Inventory, request: Request) -> Solution:
        if request.concerns("conda"):
            raise Refused("conda can't install into a venv; run fix on the conda environment beneath it")
        selection = self._selection
        before = self._packages(self._old_graph, selection)
        with temporary_shadow(self.owner.folder, self._files()) as shadow:
            manifest = shadow.path(self.owner.manifest)
            if self._uv.would_replace(manifest, self._prefix):
                raise Refused("uv would delete this environment and make a new one; run 'uv sync', and then fix again")
            wanted = list(wanted_lines(request, {package.name: package.version for package in before}))
            change = ManifestChange(self._uv, shadow, self.owner.manifest, selection, self._python)
            change.make(wanted, removed=request.removals("pip") - request.named("pip"))
            self._uv.lock(manifest)
            files = shadow.contents()
        graph = self._graph(files[self.owner.lock_file])
        after = self._packages(graph, selection)
        dropped = {package.name for package in before} - {package.name for package in after}
        return Solution(
            files=files,
            packages=[self._incoming(package) for package in after if not package.folder],
            leaving=[item.package for item in inventory.own if item.package.name in dropped],
            local=frozenset(package.name for package in graph.packages if package.folder),
            notes=self._notes({package.name for package in (*before, *after)}),
        )

    def _files(self) -> dict[str, bytes]:
        """The content of the lock file, and of the manifest of each of the workspace's members."""
        folders = [os.path.join(self.owner.folder, member.folder) for member in self._old_graph.members]
        members = [os.path.normpath(os.path.join(folder, "pyproject.toml")) for folder in folders]
        inside = [path for path in members if path.startswith(os.path.join(self.owner.folder, ""))]
        return {path: read_or_empty(path) for path in (self.owner.manifest, *inside, self.owner.lock_file)}

    @functools.cached_property
    def _old_graph(self) -> LockGraph:
        return self._graph(read_or_empty(self.owner.lock_file))

    def _graph(self, content: bytes) -> LockGraph:
        """The lock file's graph, with each member of a workspace that is installed here among its projects."""
        graph = LockGraph(decode(self.owner.lock_file, content))
        names = {package.name for package in self._installed}
        graph.projects = list(dict.fromkeys([*graph.projects, *(each for each in graph.members if each.name in names)]))
        return graph

    def _packages(self, graph: LockGraph, selection: Selection) -> list[Locked]:
        return list(graph.installed(selection, this_platform(), self._python))

    @functools.cached_property
    def _selection(self) -> Selection:
        return synced_selection(self._old_graph, self._installed, self._python)

    def _incoming(self, package: Locked) -> Incoming:
        size = _size_of_wheel(package.wheels, self._python)
        return Incoming(
            wheel_package(package.name, package.version), size=size, source=package.source.string("registry")
        )

    def _notes(self, locked_names: Iterable[str]) -> tuple[str, ...]:
        """A sentence about the frameworks that were installed beside the manifest, if there are any."""
        names = {package.name for package in self._installed if framework_owning(package.name)}
        strays = sorted(names.difference(locked_names))
        if not strays:
            return ()
        return (f"{self.owner.lock_file} does not have {', '.join(strays)}, which 'uv sync' will therefore remove.",)

    def install_spare(self, solution: Solution, changes: Sequence[Change], folder: str) -> str:
        shadow = Shadow(os.path.join(folder, "project"), self.owner.folder, solution.files)
        spare = os.path.join(folder, "spare")
        self._uv.sync(shadow.path(self.owner.manifest), spare, self._options(solution, changes))
        return spare

    def install(self, solution: Solution, changes: Sequence[Change]) -> None:
        rewritten = [f"--reinstall-package={change.name}" for change in changes]
        self._uv.sync(self.owner.manifest, self._prefix, [*self._options(solution, changes), *rewritten])

    def _options(self, solution: Solution, changes: Sequence[Change]) -> list[str]:
        """The options that make a sync install these changes, and nothing else."""
        graph = self._graph(solution.files[self.owner.lock_file])
        selection = self._selection
        options = ["--no-default-groups", *(["--all-packages"] if len(graph.projects) > 1 else [])]
        options += [f"--extra={extra}" for extra in selection.extras]
        options += [f"--group={group}" for group in selection.groups]
        skipped = {package.name for package in graph.packages}.difference(change.name for change in changes)
        return options + [f"--no-install-package={name}" for name in sorted(skipped)]

    def own_files(self) -> list[str]:
        return [".lock"]


def _size_of_wheel(sizes: Mapping[str, str], python: str) -> int | None:
    """The size of the wheel that suits this machine and Python, if the lock file gives it."""
    machine = "aarch64" if this_platform() == "linux-aarch64" else "x86_64"
    for address, size in sizes.items():
        suits_machine = address.endswith("-any.whl") or ("linux" in address and machine in address)
        suits_python = any(tag in address for tag in (f"-cp{python.replace('.', '')}-", "-abi3-", "-none-"))
        if suits_machine and suits_python and "musllinux" not in address and size.isdecimal():
            return int(size)
    return None
