"""A pyproject.toml as uv installs it. One that names no tool is read the same way, without uv's defaults."""

from __future__ import annotations

import fnmatch
import functools
import glob
import os
from collections.abc import Iterator, Sequence

from ...activation.packages.environment import canonical
from ...errors import InputError
from ...rules.markers import with_extras
from ...rules.requirement import Requirement, at_address
from ...text.documents import Document, read_document
from ..model import EnvFile, Tool
from ..toml_tree import Table, read_toml
from .install import Install, beside, python_constraint, with_chosen_python
from .layout import Entry
from .selection import Selection, selections
from .standard import Project, local_project, peek, text_of

_MOST_LEVELS_TO_WORKSPACE = 4


def uv_installs(document: Document, root: Table, platform: str, tool: Tool) -> Iterator[EnvFile]:
    """Yields each selection of the project, the default one first."""
    manifest = UvManifest(document, root, tool)
    project = manifest.project
    extras = dict.fromkeys([*project.extras, *project.dynamic_extras])
    for selection in selections(extras, project.groups, root.table("tool", "uv") if manifest.tool == "uv" else None):
        yield manifest.read(selection, platform)


class UvManifest:
    """A pyproject.toml, with the workspace around it."""

    def __init__(self, document: Document, root: Table, tool: Tool = "uv") -> None:
        self._document = document
        self._workspace = Workspace(root)
        self.project = Project(root)
        self.tool = tool if self._workspace.top is root else "uv"
        self._python = with_chosen_python(python_constraint(self.project.table, "requires-python"), document.path)

    def read(self, selection: Selection, platform: str) -> EnvFile:
        """What the project asks for with these extras and groups."""
        root = self.project.root
        install = Install(self._document, root, platform, self.tool, selection.label)
        install.contents.python = self._python
        _add_indexes(install, self._workspace)
        reader = _LineSources(install, self._workspace)
        reader.add_project(self.project, selection)
        if "project" not in root:  # Such a workspace installs all its members.
            for folder in self._workspace.members.values():
                reader.add_folder(folder, frozenset())
        _add_limits(install, self._workspace.top.table("tool", "uv"))
        return install.contents


class Workspace:
    """The settings that hold for a project: its own, those of the workspace that it is a member of, and uv.toml's."""

    def __init__(self, root: Table) -> None:
        self.top = root if "workspace" in root.table("tool", "uv") else _enclosing_workspace(root.file) or root
        self.settings = [root.table("tool", "uv")]
        if self.top is not root:
            self.settings.append(self.top.table("tool", "uv"))
        own_file = beside(self.top.file, "uv.toml")
        if os.path.isfile(own_file):
            self.settings.insert(0, read_toml(read_document(own_file)))

    @functools.cached_property
    def indexes(self) -> dict[str, Table]:
        """The table of each index, by its name."""
        return {index.string("name"): index for each in reversed(self.settings) for index in each.tables("index")}

    @functools.cached_property
    def members(self) -> dict[str, str]:
        """The folder of each member, by its project's name."""
        folders = {}
        declared = self.top.table("tool", "uv", "workspace")
        top_folder = beside(self.top.file, "")
        paths = [self.top.file] if declared and "project" in self.top else []
        for pattern in declared.strings("members"):
            paths += sorted(glob.glob(os.path.join(glob.escape(top_folder), pattern, "pyproject.toml")))
        for path in filter(os.path.isfile, paths):
            folder = os.path.dirname(path) or os.curdir
            if not _matches(folder, top_folder, declared.strings("exclude")):
                folders[canonical(read_toml(read_document(path)).table("project").string("name"))] = folder
        return folders


def _matches(folder: str, top_folder: str, patterns: Sequence[str]) -> bool:
    relative = os.path.relpath(folder, top_folder or os.curdir)
    return any(fnmatch.fnmatch(relative, os.path.normpath(pattern)) for pattern in patterns)


def _enclosing_workspace(path: str) -> Table | None:
    """The pyproject.toml of the workspace that has this project as a member, if there is one."""
    if os.path.basename(path) != "pyproject.toml":
        return None
    own_folder = folder = os.path.dirname(os.path.abspath(path))
    for _ in range(_MOST_LEVELS_TO_WORKSPACE):
        folder = os.path.dirname(folder)
        try:
            root = read_toml(read_document(os.path.join(folder, "pyproject.toml")))
            declared = root.table("tool", "uv", "workspace")
            is_member = _matches(own_folder, folder, declared.strings("members"))
            return root if is_member and not _matches(own_folder, folder, declared.strings("exclude")) else None
        except InputError:  # There is no such file, or it is someone else's and can't be read.
            continue
    return None


def _add_indexes(install: Install, workspace: Workspace) -> None:
    """Adds the indexes that serve any package, in the order in which they are searched."""
    contents = install.contents
    strategies = [settings.string("index-strategy") for settings in workspace.settings]
    contents.first_index_wins = contents.tool == "uv" and next(filter(None, strategies), "") in ("", "first-index")
    for settings in workspace.settings:
        for index in settings.tables("index"):
            url = index.text("url")
            if url and not index.flag("explicit"):
                is_flat = index.string("format") == "flat"
                install.add_index(url, replaces_pypi=index.flag("default"), is_page_of_links=is_flat)
        for url in settings.texts("extra-index-url"):
            install.add_index(url)
        for url in settings.texts("index-url"):
            install.add_index(url, replaces_pypi=True)
        for url in settings.texts("find-links"):
            install.add_index(url, is_page_of_links=True)
        if settings.string("prerelease") == "allow":
            contents.pip_options.append("--pre")
        contents.exclude_newer = contents.exclude_newer or settings.scalar("exclude-newer")
    tools = install.layout.root.table("tool")
    if contents.tool != "uv":
        for source in (*tools.table("pdm").tables("source"), *tools.table("rye").tables("sources")):
            if url := source.text("url"):
                is_page = source.string("type").replace("_", "-") == "find-links"
                install.add_index(url, replaces_pypi=source.string("name") == "pypi", is_page_of_links=is_page)


def _add_limits(install: Install, settings: Table) -> None:
    """Applies the constraints, the overrides and the exclusions."""
    for text in settings.entries("constraint-dependencies"):
        if not isinstance(text, Table):
            install.add("pip", text.value, Entry("pep508", text), installs=False)
    # A table there overrides the requirements of one other package, and never the project's own.
    texts = [text for text in settings.entries("override-dependencies") if not isinstance(text, Table)]
    install.override([(text.value, Entry("pep508", text)) for text in texts])
    names = [text for text in settings.entries("exclude-dependencies") if not isinstance(text, Table)]
    excluded = {canonical(name.value) for name in names}
    install.contents.requirements = [line for line in install.contents.requirements if line.name not in excluded]


class _LineSources:
    """Adds a project's lines, each with the source that [tool.uv.sources] gives it."""

    def __init__(self, install: Install, workspace: Workspace) -> None:
        self._install = install
        self._workspace = workspace
        self._source_tables: dict[str, dict[str, tuple[Table, str]]] = {}

    def add_project(self, project: Project, selection: Selection) -> None:
        """Adds the lines that the project has for these extras and groups."""
        entries = project.entries(selection.extras, selection.groups)
        active = selection._replace(
            extras=tuple({entry.extra for entry in entries}.union(selection.extras)),
            groups=tuple({entry.group for entry in entries}.union(selection.groups)),
        )
        for entry in entries:
            line = peek(entry)
            source = self._source_of(line.name, project, active) if line else None
            if line and source is not None:
                self._add_from(source, line, entry, project)
            else:
                self._install.add("pip", text_of(entry), entry)
        project.add_dynamic(self._install, selection.extras)
        for line in self._install.contents.requirements:  # A requirements file's lines have sources too.
            if line.place not in self._install.layout.entries:
                source = self._source_of(line.name, project, active)
                if source is not None and "index" in source:
                    self._pin(line.name, source, project)

    def add_folder(self, folder: str, extras: frozenset[str]) -> None:
        """Adds the lines of another project, which a line points to."""
        project = local_project(self._install, folder, extras)
        if project:
            self.add_project(project, Selection(extras=tuple(sorted(extras))))

    def _source_of(self, name: str, project: Project, active: Selection) -> Table | None:
        """The source that holds for a package on this platform, with these extras and groups."""
        if project.root.file not in self._source_tables:
            tables = [root.table("tool", "uv", "sources") for root in (self._workspace.top, project.root)]
            by_name = {canonical(key): (table, key) for table in tables for key in table}
            self._source_tables[project.root.file] = by_name
        if name not in self._source_tables[project.root.file]:
            return None
        table, key = self._source_tables[project.root.file][name]
        for source in table.tables(key):
            is_for_extra = canonical(source.string("extra")) in ("", *active.extras)
            is_for_group = canonical(source.string("group")) in ("", *active.groups)
            if is_for_extra and is_for_group and self._marker_holds(source, active):
                return source
        return None

    def _marker_holds(self, source: Table, active: Selection) -> bool:
        return self._install.applies(with_extras(source.string("marker"), active.extras), source.place)

    def _add_from(self, source: Table, line: Requirement, entry: Entry, project: Project) -> None:
        """Adds a line that has a source."""
        address = source.string("url") or source.string("path")
        if "git" in source:
            address = "git+" + source.string("git").removeprefix("git+")
        if source.flag("workspace") or ("path" in source and not address.endswith(".whl")):
            folder = beside(source.file, address) if address else self._workspace.members.get(line.name, "")
            if not folder:
                self._install.contents.unnamed.append(line.text)
            elif self._install.applies(line.marker, entry.value.place):
                self.add_folder(folder, line.extras)
            return
        added = self._install.add("pip", text_of(entry), entry)
        if added and address:
            self._install.amend(at_address(added, address))
        elif "index" in source:
            self._pin(line.name, source, project)

    def _pin(self, name: str, source: Table, project: Project) -> None:
        """Notes the one index that a package comes from."""
        wanted = source.string("index")
        index = project.uv_indexes.get(wanted) or self._workspace.indexes.get(wanted)
        if index is None:
            raise source.error("index", f"names the index {wanted!r}, which no [[tool.uv.index]] declares")
        self._install.contents.sources[name] = index.string("url")
        self._install.layout.sources[name] = source
        if index.string("format") == "flat":
            self._install.contents.link_pages.append(index.string("url"))
