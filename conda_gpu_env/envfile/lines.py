"""Entries as a requirements.txt or a `conda list` export has them. Every other kind of file holds such entries too."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from ..cures import Installer
from ..errors import InputError
from ..rules.requirement import Location, parse
from ..text.documents import Document, read_document
from .limits import MAX_INCLUDES, MAX_LINES, MAX_SPEC
from .model import EnvFile, PackageIndex

_CONTINUATION = re.compile(r"\\(?:\r\n|\n|\r)")
_LOGICAL_LINE = re.compile(rf"(?P<text>(?:{_CONTINUATION.pattern}|[^\r\n])*)(?:\r\n|\n|\r|$)")
_OPTION = re.compile(r"(?P<name>--[a-z-]+|-[a-zA-Z])[\s=]*(?P<value>.*)", re.DOTALL)


class LineReader:
    """Fills in an EnvFile. Wherever it is a parameter, `installs` is False for the lines of a constraints file."""

    def __init__(self, env_file: EnvFile) -> None:
        self._env_file = env_file
        self._files_read = {os.path.realpath(env_file.document.path)}

    def read_lines(self, document: Document, installer: Installer, *, installs: bool) -> None:
        """Reads a file that has one entry on each line."""
        for count, (text, location) in enumerate(_line_entries(document), 1):
            if count > MAX_LINES:
                raise InputError(f"{document.path} has over {MAX_LINES:,} entries, which no environment has")
            self.add(installer, text, location, installs=installs)

    def add(self, installer: Installer, text: str, location: Location, *, installs: bool) -> None:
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
            self.include(option, value, location, installs=True)
        elif option in ("-c", "--constraint"):
            self.include(option, value, location, installs=False)

    def include(self, option: str, value: str, location: Location, *, installs: bool) -> None:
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
