"""The host and the shell's variables, as the engine sees them.

Every question is noted with its answer. A shell can put the same questions without starting a process, and while
the answers are the same, so is the decision.
"""

from __future__ import annotations

import os
from collections.abc import Mapping
from functools import cached_property

from .files import is_within, list_folder, read_bytes
from .ldcache import CACHE_FILE, parse_cache


def split_path(value: str | None) -> list[str]:
    return [entry for entry in (value or "").split(":") if entry]


class Witness:
    def __init__(self, prefix: str, variables: Mapping[str, str]) -> None:
        self._prefix = prefix
        self._variables = variables
        self.read_variables: dict[str, str | None] = {}
        self.presence: dict[str, bool] = {}
        self.times: dict[str, int] = {}
        self.programs: dict[str, str] = {}

    def variable(self, name: str) -> str | None:
        return self.read_variables.setdefault(name, self._variables.get(name))

    def exists(self, path: str) -> bool:
        return self.presence.setdefault(path, os.path.exists(path))

    def watch(self, path: str) -> bool:
        """Note the file's or folder's time, and say whether it exists. What lies inside can then be read freely."""
        try:
            self.times.setdefault(path, os.stat(path).st_mtime_ns)
        except (OSError, ValueError):
            self.presence[path] = False
        return path in self.times

    def list_folder(self, path: str) -> list[str]:
        return list_folder(path) if self.watch(path) else []

    def which(self, program: str) -> str | None:
        """The first on PATH that is not the environment's own."""
        folders = (folder for folder in split_path(self._variables.get("PATH")) if not is_within(folder, self._prefix))
        found = next((path for path in (f"{folder}/{program}" for folder in folders) if os.path.isfile(path)), "")
        return self.programs.setdefault(program, found) or None

    def system(self, path: str) -> str:
        """Where one of the system's own paths is."""
        return (self.variable("GPU_ENV_SYSTEM_ROOT") or "").rstrip("/") + path

    @cached_property
    def loader_cache(self) -> dict[str, str]:
        path = self.system(CACHE_FILE)
        return parse_cache(read_bytes(path)) if self.watch(path) else {}
