"""Solving beside an environment rather than in it, and reading a downloaded conda package's list of files."""

from __future__ import annotations

import glob
import json
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from ..installers.packages import Package
from .files import read_or_empty
from .history import HISTORY, removal_entry
from .inventory import Inventory

_REQUESTS = (HISTORY, "conda-meta/pinned")
_SETTINGS = (".condarc", "condarc", "condarc.d", ".mambarc")


@contextmanager
def stand_in(inventory: Inventory, without: Sequence[Package], pins: Sequence[str] = ()) -> Iterator[str]:
    """A prefix with the environment's records only. A solve there writes nothing here, and can follow a removal."""
    with tempfile.TemporaryDirectory(prefix="gpu-env-") as prefix:
        for folder in ("conda-meta", "bin"):
            os.mkdir(os.path.join(prefix, folder))
        records = [item.record for item in inventory.of("conda") if item.package not in without]
        for path in (*records, *_REQUESTS):
            if os.path.isfile(os.path.join(inventory.prefix, path)):
                shutil.copyfile(os.path.join(inventory.prefix, path), os.path.join(prefix, path))
        for path in _SETTINGS:  # linked, because they may hold logins
            if os.path.exists(os.path.join(inventory.prefix, path)):
                os.symlink(os.path.join(inventory.prefix, path), os.path.join(prefix, path))
        with open(os.path.join(prefix, HISTORY), "ab") as history:
            history.write(removal_entry([package.name for package in without]) if without else b"")
        with open(os.path.join(prefix, "conda-meta", "pinned"), "a", encoding="utf-8") as pinned:
            pinned.writelines(f"\n{pin}" for pin in pins)
        if inventory.python:  # mamba asks it what pip has installed
            os.symlink(inventory.python, os.path.join(prefix, "bin", "python"))
        yield prefix


def _stem(package: Package) -> str:
    return f"{package.name}-{package.version}-{package.build}"


def _unpacked(caches: Sequence[str], package: Package) -> Iterator[str]:
    """conda keeps a package at the top of its cache; recent mamba under its channel's URL."""
    for cache in caches:
        yield from glob.glob(os.path.join(glob.escape(cache), glob.escape(_stem(package)), "info", "index.json"))
        for scheme in ("https", "http", "file", "oci"):
            for parent, folders, _ in os.walk(os.path.join(cache, scheme)):
                if _stem(package) in folders:
                    yield os.path.join(parent, _stem(package), "info", "index.json")
                folders[:] = [name for name in folders if not os.path.isdir(os.path.join(parent, name, "info"))]


def _listed_paths(info: str, site: str) -> Iterator[str]:
    def document(name: str) -> dict[str, object]:
        return dict(json.loads(read_or_empty(os.path.join(info, name)) or b"{}"))

    entries, noarch = document("paths.json").get("paths"), document("link.json").get("noarch")
    if isinstance(entries, list):
        paths = [entry["_path"] for entry in entries]
    else:
        paths = os.fsdecode(read_or_empty(os.path.join(info, "files"))).splitlines()
    moved = {"site-packages": site, "python-scripts": "bin"} if document("index.json").get("noarch") == "python" else {}
    for path in paths:
        top, _, rest = path.partition("/")
        yield os.path.join(moved[top], rest) if top in moved else path
    for script in noarch.get("entry_points", ()) if isinstance(noarch, dict) else ():
        yield os.path.join("bin", script.partition("=")[0].strip())


def cached_paths(caches: Sequence[str], package: Package, site: str) -> list[str] | None:
    """The paths that installing the package writes, or None if no cache holds it."""
    copies = [os.path.dirname(index) for index in _unpacked(caches, package) if os.path.exists(index)]
    if not copies:
        return None
    record = os.path.join("conda-meta", f"{_stem(package)}.json")
    return [record, *(path for info in copies for path in _listed_paths(info, site))]
