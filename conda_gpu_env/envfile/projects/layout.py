"""Where a manifest's lines stand, and where new ones go."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from ...rules.requirement import Location
from ..model import EnvFile
from ..toml_tree import KeyPath, Table, Text

# A line is a string in a list, as PEP 508 spells it, or a key in one of Poetry's or pixi's tables.
Notation = Literal["pep508", "poetry", "pixi"]


class Entry(NamedTuple):
    """One line of a manifest."""

    notation: Notation
    value: Text | Table
    extra: str = ""  # the extra that it belongs to, if any
    group: str = ""  # the dependency group that it belongs to, if any
    feature: KeyPath = ()  # for pixi, the table of the feature that it belongs to

    @property
    def holder(self) -> KeyPath:
        """The path of the list or the table of dependencies that holds the line."""
        path = self.value.path
        is_one_of_several = self.notation != "pep508" and isinstance(path[-1], int)
        return path[:-2] if is_one_of_several else path[:-1]


@dataclass
class Layout:
    """The places of one selection's lines in a manifest."""

    root: Table
    entries: dict[Location, Entry] = field(default_factory=dict)
    sources: dict[str, Table] = field(default_factory=dict)  # by package, the table that names its one index
    index_urls: list[Text] = field(default_factory=list)  # the addresses of the indexes that serve any package
    # These are for pixi.
    feature: KeyPath = ()  # the feature that takes new lines, unless a framework's line has another
    target: str = ""  # this platform's name, if the workspace has others too
    platform_entry: Text | Table | None = None  # this platform's entry, if some platform declares virtual packages
    cuda_requirement: Table | None = None  # the table that declares the driver's CUDA


def layout_of(contents: EnvFile) -> Layout:
    """The layout of a file that is known to be a manifest."""
    assert contents.layout is not None
    return contents.layout
