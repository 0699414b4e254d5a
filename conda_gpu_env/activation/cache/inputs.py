"""The host and the shell's variables, as the engine sees them.

Every question is noted with its answer. A shell can put the same questions without starting a process, and while the
answers are the same, so is the decision. So that one decision can serve many users and nodes, ask the narrowest
question that will do: whether a file is there, and not when its folder was changed, for times differ between nodes.
"""

from __future__ import annotations

import os
from collections.abc import Mapping
from functools import cached_property

from ..posix.paths import LIBRARY_PATH, programs_folder
from ..posix.paths import split_path as split_path
from ..reading.files import list_folder, read_bytes
from ..reading.ldcache import CACHE_FILE, parse_cache


class Inputs:
    def __init__(self, prefix: str, variables: Mapping[str, str]) -> None:
        self._prefix = prefix
        self.variables = variables  # reading them here notes nothing
        self.read_variables: dict[str, str | None] = {}
        self.presence: dict[str, bool] = {}
        self.times: dict[str, int] = {}
        self.real_paths: dict[str, str] = {}
        self.first_lines: dict[str, str] = {}
        self.programs: dict[str, str] = {}
        self.libraries: dict[str, str] = {}
        self.unreadable: list[str] = []
        self.absent_user_site = ""  # its path under ~/.local, where the user has none

    def variable(self, name: str) -> str | None:
        return self.read_variables.setdefault(name, self.variables.get(name))

    def exists(self, path: str) -> bool:
        if path not in self.presence:
            self.presence[path] = os.path.exists(path)
        return self.presence[path]

    def watch(self, path: str) -> bool:
        """Note the file's or folder's time, and say whether it exists. What lies inside can then be read freely."""
        try:
            self.times.setdefault(path, os.stat(path).st_mtime_ns)
        except (OSError, ValueError):
            self.presence[path] = False
        return path in self.times

    def list_folder(self, path: str) -> list[str]:
        return list_folder(path) if self.watch(path) else []

    def real_path(self, path: str) -> str:
        """The file that an existing path leads to. A library's real name tells its release."""
        return self.real_paths.setdefault(path, os.path.realpath(path))

    def first_line(self, path: str) -> str:
        """Empty where the file can't be read."""
        try:
            with open(path, "rb") as file:  # files under /proc and /sys don't state their size
                return self.first_lines.setdefault(path, os.fsdecode(file.readline(4096)).rstrip("\n"))
        except OSError:
            self.exists(path)
            return ""

    def which(self, program: str) -> str | None:
        """The first on PATH, the environment's bin aside."""
        return self.programs.setdefault(program, self._search("PATH", program)) or None

    def on_library_path(self, name: str) -> str | None:
        """The first on LD_LIBRARY_PATH."""
        return self.libraries.setdefault(name, self._search(LIBRARY_PATH, name)) or None

    def _search(self, variable: str, name: str) -> str:
        own_programs = programs_folder(self._prefix)
        folders = (folder for folder in split_path(self.variables.get(variable)) if folder != own_programs)
        return next((f"{folder}/{name}" for folder in folders if os.path.isfile(f"{folder}/{name}")), "")

    def system(self, path: str) -> str:
        """Where one of the system's own paths is."""
        return (self.variable("GPU_ENV_SYSTEM_ROOT") or "").rstrip("/") + path

    @cached_property
    def loader_cache(self) -> dict[str, str]:
        """Each soname with its path. This notes nothing: note the file that is taken from it."""
        return parse_cache(read_bytes(self.system(CACHE_FILE)))
