"""What a file asks for. This reads an environment.yml itself, and hands each other kind to its reader."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..cures import Installer
from ..errors import InputError
from ..rules.requirement import Location
from ..text.documents import Document
from .kinds import kind_of
from .limits import MAX_INCLUDES, MAX_LINES, MAX_SPEC
from .lines import LineReader
from .model import EnvFile, PackageIndex, channel_name

if TYPE_CHECKING:
    from .yaml_tree import Node

__all__ = ["MAX_INCLUDES", "MAX_LINES", "MAX_SPEC", "EnvFile", "PackageIndex", "read_env_file", "reread"]

# How conda-lock and conda-devenv keep a line to some platforms: "# [linux]" or "# [not win or osx]".
_COMMENT_SELECTOR = re.compile(
    r"[ \t]+#[ \t]*\[(?P<negation>not )?(?P<systems>(?:(?:linux|unix|win|osx)(?:64)?(?: or )?){1,4})\]"
)
# Keys that keep their entry to one operating system, as in "sel(linux): cudnn".
_KEY_SELECTORS = {"sel(linux)": "linux", "sel(unix)": "linux", "sel(win)": "win"}


def read_env_file(document: Document, platform: str) -> EnvFile:
    """Reads a file of any kind that is known, without the lines that it keeps to other platforms."""
    kind = kind_of(document)
    # Each kind's parser is slow to import, so only the one that is needed is.
    if kind == "manifest":
        from .projects.manifest import read_manifest

        return read_manifest(document, platform)
    if kind == "uv.lock":
        from .projects.uv_lock import read_uv_lock

        return read_uv_lock(document, platform)
    if kind == "pixi.lock":
        from .projects.pixi_lock import read_pixi_lock

        return read_pixi_lock(document, platform)
    env_file = EnvFile(document, installer="pip" if kind == "requirements" else "conda", platform=platform)
    if kind == "environment":
        _EnvironmentReader(env_file).read_environment()
    else:
        LineReader(env_file).read_lines(document, env_file.installer, installs=True)
    return env_file


def reread(contents: EnvFile, text: str) -> EnvFile:
    """What the file would ask for, in the same selection, if it had this text."""
    again = read_env_file(contents.document._replace(text=text), contents.platform)
    return next((each for each in again.selections() if each.selection == contents.selection), again)


class _EnvironmentReader:
    """Fills in an EnvFile from YAML."""

    def __init__(self, env_file: EnvFile) -> None:
        self._env_file = env_file
        self._platform = env_file.platform
        self._path = env_file.document.path
        self._lines = LineReader(env_file)

    def read_environment(self) -> None:
        """Reads the file as an environment.yml."""
        sections = self._top_level_sections()
        if "dependencies" not in sections:
            raise InputError(f"{self._path} is not an environment file: it has no 'dependencies:' at its top level")
        self._env_file.dependencies = sections["dependencies"]
        if "channels" in sections:
            self._env_file.channels = [channel_name(node.value) for node in sections["channels"].items]
        for entry in self._entries(sections["dependencies"], "dependencies"):
            if entry.kind == "scalar":
                self._add_scalar("conda", entry)
            for key, value in entry.pairs():
                self._read_subsection(key, value)

    def _top_level_sections(self) -> dict[str, Node]:
        from .yaml_tree import read_yaml

        root = read_yaml(self._env_file.document)
        if not root or root.kind != "map":
            return {}
        sections: dict[str, Node] = {}
        for key, value in root.pairs():
            if key.value in sections:
                raise InputError(f"{self._path}:{key.line}: malformed YAML: {key.value!r} is given twice")
            sections[key.value] = value
        return sections

    def _read_subsection(self, key: Node, value: Node) -> None:
        """Reads an entry of `dependencies` that has a key, which is either "pip" or a selector."""
        if key.value.lower() == "pip":
            for entry in self._entries(value, "pip"):
                self._add_scalar("pip", entry)
                self._env_file.pip_list = value
        elif not key.value.startswith("sel("):
            raise InputError(f"{self._path}:{key.line}: {key.value + ':'!r} is neither a package nor a 'pip:' list")
        elif key.value in _KEY_SELECTORS and self._platform.startswith(_KEY_SELECTORS[key.value]):
            self._add_scalar("conda", value)

    def _entries(self, node: Node, name: str) -> Iterator[Node]:
        """The entries of the named list that are not empty, with those of any list inside it."""
        if node.kind != "list" and not node.empty:
            raise InputError(f"{self._path}:{node.line}: '{name}:' must hold a list, each entry after '- '")
        for item in node.items:
            if item.kind == "list":
                yield from self._entries(item, name)
            elif not item.empty:
                yield item

    def _add_scalar(self, installer: Installer, node: Node) -> None:
        """Adds one entry of a YAML list."""
        if node.kind != "scalar":
            raise InputError(f"{self._path}:{node.line}: expected a package here; quote one that holds ': '")
        if re.search(r"\s-\s", node.value):  # YAML has joined the next line, with its dash, to this one.
            raise InputError(f"{self._path}:{node.line + 1}: malformed YAML: this entry is indented more than the last")
        if self._is_for_this_platform(node):
            location = Location(self._path, line=node.line, start=node.start, end=node.end)
            self._lines.add(installer, node.value.strip(), location, installs=True)

    def _is_for_this_platform(self, node: Node) -> bool:
        """Whether the selector in the comment after an entry, if it has one, takes in this platform."""
        selector = _COMMENT_SELECTOR.match(self._env_file.document.text, node.end)
        if not selector:
            return True
        system = self._platform.partition("-")[0]
        is_named = system in selector["systems"].replace("unix", "linux")
        return not is_named if selector["negation"] else is_named
