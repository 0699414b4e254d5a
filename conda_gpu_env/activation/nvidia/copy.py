"""The record of one copy of an NVIDIA component. copies.py finds them."""

from __future__ import annotations

import os
from typing import NamedTuple

from ..reading.versions import Version, numbers
from .components import fullest_version, parse_library


class Copy(NamedTuple):
    """One package's files for one component."""

    component: str
    origin: str  # "conda", "wheel", or "bundled" inside a framework
    root: str  # the toolkit-shaped folder that it lies in, where its headers are too
    folder: str
    names: tuple[str, ...]  # the main file first
    package: str = ""
    version: str = ""  # the package's
    cuda: Version = ()  # as much of the CUDA version as is known

    @property
    def path(self) -> str:
        """The path of its main file."""
        return os.path.join(self.folder, self.names[0])

    @property
    def label(self) -> str:
        """Its name in messages: the package and its version, or else the path."""
        return f"{self.package} {self.version}".strip() or self.path

    @property
    def abi(self) -> int | None:
        """The number in its soname."""
        library = parse_library(self.names[0])
        return library.version[0] if library and library.version else None

    @property
    def release(self) -> Version:
        """The component's own version. A file name that spells it in full outranks the package's version."""
        in_name = fullest_version(self.names)
        if len(in_name) > 2 and in_name[0] == self.abi:
            return in_name
        if self.version and self.origin != "bundled":
            return numbers(self.version)
        return in_name

    def is_for(self, major: int) -> bool:
        """Whether it is known to be for this CUDA major."""
        return self.cuda[:1] == (major,)

    def suits(self, major: int) -> bool:
        """Whether it is for this CUDA major, or nothing says which CUDA it is for."""
        return not self.cuda or self.is_for(major)
