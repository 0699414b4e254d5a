"""What an environment.yml, a requirements.txt or a `conda list` export asks for."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..cures import Installer
from ..errors import InputError
from ..rules.requirement import Location, Requirement, parse
from ..text.documents import Document, read_document
from .model import EnvFile, PackageIndex

if TYPE_CHECKING:
    from .yaml_tree import Node

__all__ = ["EnvFile", "PackageIndex", "read_env_file", "reread"]

MAX_LINES = 20_000
MAX_SPEC = 2_000  # characters, hashes aside
MAX_INCLUDES = 50

_DEPENDENCIES_KEY = re.compile(r"""(?:^|[\r{])[ \t]*["']?dependencies["']?[ \t]*:""", re.MULTILINE)
# Lines that only conda reads. A lone name=version is as likely to be a slip in a file for pip.
_CONDA_LIST = re.compile(r"^(?:@EXPLICIT|[\w.-]+=[\w.+!]+=[\w.]+|(?:python|cudatoolkit)=[0-9.*]+)\s*$", re.MULTILINE)
_CONTINUATION = re.compile(r"\\(?:\r\n|\n|\r)")
_LOGICAL_LINE = re.compile(rf"(?P<text>(?:{_CONTINUATION.pattern}|[^\r\n])*)(?:\r\n|\n|\r|$)")
_OPTION = re.compile(r"(?P<name>--[a-z-]+|-[a-zA-Z])[\s=]*(?P<value>.*)", re.DOTALL)
# How conda-lock and conda-devenv keep a line to some platforms: "# [linux]" or "# [not win or osx]".
_COMMENT_SELECTOR = re.compile(
    r"[ \t]+#[ \t]*\[(?P<negation>not )?(?P<systems>(?:(?:linux|unix|win|osx)(?:64)?(?: or )?){1,4})\]"
)
# Keys that keep their entry to one operating system, as in "sel(linux): cudnn".
_KEY_SELECTORS = {"sel(linux)": "linux", "sel(unix)": "linux", "sel(win)": "win"}


def read_env_file(document: Document, platform: str) -> EnvFile:
    """Reads a file of any of the three kinds, without the lines that it keeps to other platforms."""
    env_file = EnvFile(document, platform=platform)
    reader = _Reader(env_file, platform)
    if document.path.lower().endswith((".yml", ".yaml")) or _DEPENDENCIES_KEY.search(document.text):
        env_file.installer = "conda"
        reader.read_environment()
    else:
        env_file.installer = "conda" if _CONDA_LIST.search(document.text) else "pip"
        reader.read_lines(document, env_file.installer, installs=True)
    return env_file


def reread(contents: EnvFile, text: str) -> EnvFile:
    """What the file would ask for, in the same selection, if it had this text."""
    again = read_env_file(contents.document._replace(text=text), contents.platform)
    return next((each for each in again.selections() if each.selection == contents.selection), again)


class _Reader:
    """Fills in an EnvFile. Wherever it is a parameter, `installs` is False for the lines of a constraints file."""

    def __init__(self, env_file: EnvFile, platform: str) -> None:
        self._env_file = env_file
        self._platform = platform
        self._path = env_file.document.path
        self._files_read = {os.path.realpath(self._path)}

    def read_environment(self) -> None:
        """Reads the file as an environment.yml."""
        sections = self._top_level_sections()
        if "dependencies" not in sections:
            raise InputError(f"{self._path} is not an environment file: it has no 'dependencies:' at its top level")
        self._env_file.dependencies = sections["dependencies"]
        if "channels" in sections:
            self._env_file.channels = [node.value.lower() for node in sections["channels"].items]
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
            self._add(installer, node.value.strip(), location, installs=True)

    def _is_for_this_platform(self, node: Node) -> bool:
        """Whether the selector in the comment after an entry, if it has one, takes in this platform."""
        selector = _COMMENT_SELECTOR.match(self._env_file.document.text, node.end)
        if not selector:
            return True
        system = self._platform.partition("-")[0]
        is_named = system in selector["systems"].replace("unix", "linux")
        return not is_named if selector["negation"] else is_named

    def read_lines(self, document: Document, installer: Installer, *, installs: bool) -> None:
        """Reads a file that has one entry on each line."""
        for count, (text, location) in enumerate(_line_entries(document), 1):
            if count > MAX_LINES:
                raise InputError(f"{document.path} has over {MAX_LINES:,} entries, which no environment has")
            self._add(installer, text, location, installs=installs)

    def _add(self, installer: Installer, text: str, location: Location, *, installs: bool) -> None:
        """Adds one entry, which is a requirement, a line of pip's options, or text that names no package."""
        if installer == "pip" and "--hash" in text:
            self._env_file.hashed = True
            text = text.partition("--hash")[0].strip()
        if len(text) > MAX_SPEC:
            raise InputError(f"{location.path}:{location.line}: an entry of over {MAX_SPEC:,} characters")
        if installer == "pip" and text.startswith("-"):  # pip ignores an index that follows a package on its line.
            for part in re.split(r"\s(?=-)", text):
                if option := _OPTION.fullmatch(part):
                    self._obey(option["name"], option["value"].strip("\"' "), location)
            return
        try:
            requirement = parse(installer, text)
        except ValueError as error:
            raise InputError(f"{location.path}:{location.line}: {error}") from None
        if requirement:
            self._env_file.requirements.append(requirement._replace(place=location, installs=installs))
        else:
            self._env_file.unnamed.append(text)

    def _obey(self, option: str, value: str, location: Location) -> None:
        """Acts on one of pip's options. The others have no bearing on what is judged."""
        if option in ("-i", "--index-url"):
            self._env_file.indexes.append(PackageIndex(value, replaces_pypi=True))
        elif option == "--extra-index-url":
            self._env_file.indexes.append(PackageIndex(value, replaces_pypi=False))
        elif option in ("-f", "--find-links"):
            self._env_file.indexes.append(PackageIndex(value, replaces_pypi=False))
            self._env_file.link_pages.append(value)
        elif option in ("--pre", "--no-index"):
            self._env_file.pip_options.append(option)
        elif option in ("-e", "--editable"):
            self._env_file.unnamed.append(value)
        elif option in ("-r", "--requirement"):
            self._include(option, value, location, installs=True)
        elif option in ("-c", "--constraint"):
            self._include(option, value, location, installs=False)

    def _include(self, option: str, value: str, location: Location, *, installs: bool) -> None:
        """Reads the file that an option names, unless it has been read. One that is not here is noted as unread."""
        path = os.path.join(os.path.dirname(location.path), re.sub(r"^file:(//)?", "", value))
        if not os.path.isfile(path):
            self._env_file.unread.append(f"{location.path}:{location.line}: {option} {value}")
        elif os.path.realpath(path) not in self._files_read:
            if len(self._files_read) > MAX_INCLUDES:
                raise InputError(f"{location.path}:{location.line}: over {MAX_INCLUDES} included files")
            self._files_read.add(os.path.realpath(path))
            self.read_lines(read_document(path), "pip", installs=installs)


def _line_entries(document: Document) -> Iterator[tuple[str, Location]]:
    """Each entry of a file of lines, without its comment, and joined where a backslash continues it."""
    number = 1
    for line in _LOGICAL_LINE.finditer(document.text):
        before_comment = re.split(r"(?:^|\s)#", line["text"], maxsplit=1)[0]
        source = before_comment.strip()
        text, continuations = _CONTINUATION.subn(" ", source)
        if text and text != "@EXPLICIT":
            indent = len(before_comment) - len(before_comment.lstrip())
            start = line.start() + indent
            yield text, Location(document.path, line=number, start=start, end=start + len(source))
        number += 1 + continuations
