"""Gathers the lines of each way to install a project."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Sequence

from ...activation.reading.files import read_bytes
from ...cures import Installer
from ...errors import InputError
from ...rules.constraint import ANY, Constraint, satisfiable
from ...rules.markers import marker_holds_for
from ...rules.requirement import Location, Requirement
from ...text.documents import Document
from ...text.encoding import decode_leniently
from ..limits import MAX_LINES_OF_ALL_SELECTIONS, MAX_SELECTIONS, MAX_SPEC
from ..lines import LineReader
from ..model import EnvFile, PackageIndex, Tool
from ..toml_tree import Table, Text
from .layout import Entry, Layout

_PYTHON_VERSION_FILE = re.compile(r"^\s*(?:cpython[-@]?|python)?(3\.\d+)", re.MULTILINE)


class Install:
    """One selection of a manifest, while it is being read."""

    def __init__(self, document: Document, root: Table, platform: str, tool: Tool, selection: str) -> None:
        self.layout = Layout(root)
        self.contents = EnvFile(document, platform=platform, tool=tool, layout=self.layout, selection=selection)
        self.lines = LineReader(self.contents)
        self.local_projects: set[tuple[str, frozenset[str]]] = set()  # each folder that was read, with its extras
        self._addresses: set[str] = set()

    def add(self, installer: Installer, text: str, entry: Entry, *, installs: bool = True) -> Requirement | None:
        """Adds a line, and returns it unless it names no package. `text` is in the installer's own notation."""
        requirements = self.contents.requirements
        count = len(requirements)
        place = entry.value.place
        if not text.strip() or text.lstrip().startswith("-"):
            raise InputError(f"{place.path}:{place.line}: {text!r} is not a requirement")
        self.lines.add(installer, " ".join(text.split()), place, installs=installs)
        self.layout.entries[place] = entry
        return requirements[-1] if len(requirements) > count else None

    def amend(self, line: Requirement) -> None:
        """Puts this line in the place of the one that was added last."""
        self.contents.requirements[-1] = line

    def add_index(self, url: Text, *, replaces_pypi: bool = False, is_page_of_links: bool = False) -> None:
        """Adds an index that serves any package, unless it is there already."""
        address = url.value.strip()
        if address not in self._addresses:
            self._addresses.add(address)
            self.contents.indexes.append(PackageIndex(address, replaces_pypi=replaces_pypi))
            self.layout.index_urls.append(url)
            if is_page_of_links:
                self.contents.link_pages.append(address)

    def override(self, overrides: Sequence[tuple[str, Entry]]) -> None:
        """Has these lines for pip take the place of every other line for their packages."""
        requirements = self.contents.requirements
        count = len(requirements)
        for text, entry in overrides:
            self.add("pip", text, entry, installs=False)
        installed = {line.name for line in requirements[:count] if line.installer == "pip" and line.installs}
        self.contents.overrides = [line._replace(installs=line.name in installed) for line in requirements[count:]]
        names = {line.name for line in self.contents.overrides}
        kept = [line for line in requirements[:count] if line.installer != "pip" or line.name not in names]
        requirements[:] = kept + self.contents.overrides

    def applies(self, marker: str, place: Location) -> bool:
        """Whether a marker holds on this platform, for one of the Pythons that the project allows."""
        try:
            return marker_holds_for(marker, self.contents.platform, self.contents.python)
        except ValueError as error:
            raise InputError(f"{place.path}:{place.line}: {error}") from None


def joined(installs: Iterable[EnvFile]) -> EnvFile:
    """The first selection, which then holds the others. Raises InputError as soon as they pass a limit."""
    selections: list[EnvFile] = []
    line_count = 0
    for contents in installs:
        selections.append(contents)
        line_count += len(contents.locked.packages if contents.locked else contents.requirements)
        path = contents.document.path
        if len(selections) > MAX_SELECTIONS:
            raise InputError(f"{path} has over {MAX_SELECTIONS} extras, groups and environments, which no project has")
        if line_count > MAX_LINES_OF_ALL_SELECTIONS:
            limit = f"{MAX_LINES_OF_ALL_SELECTIONS:,}"
            raise InputError(f"{path} has over {limit} entries in all its extras, groups and environments together")
    first = selections[0]
    first.others = selections[1:]
    return first


def python_constraint(table: Table, key: str) -> Constraint:
    """The Pythons that a key such as requires-python allows."""
    written = table.string(key)
    if len(written) > MAX_SPEC:
        raise table.error(key, f"has over {MAX_SPEC:,} characters")
    # uv reads >=3.8.* as >=3.8, and a bare version as its series.
    specifiers = re.sub(r"([<>]=?\s*[\d.]*\d)\.\*", r"\1", written).replace(" ", "")
    if re.fullmatch(r"[\d.]*\d", specifiers):
        specifiers = f"=={specifiers}.*"
    try:
        return ANY if specifiers == "*" else Constraint.from_pip(specifiers)
    except ValueError as error:
        raise table.error(key, f"can't be read: {error}") from None


def with_chosen_python(allowed: Constraint, path: str) -> Constraint:
    """The allowed Pythons, narrowed to the one that a .python-version beside the file names, if it is among them."""
    content = read_bytes(beside(path, ".python-version"))
    found = _PYTHON_VERSION_FILE.search(decode_leniently(content))
    if not found:
        return allowed
    narrowed = allowed.both(Constraint.from_pip(f"=={found[1]}.*"))
    return narrowed if satisfiable(narrowed) else allowed


def beside(path: str, name: str) -> str:
    """The path of something in the same folder as the file. Nothing is beside standard input."""
    return os.path.join(os.devnull if path == "-" else os.path.dirname(path), name)
