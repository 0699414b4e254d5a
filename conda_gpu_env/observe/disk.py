"""Read-only questions about files. `checks` and `resolve` ask these, and open nothing themselves.

A search can't know beforehand where it will lead, so the answers can't all be gathered into the snapshot.
"""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING

from ..activation.nvidia.components import COMPONENTS, parse_library
from ..activation.packages.contents import binaries_among, files_of
from ..activation.packages.environment import CondaPackage, Dependency, Distribution, Environment
from ..activation.reading.elf import Elf, constants_range, read_elf, symbol_names
from ..activation.reading.files import list_folder, open_regular, read_text
from ..activation.reading.versions import Version, numbers
from ..activation.survey import Survey
from ..activation.variables.cxx_runtime import offered_by
from ..activation.variables.triton import Linking, triton_linking
from .gpu_packages import find_gpu_packages
from .package_files import GpuPackage

if TYPE_CHECKING:  # The methods import the readers of kernels and symbols, which most environments never need.
    from ..binaries.kernels import Kernels, Ptx

_MOST_PROGRAM_BYTES = 128 * 1024 * 1024
_CHUNK_BYTES = 1024 * 1024
_OVERLAP_BYTES = 256  # longer than any text that is searched for


class Disk:
    """The file system as it would be with a view in place, whether or not that view has been written.

    `links` maps the path of each of the view's links to its target.
    """

    def __init__(self, links: Mapping[str, str]) -> None:
        self._links = links
        self._headers: dict[str, Elf] = {}
        self._real: dict[str, str] = {}
        self._kernels: dict[str, Kernels] = {}
        self._defined: dict[tuple[str, ...], set[str]] = {}  # the symbols that were found in each group of libraries
        self._gpu_packages: list[GpuPackage] | None = None

    def real(self, path: str) -> str:
        """The path with every link followed. It is empty for a path that no file could have."""
        if path not in self._real:
            self._real[path] = "" if "\0" in path else os.path.realpath(self._through_view(path))
        return self._real[path]

    def _through_view(self, path: str) -> str:
        """Where the path leads if it is one of the view's links or lies beneath one, else the path itself."""
        normal = link = os.path.normpath(path)
        while link not in self._links and "/views/v" in link:
            link = os.path.dirname(link)
        return self._links[link] + normal[len(link) :] if link in self._links else path

    def exists(self, path: str) -> bool:
        """Whether the path leads to a file or a folder."""
        return os.path.exists(self._through_view(path))

    def is_file(self, path: str) -> bool:
        """Whether the path leads to a regular file. The view is not consulted."""
        return os.path.isfile(path)

    def names(self, folder: str) -> list[str]:
        """The sorted names in a folder, or none if it can't be read. The view is not consulted."""
        return list_folder(folder)

    def text(self, path: str) -> str:
        """A file's text. It is empty if the file can't be read."""
        return read_text(self._through_view(path))

    def is_program(self, path: str) -> bool:
        """Whether the path leads to a file that this user may run."""
        real = self._through_view(path)
        return os.path.isfile(real) and os.access(real, os.X_OK)

    def elf(self, path: str) -> Elf:
        """What a binary's header says. Each file is read once."""
        real = self.real(path)
        if real not in self._headers:
            self._headers[real] = read_elf(real)
        return self._headers[real]

    def symbols(self, path: str, pattern: bytes) -> set[str]:
        """The names of a binary's symbols, and of its symbol versions, that match the pattern."""
        return {name.decode() for name in re.findall(pattern, symbol_names(self.real(path), self.elf(path)))}

    def glibcxx(self, path: str) -> Version:
        """The newest GLIBCXX that this libstdc++ offers."""
        return offered_by(self.real(path))

    def glibc(self, path: str) -> Version:
        """The newest GLIBC that this C library offers."""
        from ..binaries.symbols import newest_version

        return newest_version(self.real(path), "GLIBC")

    def undefined_symbols(self, path: str) -> list[str] | None:
        """The symbols that a binary needs from others. It is None if the file can't be judged."""
        from ..binaries.symbols import undefined_symbols

        return undefined_symbols(self.real(path))

    def missing_symbols(self, names: Iterable[str], libraries: Iterable[str]) -> list[str] | None:
        """The names that none of the libraries defines. It is None if one of them can't be judged."""
        from ..binaries.symbols import missing_symbols

        paths = tuple(map(self.real, libraries))
        defined = self._defined.setdefault(paths, set())  # Extensions need much the same functions.
        unknown = [name for name in names if name not in defined]
        missing = missing_symbols(unknown, paths)
        if missing is not None:
            defined.update(set(unknown).difference(missing))
        return missing

    def kernels(self, path: str, everything: bool = False) -> Kernels:
        """The GPU code in a binary: a sample of it, unless `everything` is asked for."""
        from ..binaries.kernels import read_kernels

        known = self._kernels.get(path)
        if known is None or (everything and not known.complete and not known.problem):
            self._kernels[path] = read_kernels(self.real(path), everything=everything)
        return self._kernels[path]

    def relocatable_ptx(self, path: str) -> frozenset[Ptx]:
        """The PTX from which the driver can link a separately compiled binary again."""
        from ..binaries.kernels import read_relocatable_ptx

        return read_relocatable_ptx(self.real(path))

    def gpu_packages(self, survey: Survey) -> list[GpuPackage]:
        """The surveyed environment's GPU packages, other than its frameworks. They are read once."""
        if self._gpu_packages is None:
            self._gpu_packages = find_gpu_packages(survey)
        return self._gpu_packages

    def library_version(self, path: str) -> Version:
        """The version of one of NVIDIA's libraries, or nothing.

        It comes from the real file's name, else from the wheel that the file lies in, else from cuDNN's header.
        """
        real = self.real(path)
        library = parse_library(os.path.basename(real))
        if not library or not library.component:
            return ()
        if len(library.version) > 2:
            return library.version
        of_wheel = _version_of_wheel(real, library.component)
        if of_wheel is not None:
            return of_wheel
        return _version_in_cudnn_header(real) if library.stem == "cudnn" else ()

    def ptxas_version(self, path: str) -> Version:
        """The version of a ptxas, or nothing. It is read from the text that --version would print, and nothing runs."""
        for chunk in _chunks(self.real(path), 0, _MOST_PROGRAM_BYTES):
            if found := re.search(rb"release \d+\.\d+, V(\d+\.\d+\.\d+)\D", chunk):
                return numbers(found[1].decode())
        return ()

    def lacking_constants(self, path: str, texts: Iterable[str]) -> set[str]:
        """Those of the texts that are not among the binary's strings."""
        lacking = set(texts)
        start, size = constants_range(path)
        for chunk in _chunks(path, start, size):
            lacking = {text for text in lacking if os.fsencode(text) + b"\0" not in chunk}
            if not lacking:
                break
        return lacking

    def triton_linking(self, environment: Environment) -> Linking:
        """How the environment's Triton links its launcher."""
        return triton_linking(environment)

    def lists(self, package: CondaPackage, name: str) -> bool:
        """Whether a conda package's record lists a file of this name, in any folder."""
        return f'/{name}"' in read_text(package.path)

    def dependencies(self, distribution: Distribution) -> list[Dependency]:
        """What a distribution's metadata requires."""
        return distribution.requirements()

    def installed_by_conda(self, distribution: Distribution) -> bool:
        """Whether conda, and not pip, installed a distribution."""
        return distribution.installed_by_conda()

    def wheel_binaries(self, distribution: Distribution) -> list[str]:
        """The paths of a wheel's libraries and programs. There are none if conda installed the distribution."""
        if distribution.installed_by_conda():
            return []
        return [f"{distribution.site}/{name}" for name in binaries_among(files_of(distribution))]


def _version_of_wheel(library: str, component: str) -> Version | None:
    """The version of the wheel of NVIDIA's that holds this library, or None if it lies in none."""
    site, separator, _ = library.rpartition("/nvidia/")
    if not separator:
        return None
    wheel = "nvidia_" + COMPONENTS[component].wheel.replace("-", "_")
    for name in list_folder(site):
        if found := re.fullmatch(rf"{wheel}(?:_cu\d+)?-(.*)\.dist-info", name):
            return numbers(found[1])
    return None


def _version_in_cudnn_header(library: str) -> Version:
    """The version in the header that was installed with this cuDNN, or nothing."""
    header = read_text(f"{os.path.dirname(library)}/../include/cudnn_version.h")
    return tuple(map(int, re.findall(r"#define CUDNN_(?:MAJOR|MINOR|PATCHLEVEL) +(\d{1,6})", header)))


def _chunks(path: str, start: int, size: int) -> Iterator[bytes]:
    """A stretch of a file, in chunks. They overlap, so that any short text is whole in one of them."""
    with contextlib.suppress(OSError, OverflowError, ValueError), open(open_regular(path), "rb") as file:
        end = min(start + size, os.fstat(file.fileno()).st_size)
        for offset in range(start, end, _CHUNK_BYTES):
            yield os.pread(file.fileno(), _CHUNK_BYTES + _OVERLAP_BYTES, offset)
