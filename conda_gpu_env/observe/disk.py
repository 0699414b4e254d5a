"""Read-only questions about files, for the searches of `resolve`, which can't know beforehand where they lead."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping

from ..activation.components import COMPONENTS, parse_library
from ..activation.elf import Elf, read_elf, symbol_names
from ..activation.files import list_folder, read_bytes, read_text
from ..activation.versions import Version, numbers

_PROGRAM_LIMIT = 1 << 27
_CHUNK = 1 << 20


class Disk:
    """`links` are those of a view, which need not have been written yet."""

    def __init__(self, links: Mapping[str, str]) -> None:
        self._links = links
        self._headers: dict[str, Elf] = {}
        self._real: dict[str, str] = {}

    def real(self, path: str) -> str:
        if path not in self._real:
            self._real[path] = "" if "\0" in path else os.path.realpath(self._links.get(os.path.normpath(path), path))
        return self._real[path]

    def exists(self, path: str) -> bool:
        return os.path.exists(self._links.get(os.path.normpath(path), path))

    def names(self, folder: str) -> list[str]:
        return list_folder(folder)

    def elf(self, path: str) -> Elf:
        real = self.real(path)
        if real not in self._headers:
            self._headers[real] = read_elf(real)
        return self._headers[real]

    def symbols(self, path: str, pattern: bytes) -> set[str]:
        """The names of symbols, and of symbol versions, that match."""
        return {name.decode() for name in re.findall(pattern, symbol_names(self.real(path), self.elf(path)))}

    def library_version(self, path: str) -> Version:
        """From the real file's name, else from the record of the wheel that it lies in, else from cuDNN's header."""
        real = self.real(path)
        library = parse_library(os.path.basename(real))
        if not library or not library.component:
            return ()
        if len(library.version) > 2:
            return library.version
        site, in_wheel, _ = real.rpartition("/nvidia/")
        wheel = "nvidia_" + COMPONENTS[library.component].wheel.replace("-", "_")
        for name in list_folder(site) if in_wheel else ():
            if found := re.fullmatch(rf"{wheel}(?:_cu\d+)?-(.*)\.dist-info", name):
                return numbers(found[1])
        header = read_text(f"{os.path.dirname(real)}/../include/cudnn_version.h") if library.stem == "cudnn" else ""
        return tuple(map(int, re.findall(r"#define CUDNN_(?:MAJOR|MINOR|PATCHLEVEL) +(\d{1,6})", header)))

    def ptxas_version(self, path: str) -> Version:
        """From the text that --version would print, without running the program."""
        real = self.real(path)
        if not read_bytes(real, 1):
            return ()
        with open(real, "rb") as file:
            tail = b""
            while file.tell() < _PROGRAM_LIMIT and (chunk := file.read(_CHUNK)):
                if found := re.search(rb"release \d+\.\d+, V(\d+\.\d+\.\d+)\D", tail + chunk):
                    return numbers(found[1].decode())
                tail = chunk[-64:]
        return ()
