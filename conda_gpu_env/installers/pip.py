"""pip as an installer of wheels, also for an environment that has no pip of its own."""

from __future__ import annotations

import glob
import importlib.util
import json
import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from ..native.files import anonymous_file
from .access import outage_in_pip_log
from .packages import Incoming, Package, wheel_package
from .process import InstallerError, Runner, Unreachable
from .wheel_installer import WheelInstaller, exactly, requirements_file
from .wheels import download_size, installed_paths

_FIRST_PIP_WITH_REPORTS = (22, 2)
_SIZE_REQUESTS_AT_ONCE = 8
_STANDARD_LIBRARIES = ("../lib/python3.*", "Lib")  # from Python's folder, on Linux and on Windows
_SETTINGS = {
    "PIP_USER": "0",
    "PIP_REQUIRE_VIRTUALENV": "0",
    "PIP_NO_INPUT": "1",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "PIP_ROOT_USER_ACTION": "ignore",
}


class Pip(WheelInstaller):
    """A pip that can report a solve without carrying it out."""

    name = "pip"

    def install(self, specs: Sequence[str], indexes: Sequence[str] = (), *flags: str) -> None:
        with self._logged(indexes) as log_flag:
            command = self._command_line("install", specs, indexes, log_flag, "--no-warn-script-location", *flags)
            self.runner.show(self.name, command)

    def uninstall(self, names: Sequence[str]) -> None:
        self.runner.show(self.name, self._command_line("uninstall", names, (), "--yes"))

    def solve(
        self, specs: Sequence[str], indexes: Sequence[str], constraints: Sequence[str] = (), afresh: bool = False
    ) -> list[Incoming]:
        with requirements_file(constraints) as limits, anonymous_file() as report, self._logged(indexes) as log_flag:
            flags = ["--dry-run", "--prefer-binary", f"--report={report}", f"--constraint={limits}", log_flag]
            if afresh:
                flags += ["--no-deps", "--ignore-installed"]
            self.runner.checked(self.name, self._command_line("install", specs, indexes, *flags))
            with open(report, "rb") as file:
                items = json.load(file)["install"]
        with ThreadPoolExecutor(_SIZE_REQUESTS_AT_ONCE) as pool:
            sizes = pool.map(download_size, [item["download_info"]["url"] for item in items])
        packages = [wheel_package(item["metadata"]["name"], item["metadata"]["version"]) for item in items]
        return [Incoming(package, size) for package, size in zip(packages, sizes)]

    def fetch(self, packages: Sequence[Package], indexes: Sequence[str], folder: str, site: str) -> list[str]:
        flags = ["--no-deps", "--prefer-binary", f"--wheel-dir={folder}"]
        with self._logged(indexes) as log_flag:
            self.runner.show(self.name, self._command_line("wheel", exactly(packages), indexes, log_flag, *flags))
        return [path for wheel in os.listdir(folder) for path in installed_paths(os.path.join(folder, wheel), site)]

    def install_fetched(self, packages: Sequence[Package], indexes: Sequence[str], folder: str) -> None:
        self.install(exactly(packages), (), "--no-index", f"--find-links={folder}", "--no-deps", "--force-reinstall")

    @contextmanager
    def _logged(self, indexes: Sequence[str]) -> Iterator[str]:
        """Yield the flag for pip's log. If pip then fails because an index is out of reach, the error says so."""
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
    """A pip that can't report a solve, as on Python 3.6.

    It downloads the whole solution instead, so its answer also lists the packages that are installed already.
    """

    def solve(
        self, specs: Sequence[str], indexes: Sequence[str], constraints: Sequence[str] = (), afresh: bool = False
    ) -> list[Incoming]:
        with requirements_file(constraints) as limits, tempfile.TemporaryDirectory(prefix="gpu-env-") as folder:
            flags = ["--prefer-binary", f"--wheel-dir={folder}", f"--constraint={limits}"]
            if afresh:
                flags.append("--no-deps")
            with self._logged(indexes) as log_flag:
                self.runner.checked(self.name, self._command_line("wheel", specs, indexes, log_flag, *flags))
            incoming = []
            for wheel in os.scandir(folder):
                name, version, *_tags = wheel.name.split("-")
                incoming.append(Incoming(wheel_package(name, version), wheel.stat().st_size))
            return incoming


def find_recent_pip(runner: Runner, python: str) -> Pip | None:
    """The first pip that runs on this Python and can report a solve."""
    runner = runner.with_variables(**_SETTINGS)
    for command, version in _working_pips(runner, python):
        if version >= _FIRST_PIP_WITH_REPORTS:
            return Pip(command, python, runner)
    return None


def find_old_pip(runner: Runner, python: str) -> OldPip | None:
    """The first pip that runs on this Python, however old it is."""
    runner = runner.with_variables(**_SETTINGS)
    for command, _version in _working_pips(runner, python):
        return OldPip(command, python, runner)
    return None


def _working_pips(runner: Runner, python: str) -> Iterator[tuple[tuple[str, ...], tuple[int, int]]]:
    """Each command that starts a pip on this Python, with that pip's version."""
    for command in _pip_commands(python):
        version = re.match(r"pip (\d+)\.(\d+)", runner.capture([*command, "--version"]).stdout)
        if version:
            yield command, (int(version[1]), int(version[2]))


def _pip_commands(python: str) -> Iterator[tuple[str, ...]]:
    """The commands for the environment's own pip, for ours, and for the wheel that its standard library carries."""
    start = (python, "-I", "-B")
    yield (*start, "-m", "pip")
    ours = importlib.util.find_spec("pip")
    if ours and ours.origin:
        yield (*start, os.path.join(os.path.dirname(ours.origin), "__pip-runner__.py"))
    folder = glob.escape(os.path.dirname(os.path.realpath(python)))
    for library in _STANDARD_LIBRARIES:
        for wheel in glob.glob(os.path.join(folder, library, "ensurepip", "_bundled", "pip-*.whl")):
            yield (*start, os.path.join(wheel, "pip"))
