"""What a repair needs of the tool that owns an environment. uv.py and pixi.py implement it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ...cures import InstallPackages
from ...installers.packages import Change, Incoming, Package
from ...rules.constraint import satisfiable
from ...rules.requirement import Requirement, parse
from ..inventory import Inventory
from ..request import Request
from .owner import Owner


class Solution(NamedTuple):
    """A project as its tool has changed and locked it."""

    files: Mapping[str, bytes]  # the new content of the manifests and the lock file
    packages: Sequence[Incoming]  # all that the environment has by the new lock file
    leaving: Sequence[Package]  # these are installed, and the new lock file no longer has them
    local: frozenset[str] = frozenset()  # the names of the packages that are built from folders
    notes: tuple[str, ...] = ()


class Wanted(NamedTuple):
    """One of a cure's specs, as a line for the manifest."""

    line: Requirement
    cure: InstallPackages

    def beside(self, old: Requirement | None) -> str:
        """The versions that both this line and the manifest's allow, or "" if the manifest's line has to give way."""
        if old is None or self.cure.moves_framework or self.line.version.pinned or old.version.pinned:
            return ""
        both = old.version.both(self.line.version)
        return str(both) if satisfiable(both) and len(both.alternatives) == 1 else ""


def wanted_lines(request: Request, locked: Mapping[str, str]) -> Iterator[Wanted]:
    """The lines that the manifest must have. `locked` has the version of each package that is in the lock file.

    A package that only needs its files written again gets no line.
    """
    for cure in request.of(InstallPackages):
        for spec in cure.specs:
            line = parse(cure.installer, spec.replace("===", "=="))
            assert line is not None
            version, _, tag = locked.get(line.name, "").partition("+")
            is_locked = (
                bool(version) and line.version.allows(version) and (cure.installer == "conda" or tag == line.build)
            )
            if not (cure.reinstall and is_locked):
                yield Wanted(line, cure)


class ProjectTool(ABC):
    """A project's tool, set to one environment. Its methods raise InstallerError or Refused where they fail."""

    owner: Owner
    # Whether `install` also removes what is leaving. If not, a step before it does.
    removes_packages = False

    @abstractmethod
    def solve(self, inventory: Inventory, request: Request) -> Solution:
        """Put the request into a shadow of the manifest, and lock that."""

    @abstractmethod
    def install_spare(self, solution: Solution, changes: Sequence[Change], folder: str) -> str:
        """Install the new packages into another environment under `folder`, and return its prefix.

        That fills the tool's cache, and shows which files they have.
        """

    @abstractmethod
    def install(self, solution: Solution, changes: Sequence[Change]) -> None:
        """Make these changes, from the project's lock file, which is now the solution's."""

    @abstractmethod
    def own_files(self) -> list[str]:
        """The files in which the tool keeps its state in the environment, relative to the prefix."""
