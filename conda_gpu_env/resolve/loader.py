"""A model of glibc's search for a library, as ld.so(8) describes it, in one process. Not modelled: hwcaps folders."""

from __future__ import annotations

import copy
import os
import re
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ..activation.reading.elf import expand_origin
from ..observe.disk import Disk


class Place(NamedTuple):
    """A path at which a search looks, and what led the search there."""

    path: str
    via: str  # "RPATH", "LD_LIBRARY_PATH", "RUNPATH", "ld.so.cache", "default folder" or "preload"


class Load(NamedTuple):
    """The search for one library: who asked for it, the file that won, and the other copies on the way."""

    name: str
    needed_by: Load | None
    winner: Place | None = None
    losers: tuple[Place, ...] = ()
    problem: str = ""  # why the winner can't be loaded; the loader stops there, and tries no other

    @property
    def path(self) -> str:
        """The winner's path. It is empty if nothing was found."""
        return self.winner.path if self.winner else ""

    @property
    def ok(self) -> bool:
        """Whether a file was found, and can be loaded."""
        return bool(self.winner) and not self.problem


class Loader:
    """The loader in one process of `program`. `follow` says, by name, which dependencies are of interest."""

    def __init__(
        self,
        disk: Disk,
        program: str,
        library_path: str,
        cache: Mapping[str, str],
        default_folders: Sequence[str],
        follow: Callable[[str], object] = bool,
    ) -> None:
        self._disk = disk
        self._cache = cache
        self._default_folders = default_folders
        self._follow = follow
        # An empty entry is the working directory, which a check can't know.
        self._library_path = [folder for folder in re.split("[:;]", library_path) if folder]
        self.program = Load(program, None, Place(disk.real(program), "preload"))
        self.loads: dict[str, Load] = {}

    def fork(self) -> Loader:
        """A loader that has loaded what this one has, and goes on by itself."""
        other = copy.copy(self)
        other.loads = dict(self.loads)
        return other

    def open_path(self, path: str) -> Load:
        """Loads a file as Python's dlopen does when it is given a path."""
        name = self._disk.elf(path).soname or os.path.basename(path)
        if name in self.loads and self.loads[name].ok:
            return self.loads[name]
        load = Load(name, self.program, Place(path, "preload"), problem=self._disk.elf(path).problem)
        return self._with_dependencies(load)

    def open(self, name: str, needed_by: Load) -> Load:
        """Loads a library as dlopen does for a bare name. One that is loaded already is used, wherever it came from."""
        if name in self.loads and self.loads[name].ok:
            return self.loads[name]
        return self._with_dependencies(self._search(name, needed_by))

    def _with_dependencies(self, first: Load) -> Load:
        """Records a load, searches for all that it depends on, and returns it."""
        self.loads[first.name] = first
        waiting = deque([first])
        while waiting:  # breadth first, as glibc goes
            load = waiting.popleft()
            if not load.ok:
                continue
            for name in self._disk.elf(load.path).needed:
                if name not in self.loads and self._follow(name):
                    self.loads[name] = self._search(name, load)
                    waiting.append(self.loads[name])
        return first

    def _search(self, name: str, needed_by: Load) -> Load:
        """Finds each distinct file of this name that is for this processor. The first wins."""
        found: dict[str, Place] = {}
        for place in self._places(name, needed_by):
            if self._disk.exists(place.path) and not self._disk.elf(place.path).foreign:
                found.setdefault(self._disk.real(place.path), place)
        if not found:
            return Load(name, needed_by)
        winner, *losers = found.values()
        return Load(name, needed_by, winner, losers=tuple(losers), problem=self._disk.elf(winner.path).problem)

    def _places(self, name: str, needed_by: Load) -> Iterator[Place]:
        """The places at which the loader looks, in its order."""

        def within(folders: Sequence[str], via: str) -> Iterator[Place]:
            return (Place(os.path.join(folder, name), via) for folder in folders)

        runpath = self._disk.elf(needed_by.path).runpath
        ancestor = needed_by if runpath is None else None
        while ancestor:
            elf = self._disk.elf(ancestor.path)
            if elf.runpath is None:
                yield from within(expand_origin(elf.rpath, ancestor.path), "RPATH")
            ancestor = ancestor.needed_by
        yield from within(self._library_path, "LD_LIBRARY_PATH")
        yield from within(expand_origin(runpath or (), needed_by.path), "RUNPATH")
        if name in self._cache:
            yield Place(self._cache[name], "ld.so.cache")
        yield from within(self._default_folders, "default folder")
