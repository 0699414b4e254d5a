"""The inputs of a decision: what the engine has read of the host and of the shell's variables.

The engine reads them through `Inputs`, which records each one. A shell can test the same things without starting a
process, and while they are unchanged, so is the decision. One decision should serve many users and nodes, so use the
narrowest input that will do. Ask whether a file is there, and not when its folder changed, because times differ
between nodes.
"""

from __future__ import annotations

import os
from collections.abc import Mapping
from functools import cached_property

from ..posix.paths import LIBRARY_PATH, programs_folder, split_path
from ..reading.files import list_folder, read_bytes
from ..reading.ldcache import CACHE_FILE, parse_cache

_LINE_LIMIT = 4096


class Inputs:
    """Reads the host and the variables, and records each result as an input unless a method says otherwise."""

    def __init__(self, prefix: str, variables: Mapping[str, str]) -> None:
        self._prefix = prefix
        self.variables = variables  # Reading them here records nothing.
        self.read_variables: dict[str, str | None] = {}
        self.presence: dict[str, bool] = {}
        self.times: dict[str, int] = {}  # in nanoseconds
        self.real_paths: dict[str, str] = {}
        self.first_lines: dict[str, str] = {}
        self.programs: dict[str, str] = {}
        self.libraries: dict[str, str] = {}
        self.unreadable: list[str] = []
        self.absent_user_site = ""  # the path under ~/.local of a user site-packages that does not exist

    def variable(self, name: str) -> str | None:
        """A variable's value, or None if it is unset."""
        return self.read_variables.setdefault(name, self.variables.get(name))

    def exists(self, path: str) -> bool:
        """Whether the path leads to a file or folder."""
        if path not in self.presence:
            self.presence[path] = os.path.exists(path)
        return self.presence[path]

    def watch(self, path: str) -> bool:
        """Record the file's or folder's time, and return whether it exists. Its content can then be read freely."""
        try:
            self.times.setdefault(path, os.stat(path).st_mtime_ns)
        except (OSError, ValueError):
            self.presence[path] = False
        return path in self.times

    def list_folder(self, path: str) -> list[str]:
        """The sorted names in a folder. The input is the folder's time."""
        return list_folder(path) if self.watch(path) else []

    def real_path(self, path: str) -> str:
        """The file that an existing path leads to. A library's real name tells its release."""
        return self.real_paths.setdefault(path, os.path.realpath(path))

    def first_line(self, path: str) -> str:
        """A file's first line. It is empty if the file can't be read."""
        try:
            # read_bytes won't do, because files under /proc and /sys don't state their size.
            with open(path, "rb") as file:
                line = os.fsdecode(file.readline(_LINE_LIMIT)).rstrip("\n")
        except OSError:
            self.exists(path)
            return ""
        return self.first_lines.setdefault(path, line)

    def which(self, program: str) -> str | None:
        """The first program of this name on PATH, outside the environment's own bin."""
        return self.programs.setdefault(program, self._search("PATH", program)) or None

    def on_library_path(self, name: str) -> str | None:
        """The first library of this name on LD_LIBRARY_PATH."""
        return self.libraries.setdefault(name, self._search(LIBRARY_PATH, name)) or None

    def _search(self, variable: str, name: str) -> str:
        """The first file of this name in the folders of a search path. It is empty if there is none."""
        for folder in split_path(self.variables.get(variable)):
            if folder != programs_folder(self._prefix) and os.path.isfile(f"{folder}/{name}"):
                return f"{folder}/{name}"
        return ""

    def system(self, path: str) -> str:
        """Where one of the system's own paths is. GPU_ENV_SYSTEM_ROOT can put another folder in the place of /."""
        return (self.variable("GPU_ENV_SYSTEM_ROOT") or "").rstrip("/") + path

    @cached_property
    def loader_cache(self) -> dict[str, str]:
        """The path of each soname in ld.so.cache. This is not recorded, so record any file that is taken from it."""
        return parse_cache(read_bytes(self.system(CACHE_FILE)))
