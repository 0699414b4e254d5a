"""What an environment.yml, a requirements.txt or a `conda list` export asks for."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ..cures import Installer
from ..errors import InputError
from ..rules.requirement import Location, Requirement, parse
from ..text.documents import Document, read_document

if TYPE_CHECKING:
    from .yaml_tree import Node

MAX_LINES = 20_000
MAX_SPEC = 2_000  # characters, hashes aside
MAX_INCLUDES = 50

_OPTION = re.compile(r"(--[a-z-]+|-[a-zA-Z])[\s=]*(.*)", re.DOTALL)
_INDEXES = {"-i": True, "--index-url": True, "--extra-index-url": False, "-f": False, "--find-links": False}
_INCLUDES = {"-r": True, "--requirement": True, "-c": False, "--constraint": False}
_LOGICAL_LINE = re.compile(r"((?:\\(?:\r\n|\n|\r)|[^\r\n])*)(?:\r\n|\n|\r|$)")
# Lines that only conda reads. A lone name=version is as likely to be a slip in a file for pip.
_CONDA_LIST = re.compile(r"^(?:@EXPLICIT|[\w.-]+=[\w.+!]+=[\w.]+|(?:python|cudatoolkit)=[0-9.*]+)\s*$", re.MULTILINE)
# How conda-lock and conda-devenv keep a line to some platforms.
_COMMENT_SELECTOR = re.compile(r"[ \t]+#[ \t]*\[(not )?((?:(?:linux|unix|win|osx)(?:64)?(?: or )?){1,4})\]")
_SELECTORS = {"sel(linux)": "linux", "sel(unix)": "linux", "sel(win)": "win"}


@dataclass
class EnvFile:
    document: Document
    installer: Installer = "pip"  # whose lines the file holds at its top level
    requirements: list[Requirement] = field(default_factory=list)
    indexes: list[tuple[str, bool]] = field(default_factory=list)  # each address, and whether it replaces PyPI
    channels: list[str] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)  # included files that are not here
    hashed: bool = False
    dependencies: Node | None = None  # in YAML, the lists that new lines go into
    pip_list: Node | None = None
    unnamed: list[str] = field(default_factory=list)  # paths, repositories and any other text that names no package


def read_env_file(document: Document, platform: str) -> EnvFile:
    reader = _Reader(EnvFile(document), platform)
    named_yaml = document.path.lower().endswith((".yml", ".yaml"))
    if named_yaml or re.search(r"""(?:^|[\r{])[ \t]*["']?dependencies["']?[ \t]*:""", document.text, re.MULTILINE):
        reader.read_environment()
    else:
        reader.contents.installer = "conda" if _CONDA_LIST.search(document.text) else "pip"
        reader.read_lines(document, reader.contents.installer, installs=True)
    return reader.contents


class _Reader:
    def __init__(self, contents: EnvFile, platform: str) -> None:
        self.contents, self.platform = contents, platform
        self.path = contents.document.path
        self.seen = {os.path.realpath(self.path)}

    def read_environment(self) -> None:
        from .yaml_tree import read_yaml

        root = read_yaml(self.contents.document)
        sections: dict[str, Node] = {}
        for key, value in root.pairs() if root and root.kind == "map" else ():
            if key.value in sections:
                raise InputError(f"{self.path}:{key.line}: malformed YAML: {key.value!r} is given twice")
            sections[key.value] = value
        if "dependencies" not in sections:
            raise InputError(f"{self.path} is not an environment file: it has no 'dependencies:' at its top level")
        self.contents.installer = "conda"
        self.contents.dependencies = sections["dependencies"]
        self.contents.channels = [node.value.lower() for node in getattr(sections.get("channels"), "items", ())]
        for item in self._items(sections["dependencies"], "dependencies"):
            if item.kind == "scalar":
                self._add_scalar("conda", item)
            for key, value in item.pairs():
                self._read_section(key, value)

    def _read_section(self, key: Node, value: Node) -> None:
        if key.value.lower() == "pip":
            for item in self._items(value, "pip"):
                self._add_scalar("pip", item)
                self.contents.pip_list = value
        elif not key.value.startswith("sel("):
            raise InputError(f"{self.path}:{key.line}: {key.value + ':'!r} is neither a package nor a 'pip:' list")
        elif self.platform.startswith(_SELECTORS.get(key.value, "no platform")):
            self._add_scalar("conda", value)

    def _items(self, node: Node, name: str) -> Iterator[Node]:
        if node.kind != "list" and not node.empty:
            raise InputError(f"{self.path}:{node.line}: '{name}:' must hold a list, each entry after '- '")
        for item in node.items:
            if item.kind == "list":
                yield from self._items(item, name)
            elif not item.empty:
                yield item

    def _add_scalar(self, installer: Installer, node: Node) -> None:
        if node.kind != "scalar":
            raise InputError(f"{self.path}:{node.line}: expected a package here; quote one that holds ': '")
        if re.search(r"\s-\s", node.value):
            raise InputError(f"{self.path}:{node.line + 1}: malformed YAML: this entry is indented more than the last")
        selector = _COMMENT_SELECTOR.match(self.contents.document.text, node.end)
        if selector and (self.platform.partition("-")[0] in selector[2].replace("unix", "linux")) == bool(selector[1]):
            return
        self._add(installer, node.value.strip(), Location(self.path, node.line, node.start, node.end), installs=True)

    def read_lines(self, document: Document, installer: Installer, installs: bool) -> None:
        number, entries = 1, 0
        for line in _LOGICAL_LINE.finditer(document.text):
            content = re.split(r"(?:^|\s)#", line[1], maxsplit=1)[0]
            text, joins = re.subn(r"\\(?:\r\n|\n|\r)", " ", content.strip())
            if text and text != "@EXPLICIT":
                entries += 1
                if entries > MAX_LINES:
                    raise InputError(f"{document.path} has over {MAX_LINES:,} entries, which no environment has")
                start = line.start() + len(content) - len(content.lstrip())
                self._add(
                    installer, text, Location(document.path, number, start, start + len(content.strip())), installs
                )
            number += 1 + joins

    def _add(self, installer: Installer, text: str, place: Location, installs: bool) -> None:
        if installer == "pip" and "--hash" in text:
            self.contents.hashed, text = True, text.partition("--hash")[0].strip()
        if len(text) > MAX_SPEC:
            raise InputError(f"{place.path}:{place.line}: an entry of over {MAX_SPEC:,} characters")
        if installer == "pip" and text.startswith("-"):  # pip ignores an index that follows a package on its line
            for option in filter(None, map(_OPTION.fullmatch, re.split(r"\s(?=-)", text))):
                self._obey(option[1], option[2].strip("\"' "), place)
            return
        try:
            requirement = parse(installer, text)
        except ValueError as error:
            raise InputError(f"{place.path}:{place.line}: {error}") from None
        if requirement:
            self.contents.requirements.append(requirement._replace(place=place, installs=installs))
        else:
            self.contents.unnamed.append(text)

    def _obey(self, option: str, value: str, place: Location) -> None:
        if option in _INDEXES:
            self.contents.indexes.append((value, _INDEXES[option]))
        elif option in ("-e", "--editable"):
            self.contents.unnamed.append(value)
        elif option in _INCLUDES:
            path = os.path.join(os.path.dirname(place.path), re.sub(r"^file:(//)?", "", value))
            if not os.path.isfile(path):
                self.contents.unread.append(f"{place.path}:{place.line}: {option} {value}")
            elif os.path.realpath(path) not in self.seen:
                if len(self.seen) > MAX_INCLUDES:
                    raise InputError(f"{place.path}:{place.line}: over {MAX_INCLUDES} included files")
                self.seen.add(os.path.realpath(path))
                self.read_lines(read_document(path), "pip", installs=_INCLUDES[option])
