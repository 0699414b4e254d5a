"""All that one framework would pick, under one set of variables."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import NamedTuple

from ..activation.frameworks.build import Build
from ..activation.nvidia.copy import Copy
from ..activation.reading.versions import Version, dotted
from ..observe.snapshot import Snapshot
from ..table import Table
from .compiler import Search, find_libdevice, find_ptxas
from .libraries import resolve_libraries
from .loader import Load


class Resolution(NamedTuple):
    """The libraries that a build would load, and the compiler's parts that its XLA would find."""

    loads: dict[str, Load]  # by soname
    libdevice: Search
    ptxas: Search


def resolve(build: Build, snapshot: Snapshot, table: Table, variables: Mapping[str, str]) -> Resolution:
    """Follows each of the build's searches with these variables."""
    loads = resolve_libraries(build, snapshot, table, variables)
    if not build.xla:
        no_search = Search(winner=None, trail=())
        return Resolution(loads, libdevice=no_search, ptxas=no_search)
    return Resolution(loads, find_libdevice(build, snapshot, variables), find_ptxas(build, snapshot, variables))


def copy_at(path: str, snapshot: Snapshot) -> Copy | None:
    """The environment's copy that this file is, through whatever links."""
    name = os.path.basename(path)
    real = snapshot.disk.real(path)
    for copy in snapshot.survey.copies:
        if name in copy.names and snapshot.disk.real(f"{copy.folder}/{name}") == real:
            return copy
    return None


def version_at(path: str, snapshot: Snapshot) -> Version:
    """The version of the library at this path. It is empty if nothing tells it."""
    copy = copy_at(path, snapshot)
    if copy and len(copy.release) > 1:  # A lone number is only that of the soname.
        return copy.release
    return snapshot.disk.library_version(path)


def describe_file(path: str, snapshot: Snapshot) -> str:
    """The file's path for a report, with the package that it came from or else its version."""
    if copy := copy_at(path, snapshot):
        own = os.path.join(copy.folder, os.path.basename(path))
        return f"{own} ({copy.label})" if copy.package else own
    version = snapshot.disk.library_version(path)
    return f"{path} ({dotted(version)})" if version else path
