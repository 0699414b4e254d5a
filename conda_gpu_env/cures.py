"""Changes inside an environment that cure a finding. Checks name them; `repair` plans and applies them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, Union

Installer = Literal["conda", "pip"]


@dataclass(frozen=True)
class InstallHooks:
    """Put the activation and start-up hooks in place, or bring them up to date."""


@dataclass(frozen=True)
class InstallPackages:
    installer: Installer
    specs: tuple[str, ...]
    reinstall: bool = False  # write the files again, without dependencies, even if the version is there
    moves_framework: str = ""  # the framework whose version or build this changes; no other cure may move one
    index_url: str = ""  # an index that PyPI can't stand in for, such as a PyTorch variant's


@dataclass(frozen=True)
class RemovePackages:
    installer: Installer
    names: tuple[str, ...]
    moves_framework: str = ""


@dataclass(frozen=True)
class RemoveStaleMetadata:
    """Take away a `.dist-info` folder that describes files which another version has replaced."""

    path: str


@dataclass(frozen=True)
class DisableScriptLine:
    """Turn off one line of a hand-written activate.d script."""

    path: str
    line: int  # from 1
    text: str  # the line as it was read, so that an edited file is noticed


@dataclass(frozen=True)
class UnsetConfigVariable:
    """Drop a `conda env config vars` entry."""

    name: str


@dataclass(frozen=True)
class EditFile:
    """Change or add one line of an environment file. Only `fix -f` meets this one."""

    change: str


Cure = Union[
    EditFile, InstallHooks, InstallPackages, RemovePackages, RemoveStaleMetadata, DisableScriptLine, UnsetConfigVariable
]
