"""An environment as Windows lays it out."""

from __future__ import annotations

import os
import re
from functools import cached_property

from ..packages.environment import Environment, ReadVariable
from ..reading.files import list_folder
from ..reading.versions import Version, numbers
from .decision import conda_prefix_of
from .paths import SITE_PACKAGES, python_program


class WindowsEnvironment(Environment):
    """A conda environment or a venv on Windows, which has one site-packages whatever its Python's version."""

    def __init__(self, prefix: str, variable: ReadVariable) -> None:
        super().__init__(prefix, variable)
        self.conda_prefix = conda_prefix_of(prefix)

    @property
    def python(self) -> str | None:
        path = python_program(self.prefix)
        return path if os.path.exists(path) else None

    @property
    def python_folder(self) -> str:
        """The folder of the python.exe that really runs, which a venv's only starts. DLLs are looked for there."""
        return self._venv.get("home", self.prefix) if self.is_venv else self.prefix

    @cached_property
    def python_version(self) -> Version:
        for name in list_folder(self.python_folder):
            if parts := re.fullmatch(r"python(3)(\d+)t?\.dll", name.lower()):
                return int(parts[1]), int(parts[2])
        package = self.conda_packages.get("python")
        stated = self._venv.get("version") or self._venv.get("version_info") or (package.version if package else "")
        return numbers(stated)[:2]

    @property
    def site_packages(self) -> str | None:
        return self._site_under(self.prefix) if self.python_version else None

    def _site_under(self, prefix: str) -> str:
        return os.path.join(prefix, SITE_PACKAGES)

    @cached_property
    def user_site(self) -> str | None:
        if not self.python_version or self._is_isolated or self._variable("PYTHONNOUSERSITE"):
            return None
        roaming = self._variable("APPDATA")
        base = self._variable("PYTHONUSERBASE") or (roaming and os.path.join(roaming, "Python"))
        major, minor = self.python_version[:2]
        return os.path.join(base, f"Python{major}{minor}", "site-packages") if base else None
