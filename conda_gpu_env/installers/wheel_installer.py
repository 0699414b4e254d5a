"""The interface of a tool that installs wheels. pip.py and uv.py implement it, and pip_tools.py chooses one."""

from __future__ import annotations

import os
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import ClassVar

from .packages import Incoming, Package
from .process import Runner


@dataclass(frozen=True)
class WheelInstaller(ABC):
    """A tool that installs wheels for one Python. Its methods raise InstallerError where the tool fails.

    Wherever they take `indexes`, those are searched besides the user's own.
    """

    name: ClassVar[str]
    command: tuple[str, ...]
    python: str
    runner: Runner

    @abstractmethod
    def install(self, specs: Sequence[str], indexes: Sequence[str] = (), *flags: str) -> None:
        """Install these requirements, with their dependencies."""

    @abstractmethod
    def uninstall(self, names: Sequence[str]) -> None:
        """Remove these packages, and no others."""

    @abstractmethod
    def solve(
        self, specs: Sequence[str], indexes: Sequence[str], constraints: Sequence[str] = (), afresh: bool = False
    ) -> list[Incoming]:
        """What `install` would bring. With `afresh`, that is these packages alone, even if they are installed."""

    @abstractmethod
    def fetch(self, packages: Sequence[Package], indexes: Sequence[str], folder: str, site: str) -> list[str]:
        """Download the packages into `folder`, and return the paths that `install_fetched` will write.

        Those paths and `site`, the folder site-packages, are relative to the prefix.
        """

    @abstractmethod
    def install_fetched(self, packages: Sequence[Package], indexes: Sequence[str], folder: str) -> None:
        """Install exactly what `fetch` downloaded, over any version that is there."""

    def unpack(self, package: Package, folder: str) -> None:
        """Put the files of the package's wheel into a folder of their own. None of its code is run."""
        flags = ["--no-deps", "--no-compile", "--quiet", "--only-binary=:all:", f"--target={folder}"]
        self.install(exactly([package]), (), *flags)

    def _command_line(self, verb: str, specs: Sequence[str], indexes: Sequence[str] = (), *flags: str) -> list[str]:
        index_flags = [f"--extra-index-url={index}" for index in indexes]
        return [*self.command, verb, *index_flags, *flags, "--", *specs]


def exactly(packages: Sequence[Package]) -> list[str]:
    """A requirement for each package that no other build meets. `torch==2.5.1` would also match 2.5.1+cpu."""
    return [f"{package.name}==={package.version}" for package in packages]


@contextmanager
def requirements_file(lines: Sequence[str]) -> Iterator[str]:
    """Yield the path of a temporary file with these lines."""
    with tempfile.TemporaryDirectory(prefix="gpu-env-") as folder:
        path = os.path.join(folder, "requirements.txt")
        with open(path, "w", encoding="utf-8") as file:  # On Windows, a child can't read it until it is closed.
            file.writelines(f"{line}\n" for line in lines)
        yield path
