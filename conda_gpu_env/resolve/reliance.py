"""Which of an environment's binaries would stop loading if some folders were taken off LD_LIBRARY_PATH."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ..activation.posix.paths import LIBRARY_PATH, join_path, libraries_folder, split_path
from ..activation.reading.elf import expand_origin
from ..activation.reading.files import is_within
from ..activation.variables.cxx_runtime import LIBSTDCXX
from ..observe.disk import Disk
from ..observe.snapshot import Snapshot
from .loader import Load, Loader

_PROGRAM_FOLDERS = ("bin", "sbin", "libexec")
_LIBRARY = re.compile(r".+\.so(\.\d+)*")
# Files with these endings are taken for data and scripts, which spares a look at each of some 50,000.
_DATA_OR_SCRIPT = re.compile(
    r".*\.(py[cix]?|pxd|[ch](pp)?|cuh?|inc|json|txt|md|html?|xml|ya?ml|csv|png|svg|js|css|gz|mo|rd[sbx]|R)"
)
_FOLDERS_WITHOUT_BINARIES = ("__pycache__", "include", "terminfo", "zoneinfo", "man", "locale")
# These folders of an environment, and of base above all, hold caches, other environments and our own state.
_NOT_ITS_PROGRAMS = ("pkgs", "envs", "conda-meta", "conda-bld", "var/gpu-env", "var/gpu-env-fix")
# A name such as GLIBCXX_3.4.30 in a binary's table of strings.
_SYMBOL_VERSION = rb"(?<=\0)[A-Za-z][\w.]*_\d[\w.]*(?=\0)"


class Reliance(NamedTuple):
    """A binary, and a library that it gets only by way of the folders."""

    binary: str
    library: str


def relying_on(snapshot: Snapshot, folders: Sequence[str]) -> Iterator[Reliance]:
    """Each binary that gets a library from these folders which it would not get otherwise, even with the hooks."""
    offered = _libraries_in(folders, snapshot.disk)
    if not offered:
        return
    search = _SearchWithout(snapshot, folders, offered)
    for path in _binaries(snapshot):
        yield from search.lost_by(path)


def _libraries_in(folders: Sequence[str], disk: Disk) -> dict[str, str]:
    """The first usable library of each name in these folders. A stub is left out, because nothing runs on one."""
    libraries: dict[str, str] = {}
    for folder in folders:
        for name in disk.names(folder):
            path = os.path.normpath(f"{folder}/{name}")
            if _LIBRARY.fullmatch(name) and "/stubs/" not in disk.real(path) and not disk.elf(path).problem:
                libraries.setdefault(name, path)
    return libraries


def _binaries(snapshot: Snapshot) -> list[str]:
    """Each file in the environment that needs a library, whoever put it there. The usual programs come first."""
    disk = snapshot.disk
    environment = snapshot.survey.environment
    prefixes = list(dict.fromkeys((environment.prefix, environment.conda_prefix)))  # A venv has two.
    seen = {disk.real(f"{prefix}/{name}") for prefix in prefixes for name in _NOT_ITS_PROGRAMS}
    files: list[str] = []
    for name in _PROGRAM_FOLDERS:
        for prefix in prefixes:
            files += _files_under(disk, prefix, f"{prefix}/{name}", seen)
    for prefix in prefixes:
        files += _files_under(disk, prefix, prefix, seen)
    return [path for path in files if disk.elf(path).needed]


def _files_under(disk: Disk, prefix: str, folder: str, seen: set[str]) -> Iterator[str]:
    """The files that may be binaries. Each folder is read once, and none outside the environment."""
    real = disk.real(folder)
    if real in seen or not is_within(real, disk.real(prefix)):
        return
    seen.add(real)
    for name in disk.names(folder):
        if name in _FOLDERS_WITHOUT_BINARIES or _DATA_OR_SCRIPT.fullmatch(name):
            continue
        path = f"{folder}/{name}"
        if disk.is_file(path):
            yield path
        else:
            yield from _files_under(disk, prefix, path, seen)


class _SearchWithout:
    """The loader's search for each binary's libraries, with some folders off the path and the hooks at work."""

    def __init__(self, snapshot: Snapshot, folders: Sequence[str], offered: Mapping[str, str]) -> None:
        self._snapshot = snapshot
        self._disk = snapshot.disk
        self._offered = offered  # the path of each library in the folders, by name
        self._folders = {self._disk.real(folder) for folder in folders}
        self._conda_lib = libraries_folder(snapshot.survey.environment.conda_prefix)

        # Another line may add the same folder, perhaps spelt otherwise, and be disabled in the same run.
        on_path = split_path(snapshot.hooked.get(LIBRARY_PATH))
        rest = [folder for folder in on_path if self._disk.real(folder) not in self._folders]
        self._library_path = [f"{snapshot.preview.view_path}/lib64", *rest]

        self._wheel_of: dict[str, str] = {}  # by the path of each binary that a wheel installed
        self._wheels_bundling: dict[str, set[str]] = {}  # by the file name of each such binary
        for wheel, distribution in snapshot.survey.environment.distributions.items():
            for path in self._disk.wheel_binaries(distribution):
                self._wheel_of[path] = wheel
        for path, wheel in self._wheel_of.items():
            self._wheels_bundling.setdefault(os.path.basename(path), set()).add(wheel)

    def lost_by(self, path: str) -> Iterator[Reliance]:
        """Each library of the folders for which this binary would find no copy, or only one that is too old."""
        is_library = bool(_LIBRARY.fullmatch(os.path.basename(path)))
        if self._reaches_folders_itself(path, is_library=is_library):
            return
        loader = Loader(
            self._disk,
            program=path,
            library_path=join_path([*self._inherited_folders(path, is_library=is_library), *self._library_path]),
            cache=self._snapshot.loader_cache,
            default_folders=self._snapshot.default_folders,
            # A library's dependencies get a turn of their own, but only a program shows what they inherit from it.
            follow=lambda name: not is_library and name in self._offered,
        )
        for name in (*self._disk.elf(path).needed, *self._opened_by_name(path)):
            if name in self._offered and not (is_library and self._is_loaded_already(name, path)):
                loader.open(name, needed_by=loader.program)
        for name, load in loader.loads.items():
            if not load.ok or self._is_too_old(load):
                yield Reliance(path, self._offered[name])

    def _inherited_folders(self, path: str, *, is_library: bool) -> list[str]:
        """The RPATH of conda's Python, if it serves this binary. It serves each library that has no RUNPATH."""
        if is_library and self._disk.elf(path).runpath is None:
            return [self._conda_lib]
        return []

    def _reaches_folders_itself(self, path: str, *, is_library: bool) -> bool:
        """Whether the binary's own search path, with what it inherits, has all the folders."""
        elf = self._disk.elf(path)
        if not is_library and elf.runpath is not None:
            return False  # A program's RUNPATH does not serve the dependencies of its libraries.
        own = expand_origin(elf.rpath if elf.runpath is None else elf.runpath, self._disk.real(path))
        inherited = self._inherited_folders(path, is_library=is_library)
        return self._folders <= {self._disk.real(folder) for folder in (*own, *inherited)}

    def _came_with_a_framework(self, path: str) -> bool:
        return path in self._wheel_of and self._wheel_of[path] in self._snapshot.brought_by_frameworks()

    def _is_loaded_already(self, name: str, library: str) -> bool:
        """Whether the process has the named library by the time that it loads this one.

        The start-up hook loads libstdc++ for a framework, and a wheel loads what it or its dependencies bundle.
        """
        if name == LIBSTDCXX:
            return self._came_with_a_framework(library)
        if library not in self._wheel_of or name not in self._wheels_bundling:
            return False
        brought = self._snapshot.brought_by(self._wheel_of[library])
        return bool(self._wheels_bundling[name] & brought)

    def _opened_by_name(self, path: str) -> list[str]:
        """The libraries of the folders that the binary may give to dlopen, because it has their names as strings."""
        if self._came_with_a_framework(path):  # These are huge, and other checks follow their loads.
            return []
        if not self._disk.symbols(path, rb"\0dlopen\0"):
            return []
        return sorted(self._offered.keys() - self._disk.lacking_constants(path, self._offered))

    def _is_too_old(self, load: Load) -> bool:
        """Whether the copy that would be found instead lacks a symbol version, such as GLIBCXX_3.4.30."""
        wanted = set(self._disk.elf(load.needed_by.path).needed_versions) if load.needed_by else set()
        former = self._offered[load.name]
        if not wanted or self._disk.real(former) == self._disk.real(load.path):
            return False
        defined = self._disk.symbols(former, _SYMBOL_VERSION) - set(self._disk.elf(former).needed_versions)
        lost = defined - self._disk.symbols(load.path, _SYMBOL_VERSION)
        return bool(wanted & lost)
