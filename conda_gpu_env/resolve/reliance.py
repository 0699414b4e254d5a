"""Which of an environment's binaries would stop loading if some folders were taken off LD_LIBRARY_PATH."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ..activation.cache.inputs import split_path
from ..activation.packages.consumers import dependency_closure
from ..activation.reading.elf import expand_origin
from ..activation.reading.files import is_within
from ..activation.variables.cxx_runtime import LIBSTDCXX
from ..observe.disk import Disk
from ..observe.snapshot import Snapshot
from .loader import Load, Loader

_PROGRAM_FOLDERS = ("bin", "sbin", "libexec")
_LIBRARY = re.compile(r".+\.so(\.\d+)*")
# Files with these endings are taken for data and scripts, which spares a look at each of some 50,000.
_NO_BINARY = re.compile(
    r".*\.(py[cix]?|pxd|[ch](pp)?|cuh?|inc|json|txt|md|html?|xml|ya?ml|csv|png|svg|js|css|gz|mo|rd[sbx]|R)"
)
_WITHOUT_BINARIES = ("__pycache__", "include", "terminfo", "zoneinfo", "man", "locale")
_NOT_ITS_PROGRAMS = ("pkgs", "envs", "conda-meta", "conda-bld")  # at the top of an environment, base above all
_SYMBOL_VERSION = rb"(?<=\0)[A-Za-z][\w.]*_\d[\w.]*(?=\0)"


class Reliance(NamedTuple):
    binary: str
    library: str  # the file that it gets only by way of the folders


def _files_under(disk: Disk, prefix: str, folder: str, seen: set[str]) -> Iterator[str]:
    """The files that may be binaries. Each folder is read once, and none outside the environment."""
    real = disk.real(folder)
    if real in seen or not is_within(real, disk.real(prefix)):
        return
    seen.add(real)
    for name in disk.names(folder):
        path = f"{folder}/{name}"
        if name not in _WITHOUT_BINARIES and not _NO_BINARY.fullmatch(name):
            yield from [path] if disk.is_file(path) else _files_under(disk, prefix, path, seen)


def _binaries(snapshot: Snapshot) -> list[str]:
    """The usual programs first, then all else in the environment, whether conda, pip or the user put it there."""
    disk, environment = snapshot.disk, snapshot.survey.environment
    prefixes = list(dict.fromkeys((environment.prefix, environment.conda_prefix)))
    skipped = (*_NOT_ITS_PROGRAMS, "var/gpu-env", "var/gpu-env-fix")
    seen = {disk.real(f"{prefix}/{name}") for prefix in prefixes for name in skipped}
    tops = [(prefix, f"{prefix}/{name}") for name in _PROGRAM_FOLDERS for prefix in prefixes]
    tops += [(prefix, prefix) for prefix in prefixes]
    return [path for prefix, top in tops for path in _files_under(disk, prefix, top, seen) if disk.elf(path).needed]


class _Search:
    """The loader's search for each binary's libraries, with the folders off the path and the hooks at work."""

    def __init__(self, snapshot: Snapshot, folders: Sequence[str], offered: Mapping[str, str]) -> None:
        self._snapshot, self._disk, self._offered = snapshot, snapshot.disk, offered
        self._folders = set(map(self._disk.real, folders))
        self._conda_lib = f"{snapshot.survey.environment.conda_prefix}/lib"
        # Another line may add the same folder, perhaps spelt otherwise, and be disabled in the same run.
        on_path = split_path(snapshot.hooked.get("LD_LIBRARY_PATH"))
        rest = [folder for folder in on_path if self._disk.real(folder) not in self._folders]
        self._library_path = [f"{snapshot.preview.view_path}/lib64", *rest]
        distributions = snapshot.survey.environment.distributions
        owners = {path: name for name, item in distributions.items() for path in self._disk.wheel_binaries(item)}
        self._owners = owners
        self._bundlers: dict[str, set[str]] = {}
        for path, name in owners.items():
            self._bundlers.setdefault(os.path.basename(path), set()).add(name)
        self._of_frameworks = {path for path, name in owners.items() if name in snapshot.survey.brought}

    def lost_by(self, path: str) -> Iterator[Reliance]:
        elf = self._disk.elf(path)
        is_library = bool(_LIBRARY.fullmatch(os.path.basename(path)))
        # conda's Python has an RPATH to its lib, which holds for each library that has no RUNPATH of its own.
        inherited = [self._conda_lib] if is_library and elf.runpath is None else []
        own = expand_origin(elf.rpath if elf.runpath is None else elf.runpath, self._disk.real(path))
        reaches_them = self._folders <= set(map(self._disk.real, (*own, *inherited)))
        if reaches_them and (is_library or elf.runpath is None):  # a RUNPATH doesn't serve a program's libraries
            return
        snapshot = self._snapshot
        library_path = ":".join((*inherited, *self._library_path))
        # A library's dependencies get a turn of their own, but only a program shows what they inherit from it.
        follow = self._offered.__contains__ if not is_library else lambda name: False
        loader = Loader(self._disk, path, library_path, snapshot.loader_cache, snapshot.default_folders, follow)
        for name in (*elf.needed, *self._opened_by_name(path)):
            if name in self._offered and not (is_library and self._is_loaded_already(name, path)):
                loader.open(name, loader.program)
        for name, load in loader.loads.items():
            if not load.ok or self._is_too_old(load):
                yield Reliance(path, self._offered[name])

    def _is_loaded_already(self, name: str, library: str) -> bool:
        """A wheel loads what it or its dependencies bundle; the start-up hook loads libstdc++ for a framework."""
        if name == LIBSTDCXX:
            return library in self._of_frameworks
        if library not in self._owners or name not in self._bundlers:
            return False
        survey = self._snapshot.survey
        return bool(
            self._bundlers[name] & dependency_closure(survey.environment, [self._owners[library]], survey.cache)
        )

    def _opened_by_name(self, path: str) -> list[str]:
        """The libraries that it may give to dlopen. The frameworks' are huge, and other checks follow their loads."""
        if path in self._of_frameworks or not self._disk.symbols(path, rb"\0dlopen\0"):
            return []
        return sorted(self._offered.keys() - self._disk.lacking_constants(path, self._offered))

    def _is_too_old(self, load: Load) -> bool:
        """Whether the copy that would be found instead lacks a symbol version, such as GLIBCXX_3.4.30."""
        wanted = set(self._disk.elf(load.needed_by.path).needed_versions) if load.needed_by else set()
        former = self._offered[load.name]
        if not wanted or self._disk.real(former) == self._disk.real(load.path):
            return False
        defined = self._disk.symbols(former, _SYMBOL_VERSION) - set(self._disk.elf(former).needed_versions)
        return bool(wanted & defined - self._disk.symbols(load.path, _SYMBOL_VERSION))


def relying_on(snapshot: Snapshot, folders: Sequence[str]) -> Iterator[Reliance]:
    """Each binary that gets a library from these folders which it would not get otherwise, even with the hooks."""
    disk = snapshot.disk
    offered: dict[str, str] = {}
    for folder in folders:
        for name in filter(_LIBRARY.fullmatch, disk.names(folder)):
            path = os.path.normpath(f"{folder}/{name}")
            if "/stubs/" not in disk.real(path) and not disk.elf(path).problem:  # nothing runs on a stub
                offered.setdefault(name, path)
    if offered:
        search = _Search(snapshot, folders, offered)
        for path in _binaries(snapshot):
            yield from search.lost_by(path)
