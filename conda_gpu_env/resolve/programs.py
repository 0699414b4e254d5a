"""The compilers, tools and Python headers that a compilation would find."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import NamedTuple

from ..activation.posix.libraries import processor
from ..activation.posix.paths import programs_folder, python_program, split_path
from ..activation.reading.versions import dotted
from ..observe.snapshot import Snapshot

# conda's packages gcc_linux-64 and gxx_linux-64 set these variables, by scripts that reading can't follow.
_SET_BY_CONDA = {"CC": ("gcc", "cc"), "CXX": ("gxx", "c++")}
_FLAGS_SET_BY_CONDA = ("CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "_CONDA_PYTHON_SYSCONFIGDATA_NAME")


class Command(NamedTuple):
    """A program as a build would start it."""

    words: tuple[str, ...]  # as it is named, with any wrapper and flags, such as ("ccache", "gcc")
    variable: str  # the variable that names it; empty for a usual name
    path: str | None  # the first word's file, or None if there is no such program

    @property
    def label(self) -> str:
        """Its name in messages."""
        return self.path if self.path and len(self.words) == 1 else " ".join(self.words)


def with_condas_compilers(snapshot: Snapshot, variables: Mapping[str, str]) -> dict[str, str]:
    """The variables, with CC and CXX as conda's compiler packages would leave them in this environment."""
    prefix = snapshot.survey.environment.conda_prefix
    active = snapshot.caller.get("CONDA_PREFIX")
    if active and snapshot.disk.real(active) == snapshot.disk.real(prefix) and _is_fresh(snapshot):
        return dict(variables)
    result = _deactivated(variables) if "CC_FOR_BUILD" in variables else dict(variables)
    for name, (package, program) in _SET_BY_CONDA.items():
        source = snapshot.user.blame(name)
        # The user's scripts mostly run after conda's, whose names start with "activate".
        if source and source.kind in ("script", "sourced") and source.after:
            result[name] = source.after
        elif has_activated_compiler(snapshot, package):
            result[name] = f"{programs_folder(prefix)}/{processor()}-conda-linux-gnu-{program}"
    return result


def _deactivated(variables: Mapping[str, str]) -> dict[str, str]:
    """The variables as they were before conda's compilers were activated in the calling shell."""
    result = dict(variables)
    backups = {name: f"CONDA_BACKUP_{name}" for name in (*_SET_BY_CONDA, *_FLAGS_SET_BY_CONDA)}
    if "NVCC_PREPEND_FLAGS_BACKUP" in variables:
        backups["NVCC_PREPEND_FLAGS"] = "NVCC_PREPEND_FLAGS_BACKUP"
    for name, backup in backups.items():
        result.pop(name, None)
        if variables.get(backup, "UNSET") != "UNSET":  # That is cuda-nvcc's word for a variable that had no value.
            result[name] = variables[backup]
    return result


def has_activated_compiler(snapshot: Snapshot, package: str) -> bool:
    """Whether conda's "gcc" or "gxx" is installed with the script that sets its variable."""
    return any(name.startswith(f"{package}_linux-") for name in snapshot.survey.environment.conda_packages)


def _is_fresh(snapshot: Snapshot) -> bool:
    """Whether the calling shell was activated with the compiler packages that are there now."""
    for name, (package, _) in _SET_BY_CONDA.items():
        # conda's scripts set this twin of each variable too, and users don't.
        if has_activated_compiler(snapshot, package) != (f"{name}_FOR_BUILD" in snapshot.caller):
            return False
    return True


def which(snapshot: Snapshot, variables: Mapping[str, str], name: str) -> str | None:
    """The file that a shell would run for this name or path, or None."""
    if "/" in name:
        return name if snapshot.disk.is_program(name) else None
    paths = (f"{folder}/{name}" for folder in split_path(variables.get("PATH")))
    return next(filter(snapshot.disk.is_program, paths), None)


def find_command(snapshot: Snapshot, variables: Mapping[str, str], variable: str, *usual_names: str) -> Command:
    """The command in a variable such as CC, or else the first of its usual names that is on PATH."""
    value = variables.get(variable, "").strip()
    if value:
        words = (value,) if which(snapshot, variables, value) else tuple(value.split())
        return Command(words, variable, which(snapshot, variables, words[0]))
    for name in usual_names:
        if path := which(snapshot, variables, name):
            return Command((name,), "", path)
    return Command(usual_names[:1], "", None)


def missing_python_header(snapshot: Snapshot) -> str | None:
    """The path at which Python.h should be and is not. It is None if it is there, or if there is no Python."""
    environment = snapshot.survey.environment
    if not environment.python_version:
        return None
    # A venv has no headers of its own, and its bin/python leads to the Python that has them.
    base = os.path.dirname(os.path.dirname(snapshot.disk.real(python_program(environment.prefix))))
    name = f"python{dotted(environment.python_version)}"
    for root in (base, environment.conda_prefix):
        for build_flags in ("", "t", "m", "d"):
            if snapshot.disk.exists(f"{root}/include/{name}{build_flags}/Python.h"):
                return None
    return f"{base}/include/{name}/Python.h"
