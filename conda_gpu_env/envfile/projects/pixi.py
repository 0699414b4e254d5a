"""A pixi.toml, or pixi's tables in a pyproject.toml, as pixi installs it."""

from __future__ import annotations

import os
from collections.abc import Iterator

from ...activation.frameworks import FRAMEWORKS
from ...activation.packages.environment import canonical
from ...activation.reading.versions import numbers
from ...rules.requirement import at_address
from ...text.documents import Document
from ..model import EnvFile, channel_name
from ..toml_tree import Table, Text
from .install import Install, beside, python_constraint
from .layout import Entry
from .pixi_workspace import (
    DEFAULT_ENVIRONMENT,
    Feature,
    Platform,
    Workspace,
    declared_cuda,
    not_for_platform,
    selection_label,
)
from .standard import local_project, text_of

# Of two lines for one package in a feature, the one in the later table holds.
_CONDA_TABLES = ("dependencies", "host-dependencies", "build-dependencies")


def pixi_installs(document: Document, root: Table, pixi: Table, platform: str) -> Iterator[EnvFile]:
    """Yields each environment that is for the platform, the default one first. `pixi` holds pixi's tables."""
    workspace = Workspace(root, pixi)
    is_empty = True
    for environment in dict.fromkeys([DEFAULT_ENVIRONMENT, *pixi.table("environments")]):
        features = workspace.features_of(environment)
        platforms = workspace.platforms_of(features, platform)
        for own in platforms:
            label = selection_label(environment)
            if own is not platforms[0]:
                label = f"the environment {environment} on the platform {own.name}"
            install = Install(document, root, platform, "pixi", label)
            _Environment(install, workspace, features, own).fill()
            is_empty = False
            yield install.contents
    if is_empty:
        raise not_for_platform(document.path, platform, [own.subdir for own in workspace.platforms])


class _Environment:
    """Reads one environment on one platform."""

    def __init__(self, install: Install, workspace: Workspace, features: list[Feature], platform: Platform) -> None:
        self._install = install
        self._workspace = workspace
        self._features = features
        self._platform = platform

    def fill(self) -> None:
        """Adds the environment's lines, channels and indexes."""
        contents = self._install.contents
        contents.installer = "conda"
        contents.channels = self._channels()
        contents.exclude_newer = self._workspace.settings.scalar("exclude-newer")
        self._note_layout()
        self._add_system_cuda()
        for feature in self._features:
            self._add_conda_lines(feature)
        project = self._workspace.project
        if project and not any(line.name == "python" for line in contents.requirements):
            contents.python = python_constraint(project.table, "requires-python")
        for feature in self._features:
            self._add_pypi_lines(feature)
        self._add_pypi_options()
        self._leave_to_conda()

    def _note_layout(self) -> None:
        layout = self._install.layout
        platforms = self._workspace.platforms
        with_lines = [feature for feature in self._features if feature.name or "dependencies" in feature.table]
        layout.feature = with_lines[0].table.path if with_lines else self._workspace.pixi.path
        if any(platform is not self._platform for platform in platforms):
            layout.target = self._platform.name
        if any(isinstance(platform.entry, Table) for platform in platforms):
            layout.platform_entry = self._platform.entry

    def _channels(self) -> list[str]:
        """The channels in the order in which they are searched: by priority, and the features' before the others."""
        ranked = []
        for table in (*(feature.table for feature in self._features), self._workspace.settings):
            for entry in table.entries("channels"):
                if isinstance(entry, Text):
                    ranked.append((0, entry.value))
                elif entry.scalar("priority").lstrip("-").isdecimal():
                    ranked.append((-int(entry.scalar("priority")), entry.string("channel")))
                else:
                    ranked.append((0, entry.string("channel")))
        ranked.sort(key=lambda channel: channel[0])
        return list(dict.fromkeys(channel_name(name) for _, name in ranked))

    def _add_system_cuda(self) -> None:
        """Notes the highest CUDA that the platform or a feature declares."""
        tables = [feature.table.table("system-requirements") for feature in self._features]
        tables.append(self._workspace.settings.table("system-requirements"))
        if isinstance(self._platform.entry, Table):
            tables.append(self._platform.entry)
        highest = max(tables, key=lambda table: numbers(declared_cuda(table)))
        self._install.contents.system_cuda = declared_cuda(highest)
        if declared_cuda(highest):
            self._install.layout.cuda_requirement = highest

    def _lines(self, feature: Feature, *table_names: str) -> Iterator[tuple[str, Entry]]:
        """A feature's keys in these tables. A target's line takes the place of an earlier one for its package."""
        targets = feature.table.table("target")
        parents = [feature.table, *(targets.table(name) for name in targets if self._platform.is_named(name))]
        by_name = {}
        for table in (parent.table(name) for parent in parents for name in table_names):
            for key in table:
                value = table.table(key) if table.is_table(key) else table.text(key)
                assert value is not None
                by_name[canonical(key)] = key, Entry("pixi", value, feature=feature.table.path)
        yield from by_name.values()

    def _add_conda_lines(self, feature: Feature) -> None:
        for key, entry in self._lines(feature, *_CONDA_TABLES):
            self._add_conda_line(key, entry, installs=True)
        for key, entry in self._lines(feature, "constraints"):
            self._add_conda_line(key, entry, installs=False)

    def _add_conda_line(self, key: str, entry: Entry, *, installs: bool) -> None:
        value = entry.value
        if isinstance(value, Table) and value.flag("workspace"):
            shared = self._workspace.settings.table("dependencies").entries(key)
            if not shared:
                raise value.error("workspace", f"takes {key} from [workspace.dependencies], which lacks it")
            value = shared[0]
            entry = entry._replace(value=value)
        if isinstance(value, Text):
            self._install.add("conda", _conda_spec(key, value.value.strip()), entry, installs=installs)
            return
        address = value.string("url") or value.string("path") or value.string("git")
        if address.endswith((".conda", ".tar.bz2")):
            self._install.add("conda", address, entry, installs=installs)
        elif address:
            self._install.contents.unnamed.append(address)
        else:
            channel = f"{value.string('channel')}::" if value.string("channel") else ""
            spec = _conda_spec(key, value.string("version").replace(" ", ""), value.string("build"))
            self._install.add("conda", channel + spec, entry, installs=installs)

    def _add_pypi_lines(self, feature: Feature) -> None:
        """Adds a feature's PyPI packages. In a pyproject.toml, an extra or a group is a feature of its name."""
        project = self._workspace.project
        is_default = feature.table is self._workspace.pixi
        if project and (is_default or feature.name):
            names = [canonical(feature.name)] if feature.name else []
            self._add_entries(project.entries(extras=names, groups=names, main=is_default), feature)
            if is_default:
                project.add_dynamic(self._install, extras=())
        for key, entry in self._lines(feature, "pypi-dependencies"):
            self._add_pypi_line(key, entry, feature)

    def _add_entries(self, entries: list[Entry], feature: Feature) -> None:
        for entry in entries:
            if entry.value.place not in self._install.layout.entries:
                self._install.add("pip", text_of(entry), entry._replace(feature=feature.table.path))

    def _add_pypi_line(self, key: str, entry: Entry, feature: Feature) -> None:
        value = entry.value
        address = ""
        if isinstance(value, Table):
            address = value.string("url") or value.string("path")
            if "path" in value and not address.endswith(".whl"):
                self._add_folder(beside(value.file, address), value.strings("extras"), feature)
                return
            if "git" in value:
                address = "git+" + value.string("git").removeprefix("git+")
        line = self._install.add("pip", _pip_spec(key, value), entry)
        if line and address:
            self._install.amend(at_address(line, address))
        elif line and isinstance(value, Table) and "index" in value:
            self._install.contents.sources[line.name] = value.string("index")
            self._install.layout.sources[line.name] = value

    def _add_folder(self, folder: str, extras: list[str], feature: Feature) -> None:
        """Adds the lines of a project that is installed from a folder, which is often the manifest's own."""
        names = frozenset(map(canonical, extras))
        project = self._workspace.project
        if not project or os.path.abspath(folder) != os.path.abspath(beside(project.root.file, "")):
            project = local_project(self._install, folder, names)
        if project:
            self._add_entries(project.entries(sorted(names)), feature)

    def _add_pypi_options(self) -> None:
        tables = [feature.table.table("pypi-options") for feature in self._features]
        tables.append(self._workspace.settings.table("pypi-options"))
        strategies = [table.string("index-strategy") for table in tables]
        self._install.contents.first_index_wins = next(filter(None, strategies), "") in ("", "first-index")
        overrides = []
        for table in tables:
            for url in table.texts("extra-index-urls"):
                self._install.add_index(url)
            for page in table.tables("find-links"):
                for url in (*page.texts("url"), *page.texts("path")):
                    self._install.add_index(url, is_page_of_links=True)
            overridden = table.table("dependency-overrides")
            for key in overridden:
                overrides += [(_pip_spec(key, value), Entry("pixi", value)) for value in overridden.entries(key)]
        for table in tables:
            for url in table.texts("index-url"):
                self._install.add_index(url, replaces_pypi=True)
        self._install.override(overrides)

    def _leave_to_conda(self) -> None:
        """Makes a mere limit of each line for PyPI whose package conda installs, because pixi then takes conda's."""
        lines = self._install.contents.requirements
        by_conda = {line.name for line in lines if line.installer == "conda" and line.installs}
        for framework in FRAMEWORKS.values():
            if not by_conda.isdisjoint((*framework.conda_names[:1], *framework.conda_switches)):
                by_conda.add(framework.pip_names[0])
        for position, line in enumerate(lines):
            if line.installer == "pip" and line.name in by_conda and not line.url:
                lines[position] = line._replace(installs=False)


def _conda_spec(name: str, version: str, build: str = "") -> str:
    if build:
        return f"{name} {version or '*'} {build}"
    return name if version in ("", "*") else f"{name} {version}"


def _pip_spec(name: str, value: Text | Table) -> str:
    if isinstance(value, Text):
        version, extras, marker = value.value.strip(), [], ""
    else:
        version, extras, marker = value.string("version"), value.strings("extras"), value.string("env-markers")
    if version[:1].isdecimal():  # pixi refuses this, and says to write ==.
        version = f"=={version}"
    spec = name + (f"[{','.join(extras)}]" if extras else "") + ("" if version == "*" else version)
    return f"{spec}; {marker}" if marker else spec
