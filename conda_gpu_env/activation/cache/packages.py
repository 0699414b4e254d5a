"""What was learnt from each Python distribution, kept so that only a changed one is read again.

Format 1, in the file packages-1: a line with the CRC-32 of the rest, then a JSON object. Its keys are the paths of
the distributions' metadata, relative to the environment where they lie in it. Each value has the "stamp" of the RECORD
that it was read with, and whichever of "requirements", "contents" and "installed" has been asked for.
"""

from __future__ import annotations

import contextlib
import json
import os
import time
import zlib
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from ..packages.contents import Contents, read_contents
from ..packages.environment import Dependency, Distribution, Environment
from ..reading.files import is_within, read_bytes, write_file

FILE = "packages-1"
_INSTALL_SECONDS = 3600
_Entry = dict[str, Any]


class PackageCache:
    """Reads the caches in these state folders. It writes only when `save` is called."""

    def __init__(self, environment: Environment, states: Sequence[str] = ()) -> None:
        self._environment = environment
        self._states = states
        self._current: dict[str, _Entry] = {}
        self._checked: dict[Distribution, Contents] = {}

    def requirements(self, distribution: Distribution) -> list[Dependency]:
        entry = self._entry(distribution)
        if "requirements" not in entry:
            entry["requirements"] = [list(requirement) for requirement in distribution.requirements()]
        return [Dependency(*fields) for fields in entry["requirements"]]

    def contents(self, distribution: Distribution) -> Contents:
        if distribution not in self._checked:
            entry = self._entry(distribution)
            contents = _kept_contents(entry, distribution)
            if contents is None:
                contents = read_contents(distribution)
                entry["contents"] = json.loads(json.dumps(contents._asdict()))
                entry["binary_stamps"] = _binary_stamps(contents, distribution)
            self._checked[distribution] = contents
        return self._checked[distribution]

    def is_being_installed(self, distribution: Distribution) -> bool:
        """Whether it is new and still lacks INSTALLER, which pip and uv write last."""
        entry = self._entry(distribution)
        if "installed" not in entry and distribution.path.endswith(".dist-info"):
            with contextlib.suppress(OSError):
                is_new = time.time() - os.stat(distribution.path).st_mtime < _INSTALL_SECONDS
                if is_new and not os.path.exists(f"{distribution.path}/INSTALLER"):
                    return True
        entry["installed"] = True
        return False

    def save(self, shared: str | None, private: str | None) -> None:
        """The environment's own distributions go to the shared state, if it is given, and the rest to the private."""
        installed = set(map(self._key, self._environment.all_distributions))
        entries = {key: entry for stored in self._stored.values() for key, entry in stored.items() if key in installed}
        entries.update(self._current)
        if shared:
            own = {key: entry for key, entry in entries.items() if self._is_own(key)}
            self._write(shared, own)
        if private:
            elsewhere = [stored for state, stored in self._stored.items() if state != private]
            rest = {key: entry for key, entry in entries.items() if all(kept.get(key) != entry for kept in elsewhere)}
            self._write(private, rest)

    def _write(self, state: str, entries: dict[str, _Entry]) -> None:
        if entries != self._stored.get(state, {}):
            body = json.dumps(entries, sort_keys=True).encode()
            with contextlib.suppress(OSError):
                write_file(f"{state}/{FILE}", b"%d\n%s" % (zlib.crc32(body), body))
                self._stored[state] = entries

    def _is_own(self, key: str) -> bool:
        return not os.path.isabs(key) or is_within(key, self._environment.conda_prefix)

    def _key(self, distribution: Distribution) -> str:
        return distribution.path.removeprefix(f"{self._environment.prefix}/")

    @cached_property
    def _stored(self) -> dict[str, dict[str, _Entry]]:
        return {state: _read(f"{state}/{FILE}") for state in self._states}

    def _entry(self, distribution: Distribution) -> _Entry:
        key = self._key(distribution)
        if key not in self._current:
            # Every installer writes RECORD anew. An .egg-info has none.
            stamp = _stamp(f"{distribution.path}/RECORD") or _stamp(distribution.path)
            self._current[key] = {"stamp": stamp}
            for entries in self._stored.values():
                if entries.get(key, {}).get("stamp") == stamp:
                    self._current[key].update(entries[key])
        return self._current[key]


def _read(path: str) -> dict[str, _Entry]:
    """Empty where the file is missing, cut or damaged."""
    checksum, _, body = read_bytes(path).partition(b"\n")
    return dict(json.loads(body)) if body and checksum == b"%d" % zlib.crc32(body) else {}


def _stamp(path: str) -> str:
    try:
        found = os.stat(path)
    except (OSError, ValueError):
        return ""
    return f"{found.st_mtime_ns} {found.st_size}"


def _binary_stamps(contents: Contents, distribution: Distribution) -> list[str]:
    """Stamps of the few binaries that ask for NVIDIA's libraries, for people rebuild or patch those in place."""
    return [_stamp(f"{distribution.site}/{name}") for name, _ in contents.wanted]


def _kept_contents(entry: _Entry, distribution: Distribution) -> Contents | None:
    kept = entry.get("contents")
    if kept is None:
        return None
    contents = Contents(
        by_conda=kept["by_conda"],
        modules=tuple(kept["modules"]),
        binaries=tuple(kept["binaries"]),
        wanted=tuple((name, tuple(sonames)) for name, sonames in kept["wanted"]),
        uses_gpu=kept["uses_gpu"],
    )
    return contents if entry["binary_stamps"] == _binary_stamps(contents, distribution) else None
