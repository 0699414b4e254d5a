"""What is known of a package from its name alone: whether it has to do with GPUs, and what it is built for."""

from __future__ import annotations

import csv
import functools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple, cast

from ..activation.frameworks import FRAMEWORKS, framework_owning
from ..activation.packages.environment import canonical

_FOLDER = Path(__file__).parent.parent / "data" / "logs"
Role = Literal["framework", "extension", "internal", "gpu", "library", "dependency", "other"]

_INSTALLED = re.compile(r"(?:site|dist)-packages/+(?:[^/]+\.egg/)?(?P<module>\w+)")
# Applications keep other people's code in these folders, which is then as foreign to the user as a package.
_PLUG_IN = re.compile(r"/(?:custom_nodes|extensions|repositories|transformers_modules)/(?P<module>[\w.-]+)/")
_GPU_WORD = re.compile(
    r"torch|cuda|cudnn|nccl|nvidia|tensorflow|tensorrt|triton|(?:^|[-_])(?:gpu|jax|cu\d+)(?:$|[-_])", re.IGNORECASE
)
_GPU_SOFTWARE = re.compile(r"torch|cuda|cudnn|nvcc|nvidia|tensorflow|triton|\bjax|\bgpu|\.cu\b", re.IGNORECASE)
_WORD = re.compile(r"[a-z][\w-]+")
_NAME_OF_ENVIRONMENT = re.compile(r"envs[/\\]+[^/\\\s]+")


class Package(NamedTuple):
    """A package that a log names. data/logs/packages.csv explains the roles."""

    name: str  # the name that pip knows it by, or else the one in the log
    role: Role = "other"
    framework: str = ""  # the key of the framework that it is, or that it is built for
    is_on_pypi: bool = False  # Any other name may be a stranger's there, so advice must not have pip install it.
    is_linux_only: bool = False
    advice: str = ""  # how to get a build that fits its framework, where that is not by compiling it

    @property
    def uses_gpu(self) -> bool:
        """Whether it is a part of a GPU set-up."""
        return self.role not in ("dependency", "other")


class MovedName(NamedTuple):
    """A module or an attribute that only some releases of a package have."""

    package: str
    specifier: str  # the releases that have it


def _rows(file_name: str) -> Iterator[dict[str, str]]:
    lines = (_FOLDER / file_name).read_text(encoding="utf-8").splitlines()
    return csv.DictReader(line for line in lines if not line.startswith("#"))


@functools.cache
def listed_packages() -> dict[str, Package]:
    """Each listed package, by the canonical form of its name and of each of its modules."""
    packages = {}
    for row in _rows("packages.csv"):
        package = Package(
            name=row["package"],
            role=cast("Role", row["role"]),
            framework=row["framework"],
            is_on_pypi="not-on-pypi" not in row["flags"],
            is_linux_only="linux-only" in row["flags"],
            advice=row["advice"],
        )
        for name in (row["package"], *row["modules"].split()):
            packages[canonical(name)] = package
    return packages


@functools.cache
def moved_names() -> dict[str, MovedName]:
    """Each moved name, by its dotted path."""
    moved = {}
    for row in _rows("moved.csv"):
        for name in row["names"].split():
            moved[name] = MovedName(package=row["package"], specifier=row["releases"])
    return moved


def package_named(name: str) -> Package:
    """The package that has this name, or this top-level module."""
    key = canonical(name)
    if key in listed_packages():
        return listed_packages()[key]
    if framework := framework_owning(key):
        role: Role = "internal" if framework.is_plugin(key) else "framework"
        return Package(name=key, role=role, framework=framework.key, is_on_pypi=True)
    for framework in FRAMEWORKS.values():
        if name in framework.modules:
            return Package(name=framework.pip_names[0], role="framework", framework=framework.key, is_on_pypi=True)
    return Package(name=name, role="gpu" if _GPU_WORD.search(name) else "other")


def module_owning(path: str) -> str:
    """The top-level module of the package that owns a file. It is empty if the file may be the user's own."""
    path = re.sub(r"\\+", "/", path)
    if installed := _INSTALLED.findall(path):
        return str(installed[-1])
    # A checkout that was installed in place has the package's folder, with further folders or __init__.py in it.
    *folders, file_name = path.rpartition("/envs/")[0 if "/envs/" in path else 2].split("/")
    if not file_name.endswith(".py") or file_name == "__init__.py":
        folders.append("")
    for folder in reversed(folders[:-1]):
        if package_named(folder).role in ("extension", "library"):
            return folder
    plug_in = _PLUG_IN.search(path)
    return plug_in["module"] if plug_in else ""


def speaks_of_gpu_software(text: str) -> bool:
    """Whether the text names CUDA, a framework or a listed package that uses a GPU."""
    text = _NAME_OF_ENVIRONMENT.sub("", text)  # An environment's own name may be "torch".
    if _GPU_SOFTWARE.search(text):
        return True
    words = {word.replace("_", "-") for word in _WORD.findall(text)}
    return any(listed_packages()[word].uses_gpu for word in words & listed_packages().keys())
