"""A pyproject.toml as Poetry installs it."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ...activation.packages.environment import canonical
from ...errors import InputError
from ...rules.constraint import ANY, Constraint
from ...rules.markers import with_extras
from ...rules.requirement import at_address
from ...text.documents import Document
from ..limits import MAX_SPEC
from ..model import EnvFile
from ..toml_tree import Table, Text
from .install import Install, beside, python_constraint
from .layout import Entry
from .poetry_versions import alternatives, python_marker
from .selection import Selection
from .standard import Project, local_project, text_of
from .variants import variant_of_index

# Poetry asks these sources only for what no other has.
_LAST_RESORTS = ("supplemental", "secondary")


def poetry_installs(document: Document, root: Table, platform: str) -> Iterator[EnvFile]:
    """Yields each selection of the project, the default one first."""
    poetry = _Poetry(root)
    for selection in poetry.selections():
        install = Install(document, root, platform, "poetry", selection.label)
        poetry.fill(install, selection)
        yield install.contents


class _Poetry:
    """Poetry's tables. Since Poetry 2, [project] may list the dependencies, and those tables then only add to them."""

    def __init__(self, root: Table) -> None:
        self._project = Project(root)
        self._settings = root.table("tool", "poetry")
        self._main = self._settings.table("dependencies")
        groups = self._settings.table("group")
        self._groups = {canonical(name): groups.table(name) for name in groups}
        extras = self._settings.table("extras")
        self._extras = {canonical(name): set(map(canonical, extras.strings(name))) for name in extras}
        self._sources = {source.string("name").lower(): source for source in self._settings.tables("source")}

    def selections(self) -> Iterator[Selection]:
        """The default install, which has each group that is not optional, and then each extra and optional group."""
        groups = list(dict.fromkeys([*self._groups, *self._project.groups]))
        optional = [name for name in groups if name in self._groups and self._groups[name].flag("optional")]
        default = tuple(name for name in groups if name not in optional)
        yield Selection(groups=default)
        for extra in dict.fromkeys([*self._project.extras, *self._extras]):
            served = [group for group in optional if self._serves_extra(group, extra)]
            yield Selection(f"the extra {extra}", extras=(extra,), groups=(*default, *served))
        for group in optional:
            yield Selection(f"the group {group}", groups=(*default, group))

    def _serves_extra(self, group: str, extra: str) -> bool:
        """Whether an optional group has a line whose marker names the extra. Such a pair is installed together."""
        lines = _dependencies(self._groups[group].table("dependencies"))
        markers = [value.string("markers") for _, value in lines if isinstance(value, Table)]
        return any(with_extras(marker, [extra]) != with_extras(marker, []) for marker in markers)

    def fill(self, install: Install, selection: Selection) -> None:
        """Adds the selection's lines, and their indexes."""
        install.contents.python = python_constraint(self._project.table, "requires-python").both(self._python())
        for entry in self._project.entries(selection.extras, selection.groups):
            install.add("pip", text_of(entry), entry)
        listed = {line.name for line in install.contents.requirements}
        only_adds_to_project = "dependencies" in self._project.table
        in_extras = {name for extra in selection.extras for name in self._extras.get(extra, ())}
        for key, value in _dependencies(self._main):
            name = canonical(key)
            is_optional = isinstance(value, Table) and value.flag("optional")
            is_wanted = not only_adds_to_project and (name in in_extras or not is_optional)
            if name in listed or is_wanted:
                self._add(install, key, Entry("poetry", value), selection, installs=name not in listed)
        tables = {name: self._groups[name].table("dependencies") for name in selection.groups if name in self._groups}
        for group, table in (*tables.items(), ("dev", self._settings.table("dev-dependencies"))):
            for key, value in _dependencies(table):
                self._add(install, key, Entry("poetry", value, group=group), selection, installs=True)
        self._add_indexes(install)

    def _python(self) -> Constraint:
        written = self._main.text("python")
        if written is None:
            return ANY
        entry = Entry("poetry", written)
        return _either(entry, _choices(entry, written.value))

    def _add(self, install: Install, key: str, entry: Entry, selection: Selection, *, installs: bool) -> None:
        """Adds one of the constraints that a key of a table of dependencies holds."""
        details = entry.value if isinstance(entry.value, Table) else Table(entry.value.place.path, (), {})
        written = entry.value.value if isinstance(entry.value, Text) else details.string("version")
        marker = with_extras(_marker(details), selection.extras)
        if not install.applies(marker, entry.value.place):
            return
        if "extra" in details.string("markers"):
            marker = ""  # It has been decided, and the review knows of no extra.
        extras = details.strings("extras")
        address = details.string("url") or details.string("path") or details.string("file")
        if "path" in details and not address.endswith(".whl"):
            _add_folder(install, beside(details.file, address), frozenset(map(canonical, extras)))
            return
        if "git" in details:
            address = "git+" + details.string("git").removeprefix("git+")
        choices = _choices(entry, written)
        # PEP 508 has no alternatives, so the text has only the last of them.
        text = key + (f"[{','.join(extras)}]" if extras else "") + ",".join(choices[-1])
        line = install.add("pip", f"{text}; {marker}" if marker else text, entry, installs=installs)
        if line and address:
            install.amend(at_address(line, address))
        elif line and len(choices) > 1:
            install.amend(line._replace(version=_either(entry, choices)))
        source = self._sources.get(details.string("source").lower())
        if line and source is not None and "url" in source:
            install.contents.sources[line.name] = source.string("url")
            install.layout.sources[line.name] = details

    def _add_indexes(self, install: Install) -> None:
        """Adds the sources that serve any package. The first of them takes PyPI's place, unless PyPI is listed too."""
        replaces_pypi = "pypi" not in self._sources
        for source in self._sources.values():
            url = source.text("url")
            priority = "secondary" if source.flag("secondary") else source.string("priority")
            if url is None or priority == "explicit":
                continue
            variant = variant_of_index(url.value)
            if priority not in _LAST_RESORTS:
                # Before Poetry 1.5 such a source did not shut PyPI out, and PyTorch's alone can serve no project.
                install.add_index(url, replaces_pypi=replaces_pypi and not variant)
                replaces_pypi = replaces_pypi and bool(variant)
            elif not variant:
                install.add_index(url)
            else:
                for line in install.contents.requirements:
                    if line.build == variant:
                        install.contents.sources.setdefault(line.name, url.value)


def _dependencies(table: Table) -> Iterator[tuple[str, Text | Table]]:
    """Each package's key with each of its constraints, of which it may have a list."""
    for key in table:
        if key.lower() != "python":
            for value in table.entries(key):
                yield key, value


def _add_folder(install: Install, folder: str, extras: frozenset[str]) -> None:
    project = local_project(install, folder, extras)
    for entry in project.entries(sorted(extras)) if project else ():
        install.add("pip", text_of(entry), entry)


def _marker(details: Table) -> str:
    """The marker that the keys `markers`, `python` and `platform` amount to."""
    try:
        parts = [details.string("markers"), python_marker(details.string("python"))]
    except ValueError as error:
        raise details.error("python", f"can't be read: {error}") from None
    if platforms := re.findall(r"\w+", details.string("platform")):
        operator, joint = ("!=", " and ") if details.string("platform").startswith("!=") else ("==", " or ")
        parts.append(joint.join(f"sys_platform {operator} '{platform}'" for platform in platforms))
    parts = [part for part in parts if part]
    return parts[0] if len(parts) == 1 else " and ".join(f"({part})" for part in parts)


def _choices(entry: Entry, written: str) -> list[list[str]]:
    """The clauses of each alternative that a constraint allows."""
    place = entry.value.place
    if len(written) > MAX_SPEC:
        raise InputError(f"{place.path}:{place.line}: an entry of over {MAX_SPEC:,} characters")
    try:
        return alternatives(written)
    except ValueError as error:
        raise InputError(f"{place.path}:{place.line}: {error}") from None


def _either(entry: Entry, choices: list[list[str]]) -> Constraint:
    """The constraint that allows what any of the alternatives allows."""
    try:
        without_tags = [re.sub(r"\+[\w.]+", "", ",".join(clauses)) for clauses in choices]
        return Constraint(tuple(Constraint.from_pip(text).alternatives[0] for text in without_tags))
    except ValueError as error:
        place = entry.value.place
        raise InputError(f"{place.path}:{place.line}: {error}") from None
