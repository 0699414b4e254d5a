"""The packages that a uv.lock installs.

The file is one graph for every platform, Python, extra and dependency group. What is installed is found by walking it
from the project, along the edges whose markers hold.
"""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from ...activation.frameworks import framework_owning
from ...activation.packages.environment import canonical
from ...activation.reading.versions import numbers
from ...errors import InputError
from ...rules.markers import PYTHONS, marker_holds, with_extras
from ...rules.package_list import ListedPackage, PackageList
from ...text.documents import Document, read_document
from ..limits import MAX_LINES
from ..model import EnvFile
from ..toml_tree import Table, read_toml
from .install import beside, joined, python_constraint, with_chosen_python
from .selection import Selection, selections

_FORMAT = "1"
_PYPI = "https://pypi.org/simple"
_LOCAL_SOURCES = ("editable", "virtual", "directory")
_CPYTHON_TAG = re.compile(r"-cp3(\d+)-cp3")


class _Edge(NamedTuple):
    """One package's need of another. The version and the source are given only where the name is not enough."""

    name: str
    version: str
    source: tuple[str, ...]
    extras: tuple[str, ...]
    marker: str
    line: int


class Locked:
    """One package of the file."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.name = canonical(table.string("name"))
        self.version = table.string("version")
        self.source = table.table("source")
        self.folder = next(filter(None, map(self.source.string, _LOCAL_SOURCES)), "")  # a local project's
        self.edges = _edges(table, "dependencies")
        extras, groups = table.table("optional-dependencies"), table.table("dev-dependencies")
        self.extras = {name: _edges(extras, name) for name in extras}
        self.groups = {name: _edges(groups, name) for name in groups}

    @property
    def wheels(self) -> dict[str, str]:
        """The size of each wheel, or "" where the index gave none, by its address."""
        return {
            wheel.string("url") or wheel.string("path") or wheel.string("filename"): wheel.scalar("size")
            for wheel in self.table.tables("wheels")
        }

    @functools.cached_property
    def pythons(self) -> set[str]:
        """The Pythons that its wheels are for. It is empty if they suit any."""
        return {f"3.{minor}" for address in self.wheels for minor in _CPYTHON_TAG.findall(address)}


def _source_key(source: Table) -> tuple[str, ...]:
    return tuple(source.scalar(key) for key in source)


def _edges(table: Table, key: str) -> list[_Edge]:
    return [
        _Edge(
            name=canonical(edge.string("name")),
            version=edge.string("version"),
            source=_source_key(edge.table("source")),
            extras=(*edge.strings("extra"), *edge.strings("extras")),
            marker=edge.string("marker"),
            line=edge.place.line,
        )
        for edge in table.tables(key)
    ]


class LockGraph:
    """The packages of a uv.lock, and what each needs."""

    def __init__(self, document: Document) -> None:
        self.path = document.path
        self.root = read_toml(document, is_lock_file=True)
        if "version" not in self.root:
            raise InputError(f"{self.path} is not uv's lock file: it has no version at its top")
        if self.root.scalar("version") != _FORMAT:
            raise InputError(f"{self.path} has the format {self.root.scalar('version')}; only {_FORMAT} is known")
        tables = self.root.tables("package") or self.root.tables("distribution")
        if len(tables) > MAX_LINES:
            raise InputError(f"{self.path} has over {MAX_LINES:,} entries, which no environment has")
        self.packages = [Locked(table) for table in tables]
        self._by_name: dict[str, list[Locked]] = {}
        for package in self.packages:
            self._by_name.setdefault(package.name, []).append(package)
        manifest = self.root.table("manifest")
        names = manifest.strings("members")
        self.members = [package for package in self.packages if package.name in names or package.folder == "."]
        # A workspace with no project at its top installs all its members, and a script has its own requirements.
        self.projects = [package for package in self.members if package.folder == "."] or self.members
        self._top_edges = _edges(manifest, "requirements")
        groups = manifest.table("dependency-groups")
        self._top_groups = {name: _edges(groups, name) for name in groups}

    @property
    def extras(self) -> list[str]:
        """The names of the project's extras."""
        return list(dict.fromkeys(name for project in self.projects for name in project.extras))

    @property
    def groups(self) -> list[str]:
        """The names of the project's dependency groups."""
        return list(dict.fromkeys([*self._top_groups, *(name for each in self.projects for name in each.groups)]))

    def names_in(self, selection: Selection) -> set[str]:
        """The names of the packages that these extras and groups list themselves."""
        edges = [edge for name in selection.groups for edge in self._top_groups.get(name, ())]
        for project in self.projects:
            edges += [edge for name in selection.extras for edge in project.extras.get(name, ())]
            edges += [edge for name in selection.groups for edge in project.groups.get(name, ())]
        return {edge.name for edge in edges}

    def installed(self, selection: Selection, platform: str, python: str) -> dict[Locked, set[str]]:
        """The packages that a sync installs, each with the extras that it is installed with."""
        if not self._top_edges and not self._top_groups and not self.projects:
            return {namesakes[0]: set() for namesakes in self._by_name.values()}
        # This is how uv spells, in a marker, an extra or a group that conflicts with another.
        switches = [
            f"{kind}-{len(project.name)}-{project.name}-{name}"
            for project in self.projects
            for kind, names in (("extra", selection.extras), ("group", selection.groups))
            for name in names
        ]
        reached: dict[Locked, set[str]] = {}
        pending = [*self._top_edges, *(edge for name in selection.groups for edge in self._top_groups.get(name, ()))]
        for project in self.projects:
            pending += _reach(project, selection.extras, reached)
            pending += [edge for name in selection.groups for edge in project.groups.get(name, ())]
        while pending:
            edge = pending.pop()
            try:
                applies = marker_holds(with_extras(edge.marker, switches), platform, python)
            except ValueError as error:
                raise InputError(f"{self.path}:{edge.line}: {error}") from None
            if applies:
                pending += _reach(self._target(edge), edge.extras, reached)
        return reached

    def _target(self, edge: _Edge) -> Locked:
        for package in self._by_name.get(edge.name, ()):
            if edge.version in ("", package.version) and edge.source in ((), _source_key(package.source)):
                return package
        raise InputError(f"{self.path}:{edge.line}: the file has no entry for {edge.name}; 'uv lock' writes it anew")


def _reach(package: Locked, extras: tuple[str, ...], reached: dict[Locked, set[str]]) -> list[_Edge]:
    """Notes that the package is installed with these extras, and returns the edges that this brings in."""
    edges = [] if package in reached else list(package.edges)
    known = reached.setdefault(package, set())
    for extra in extras:
        if extra not in known:
            known.add(extra)
            edges += package.extras.get(extra, ())
    return edges


def read_uv_lock(document: Document, platform: str) -> EnvFile:
    """The packages of a plain sync on the platform, with each extra and group as a further selection."""
    return joined(_installs(document, LockGraph(document), platform))


def _installs(document: Document, graph: LockGraph, platform: str) -> Iterator[EnvFile]:
    """Yields each selection, once for each set of frameworks that the choice of Python can give it."""
    pythons = _pythons(graph)
    of_frameworks = frozenset(package for package in graph.packages if framework_owning(package.name))
    for selection in selections(graph.extras, graph.groups, _settings(graph)):
        seen: set[frozenset[Locked]] = set()
        for python in pythons:
            installed = graph.installed(selection, platform, python)
            frameworks = of_frameworks.intersection(installed)
            has_wheels = all(python in (package.pythons or [python]) for package in frameworks)
            is_last_chance = not seen and python == pythons[-1]
            if frameworks in seen or not (has_wheels or is_last_chance):
                continue
            label = f"{selection.label or 'the install'} with Python {python}" if seen else selection.label
            seen.add(frameworks)
            contents = EnvFile(document, platform=platform, tool="uv", selection=label)
            contents.locked = PackageList(_listed(installed, contents), python=python)
            yield contents


def _pythons(graph: LockGraph) -> list[str]:
    """The Pythons that the project may be installed with, the newest first if some wheel shows which exist."""
    allowed = with_chosen_python(python_constraint(graph.root, "requires-python"), graph.path)
    pythons = [python for python in PYTHONS if allowed.touches(python)] or list(PYTHONS)
    newest_built = max((numbers(python) for package in graph.packages for python in package.pythons), default=())
    return [python for python in reversed(pythons) if numbers(python) <= newest_built] or pythons


def _settings(graph: LockGraph) -> Table:
    """The project's [tool.uv], which says which groups are the default ones, or else the lock file's own conflicts."""
    path = beside(graph.path, "pyproject.toml")
    if os.path.isfile(path):
        with suppress(InputError):
            return read_toml(read_document(path)).table("tool", "uv")
    return graph.root


def _listed(installed: dict[Locked, set[str]], contents: EnvFile) -> tuple[ListedPackage, ...]:
    """The packages that come from an index or a wheel. A repository is noted as a line that names no package."""
    names = {package.name for package in installed}
    listed = {}
    for package, extras in installed.items():
        source = package.source
        if package.folder or not package.version:
            continue
        if source and "registry" not in source and not package.wheels:
            contents.unnamed.append(package.name)
            continue
        index = source.string("registry")
        edges = [*package.edges, *(edge for extra in sorted(extras) for edge in package.extras.get(extra, ()))]
        listed[package.name] = ListedPackage(
            installer="pip",
            name=package.name,
            version=package.version,
            channel="" if index.rstrip("/") == _PYPI else index,
            extras=frozenset(extras),
            needs=tuple(dict.fromkeys(edge.name for edge in edges if edge.name in names)),
            cited_as=f"{package.table.file}:{package.table.place.line}: {package.name} {package.version}",
        )
    return tuple(listed[name] for name in sorted(listed))
