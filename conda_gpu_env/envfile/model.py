"""What a file asks for, whichever kind of file it is."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple

from ..cures import Installer
from ..rules.constraint import ANY, Constraint
from ..rules.package_list import PackageList
from ..rules.requirement import Requirement
from ..text.documents import Document

if TYPE_CHECKING:
    from .projects.layout import Layout
    from .yaml_tree import Node

Tool = Literal["", "uv", "poetry", "pixi"]


class PackageIndex(NamedTuple):
    """An address at which a file tells the installer to look for any package."""

    url: str
    replaces_pypi: bool


@dataclass
class EnvFile:
    """All that a file asks for in one install, with the files that it includes.

    A project can be installed in several ways, which are its selections: by default, with an extra or a dependency
    group, or as one of pixi's environments. Two of them may conflict, so each has an EnvFile of its own.
    """

    document: Document
    installer: Installer = "pip"  # whose lines the file holds at its top level
    requirements: list[Requirement] = field(default_factory=list)
    indexes: list[PackageIndex] = field(default_factory=list)
    channels: list[str] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)  # included files that are not here
    hashed: bool = False  # some requirement has a --hash
    dependencies: Node | None = None  # in YAML, the list that new lines for conda go into
    pip_list: Node | None = None  # in YAML, the list that new lines for pip go into
    unnamed: list[str] = field(default_factory=list)  # paths, repositories and any other text that names no package
    platform: str = "linux-64"  # the platform that the file was read for
    link_pages: list[str] = field(default_factory=list)  # those of the indexes that are plain pages of links
    pip_options: list[str] = field(default_factory=list)  # options with no value that steer a solve, such as --pre

    # The rest is for a project's manifest or lock file.
    tool: Tool = ""  # empty for a pyproject.toml that names none
    python: Constraint = ANY  # the Pythons that the project allows, where no line for conda says so
    sources: dict[str, str] = field(default_factory=dict)  # by package, the one index that it must come from
    first_index_wins: bool = False  # a package comes from the first of `indexes` that has it, and PyPI comes last
    overrides: list[Requirement] = field(default_factory=list)  # these have already replaced their `requirements`
    exclude_newer: str = ""  # a date or a duration; the tool takes no later upload
    system_cuda: str | None = None  # the driver's CUDA that pixi solves for; empty if its manifest declares none
    locked: PackageList | None = None  # a lock file's packages; such a file has no `requirements`
    layout: Layout | None = None  # in TOML, where the lines stand and where new ones go
    selection: str = ""  # words such as "the extra cu124"; empty for the default install
    others: list[EnvFile] = field(default_factory=list)  # the default install holds the other selections

    def selections(self) -> list[EnvFile]:
        """This install, and then each other one that the file describes."""
        return [self, *self.others]


def channel_name(written: str) -> str:
    """A channel as `EnvFile.channels` has it. A name is in lower case, and a URL or a path is as it was written."""
    is_address = "://" in written or written.startswith(("/", ".", "~"))
    return written if is_address else written.lower()
