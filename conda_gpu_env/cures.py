"""Changes inside an environment that cure a finding. Checks name them; `repair` plans and applies them.

They are named tuples because dataclasses would add a tenth to the time of `check`.
"""

from __future__ import annotations

from typing import Literal, NamedTuple, Union

Installer = Literal["conda", "pip"]


class InstallHooks(NamedTuple):
    """Put the activation and start-up hooks in place, or bring them up to date."""

    what: str = "hooks"  # With no field this would be an empty tuple, which counts as false.


class InstallPackages(NamedTuple):
    """Install packages with conda or pip."""

    installer: Installer
    specs: tuple[str, ...]
    reinstall: bool = False  # write the files again, without dependencies, even if the version is there
    moves_framework: str = ""  # the framework whose version or build this changes; no other cure may move one
    index_url: str = ""  # an index that PyPI can't stand in for, such as a PyTorch variant's
    cuda: int = 0  # the CUDA major of the framework build that this installs, if it installs one
    # What to try if the solver refuses, in order. Each takes the place of all the finding's changes to packages.
    fallbacks: tuple[tuple[Cure, ...], ...] = ()
    must_fit: str = ""  # a package whose release the solver chooses, and whose wheel is read before it is installed
    otherwise: str = ""  # what to tell the user if no release of that package fits


class RemovePackages(NamedTuple):
    """Uninstall packages with conda or pip."""

    installer: Installer
    names: tuple[str, ...]
    moves_framework: str = ""  # as in InstallPackages


class RemoveStaleMetadata(NamedTuple):
    """Take away a `.dist-info` folder that describes files which another version has replaced."""

    path: str


class DisableScriptLine(NamedTuple):
    """Turn off one line of a hand-written activate.d script."""

    path: str
    line: int  # from 1
    text: str  # the line as it was read, so that an edited file is noticed


class UnsetConfigVariable(NamedTuple):
    """Drop a `conda env config vars` entry."""

    name: str


class AddProgram(NamedTuple):
    """Add a small script to the environment's programs, under a name that no file has."""

    name: str
    script: bytes
    purpose: str  # a phrase that follows its path in a plan, such as "a script that starts nvcc"


class EditFile(NamedTuple):
    """Change or add one line of an environment file. Only `fix -f` meets this one."""

    change: str


Cure = Union[
    AddProgram,
    EditFile,
    InstallHooks,
    InstallPackages,
    RemovePackages,
    RemoveStaleMetadata,
    DisableScriptLine,
    UnsetConfigVariable,
]
