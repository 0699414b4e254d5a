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
_CONDA_RECORD_LIMIT = 1 << 28
# The groups are the name, the version specifier and the marker. Extras in brackets are skipped.
_REQUIREMENT = re.compile(r"^Requires-Dist: *([\w.-]+) *(?:\[.*?\])?([^;\n]*)(.*)", re.MULTILINE)
_VENV_SETTING = re.compile(r"^([\w-]+) *= *(.*?) *$", re.MULTILINE)
# This splits the name of a .dist-info or .egg-info. The version may be missing, or be followed by a Python tag.
_NAME_AND_VERSION = re.compile(r"(?P<name>.+?)(?:-(?P<version>\d[^-]*).*)?$", re.DOTALL)
ReadVariable = Callable[[str], "str | None"]


def canonical(name: str) -> str:
    """A package's name in the one spelling that PEP 503 gives it."""
    return re.sub(r"[-_.]+", "-", name).lower()


def spec_name(spec: str) -> str:
    """The canonical name in a conda spec or a pip requirement."""
    without_channel = spec.rpartition("::")[2].strip()
    return canonical(re.split(r"[^\w.-]", without_channel, maxsplit=1)[0])


class Dependency(NamedTuple):
    """One of a distribution's requirements."""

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
        """The folder that it is installed in."""
        return os.path.dirname(self.path)

    def headers(self) -> str:
        """The header lines of its metadata, without the description that follows them."""
        name = "METADATA" if self.path.endswith(".dist-info") else "PKG-INFO"
        # An .egg-info can be a file, which then holds the metadata itself.
        text = read_text(os.path.join(self.path, name), _HEADER_LIMIT) or read_text(self.path, _HEADER_LIMIT)
        return text.partition("\n\n")[0]

    def requirements(self) -> list[Dependency]:
        """The requirements that its metadata lists."""
        return [
            Dependency(canonical(name), specifier.strip(" ()"), optional="extra" in marker)
            for name, specifier, marker in _REQUIREMENT.findall(self.headers())
        ]

    def record(self) -> str:
        """The text of its RECORD, which lists its files. It is empty if there is none."""
        return read_text(os.path.join(self.path, "RECORD"))

    def sizes(self, pattern: str) -> dict[str, int | None]:
        """The recorded size of each file, relative to `site`, whose line in RECORD holds `pattern`."""
        sizes = {}
        for line in self.record().splitlines():
            if pattern in line and line.count(",") >= 2:
                path, _hash, size = line.rsplit(",", 2)
                digits = numbers(size)
                sizes[path.strip('"')] = digits[0] if digits else None
        return sizes

    def installed_by_conda(self) -> bool:
        """Whether its INSTALLER file names conda."""
        return read_text(os.path.join(self.path, "INSTALLER")).strip() == "conda"


class CondaPackage(NamedTuple):
    """An installed conda package. The fields come from its record's file name, because records can be huge."""

    name: str
    version: str
    build: str
    path: str

    def record(self) -> dict[str, Any] | None:
        """Its record in conda-meta, or None if that is damaged."""
        import json

        try:
            record = json.loads(read_text(self.path, _CONDA_RECORD_LIMIT))
        except (ValueError, RecursionError):
            return None
        return record if isinstance(record, dict) else None

    def depends(self) -> dict[str, str]:
        """The version constraint on each dependency."""
        specs = (self.record() or {}).get("depends")
        if not isinstance(specs, list):
            return {}
        constraints = {}
        for spec in specs:
            if isinstance(spec, str) and spec.strip():
                name, *version_and_build = spec.split()
                constraints[name] = version_and_build[0] if version_and_build else ""
        return constraints


class Environment:
    """A conda environment or a venv. A venv that was made from a conda environment also has that one's CUDA.

    `variable` returns the value of one of the user's variables, which say where that user's own packages are.
    """

    def __init__(self, prefix: str, variable: ReadVariable) -> None:
        self.prefix = prefix
        self._variable = variable
        self._venv: dict[str, str] = dict(_VENV_SETTING.findall(read_text(os.path.join(prefix, "pyvenv.cfg"))))
        self.is_venv = bool(self._venv) and not _is_conda_environment(prefix)
        # This is where conda's packages are. A venv's "home" is the bin folder of the Python that made it.
        self.conda_prefix = prefix
        base = os.path.dirname(self._venv.get("home", ""))
        if self.is_venv and base and _is_conda_environment(base):
            self.conda_prefix = base

    @classmethod
    def at(cls, prefix: str | os.PathLike[str]) -> Environment:
        """The environment by itself, without any user's ~/.local."""
        return cls(os.path.abspath(prefix), lambda name: None)

    @cached_property
    def conda_packages(self) -> dict[str, CondaPackage]:
        """The installed conda packages, by name."""
        folder = os.path.join(self.conda_prefix, "conda-meta")
        packages = {}
        for file_name in list_folder(folder):
            if file_name.endswith(".json") and file_name.count("-") >= 2:
                name, version, build = file_name.removesuffix(".json").rsplit("-", 2)
                packages[name] = CondaPackage(name, version, build, path=f"{folder}/{file_name}")
        return packages

    @property
    def python(self) -> str | None:
        """The path of its Python, or None if it has none."""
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
        """Python's major and minor version. It is empty if there is no Python."""
        return self._python_folder.version if self._python_folder else ()

    @property
    def site_packages(self) -> str | None:
        """Its own folder of Python packages, or None if it has no Python."""
        return self._site_under(self.prefix) if self._python_folder else None

    def _site_under(self, prefix: str) -> str:
        return site_packages(prefix, self._python_folder.name if self._python_folder else "")

    @property
    def _is_isolated(self) -> bool:
        """Whether it is a venv that sees neither its base's packages nor the user's."""
        return self.is_venv and self._venv.get("include-system-site-packages", "").lower() != "true"

    @property
    def user_site_in_base(self) -> str:
        """The path, under ~/.local, of a user's own packages. It is empty if this Python would never read them."""
        return self._site_under("") if self._python_folder and not self._is_isolated else ""

    @cached_property
    def user_site(self) -> str | None:
        """Where `pip install --user` puts packages, which conda's Python prefers to its own."""
        if not self.user_site_in_base or self._variable("PYTHONNOUSERSITE"):
            return None
        if base := self._variable("PYTHONUSERBASE"):
            return self._site_under(base)
        if home := self._variable("HOME"):
            return self._site_under(os.path.join(home, ".local"))
        return None

    @cached_property
    def site_dirs(self) -> list[str]:
        """The folders of packages, in the order that Python searches them. Some may not exist."""
        if not self.is_venv:
            folders = [self.user_site, self.site_packages]
        elif self._is_isolated:
            folders = [self.site_packages]
        else:
            folders = [self.site_packages, self.user_site, self._site_under(self.conda_prefix)]
        return list(dict.fromkeys(folder for folder in folders if folder))

    @cached_property
    def all_distributions(self) -> list[Distribution]:
        """Every installed distribution, even one that another of the same name hides."""
        return [distribution for site in self.site_dirs for distribution in distributions_in(site)]

    @cached_property
    def distributions(self) -> dict[str, Distribution]:
        """The distributions in effect, by canonical name: the one in the first folder, and there the newest."""
        chosen: dict[str, Distribution] = {}
        for new in self.all_distributions:
            old = chosen.setdefault(new.name, new)
            if old is not new and old.site == new.site and _modified_time(new) > _modified_time(old):
                chosen[new.name] = new
        return chosen

    def find_module(self, relative: str) -> str | None:
        """The first site folder that holds this file or folder."""
        return next((site for site in self.site_dirs if os.path.exists(os.path.join(site, relative))), None)

    def watched_paths(self) -> list[str]:
        """The paths whose times show any install or removal by conda, mamba, pip or uv."""
        names = ("conda-meta", "conda-meta/history", "lib")
        return [*(os.path.join(self.conda_prefix, name) for name in names), *self.site_dirs]


def _is_conda_environment(prefix: str) -> bool:
    return os.path.isdir(os.path.join(prefix, "conda-meta"))


def distributions_in(site: str) -> list[Distribution]:
    """The distributions whose metadata is in this folder."""
    found = (_distribution_at(site, entry) for entry in list_folder(site))
    return [distribution for distribution in found if distribution]


def _distribution_at(site: str, entry: str) -> Distribution | None:
    """The distribution whose metadata is this entry of a site folder, or None if the entry is something else."""
    # Installers start a name with "~" or "." while they write or remove it.
    if not entry.endswith((".dist-info", ".egg-info")) or entry.startswith(("~", ".")):
        return None
    parts = _NAME_AND_VERSION.match(entry.rpartition(".")[0])
    if not parts:
        return None
    return Distribution(canonical(parts["name"]), parts["version"] or "", f"{site}/{entry}")


def _modified_time(distribution: Distribution) -> float:
    try:
        return os.stat(distribution.path).st_mtime
    except OSError:
        return 0
