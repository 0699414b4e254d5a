"""The cache of what was read from each Python distribution, so that only a changed one is read again.

Format 2, in the file packages-2, is a line with the CRC-32 of the rest, and then a JSON object. Its keys are the paths
of the distributions' metadata, relative to the environment if they lie in it. Each value has the "stamp" (time and
size) of the RECORD that it was read with, and whichever of "requirements", "contents" and "installed" was asked for.
With "contents" come "binary_stamps", the stamps of the binaries that ask for NVIDIA's libraries.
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

FILE = "packages-2"
# No install is taken to last longer than this.
_INSTALL_SECONDS = 3600
_Entry = dict[str, Any]


class PackageCache:
    """Reads distributions through the caches in the given state folders. It writes only when `save` is called."""

    def __init__(self, environment: Environment, states: Sequence[str] = ()) -> None:
        self._environment = environment
        self._states = states
        self._current: dict[str, _Entry] = {}
        self._contents: dict[Distribution, Contents] = {}

    def requirements(self, distribution: Distribution) -> list[Dependency]:
        """The distribution's requirements."""
        entry = self._entry(distribution)
        if "requirements" not in entry:
            entry["requirements"] = [list(requirement) for requirement in distribution.requirements()]
        return [Dependency(*fields) for fields in entry["requirements"]]

    def contents(self, distribution: Distribution) -> Contents:
        """The distribution's modules and binaries, and the libraries that those ask for."""
        if distribution not in self._contents:
            entry = self._entry(distribution)
            contents = _cached_contents(entry, distribution)
            if contents is None:
                contents = read_contents(distribution)
                # The round trip turns tuples into lists, so that the entry equals one that is read back.
                entry["contents"] = json.loads(json.dumps(contents._asdict()))
                entry["binary_stamps"] = _binary_stamps(contents, distribution)
            self._contents[distribution] = contents
        return self._contents[distribution]

    def is_being_installed(self, distribution: Distribution) -> bool:
        """Whether the distribution is new and still lacks the file INSTALLER, which pip and uv write last."""
        entry = self._entry(distribution)
        if "installed" not in entry and _looks_unfinished(distribution):
            return True
        entry["installed"] = True
        return False

    def save(self, shared: str | None, private: str | None) -> None:
        """Write the environment's own distributions to the shared state folder, and the rest to the private one."""
        installed = set(map(self._key, self._environment.all_distributions))
        entries = {}
        for stored in self._stored.values():
            entries.update({key: entry for key, entry in stored.items() if key in installed})
        entries.update(self._current)
        if shared:
            self._write(shared, {key: entry for key, entry in entries.items() if self._is_own(key)})
        if private:
            for state, stored in self._stored.items():
                if state != private:
                    entries = {key: entry for key, entry in entries.items() if stored.get(key) != entry}
            self._write(private, entries)

    def _write(self, state: str, entries: dict[str, _Entry]) -> None:
        if entries != self._stored.get(state, {}):
            body = json.dumps(entries, sort_keys=True).encode()
            with contextlib.suppress(OSError):
                write_file(f"{state}/{FILE}", b"%d\n%s" % (zlib.crc32(body), body))
                self._stored[state] = entries

    def _is_own(self, key: str) -> bool:
        """Whether the distribution is in the environment, and not among a user's own packages."""
        return not os.path.isabs(key) or is_within(key, self._environment.conda_prefix)

    def _key(self, distribution: Distribution) -> str:
        return distribution.path.removeprefix(f"{self._environment.prefix}/")

    @cached_property
    def _stored(self) -> dict[str, dict[str, _Entry]]:
        """The entries that are on disk, by state folder."""
        return {state: _read(f"{state}/{FILE}") for state in self._states}

    def _entry(self, distribution: Distribution) -> _Entry:
        """The distribution's entry, which holds only its stamp if no cache has an up-to-date one."""
        key = self._key(distribution)
        if key not in self._current:
            # Every installer writes RECORD anew. An .egg-info has none.
            stamp = _stamp(f"{distribution.path}/RECORD") or _stamp(distribution.path)
            self._current[key] = {"stamp": stamp}
            for entries in self._stored.values():
                if entries.get(key, {}).get("stamp") == stamp:
                    self._current[key].update(entries[key])
        return self._current[key]


def _looks_unfinished(distribution: Distribution) -> bool:
    if not distribution.path.endswith(".dist-info"):
        return False
    try:
        age = time.time() - os.stat(distribution.path).st_mtime
    except OSError:
        return False
    return age < _INSTALL_SECONDS and not os.path.exists(f"{distribution.path}/INSTALLER")


def _read(path: str) -> dict[str, _Entry]:
    """The entries in a cache file. There are none if the file is missing, cut or damaged."""
    checksum, _, body = read_bytes(path).partition(b"\n")
    if not body or checksum != b"%d" % zlib.crc32(body):
        return {}
    return dict(json.loads(body))


def _stamp(path: str) -> str:
    """The file's time and size, as text. It is empty if the file is missing."""
    try:
        found = os.stat(path)
    except (OSError, ValueError):
        return ""
    return f"{found.st_mtime_ns} {found.st_size}"


def _binary_stamps(contents: Contents, distribution: Distribution) -> list[str]:
    """The stamps of the binaries that ask for NVIDIA's libraries, because people rebuild or patch those in place."""
    return [_stamp(f"{distribution.site}/{name}") for name, _ in contents.wanted]


def _cached_contents(entry: _Entry, distribution: Distribution) -> Contents | None:
    """The contents that the entry holds, or None if it holds none or one of those binaries has changed."""
    cached = entry.get("contents")
    if cached is None:
        return None
    contents = Contents(
        by_conda=cached["by_conda"],
        modules=tuple(cached["modules"]),
        binaries=tuple(cached["binaries"]),
        wanted=tuple((name, tuple(sonames)) for name, sonames in cached["wanted"]),
        uses_gpu=cached["uses_gpu"],
    )
    return contents if entry["binary_stamps"] == _binary_stamps(contents, distribution) else None
