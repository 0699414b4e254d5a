"""The record of a file's lines for one framework."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from ...activation.frameworks import FRAMEWORKS
from ...activation.frameworks.record import Framework
from ...cures import Installer
from ...rules.constraint import Constraint
from ...rules.requirement import Requirement
from ...table.rows import Origin
from .listing import Edit, allowed_by

# Gives the edits that move a framework's lines to the build that fits and is nearest to a version.
MoveNear = Callable[[str], list[Edit]]


class Use(NamedTuple):
    """A framework that a file installs, with the lines that ask for it."""

    framework: str
    installer: Installer
    lines: tuple[Requirement, ...]  # all that name it or a part of it
    binaries: tuple[Requirement, ...]  # those among them that decide the version of its GPU code
    cuda: tuple[int, ...]  # the variant that the lines ask for: (), (12,) or (11, 7)
    pytorch_channel: bool = False  # conda builds made by PyTorch itself, which match its wheels

    @property
    def record(self) -> Framework:
        """The framework's record."""
        return FRAMEWORKS[self.framework]

    @property
    def origin(self) -> Origin:
        """Which of the table's rows describe its builds."""
        return "conda" if self.installer == "conda" and not self.pytorch_channel else "pypi"

    @property
    def extras(self) -> frozenset[str]:
        """The extras that any of the lines asks for."""
        return frozenset(extra for line in self.lines for extra in line.extras)

    @property
    def releases(self) -> Constraint:
        """The releases of its GPU code that the lines allow."""
        return allowed_by(self.binaries)

    def named(self, package: str) -> list[Requirement]:
        """Its lines for one package."""
        return [line for line in self.lines if line.name == package]
