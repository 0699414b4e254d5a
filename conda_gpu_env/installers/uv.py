"""uv as an installer of wheels."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from ..native.programs import find_program
from ..posix.signals import uninterrupted
from .packages import Incoming, Package, wheel_package
from .process import Runner
from .wheel_installer import WheelInstaller, exactly, requirements_file
from .wheels import download_size

# A dry run lists a package that it would add as " + name==1.0", and one that it would write again with "~".
_INCOMING_LINE = re.compile(r"^ [+~] (\S+)==(\S+)", re.MULTILINE)
# These read a package's table in pylock.toml, because Python 3.9 has no parser for TOML.
_LOCKED_NAME = re.compile(r'^name = "(?P<name>.+)"', re.MULTILINE)
_LOCKED_WHEEL = re.compile(r'^wheels = \[\s*\{ url = "(?P<url>[^"]+)"(?:[^}]*\bsize = (?P<size>\d+))?', re.MULTILINE)


class Uv(WheelInstaller):
    """The command `uv pip`."""

    name = "uv"

    def install(self, specs: Sequence[str], indexes: Sequence[str] = (), *flags: str) -> None:
        with self._without_lock_file():
            self.runner.show(self.name, self._command_line("install", specs, indexes, *flags))

    def uninstall(self, names: Sequence[str]) -> None:
        with self._without_lock_file():
            self.runner.show(self.name, self._command_line("uninstall", names))

    def solve(
        self, specs: Sequence[str], indexes: Sequence[str], constraints: Sequence[str] = (), afresh: bool = False
    ) -> list[Incoming]:
        with requirements_file(constraints) as limits, self._without_lock_file():
            flags = ["--dry-run", f"--constraint={limits}"]
            if afresh:
                flags += ["--no-deps", "--reinstall"]
            listing = self.runner.checked(self.name, self._command_line("install", specs, indexes, *flags)).stderr
        packages = [wheel_package(name, version) for name, version in _INCOMING_LINE.findall(listing)]
        sizes = self._sizes(packages, indexes) if packages else {}
        return [Incoming(package, sizes.get(package.name)) for package in packages]

    def fetch(self, packages: Sequence[Package], indexes: Sequence[str], folder: str, site: str) -> list[str]:
        # uv has no command that only downloads. An install into a spare prefix fills its cache, and shows the files.
        self.install(exactly(packages), indexes, "--no-deps", f"--prefix={folder}")
        paths = [os.path.join(parent, name) for parent, _, names in os.walk(folder) for name in names]
        return [os.path.relpath(path, folder) for path in paths]

    def install_fetched(self, packages: Sequence[Package], indexes: Sequence[str], folder: str) -> None:
        self.install(exactly(packages), indexes, "--no-deps", "--reinstall")

    def _command_line(self, verb: str, specs: Sequence[str], indexes: Sequence[str] = (), *flags: str) -> list[str]:
        # A variant's index has stale copies of common packages, which uv's first-index rule would insist on.
        strategy = ["--index-strategy=unsafe-best-match"] if indexes else []
        return super()._command_line(verb, specs, indexes, f"--python={self.python}", *strategy, *flags)

    def _sizes(self, packages: Sequence[Package], indexes: Sequence[str]) -> dict[str, int | None]:
        """The size of each package's wheel, by the package's name. uv tells it only in a lock file."""
        with requirements_file(exactly(packages)) as wanted:
            command = self._command_line("compile", [wanted], indexes, "--no-deps", "--format=pylock.toml")
            _head, *tables = self.runner.capture(command).stdout.split("[[packages]]")
        sizes: dict[str, int | None] = {}
        for table in tables:
            package = _LOCKED_NAME.search(table)
            wheel = _LOCKED_WHEEL.search(table)
            if package and wheel:
                sizes[package["name"]] = int(wheel["size"]) if wheel["size"] else download_size(wheel["url"])
        return sizes

    @contextmanager
    def _without_lock_file(self) -> Iterator[None]:
        """Afterwards, delete the lock file that uv leaves in the environment even after a dry run."""
        folder = os.path.dirname(self.python)
        is_in_a_subfolder = os.path.basename(folder) in ("bin", "Scripts")  # conda's python.exe is in the prefix.
        lock = os.path.join(os.path.dirname(folder) if is_in_a_subfolder else folder, ".lock")
        was_there = os.path.lexists(lock)
        try:
            yield
        finally:
            if not was_there:
                with uninterrupted(), suppress(OSError):
                    os.unlink(lock)


def find_uv(runner: Runner, python: str) -> Uv | None:
    """The uv beside this Python, or else the one on PATH."""
    folders = [os.path.dirname(python), runner.environ.get("PATH", os.defpath)]
    program = find_program("uv", os.pathsep.join(folders))
    return Uv((program, "pip"), python, runner) if program else None
