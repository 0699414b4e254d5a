"""uv as a solver for any Python and platform. It installs nothing, and it runs no package's build code."""

from __future__ import annotations

import json
import os
import re
import sys
import sysconfig
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from ..activation.packages.environment import canonical
from ..activation.reading.files import read_text
from ..native.programs import find_program
from .access import outage_in
from .process import InstallerError, Runner, Unreachable, Unsolvable, in_one_line
from .stand_ins import StandIn, write_stand_in
from .uv_output import Locked, Resolved, failure_in, passed_over_in, pythons_in_hint, read_annotated, read_pylock

_SETTINGS = {
    "UV_PYTHON_DOWNLOADS": "never",
    "RUST_LOG": "uv_resolver=debug",  # The log shows which releases uv passed over.
    "NO_COLOR": "1",
}
# A user's setting no-binary outranks --no-build. With this value, the Python of a build stops before it runs anything.
# uv asks its own questions of Python in isolated mode, which ignores the variable.
_BUILD_GUARD = {"PYTHONHASHSEED": "no build may run"}
_DEFAULTS = {"UV_HTTP_RETRIES": "1"}  # uv's own three retries take ten seconds to report a closed port.
_LATE_PATCH = "50"  # For 3.9, uv would assume 3.9.0, which some packages refuse.
_NOT_FOUND = "not found in the package registry"
_NO_SOLUTION = "No solution found"
_NOT_IN_CACHE = re.compile(r"in the cache|[Nn]etwork (?:was|connectivity is) disabled")
_WANTS_PRERELEASES = re.compile(r"[Pp]re-releases (?:weren't|are not) enabled")


@dataclass(frozen=True)
class WheelRequest:
    """What to solve, and where to look. Each line is in the notation of a requirements file."""

    lines: Sequence[str]
    python: str  # such as 3.11 or 3.11.4
    platform: str  # uv's name for it, such as x86_64-manylinux_2_28
    constraints: Sequence[str] = ()
    overrides: Sequence[str] = ()
    preferences: Sequence[str] = ()  # pins that the solver keeps unless another line rules them out
    main_index: str = ""  # This takes the place of PyPI, and of any mirror in uv's settings.
    index_lines: Sequence[str] = ()  # They go into a file, because an address may hold a login.
    sources: Mapping[str, str] = field(default_factory=dict)  # by package, the one index that it must come from
    flags: Sequence[str] = ()
    stand_ins: Sequence[StandIn] = ()


class Attempt(NamedTuple):
    """The outcome of one solve from wheels alone."""

    packages: list[Resolved]
    refusal: Unsolvable | None
    # Each package whose newest allowed release could not be used, with that range. The first to be met comes first.
    passed_over: dict[str, str]
    pythons_that_may_do: Sequence[str] = ()  # after a refusal, those that uv says have the wheel which is lacking


@dataclass(frozen=True)
class UvResolver:
    """The command `uv pip compile`. Its methods raise InstallerError for any failure but a refusal."""

    program: str
    runner: Runner
    # `newest` keeps its answers here. The solves of one edit ask it the same things many times.
    answers: dict[str, dict[str, Locked] | Unsolvable] = field(default_factory=dict)

    def solve(self, request: WheelRequest) -> Attempt:
        """The packages that the request leads to. A release with no wheel counts only through a stand-in."""
        flags = ["--no-build", "--verbose", "--no-strip-extras", "--annotation-style=line", "--emit-index-annotation"]
        code, output, log = self._compile(request, flags)
        if code and _WANTS_PRERELEASES.search(failure_in(log)):  # pip takes one wherever a package asks for it.
            code, output, log = self._compile(request, [*flags, "--prerelease=allow"])
        if (
            code and _NOT_FOUND in log
        ):  # Only under the strategy first-index does uv say that an index refused the login.
            first_index = [flag.replace("unsafe-best-match", "first-index") for flag in request.flags]
            _, _, other_log = self._compile(replace(request, flags=first_index), flags)
            if outage := outage_in(failure_in(other_log)):
                raise Unreachable("uv", outage)
        if code:
            return Attempt([], _refusal(log, request.python), passed_over_in(log), pythons_in_hint(log))
        return Attempt(read_annotated(output), None, passed_over_in(log))

    def newest(self, request: WheelRequest, names: Sequence[str]) -> dict[str, Locked] | Unsolvable:
        """The newest release of each named package that the lines allow, from a wheel or not, or why one has none.

        uv builds a source only to learn its needs. Here it is told them for every package, and follows none.
        """
        question = repr(request)
        if question not in self.answers:
            self.answers[question] = self._ask_newest(request, names)
        return self.answers[question]

    def _ask_newest(self, request: WheelRequest, names: Sequence[str]) -> dict[str, Locked] | Unsolvable:
        settings = "".join(f"[[dependency-metadata]]\nname = {json.dumps(name)}\n" for name in dict.fromkeys(names))
        flags = ["--no-deps", "--format=pylock.toml"]
        # A solve has mostly just fetched the same pages.
        code, output, log = self._compile(request, [*flags, "--offline"], settings)
        if code and _NOT_IN_CACHE.search(log):
            code, output, log = self._compile(request, flags, settings)
        return _refusal(log, request.python) if code else read_pylock(output)

    def _compile(self, request: WheelRequest, flags: Sequence[str], settings: str = "") -> tuple[int, str, str]:
        """Run uv in a folder of its own, and return its exit code, its output and its log."""
        python = request.python if request.python.count(".") > 1 else f"{request.python}.{_LATE_PATCH}"
        with tempfile.TemporaryDirectory(prefix="gpu-env-") as folder:
            command = [self.program, "pip", "compile", *_write_inputs(Path(folder), request)]
            runner = self._runner_for(request, Path(folder), settings)
            command += [f"--directory={folder}", "--no-header", f"--python={sys.executable}"]
            command += [f"--python-version={python}", f"--python-platform={request.platform}"]
            result = runner.capture([*command, *request.flags, *flags], tool="uv")
        return result.returncode, result.stdout, result.stderr

    def _runner_for(self, request: WheelRequest, folder: Path, settings: str) -> Runner:
        """The runner under which uv takes the request's index, and adds these settings to the user's own."""
        environ = dict(self.runner.environ)
        if request.main_index:  # A variable would outrank an option in the requirements file.
            environ.pop("UV_INDEX_URL", None)
            environ["UV_DEFAULT_INDEX"] = request.main_index
        if settings:
            # Under either of these variables, uv would not look for a uv.toml in its folder.
            users_file = environ.get("UV_CONFIG_FILE")
            if environ.pop("UV_NO_CONFIG", None) or users_file:
                environ["UV_CONFIG_FILE"] = str(folder / "uv.toml")
            users_settings = read_text(users_file) if users_file else ""
            (folder / "uv.toml").write_text(f"{users_settings}\n{settings}", encoding="utf-8")
        return replace(self.runner, environ=environ)


def _write_inputs(folder: Path, request: WheelRequest) -> list[str]:
    """Write the request's files into the folder, and return the arguments that name them."""

    def write(name: str, lines: Sequence[str]) -> str:
        (folder / name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
        return name

    index_lines = list(request.index_lines)
    if request.stand_ins:
        (folder / "stand-ins").mkdir()
        index_lines.append("--find-links stand-ins")
        for stand_in in request.stand_ins:
            write_stand_in(str(folder / "stand-ins"), stand_in)
    arguments = [write("requirements.in", [*index_lines, *request.lines])]
    if request.sources:
        arguments.append(write("pyproject.toml", _project_with_sources(request)))
    if request.constraints:
        arguments.append(f"--constraints={write('constraints.txt', request.constraints)}")
    if request.overrides:
        arguments.append(f"--overrides={write('overrides.txt', request.overrides)}")
    if request.preferences:  # uv keeps the pins that its output file already has.
        arguments.append(f"--output-file={write('solved.txt', request.preferences)}")
    return arguments


def _project_with_sources(request: WheelRequest) -> list[str]:
    """The lines of a pyproject.toml that ties packages to indexes. A requirements file has no way to say that."""
    named = {canonical(re.split(r"[^\w.-]", line)[0]) for line in request.lines}
    sources = {name: url for name, url in request.sources.items() if name in named}
    urls = list(dict.fromkeys(sources.values()))
    lines = ["[project]", 'name = "gpu-env-solve"', 'version = "0"', f"dependencies = {json.dumps(list(sources))}"]
    lines.append("[tool.uv.sources]")
    lines += [f'{json.dumps(name)} = {{ index = "index{urls.index(url)}" }}' for name, url in sources.items()]
    for number, url in enumerate(urls):
        lines += ["[[tool.uv.index]]", f'name = "index{number}"', f"url = {json.dumps(url)}", "explicit = true"]
    return lines


def _refusal(log: str, python: str) -> Unsolvable:
    """uv's reason for finding no solution. Raises InstallerError if it failed for another reason."""
    message = failure_in(log)
    if outage := outage_in(message):
        raise Unreachable("uv", outage)
    if _NO_SOLUTION not in message:
        raise InstallerError(f"uv failed: {in_one_line(message)}")
    reason = message.partition(_NO_SOLUTION)[2].partition("\n")[2].partition("hint:")[0]
    return Unsolvable("uv", reason.replace("cause:", "", 1).replace(f"{python}.{_LATE_PATCH}", python))


def find_resolver(runner: Runner) -> UvResolver:
    """The uv that was installed with this package, or else the one on PATH."""
    folders = [sysconfig.get_path("scripts"), os.path.dirname(sys.executable), runner.environ.get("PATH", os.defpath)]
    program = find_program(runner.environ.get("GPU_ENV_UV") or "uv", os.pathsep.join(folders))
    if program is None:
        raise InstallerError("solving needs uv, which was not found; install it with conda or pip, or set GPU_ENV_UV")
    variables = {**_DEFAULTS, **runner.environ, **_SETTINGS}
    settings = _users_settings(runner.environ)
    # keyring, which uv may ask for a login, is a Python program too, and the guard would stop it.
    if "no-binary" in settings or not ("keyring" in settings or "UV_KEYRING_PROVIDER" in variables):
        variables.update(_BUILD_GUARD)
    return UvResolver(program, runner.with_variables(**variables))


def _users_settings(environ: Mapping[str, str]) -> str:
    """The text of the files in which uv looks for the user's and the system's settings."""
    folders = [environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "/etc", "/etc/xdg"]
    folders += [environ[name] for name in ("APPDATA", "PROGRAMDATA") if name in environ]
    paths = [environ.get("UV_CONFIG_FILE", ""), *(os.path.join(folder, "uv", "uv.toml") for folder in folders)]
    return "\n".join(map(read_text, paths))
