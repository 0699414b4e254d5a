"""The tables of pyproject.toml that belong to no tool: [project] (PEP 621) and [dependency-groups] (PEP 735)."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress

from ...activation.packages.environment import canonical
from ...errors import InputError
from ...rules.requirement import Requirement, parse_pip
from ...text.documents import read_document
from ..limits import MAX_DEPTH, MAX_INCLUDES, MAX_SPEC
from ..toml_tree import Table, Text, read_toml
from .install import Install
from .layout import Entry


class Project:
    """The dependencies that a pyproject.toml lists as PEP 508 strings."""

    def __init__(self, root: Table) -> None:
        self.root = root
        self.table = root.table("project")
        self.name = canonical(self.table.string("name"))
        self._extras = self.table.table("optional-dependencies")
        self.extras = {canonical(name): name for name in self._extras}  # the key for each normalized name
        # Before PEP 735, PDM kept its groups in a table of its own, and uv its one group in a list.
        self._groups: dict[str, list[tuple[Table, str]]] = {}
        for table in (root.table("dependency-groups"), root.table("tool", "pdm", "dev-dependencies")):
            for name in table:
                self._groups.setdefault(canonical(name), []).append((table, name))
        if "dev-dependencies" in root.table("tool", "uv"):
            self._groups.setdefault("dev", []).append((root.table("tool", "uv"), "dev-dependencies"))

    @property
    def groups(self) -> list[str]:
        """The normalized names of the dependency groups."""
        return list(self._groups)

    @functools.cached_property
    def uv_indexes(self) -> dict[str, Table]:
        """The table of each index that it declares for uv, by its name."""
        return {index.string("name"): index for index in self.root.table("tool", "uv").tables("index")}

    def entries(self, extras: Iterable[str] = (), groups: Iterable[str] = (), *, main: bool = True) -> list[Entry]:
        """The main dependencies and those of these extras and groups, with those that they include, each once."""
        seen: set[tuple[str, str]] = set()
        entries: list[Entry] = []
        if main:
            entries += self._expanded([Entry("pep508", text) for text in self.table.texts("dependencies")], seen, 0)
        for extra in extras:
            entries += self._extra(extra, seen, depth=0)
        for group in groups:
            entries += self._group(group, seen, depth=0)
        return entries

    def _extra(self, name: str, seen: set[tuple[str, str]], depth: int) -> Iterator[Entry]:
        if name in self.extras and self._is_new(("extra", name), seen, depth):
            own = [Entry("pep508", text, extra=name) for text in self._extras.texts(self.extras[name])]
            yield from self._expanded(own, seen, depth)

    def _group(self, name: str, seen: set[tuple[str, str]], depth: int) -> Iterator[Entry]:
        if not self._is_new(("group", name), seen, depth):
            return
        for table, key in self._groups.get(name, ()):
            for item in table.entries(key):
                if isinstance(item, Table):
                    yield from self._group(canonical(item.string("include-group")), seen, depth + 1)
                elif not item.value.startswith("-e "):  # This is how PDM writes an editable folder.
                    yield from self._expanded([Entry("pep508", item, group=name)], seen, depth)

    def _is_new(self, member: tuple[str, str], seen: set[tuple[str, str]], depth: int) -> bool:
        if depth > MAX_DEPTH:
            raise InputError(f"{self.root.file}: extras or groups include each other more than {MAX_DEPTH} deep")
        is_new = member not in seen
        seen.add(member)
        return is_new

    def _expanded(self, entries: list[Entry], seen: set[tuple[str, str]], depth: int) -> Iterator[Entry]:
        """The entries, with the extras that a line for the project itself names in the place of that line."""
        for entry in entries:
            line = peek(entry)
            if line and line.name == self.name:
                for extra in sorted(line.extras):
                    yield from self._extra(extra, seen, depth + 1)
            else:
                yield entry

    def add_dynamic(self, install: Install, extras: Iterable[str]) -> None:
        """Adds the requirements files from which setuptools or Hatch fills in the dependencies and these extras."""
        setuptools = self.root.table("tool", "setuptools", "dynamic")
        hatch = self.root.table("tool", "hatch", "metadata", "hooks", "requirements_txt")
        files = [*setuptools.table("dependencies").texts("file"), *hatch.texts("files"), *hatch.texts("filename")]
        if not files and "dependencies" in self.table.strings("dynamic"):
            install.contents.unnamed.append("the dependencies that the build backend computes")
        for extra in extras:
            files += self.dynamic_extras.get(extra, [])
        for file in files:
            install.lines.include("file", file.value, file.place, installs=True)

    @property
    def dynamic_extras(self) -> dict[str, list[Text]]:
        """The requirements files of each extra that setuptools or Hatch fills in."""
        setuptools = self.root.table("tool", "setuptools", "dynamic", "optional-dependencies")
        hatch = self.root.table("tool", "hatch", "metadata", "hooks", "requirements_txt", "optional-dependencies")
        files = {canonical(name): setuptools.table(name).texts("file") for name in setuptools}
        return files | {canonical(name): hatch.texts(name) for name in hatch}


def text_of(entry: Entry) -> str:
    """The string of an entry in PEP 508's notation."""
    assert isinstance(entry.value, Text)
    return entry.value.value


def peek(entry: Entry) -> Requirement | None:
    """The line in a PEP 508 entry, or None if it is malformed. That is reported when the entry is added."""
    with suppress(ValueError):
        if len(text_of(entry)) <= MAX_SPEC:
            return parse_pip(text_of(entry).strip())
    return None


def local_project(install: Install, folder: str, extras: frozenset[str]) -> Project | None:
    """The project in a folder that a line points to, unless this install has read it with these extras.

    A folder that has no [project] table counts as a line that names no package.
    """
    key = (os.path.realpath(folder), extras)
    if key in install.local_projects:
        return None
    if len(install.local_projects) >= MAX_INCLUDES:
        raise InputError(f"{install.contents.document.path}: over {MAX_INCLUDES} included files")
    install.local_projects.add(key)
    path = os.path.normpath(os.path.join(folder, "pyproject.toml"))
    root = read_toml(read_document(path)) if os.path.isfile(path) else None
    if root is None or "project" not in root:
        install.contents.unnamed.append(folder)
        return None
    return Project(root)
