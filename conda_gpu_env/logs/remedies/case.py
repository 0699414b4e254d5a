"""What a remedy is written from: one failure's facts, and the system and packages of the log that shows it."""

from __future__ import annotations

import re
from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

from ...activation.native import python_program
from ...native.programs import quoted
from ...table import Table
from ..packages import Package, package_named


class Case(NamedTuple):
    """One failure in its surroundings."""

    table: Table
    fields: Mapping[str, str] = MappingProxyType({})
    platform: str = ""  # as conda names it; empty if the log does not show it
    versions: Mapping[str, str] = MappingProxyType({})  # of the packages, as far as the log or the environment tells
    prefix: str = ""  # the environment that the user named; without one, commands are for the active environment
    uses_conda: bool = False

    def field(self, name: str) -> str:
        """One of the failure's facts, or "" if the log does not give it."""
        return self.fields.get(name, "")

    @property
    def package(self) -> Package:
        """The package that failed. Its name is empty if the log does not show it."""
        return package_named(self.field("package"))

    @property
    def on_windows(self) -> bool:
        """Whether the log comes from Windows."""
        return self.platform == "win-64"

    def label(self, name: str) -> str:
        """A package's name, with its version if that is known."""
        return f"{name} {self.versions[name]}" if name in self.versions else name

    def pip_install(self, *specs: str, options: str = "") -> str:
        """The command with which pip installs these."""
        pip = f"{quoted(python_program(self.prefix))} -m pip" if self.prefix else "pip"
        return " ".join(filter(None, (f"{pip} install", options, *map(_quoted, specs))))

    def conda_install(self, *specs: str) -> str:
        """The command with which conda installs these from conda-forge."""
        selector = f" -p {quoted(self.prefix)}" if self.prefix else ""
        return f"conda install{selector} -c conda-forge {' '.join(map(_quoted, specs))}"


def _quoted(spec: str) -> str:
    """A spec as one word. Double quotes work in sh, cmd.exe and PowerShell alike."""
    if re.fullmatch(r"[\w.=+-]+", spec):
        return spec
    return f'"{spec}"' if re.fullmatch(r"[\w.=+<>,*~\[\]:/-]+", spec) else quoted(spec)
