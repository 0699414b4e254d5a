"""Solving beside an environment rather than in it, and reading a downloaded conda package's list of files."""

from __future__ import annotations

import json
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from ..activation.native import script_paths
from ..installers.packages import Package
from ..native.files import stand_for, stand_for_python
from .files import read_or_empty
from .history import HISTORY, removal_entry
from .inventory import Inventory

_PINNED = os.path.join("conda-meta", "pinned")
_SETTINGS = (".condarc", "condarc", "condarc.d", ".mambarc")
_URL_SCHEMES = ("https", "http", "file", "oci")


@contextmanager
def stand_in(inventory: Inventory, without: Sequence[Package], pins: Sequence[str] = ()) -> Iterator[str]:
    """Yield a temporary prefix that has only the environment's records, less those `without`, and these extra pins.

    A solve there writes nothing into the environment, and can take a removal as done.
    """
    with tempfile.TemporaryDirectory(prefix="gpu-env-") as prefix:
        os.mkdir(os.path.join(prefix, "conda-meta"))
        records = [item.record for item in inventory.of("conda") if item.package not in without]
        for path in (*records, HISTORY, _PINNED):
            if os.path.isfile(os.path.join(inventory.prefix, path)):
                shutil.copyfile(os.path.join(inventory.prefix, path), os.path.join(prefix, path))
        for path in _SETTINGS:
            if os.path.exists(os.path.join(inventory.prefix, path)):
                stand_for(os.path.join(inventory.prefix, path), os.path.join(prefix, path))
        with open(os.path.join(prefix, HISTORY), "ab") as history:
            if without:
                history.write(removal_entry([package.name for package in without]))
        with open(os.path.join(prefix, _PINNED), "a", encoding="utf-8") as pinned:
            pinned.writelines(f"\n{pin}" for pin in pins)
        if inventory.python:  # mamba asks this Python what pip has installed.
            stand_for_python(inventory.python, prefix)
        yield prefix


def cached_paths(caches: Sequence[str], package: Package, site: str) -> list[str] | None:
    """The paths that installing the package writes, or None if no cache holds it."""
    stem = f"{package.name}-{package.version}-{package.build}"
    info_folders = [os.path.join(place, "info") for cache in caches for place in _places_in_cache(cache, stem)]
    unpacked = [info for info in info_folders if os.path.exists(os.path.join(info, "index.json"))]
    if not unpacked:
        return None
    paths = [os.path.join("conda-meta", f"{stem}.json")]
    for info in unpacked:
        paths += _installed_paths(info, site)
    return paths


def _places_in_cache(cache: str, stem: str) -> Iterator[str]:
    """Where a package may be unpacked. conda keeps it at the top, and recent mamba under its channel's URL."""
    yield os.path.join(cache, stem)
    for scheme in _URL_SCHEMES:
        for parent, folders, _ in os.walk(os.path.join(cache, scheme)):
            if stem in folders:
                yield os.path.join(parent, stem)
            # The walk does not enter unpacked packages.
            folders[:] = [name for name in folders if not os.path.isdir(os.path.join(parent, name, "info"))]


def _installed_paths(info: str, site: str) -> Iterator[str]:
    """The paths in the environment of the files and entry points that a package's `info` folder lists."""
    is_noarch_python = _info_file(info, "index.json").get("noarch") == "python"
    for path in _packed_paths(info):
        top, _, rest = path.partition("/")
        if is_noarch_python and top == "python-scripts":
            yield from script_paths(rest)
        else:
            yield os.path.join(site, rest) if is_noarch_python and top == "site-packages" else path
    noarch = _info_file(info, "link.json").get("noarch")
    if isinstance(noarch, dict):
        for entry_point in noarch.get("entry_points", ()):
            yield from script_paths(entry_point.partition("=")[0].strip())


def _packed_paths(info: str) -> list[str]:
    """The files as the package's archive has them. An old package lists them only in info/files."""
    entries = _info_file(info, "paths.json").get("paths")
    if isinstance(entries, list):
        return [entry["_path"] for entry in entries]
    return os.fsdecode(read_or_empty(os.path.join(info, "files"))).splitlines()


def _info_file(info: str, name: str) -> dict[str, object]:
    """One of the JSON files in a package's `info` folder. A missing one is empty."""
    return dict(json.loads(read_or_empty(os.path.join(info, name)) or b"{}"))
