"""All that one framework would pick, under one set of variables."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from ..activation.frameworks.build import Build
from ..activation.nvidia.copies import Copy
from ..activation.reading.versions import Version, dotted
from ..observe.snapshot import Snapshot
from ..table import Table
from .compiler import Search, find_libdevice, find_ptxas
from .libraries import resolve_libraries
from .loader import Load


class Resolution(NamedTuple):
    loads: dict[str, Load]
    libdevice: Search
    ptxas: Search


def resolve(build: Build, snapshot: Snapshot, table: Table, variables: Mapping[str, str]) -> Resolution:
    loads = resolve_libraries(build, snapshot, table, variables)
    if not build.xla:
        return Resolution(loads, Search(None, ()), Search(None, ()))
    return Resolution(loads, find_libdevice(build, snapshot, variables), find_ptxas(build, snapshot, variables))


def copy_at(path: str, snapshot: Snapshot) -> Copy | None:
    """The environment's copy that this file is, through whatever links."""
    name, real = path.rpartition("/")[2], snapshot.disk.real(path)
    namesakes = (copy for copy in snapshot.survey.copies if name in copy.names)
    return next((copy for copy in namesakes if snapshot.disk.real(f"{copy.folder}/{name}") == real), None)


def version_at(path: str, snapshot: Snapshot) -> Version:
    copy = copy_at(path, snapshot)
    return copy.release if copy and len(copy.release) > 1 else snapshot.disk.library_version(path)


def describe_file(path: str, snapshot: Snapshot) -> str:
    """The file, with the package that it came from or else its version."""
    if copy := copy_at(path, snapshot):
        own = f"{copy.folder}/{path.rpartition('/')[2]}"
        return f"{own} ({copy.label})" if copy.package else own
    version = snapshot.disk.library_version(path)
    return f"{path} ({dotted(version)})" if version else path
