"""Read-only questions about files, for the searches of `resolve`, which can't know beforehand where they lead."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Iterable, Iterator, Mapping

from ..activation.nvidia.components import COMPONENTS, parse_library
from ..activation.packages.consumers import binaries_among, files_of
from ..activation.packages.environment import CondaPackage, Dependency, Distribution
from ..activation.reading.elf import Elf, constants_range, read_elf, symbol_names
from ..activation.reading.files import list_folder, open_regular, read_text
from ..activation.reading.versions import Version, numbers
from ..activation.variables.cxx_runtime import offered_by

_PROGRAM_LIMIT = 1 << 27
_CHUNK, _OVERLAP = 1 << 20, 256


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

    def is_file(self, path: str) -> bool:
        return os.path.isfile(path)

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

    def glibcxx(self, path: str) -> Version:
        """The newest GLIBCXX that this libstdc++ offers."""
        return offered_by(self.real(path))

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
        for chunk in _chunks(self.real(path), 0, _PROGRAM_LIMIT):
            if found := re.search(rb"release \d+\.\d+, V(\d+\.\d+\.\d+)\D", chunk):
                return numbers(found[1].decode())
        return ()

    def lacking_constants(self, path: str, texts: Iterable[str]) -> set[str]:
        """Those that are not among the binary's strings."""
        lacking = set(texts)
        for chunk in _chunks(path, *constants_range(path)):
            lacking = {text for text in lacking if os.fsencode(text) + b"\0" not in chunk}
            if not lacking:
                break
        return lacking

    def lists(self, package: CondaPackage, name: str) -> bool:
        return f'/{name}"' in read_text(package.path)

    def dependencies(self, distribution: Distribution) -> list[Dependency]:
        """What a distribution's metadata requires."""
        return distribution.requirements()

    def installed_by_conda(self, distribution: Distribution) -> bool:
        """Whether conda, and not pip, installed a distribution."""
        return distribution.installed_by_conda()

    def wheel_binaries(self, distribution: Distribution) -> list[str]:
        files = [] if distribution.installed_by_conda() else files_of(distribution)
        return [f"{distribution.site}/{name}" for name in binaries_among(files)]


def _chunks(path: str, start: int, size: int) -> Iterator[bytes]:
    """They overlap, so that no short text is cut in all of them."""
    with contextlib.suppress(OSError, OverflowError, ValueError), open(open_regular(path), "rb") as file:
        for offset in range(start, min(start + size, os.fstat(file.fileno()).st_size), _CHUNK):
            yield os.pread(file.fileno(), _CHUNK + _OVERLAP, offset)
