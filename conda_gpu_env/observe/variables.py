"""The user's variables as they would be once the environment is activated, before our hooks, and who set them."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping
from typing import Literal, NamedTuple

from ..activation.cache.inputs import split_path
from ..activation.packages.environment import Environment
from ..activation.reading.files import list_folder, read_bytes, read_text
from ..activation.variables import record
from .shell_text import Expander, Files

WATCHED = (*record.VARIABLES, "CUDA_VISIBLE_DEVICES", "PATH")
_PROFILES = (".bashrc", ".bash_profile", ".profile", ".zshrc", ".zshenv", ".cshrc", ".config/fish/config.fish")
_SCRIPT_LIMIT = 1 << 18


class Source(NamedTuple):
    """A place that sets a variable."""

    kind: Literal["script", "sourced", "package", "config", "profile"]
    name: str
    path: str
    line: int = 0
    text: str = ""
    before: str | None = None
    after: str | None = None
    understood: bool = True
    paired: bool = False  # a deactivate.d script counts on it

    @property
    def added(self) -> list[str]:
        return [entry for entry in split_path(self.after) if entry not in split_path(self.before)]

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}" if self.line else f"conda env config vars ({self.path})"


class UserVariables(NamedTuple):
    values: dict[str, str]
    sources: tuple[Source, ...]
    shell: dict[str, str]  # the caller's variables, less what this environment's scripts and settings put there

    def in_doubt(self, name: str) -> list[Source]:
        """The lines of the user's activation scripts that may set the variable, in a way that reading can't follow."""
        own = (source for source in self.sources if source.kind in ("script", "sourced"))
        return [source for source in own if source.name == name and not source.understood]

    def blame(self, name: str, text: str = "") -> Source | None:
        """What put this text into the variable; with no text, what set the variable last."""
        sources = [source for source in reversed(self.sources) if source.name == name]
        for source in sources:
            if text in (source.after or "") and not (text and text in (source.before or "")) and source.understood:
                return source
        profiles = [source for source in sources if source.kind == "profile"]
        return profiles[0] if len(profiles) == 1 else None


def user_variables(environment: Environment, environ: Mapping[str, str]) -> UserVariables:
    prefix = environment.prefix
    own = record.undone(environ)
    active = environ.get("CONDA_PREFIX", "")
    is_active = bool(active) and os.path.realpath(active) == os.path.realpath(environment.conda_prefix)
    path = [folder for folder in split_path(own.get("PATH")) if is_active or folder != f"{active}/bin"]
    start = {**own, "CONDA_PREFIX": environment.conda_prefix, "PATH": ":".join([f"{prefix}/bin", *path])}
    profiles = _profile_sources(environment, start)
    if not is_active:
        values, sources = _activate(environment, start, hopeful=False)
        return UserVariables(values, (*profiles, *sources), dict(environ))
    # The scripts have run in this very shell, so the values are right already; follow them only to see who set what.
    unset = {name: value for name, value in start.items() if name not in record.VARIABLES}
    _, sources = _activate(environment, unset, hopeful=True)
    shell = _without(own, sources)
    return UserVariables(start, (*profiles, *(source for source in sources if source.understood)), shell)


def _without(variables: Mapping[str, str], sources: list[Source]) -> dict[str, str]:
    result = dict(variables)
    for source in sources:
        if source.name == "LD_LIBRARY_PATH" and source.name in result:
            kept = (entry for entry in split_path(result[source.name]) if entry not in source.added)
            result[source.name] = ":".join(kept)
        elif source.name != "PATH" and source.after and source.after.strip() in result.get(source.name, ""):
            del result[source.name]
    result.pop("CONDA_PREFIX", None)
    return result


def _read_script(path: str) -> str:
    return read_text(path, _SCRIPT_LIMIT)


def _expander(environment: Environment, variables: Mapping[str, str], hopeful: bool) -> Expander:
    def locate(module: str) -> str | None:
        relative = module.replace(".", "/") + "/__init__.py"
        site = environment.find_module(relative)
        return site and f"{site}/{relative}"

    return Expander(variables, Files(os.path.exists, _read_script, locate), hopeful)


def _activate(
    environment: Environment, variables: dict[str, str], hopeful: bool
) -> tuple[dict[str, str], list[Source]]:
    prefix = environment.conda_prefix
    values, sources = dict(variables), []
    settings = [f"{prefix}/etc/conda/env_vars.d/{name}" for name in list_folder(f"{prefix}/etc/conda/env_vars.d")]
    for path in (*settings, f"{prefix}/conda-meta/state"):
        for name, value in _settings(path).items():
            if name in WATCHED:
                kind: Literal["package", "config"] = "package" if path in settings else "config"
                sources.append(Source(kind, name, path, text=f"{name}={value}", after=value))
            values[name] = value
    expander = _expander(environment, values, hopeful)
    folder = f"{prefix}/etc/conda/activate.d"
    for script in list_folder(folder):
        if script.endswith(".sh") and not script.startswith("zz-gpu-env-"):
            found = _script_sources(expander, f"{folder}/{script}", "script")
            packaged = any(source.name != "PATH" for source in found) and _packaged(environment, script)
            sources += (source._replace(kind="package") if packaged else source for source in found)
    cut_back = _cut_back(prefix)
    sources = [source._replace(paired=source.kind == "script" and source.name in cut_back) for source in sources]
    return {name: value for name, value in expander.variables.items() if name in expander.exported}, sources


def _cut_back(prefix: str) -> set[str]:
    """The variables that a deactivate.d script shortens blindly, trusting its counterpart to have lengthened them."""
    folder = f"{prefix}/etc/conda/deactivate.d"
    names = (name for name in list_folder(folder) if name.endswith(".sh") and not name.startswith("zz-gpu-env-"))
    lines = (line for name in names for line in _read_script(f"{folder}/{name}").split("\n"))
    blind = [line for line in lines if "CONDA_PREFIX" not in line and prefix not in line]
    return {name for name in record.VARIABLES if any(re.search(rf"\b{name}=.*\$\{{?{name}\b", line) for line in blind)}


def _settings(path: str) -> dict[str, str]:
    try:
        content = json.loads(read_text(path) or "{}")
    except (ValueError, RecursionError):
        return {}
    settings = content.get("env_vars", content) if isinstance(content, dict) else None
    items = settings.items() if isinstance(settings, dict) else ()
    return {name: value for name, value in items if isinstance(value, str) and value != "***unset***"}


def _script_sources(expander: Expander, path: str, kind: Literal["script", "profile"]) -> list[Source]:
    sources = []
    current = {name: expander.variables.get(name) for name in WATCHED}
    for name, value, file, line, text, understood in expander.follow(_read_script(path), path):
        if name in WATCHED:
            source = Source(kind, name, file, line, text, current[name], value, understood)
            sources.append(source if file == path else source._replace(kind="sourced"))
            current[name] = expander.variables.get(name)
    return sources


def _packaged(environment: Environment, script: str) -> bool:
    wanted = os.fsencode(f'"etc/conda/activate.d/{script}"')
    return any(wanted in read_bytes(package.path) for package in environment.conda_packages.values())


def _profile_sources(environment: Environment, variables: Mapping[str, str]) -> list[Source]:
    """Lines of the user's start-up files. Their effect is in the shell already; they are read to point at them."""
    home = variables.get("HOME")
    blank = {name: value for name, value in variables.items() if name not in WATCHED}
    sources: list[Source] = []
    for path in (f"{home}/{name}" for name in _PROFILES if home):
        found = _script_sources(_expander(environment, blank, hopeful=True), path, "profile")
        sources += (source._replace(kind="profile") for source in found if source.name in source.text)
        for number, text in enumerate(_read_script(path).split("\n"), 1):
            other_shell = re.match(r"\s*(?:setenv|set +-\w*x\w*) +(\w+) +(.*)", text)
            if other_shell and other_shell[1] in WATCHED:
                sources.append(Source("profile", other_shell[1], path, number, text, after=other_shell[2]))
    return sources
