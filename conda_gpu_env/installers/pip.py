"""pip and uv behind one interface, also for an environment that has neither."""

from __future__ import annotations

import glob
import importlib.util
import json
import os
import re
import shutil
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import ClassVar

from ..posix.files import anonymous_file
from ..posix.signals import uninterrupted
from .access import outage_in_pip_log
from .packages import Incoming, Package, wheel_package
from .process import InstallerError, Runner, Unreachable
from .wheels import download_size, installed_paths

_FIRST_PIP_WITH_REPORTS = (22, 2)
_PIP_SETTINGS = {
    "PIP_USER": "0",
    "PIP_REQUIRE_VIRTUALENV": "0",
    "PIP_NO_INPUT": "1",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "PIP_ROOT_USER_ACTION": "ignore",
}


def exactly(packages: Sequence[Package]) -> list[str]:
    """Three signs, for `torch==2.5.1` also matches 2.5.1+cpu."""
    return [f"{package.name}==={package.version}" for package in packages]


@dataclass(frozen=True)
class WheelInstaller(ABC):
    name: ClassVar[str]
    command: tuple[str, ...]
    python: str
    runner: Runner

    @abstractmethod
    def install(self, specs: Sequence[str], indexes: Sequence[str] = (), *flags: str) -> None:
        """With dependencies. `indexes` are searched besides the user's own."""

    @abstractmethod
    def uninstall(self, names: Sequence[str]) -> None: ...

    @abstractmethod
    def solve(
        self, specs: Sequence[str], indexes: Sequence[str], constraints: Sequence[str] = (), afresh: bool = False
    ) -> list[Incoming]:
        """What `install` would bring. `afresh` means these alone, even if they are there already."""

    @abstractmethod
    def fetch(self, packages: Sequence[Package], indexes: Sequence[str], folder: str, site: str) -> list[str]:
        """Downloads into `folder`, and returns the paths that `install_fetched` will write."""

    @abstractmethod
    def install_fetched(self, packages: Sequence[Package], indexes: Sequence[str], folder: str) -> None: ...

    def _words(self, verb: str, specs: Sequence[str], indexes: Sequence[str] = (), *flags: str) -> list[str]:
        return [*self.command, verb, *(f"--extra-index-url={index}" for index in indexes), *flags, "--", *specs]


@contextmanager
def _text_file(lines: Sequence[str]) -> Iterator[str]:
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", prefix="gpu-env-", suffix=".txt") as file:
        file.write("".join(f"{line}\n" for line in lines))
        file.flush()
        yield file.name


class Pip(WheelInstaller):
    name = "pip"

    def install(self, specs: Sequence[str], indexes: Sequence[str] = (), *flags: str) -> None:
        with self._logged(indexes) as log:
            self.runner.show(
                self.name, self._words("install", specs, indexes, log, "--no-warn-script-location", *flags)
            )

    def uninstall(self, names: Sequence[str]) -> None:
        self.runner.show(self.name, self._words("uninstall", names, (), "--yes"))

    def solve(
        self, specs: Sequence[str], indexes: Sequence[str], constraints: Sequence[str] = (), afresh: bool = False
    ) -> list[Incoming]:
        with _text_file(constraints) as limits, anonymous_file() as report, self._logged(indexes) as log:
            flags = ["--dry-run", "--prefer-binary", f"--report={report}", f"--constraint={limits}", log]
            flags += ["--no-deps", "--ignore-installed"] if afresh else []
            self.runner.checked(self.name, self._words("install", specs, indexes, *flags))
            with open(report, "rb") as file:
                items = json.load(file)["install"]
        with ThreadPoolExecutor(8) as pool:
            sizes = pool.map(download_size, [item["download_info"]["url"] for item in items])
        packages = [wheel_package(item["metadata"]["name"], item["metadata"]["version"]) for item in items]
        return list(map(Incoming, packages, sizes))

    def fetch(self, packages: Sequence[Package], indexes: Sequence[str], folder: str, site: str) -> list[str]:
        flags = ["--no-deps", "--prefer-binary", f"--wheel-dir={folder}"]
        with self._logged(indexes) as log:
            self.runner.show(self.name, self._words("wheel", exactly(packages), indexes, log, *flags))
        return [path for wheel in os.listdir(folder) for path in installed_paths(os.path.join(folder, wheel), site)]

    def install_fetched(self, packages: Sequence[Package], indexes: Sequence[str], folder: str) -> None:
        self.install(exactly(packages), (), "--no-index", f"--find-links={folder}", "--no-deps", "--force-reinstall")

    @contextmanager
    def _logged(self, indexes: Sequence[str]) -> Iterator[str]:
        """Yields the option for pip's log. Where pip then fails for want of an index, the error says that instead."""
        with anonymous_file() as log:
            try:
                yield f"--log={log}"
            except InstallerError as error:
                with open(log, encoding="utf-8", errors="replace") as file:
                    outage = outage_in_pip_log(file.read(), indexes)
                if outage:
                    raise Unreachable(self.name, outage) from error
                raise


class OldPip(Pip):
    """Python 3.6 has no pip that can report a solve. This one downloads it, and lists installed packages too."""

    def solve(
        self, specs: Sequence[str], indexes: Sequence[str], constraints: Sequence[str] = (), afresh: bool = False
    ) -> list[Incoming]:
        with _text_file(constraints) as limits, tempfile.TemporaryDirectory(prefix="gpu-env-") as folder:
            flags = ["--prefer-binary", f"--wheel-dir={folder}", f"--constraint={limits}"]
            flags += ["--no-deps"] if afresh else []
            with self._logged(indexes) as log:
                self.runner.checked(self.name, self._words("wheel", specs, indexes, log, *flags))
            return [
                Incoming(wheel_package(*wheel.name.split("-")[:2]), wheel.stat().st_size)
                for wheel in os.scandir(folder)
            ]


class Uv(WheelInstaller):
    name = "uv"

    def install(self, specs: Sequence[str], indexes: Sequence[str] = (), *flags: str) -> None:
        with self._without_lock_file():
            self.runner.show(self.name, self._words("install", specs, indexes, *flags))

    def uninstall(self, names: Sequence[str]) -> None:
        with self._without_lock_file():
            self.runner.show(self.name, self._words("uninstall", names))

    def solve(
        self, specs: Sequence[str], indexes: Sequence[str], constraints: Sequence[str] = (), afresh: bool = False
    ) -> list[Incoming]:
        with _text_file(constraints) as limits, self._without_lock_file():
            flags = ["--dry-run", f"--constraint={limits}", *(["--no-deps", "--reinstall"] if afresh else [])]
            listing = self.runner.checked(self.name, self._words("install", specs, indexes, *flags)).stderr
        packages = [wheel_package(*found) for found in re.findall(r"^ [+~] (\S+)==(\S+)", listing, re.MULTILINE)]
        sizes = self._sizes(packages, indexes) if packages else {}
        return [Incoming(package, sizes.get(package.name)) for package in packages]

    def fetch(self, packages: Sequence[Package], indexes: Sequence[str], folder: str, site: str) -> list[str]:
        """uv can't only download; an install into a spare prefix fills its cache and shows the files."""
        self.install(exactly(packages), indexes, "--no-deps", f"--prefix={folder}")
        found = [os.path.join(parent, name) for parent, _, names in os.walk(folder) for name in names]
        return [os.path.relpath(path, folder) for path in found]

    def install_fetched(self, packages: Sequence[Package], indexes: Sequence[str], folder: str) -> None:
        self.install(exactly(packages), indexes, "--no-deps", "--reinstall")

    def _words(self, verb: str, specs: Sequence[str], indexes: Sequence[str] = (), *flags: str) -> list[str]:
        # A variant's index has stale copies of common packages, which uv's first-index rule would insist on.
        strategy = ["--index-strategy=unsafe-best-match"] if indexes else []
        return super()._words(verb, specs, indexes, f"--python={self.python}", *strategy, *flags)

    def _sizes(self, packages: Sequence[Package], indexes: Sequence[str]) -> dict[str, int | None]:
        with _text_file(exactly(packages)) as wanted:
            words = self._words("compile", [wanted], indexes, "--no-deps", "--format=pylock.toml")
            lock = self.runner.capture(words).stdout
        sizes: dict[str, int | None] = {}
        for entry in lock.split("[[packages]]")[1:]:
            name = re.search(r'^name = "(.+)"', entry, re.MULTILINE)
            wheel = re.search(r'^wheels = \[\s*\{ url = "([^"]+)"(?:[^}]*\bsize = (\d+))?', entry, re.MULTILINE)
            if name and wheel:
                sizes[name[1]] = int(wheel[2]) if wheel[2] else download_size(wheel[1])
        return sizes

    @contextmanager
    def _without_lock_file(self) -> Iterator[None]:
        """uv leaves one in the environment, even after a dry run."""
        lock = os.path.join(os.path.dirname(os.path.dirname(self.python)), ".lock")
        was_there = os.path.lexists(lock)
        try:
            yield
        finally:
            if not was_there:
                with uninterrupted(), suppress(OSError):
                    os.unlink(lock)


def _pips(python: str) -> Iterator[tuple[str, ...]]:
    """The environment's own pip, then ours, then the wheel that its standard library carries."""
    start = (python, "-I", "-B")
    yield (*start, "-m", "pip")
    ours = importlib.util.find_spec("pip")
    if ours and ours.origin:
        yield (*start, os.path.join(os.path.dirname(ours.origin), "__pip-runner__.py"))
    home = glob.escape(os.path.dirname(os.path.dirname(os.path.realpath(python))))
    for wheel in glob.glob(os.path.join(home, "lib", "python3.*", "ensurepip", "_bundled", "pip-*.whl"))[:1]:
        yield (*start, os.path.join(wheel, "pip"))


def find_pip(runner: Runner, python: str, prefer_uv: bool = False) -> WheelInstaller:
    """GPU_ENV_PIP ("pip" or "uv") outranks `prefer_uv`. Nothing is added to an environment that has no pip."""
    choice = runner.environ.get("GPU_ENV_PIP") or ("uv" if prefer_uv else "pip")
    if choice not in ("pip", "uv"):
        raise InstallerError(f"GPU_ENV_PIP must be pip or uv, not {choice!r}")
    folders = [os.path.dirname(python), runner.environ.get("PATH", os.defpath)]
    program = shutil.which("uv", path=os.pathsep.join(folders))
    uv = Uv((program, "pip"), python, runner) if program else None
    if uv and choice == "uv":
        return uv
    runner = runner.with_variables(**_PIP_SETTINGS)
    old = None
    for command in _pips(python):
        version = re.match(r"pip (\d+)\.(\d+)", runner.capture([*command, "--version"]).stdout)
        if version and (int(version[1]), int(version[2])) >= _FIRST_PIP_WITH_REPORTS:
            return Pip(command, python, runner)
        if version and old is None:
            old = OldPip(command, python, runner)
    found = uv or old
    if found is None:
        raise InstallerError(f"neither pip nor uv works for {python}; install one of them with conda")
    return found
