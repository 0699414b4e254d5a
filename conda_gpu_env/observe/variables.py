"""The user's variables as they would be once the environment is activated, before our hooks, and who set them."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Literal, NamedTuple

from ..activation.packages.environment import Environment
from ..activation.posix.paths import LIBRARY_PATH, join_path, programs_folder, split_path
from ..activation.reading.files import list_folder, read_bytes, read_text
from ..activation.variables import record

if TYPE_CHECKING:
    from .shell_text import Expander

WATCHED = (*record.VARIABLES, "CUDA_VISIBLE_DEVICES", "PATH", "CC", "CXX")
_PROFILES = (".bashrc", ".bash_profile", ".profile", ".zshrc", ".zshenv", ".cshrc", ".config/fish/config.fish")
_CSH_OR_FISH_EXPORT = re.compile(r"\s*(?:setenv|set +-\w*x\w*) +(?P<name>\w+) +(?P<value>.*)")
_UNSET_IN_CONFIG = "***unset***"  # what `conda env config vars unset` leaves as a variable's value
_MAX_SCRIPT_BYTES = 1 << 18


class Source(NamedTuple):
    """A place that sets a variable. Its kind is one of these:

    - "script": the user's own script in activate.d
    - "sourced": a file that such a script sources
    - "package": a script or a setting that a conda package installed
    - "config": `conda env config vars`
    - "profile": a shell's start-up file, such as ~/.bashrc
    """

    kind: Literal["script", "sourced", "package", "config", "profile"]
    name: str  # the variable's
    path: str
    line: int = 0  # 0 for a setting, which has no line
    text: str = ""
    before: str | None = None  # the variable's value before and after; None if it is unset or unknown
    after: str | None = None
    understood: bool = True
    paired: bool = False  # a deactivate.d script counts on it

    @property
    def added(self) -> list[str]:
        """The entries that it adds to a list of folders."""
        return [entry for entry in split_path(self.after) if entry not in split_path(self.before)]

    @property
    def place(self) -> str:
        """Where it is, as a report cites it."""
        return f"{self.path}:{self.line}" if self.line else f"conda env config vars ({self.path})"


class UserVariables(NamedTuple):
    """The variables in the activated environment without our hooks, and the places that set them, in order."""

    values: dict[str, str]
    sources: tuple[Source, ...]
    shell: dict[str, str]  # the caller's variables, less what this environment's scripts and settings put there

    def in_doubt(self, name: str) -> list[Source]:
        """The lines of the user's activation scripts that may set the variable, in a way that reading can't follow."""
        own = (source for source in self.sources if source.kind in ("script", "sourced"))
        return [source for source in own if source.name == name and not source.understood]

    def blame(self, name: str, text: str = "") -> Source | None:
        """The source that put this text into the variable. With no text, the source that set the variable last."""
        sources = [source for source in reversed(self.sources) if source.name == name]
        for source in sources:
            if source.understood and (not text or _introduces(source, text)):
                return source
        # If just one line of a start-up file sets the variable, the text must have come from there.
        profiles = [source for source in sources if source.kind == "profile"]
        return profiles[0] if len(profiles) == 1 else None


def _introduces(source: Source, text: str) -> bool:
    return text in (source.after or "") and text not in (source.before or "")


def user_variables(environment: Environment, environ: Mapping[str, str]) -> UserVariables:
    """Works out what activating the environment would make of the caller's variables. No script is run."""
    own = record.undone(environ)
    active = environ.get("CONDA_PREFIX", "")
    is_active = bool(active) and os.path.realpath(active) == os.path.realpath(environment.conda_prefix)
    path = split_path(own.get("PATH"))
    if not is_active:  # Activation takes the other environment off PATH.
        path = [folder for folder in path if folder != programs_folder(active)]
    path.insert(0, programs_folder(environment.prefix))
    start = {**own, "CONDA_PREFIX": environment.conda_prefix, "PATH": join_path(path)}
    profiles = _profile_sources(environment, start)
    if not is_active:
        values, sources = _activate(environment, start, hopeful=False)
        return UserVariables(values, sources=(*profiles, *sources), shell=dict(environ))

    # The scripts have run in this very shell, so the values are right already. Follow them only to see who set what.
    cleared = {name: value for name, value in start.items() if name not in record.VARIABLES}
    _, sources = _activate(environment, cleared, hopeful=True)
    understood = [source for source in sources if source.understood]
    return UserVariables(start, sources=(*profiles, *understood), shell=_without(own, sources))


def _without(variables: Mapping[str, str], sources: list[Source]) -> dict[str, str]:
    """The variables of an activated shell, without what these sources put there."""
    result = dict(variables)
    for source in sources:
        if source.name == LIBRARY_PATH and source.name in result:
            kept = (entry for entry in split_path(result[source.name]) if entry not in source.added)
            result[source.name] = join_path(kept)
        elif source.name != "PATH" and source.after and source.after.strip() in result.get(source.name, ""):
            del result[source.name]
    result.pop("CONDA_PREFIX", None)
    return result


def _activate(
    environment: Environment, variables: dict[str, str], *, hopeful: bool
) -> tuple[dict[str, str], list[Source]]:
    """The exported variables after conda's activation, and their sources. Settings come first, then scripts."""
    prefix = environment.conda_prefix
    settings = list(conda_settings(prefix))
    values = variables | {setting.name: setting.after or "" for setting in settings}
    sources = [setting for setting in settings if setting.name in WATCHED]

    scripts = _scripts_in(f"{prefix}/etc/conda/activate.d")
    if not scripts:
        return values, sources
    expander = _expander(environment, values, hopeful=hopeful)
    paired = _variables_shortened_blindly(prefix)
    for path in scripts:
        found = _script_sources(expander, path)
        # Looking for a script's package is slow, and makes no difference if the script sets only PATH.
        is_packaged = any(source.name != "PATH" for source in found) and _is_packaged(environment, path)
        for source in found:
            if is_packaged:
                sources.append(source._replace(kind="package"))
            else:
                sources.append(source._replace(paired=source.kind == "script" and source.name in paired))
    exported = {name: value for name, value in expander.variables.items() if name in expander.exported}
    return exported, sources


def conda_settings(prefix: str) -> Iterator[Source]:
    """The variables that conda itself sets: first those of packages, then those of `conda env config vars`."""
    folder = f"{prefix}/etc/conda/env_vars.d"
    for name in list_folder(folder):
        yield from _settings_in(f"{folder}/{name}", "package")
    yield from _settings_in(f"{prefix}/conda-meta/state", "config")


def _settings_in(path: str, kind: Literal["package", "config"]) -> Iterator[Source]:
    """The variables in one JSON file. A damaged file has none."""
    try:
        content = json.loads(read_text(path) or "{}")
    except (ValueError, RecursionError):
        return
    settings = content.get("env_vars", content) if isinstance(content, dict) else None
    if not isinstance(settings, dict):
        return
    for name, value in settings.items():
        if isinstance(value, str) and value != _UNSET_IN_CONFIG:
            yield Source(kind, name, path, text=f"{name}={value}", after=value)


def _scripts_in(folder: str) -> list[str]:
    """The paths of the sh scripts in activate.d or deactivate.d, apart from our own hooks."""
    names = [name for name in list_folder(folder) if name.endswith(".sh") and not name.startswith("zz-gpu-env-")]
    return [f"{folder}/{name}" for name in names]


def _read_script(path: str) -> str:
    return read_text(path, _MAX_SCRIPT_BYTES)


def _expander(environment: Environment, variables: Mapping[str, str], *, hopeful: bool) -> Expander:
    """A model of a shell that has these variables, and this environment's Python."""
    from .shell_text import Expander  # Many environments have no script, and are spared this import.
    from .shell_words import Files

    def locate_module(module: str) -> str | None:
        relative = module.replace(".", "/") + "/__init__.py"
        site = environment.find_module(relative)
        return f"{site}/{relative}" if site else None

    return Expander(variables, Files(os.path.exists, _read_script, locate_module), hopeful=hopeful)


def _script_sources(expander: Expander, path: str) -> list[Source]:
    """Follows a script, and returns the lines that set a watched variable, in it or in a file that it sources."""
    sources = []
    current = {name: expander.variables.get(name) for name in WATCHED}
    for assignment in expander.follow(_read_script(path), path):
        if assignment.name not in WATCHED:
            continue
        source = Source(
            kind="script" if assignment.path == path else "sourced",
            name=assignment.name,
            path=assignment.path,
            line=assignment.line,
            text=assignment.text,
            before=current[assignment.name],
            after=assignment.value,
            understood=assignment.understood,
        )
        sources.append(source)
        current[assignment.name] = expander.variables.get(assignment.name)
    return sources


def _is_packaged(environment: Environment, script_path: str) -> bool:
    """Whether a conda package's record lists this activation script."""
    entry = os.fsencode(f'"etc/conda/activate.d/{os.path.basename(script_path)}"')
    return any(entry in read_bytes(package.path) for package in environment.conda_packages.values())


def _variables_shortened_blindly(prefix: str) -> set[str]:
    """The variables that a deactivate.d script shortens, trusting its counterpart to have lengthened them.

    Such a line sets a variable from its own value, as ${NAME#*:} does, and does not name the environment's folder.
    """
    names: set[str] = set()
    for path in _scripts_in(f"{prefix}/etc/conda/deactivate.d"):
        for line in _read_script(path).split("\n"):
            if "CONDA_PREFIX" not in line and prefix not in line:
                names.update(name for name in record.VARIABLES if re.search(rf"\b{name}=.*\$\{{?{name}\b", line))
    return names


def _profile_sources(environment: Environment, variables: Mapping[str, str]) -> list[Source]:
    """The lines of the user's start-up files that set a watched variable.

    Their effect is in the shell already. They are read only so that a report can point at them.
    """
    home = variables.get("HOME")
    if not home:
        return []
    unwatched = {name: value for name, value in variables.items() if name not in WATCHED}
    sources: list[Source] = []
    for name in _PROFILES:
        path = f"{home}/{name}"
        if not os.path.exists(path):
            continue
        for source in _script_sources(_expander(environment, unwatched, hopeful=True), path):
            if source.name in source.text:  # A line such as `module load` only may set it.
                sources.append(source._replace(kind="profile"))
        sources += _csh_and_fish_sources(path)
    return sources


def _csh_and_fish_sources(path: str) -> Iterator[Source]:
    """The lines of a start-up file that export a watched variable with csh's `setenv` or fish's `set -x`."""
    for number, text in enumerate(_read_script(path).split("\n"), 1):
        export = _CSH_OR_FISH_EXPORT.match(text)
        if export and export["name"] in WATCHED:
            yield Source("profile", export["name"], path, line=number, text=text, after=export["value"])
