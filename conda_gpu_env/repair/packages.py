"""Packages as repair sees them, whichever installer they came from."""

from __future__ import annotations

import re
from typing import NamedTuple

from ..cures import Installer


class Package(NamedTuple):
    installer: Installer
    name: str
    version: str
    build: str = ""

    @property
    def release(self) -> str:
        return f"{self.version} {self.build}".rstrip()

    def __str__(self) -> str:
        return f"{self.name} {self.release}"


class Incoming(NamedTuple):
    """A package that a solve would install."""

    package: Package
    size: int | None = None  # bytes to download; None when the index doesn't say
    source: str = ""  # its channel's URL, for a conda package


def canonical(name: str) -> str:
    """One spelling for a name, so that conda's and pip's can be compared."""
    return re.sub(r"[-_.]+", "-", name).lower()


def spec_name(spec: str) -> str:
    """The canonical name in a conda spec or a pip requirement."""
    return canonical(re.split(r"[^\w.-]", spec.rpartition("::")[2].strip(), maxsplit=1)[0])
