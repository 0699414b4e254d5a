"""Looks, in an environment, at the very package, file and library that a log names.

The checks know only GPU packages and their main binaries. This needs no such knowledge, because the log says where
to look.
"""

from __future__ import annotations

import glob
import os
import posixpath
import shlex
from collections.abc import Mapping
from typing import NamedTuple

from ..activation.packages.environment import Distribution, canonical
from ..activation.reading.elf import read_elf
from ..findings import Finding
from ..native import IS_WINDOWS
from ..observe.snapshot import Snapshot
from ..pages import load_pages
from ..rules.dependencies import allows
from .advice import Adviser
from .packages import package_named
from .rank import Suspect
from .remedies.case import Case

# The folders in which packages keep libraries, under site-packages.
_LIBRARY_FOLDERS = ("nvidia/*/lib", "*/lib", "*.libs", "*_libs")


class Inspection(NamedTuple):
    """What the environment shows of one failure."""

    sentences: tuple[str, ...]
    cause: str = ""  # the finding id that the files bear out, if they do
    remedy: str = ""  # the step to take, if the files suggest a better one than the log did


class Inspector:
    """Adds to a log's findings what one environment's files show of them."""

    def __init__(self, snapshot: Snapshot, adviser: Adviser) -> None:
        environment = snapshot.survey.environment
        versions = {name: distribution.version for name, distribution in environment.distributions.items()}
        versions.update({build.key: build.version for build in snapshot.survey.all_builds})
        case = Case(
            adviser.case.table,
            platform="win-64" if IS_WINDOWS else "",
            versions=versions,
            prefix=environment.prefix,
            uses_conda=not environment.is_venv,
        )
        self.adviser = adviser._replace(case=case)  # It writes commands for this environment.
        self._snapshot = snapshot

    def __call__(self, suspect: Suspect, finding: Finding) -> Finding:
        """The finding with what the files show. If they bear a cause out, that is its cause, and no doubt is left."""
        case = self.adviser.case_of(suspect)
        seen = _inspect(case.fields, finding.id, self._snapshot, case)
        finding = finding._replace(summary="\n".join((finding.summary, *seen.sentences)))
        if not seen.cause:
            return finding
        remedy = seen.remedy or self.adviser.remedy(suspect, load_pages()[seen.cause])
        return finding._replace(id=seen.cause, consequence="The environment's files bear this out.", remedy=remedy)


def _inspect(fields: Mapping[str, str], likeliest: str, snapshot: Snapshot, case: Case) -> Inspection:
    """What the environment shows of the failure that has these fields. `likeliest` is its cause by the log alone."""
    sentences = []
    package = _distribution(fields.get("package", ""), snapshot)
    if package:
        sentences.append(f"The environment has {package.name} {package.version}.")
    path = _file(fields.get("file", ""), snapshot)
    if "-packages/" in fields.get("file", "") and not path:
        name = fields["file"].partition("-packages/")[2]
        return Inspection((*sentences, f"The environment has no {name}, so the log is older or from another."))
    # These two know only Linux's files. On Windows, the checks themselves confirm a DLL's fault.
    if "library" in fields and not IS_WINDOWS:
        found = _library(fields["library"], likeliest, snapshot)
    elif "symbol" in fields and path and not IS_WINDOWS:
        found = _symbol(fields["symbol"], path, likeliest, snapshot)
    elif "provider" in fields:
        found = _requirement(fields, package, likeliest, snapshot, case)
    else:
        found = Inspection(())
    return found._replace(sentences=(*sentences, *found.sentences))


def _distribution(name: str, snapshot: Snapshot) -> Distribution | None:
    """The installed distribution of this name, or else the one that holds a top-level module of this name."""
    distributions = snapshot.survey.environment.distributions
    if not name or canonical(name) in distributions:
        return distributions.get(canonical(name))
    for distribution in distributions.values():
        is_the_same = package_named(distribution.name).name == name
        if is_the_same or f"\n{name}/" in f"\n{distribution.record()}":
            return distribution
    return None


def _file(logged: str, snapshot: Snapshot) -> str:
    """The path in this environment of a package's file that the log names, or "" if there is no such file."""
    _, is_installed, relative = posixpath.normpath(logged).partition("-packages/")
    site = snapshot.survey.environment.find_module(relative) if is_installed else None
    return os.path.join(site, relative) if site else ""


def _library(name: str, likeliest: str, snapshot: Snapshot) -> Inspection:
    """Whether the environment holds a library that the loader did not find."""
    if likeliest not in ("library-missing", "cudnn-missing", "library-not-on-path", "not-activated"):
        return Inspection(())
    environment = snapshot.survey.environment
    patterns = [os.path.join(glob.escape(environment.conda_prefix), "lib", name)]
    for site in environment.site_dirs:
        patterns += [os.path.join(glob.escape(site), folder, name) for folder in _LIBRARY_FOLDERS]
    copies = [path for pattern in patterns for path in sorted(glob.glob(pattern)) if os.path.isfile(path)]
    if not copies:
        missing = "cudnn-missing" if "cudnn" in name else "library-missing"
        return Inspection((f"The environment holds no {name}.",), cause=missing)
    # The environment's whole lib folder would break the system's programs, so only the one file is loaded from there.
    if copies[0] == os.path.join(environment.conda_prefix, "lib", name):
        remedy = f"Start the program with LD_PRELOAD={shlex.quote(copies[0])} set."
    else:
        folder = shlex.quote(os.path.dirname(copies[0]))
        remedy = f"Run: export LD_LIBRARY_PATH={folder}${{LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}}"
    return Inspection((f"The loader did not look at {copies[0]}.",), "library-not-on-path", remedy)


def _symbol(symbol: str, path: str, likeliest: str, snapshot: Snapshot) -> Inspection:
    """Whether a file still needs a symbol, and whether the installed PyTorch has it."""
    needed = snapshot.disk.undefined_symbols(path)
    if needed is None:
        return Inspection((f"{path} can't be read.",))
    if symbol not in needed and symbol not in read_elf(path).needed_versions:
        return Inspection((f"{path} does not need that symbol, so it has changed since the log was written.",))
    torch = _distribution("torch", snapshot)
    libraries = glob.glob(os.path.join(glob.escape(torch.site), "torch", "lib", "*.so")) if torch else []
    if likeliest == "version-skew" and torch and libraries:
        missing = snapshot.disk.missing_symbols([symbol], libraries)
        if missing:
            return Inspection((f"{path} needs that symbol, and torch {torch.version} lacks it.",), cause=likeliest)
        if missing is not None:
            return Inspection((f"torch {torch.version} has that symbol, so the program ran with another torch.",))
    return Inspection((f"{path} still needs {symbol}.",))


def _requirement(
    fields: Mapping[str, str], importer: Distribution | None, likeliest: str, snapshot: Snapshot, case: Case
) -> Inspection:
    """Whether the installed release of a package is one that the failing package can use."""
    provider = _distribution(fields["provider"], snapshot)
    if provider is None:
        return Inspection((f"{fields['provider']} is not installed in the environment.",))
    sentence = f"The environment has {provider.name} {provider.version}"
    requirements = importer.requirements() if importer else []
    stated = [each.specifier for each in requirements if each.name == provider.name and not each.optional]
    for specifier in (*stated, fields.get("releases", "")):
        if not allows(specifier, provider.version):
            # A framework is not moved with a bare command, which might bring a build that does not fit the machine.
            is_framework = package_named(provider.name).role == "framework"
            remedy = "" if is_framework else f"Run: {case.pip_install(provider.name + specifier)}"
            return Inspection((f"{sentence}, and {provider.name}{specifier} is needed.",), likeliest, remedy)
    return Inspection((f"{sentence}.",))
