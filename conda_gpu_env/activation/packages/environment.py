"""An environment's Python and packages, read from its files."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

from ..posix.paths import PythonFolder, libraries_folder, parse_python_folder, python_program, site_packages
from ..reading.files import list_folder, read_text
from ..reading.versions import Version, numbers

_HEADER_LIMIT = 1 << 17
ReadVariable = Callable[[str], "str | None"]


def canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def spec_name(spec: str) -> str:
    """The canonical name in a conda spec or a pip requirement."""
    return canonical(re.split(r"[^\w.-]", spec.rpartition("::")[2].strip(), maxsplit=1)[0])


class Dependency(NamedTuple):
    name: str
    specifier: str
    optional: bool  # wanted only by an extra


class Distribution(NamedTuple):
    """A Python distribution, whether pip or conda installed it."""

    name: str
    version: str
    path: str  # its .dist-info or .egg-info

    @property
    def site(self) -> str:
        return os.path.dirname(self.path)

    def headers(self) -> str:
        name = "METADATA" if self.path.endswith(".dist-info") else "PKG-INFO"
        text = read_text(os.path.join(self.path, name), _HEADER_LIMIT) or read_text(self.path, _HEADER_LIMIT)
        return text.partition("\n\n")[0]

    def requirements(self) -> list[Dependency]:
        lines = re.findall(r"^Requires-Dist: *([\w.-]+) *(?:\[.*?\])?([^;\n]*)(.*)", self.headers(), re.MULTILINE)
        return [Dependency(canonical(name), wanted.strip(" ()"), "extra" in marker) for name, wanted, marker in lines]

    def record(self) -> str:
        return read_text(os.path.join(self.path, "RECORD"))

    def sizes(self, pattern: str) -> dict[str, int | None]:
        """The recorded size of each file, relative to `site`, whose line in RECORD holds `pattern`."""
        rows = (line.rsplit(",", 2) for line in self.record().splitlines() if pattern in line)
        return {row[0].strip('"'): next(iter(numbers(row[2])), None) for row in rows if len(row) == 3}

    def installed_by_conda(self) -> bool:
        return read_text(os.path.join(self.path, "INSTALLER")).strip() == "conda"


class CondaPackage(NamedTuple):
    """Known from its record's file name, for records can be megabytes long."""

    name: str
    version: str
    build: str
    path: str

    def record(self) -> dict[str, Any] | None:
        """None where the record is damaged."""
        import json

        try:
            record = json.loads(read_text(self.path, 1 << 28))
        except (ValueError, RecursionError):
            return None
        return record if isinstance(record, dict) else None

    def depends(self) -> dict[str, str]:
        """The version constraint on each dependency."""
        specs = (self.record() or {}).get("depends")
        words = [spec.split() for spec in specs if isinstance(spec, str)] if isinstance(specs, list) else []
        return {parts[0]: "".join(parts[1:2]) for parts in words if parts}


class Environment:
    """A conda environment, or a venv; one made from a conda environment's Python also has that one's CUDA."""

    def __init__(self, prefix: str, variable: ReadVariable) -> None:
        self.prefix = prefix
        self._variable = variable
        settings = re.findall(r"^([\w-]+) *= *(.*?) *$", read_text(os.path.join(prefix, "pyvenv.cfg")), re.MULTILINE)
        self._venv: dict[str, str] = dict(settings)
        self.is_venv = bool(settings) and not os.path.isdir(os.path.join(prefix, "conda-meta"))
        base = os.path.dirname(self._venv.get("home", "")) if self.is_venv else prefix
        self.conda_prefix = base if base and os.path.isdir(os.path.join(base, "conda-meta")) else prefix

    @classmethod
    def at(cls, prefix: str | os.PathLike[str]) -> Environment:
        """The environment by itself, without any user's ~/.local."""
        return cls(os.path.abspath(prefix), lambda name: None)

    @cached_property
    def conda_packages(self) -> dict[str, CondaPackage]:
        folder = os.path.join(self.conda_prefix, "conda-meta")
        records = [name for name in list_folder(folder) if name.endswith(".json") and name.count("-") >= 2]
        split = ((name[: -len(".json")].rsplit("-", 2), f"{folder}/{name}") for name in records)
        return {name: CondaPackage(name, version, build, path) for (name, version, build), path in split}

    @property
    def python(self) -> str | None:
        path = python_program(self.prefix)
        return path if os.path.exists(path) else None

    @cached_property
    def _python_folder(self) -> PythonFolder | None:
        """The folder of the Python in use. conda leaves the last one's behind, and a python3.1 link beside 3.1x."""
        lib = libraries_folder(self.prefix)
        parsed = filter(None, map(parse_python_folder, list_folder(lib)))
        folders = [folder for folder in parsed if not os.path.islink(f"{lib}/{folder.name}")]
        package = self.conda_packages.get("python")
        installed = numbers(package.version)[:2] if package and not self.is_venv else ()
        is_free_threaded = bool(package and package.build.endswith("t"))

        def rank(folder: PythonFolder) -> tuple[bool, bool, Version]:
            return folder.version == installed, folder.is_free_threaded == is_free_threaded, folder.version

        return max(folders, key=rank, default=None)

    @property
    def python_version(self) -> Version:
        return self._python_folder.version if self._python_folder else ()

    @property
    def site_packages(self) -> str | None:
        return self._site_under(self.prefix) if self._python_folder else None

    def _site_under(self, prefix: str) -> str:
        return site_packages(prefix, self._python_folder.name if self._python_folder else "")

    @property
    def _isolated(self) -> bool:
        return self.is_venv and self._venv.get("include-system-site-packages", "").lower() != "true"

    @property
    def user_site_in_base(self) -> str:
        """The path of a user's own packages under ~/.local; empty if this environment would never read them."""
        return self._site_under("") if self._python_folder and not self._isolated else ""

    @cached_property
    def user_site(self) -> str | None:
        """Where `pip install --user` puts packages, which conda's Python prefers to its own."""
        if not self.user_site_in_base or self._variable("PYTHONNOUSERSITE"):
            return None
        base = self._variable("PYTHONUSERBASE")
        home = None if base else self._variable("HOME")
        base = base or (home and os.path.join(home, ".local"))
        return self._site_under(base) if base else None

    @cached_property
    def site_dirs(self) -> list[str]:
        """In the order that Python searches them. Some may not exist."""
        if not self.is_venv:
            folders = [self.user_site, self.site_packages]
        else:
            folders = [
                self.site_packages,
                self.user_site,
                None if self._isolated else self._site_under(self.conda_prefix),
            ]
        return list(dict.fromkeys(folder for folder in folders if folder))

    @cached_property
    def all_distributions(self) -> list[Distribution]:
        found = []
        for site in self.site_dirs:
            for entry in list_folder(site):
                if entry.endswith((".dist-info", ".egg-info")) and not entry.startswith(("~", ".")):
                    parts = re.match(r"(.+?)(?:-(\d[^-]*).*)?$", entry.rpartition(".")[0], re.DOTALL)
                    if parts:
                        found.append(Distribution(canonical(parts[1]), parts[2] or "", f"{site}/{entry}"))
        return found

    @cached_property
    def distributions(self) -> dict[str, Distribution]:
        """By canonical name: the one in the first folder, and there the one written last."""
        chosen: dict[str, Distribution] = {}
        for new in self.all_distributions:
            old = chosen.setdefault(new.name, new)
            if old is not new and old.site == new.site and _written(new) > _written(old):
                chosen[new.name] = new
        return chosen

    def find_module(self, relative: str) -> str | None:
        """The first site folder that holds this file or folder."""
        return next((site for site in self.site_dirs if os.path.exists(os.path.join(site, relative))), None)

    def watched_paths(self) -> list[str]:
        """Any install or removal, by conda, mamba, pip or uv, changes the time of one of these."""
        names = ("conda-meta", "conda-meta/history", "lib")
        return [*(os.path.join(self.conda_prefix, name) for name in names), *self.site_dirs]


def _written(distribution: Distribution) -> float:
    try:
        return os.stat(distribution.path).st_mtime
    except OSError:
        return 0
