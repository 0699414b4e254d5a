"""Cures for packages as a change to a pixi manifest, because pixi rebuilds its environments from that."""

from __future__ import annotations

import json
import os
import re
import shlex

from packaging.requirements import Requirement

from ..cures import Installer, InstallPackages, RemoveStaleMetadata
from ..rules.conda_spec import split_conda_spec
from .files import read_or_empty
from .request import Request

_MARKER = os.path.join("conda-meta", "pixi")
_TABLES: dict[Installer, str] = {"conda": "dependencies", "pip": "pypi-dependencies"}


def _manifest(prefix: str) -> str:
    """The path of the manifest: the one that pixi recorded, or else the one in the project around the environment."""
    try:
        return str(json.loads(read_or_empty(os.path.join(prefix, _MARKER)))["manifest_path"])
    except (ValueError, KeyError, TypeError):
        project = os.path.normpath(os.path.join(prefix, "..", "..", ".."))  # The prefix is PROJECT/.pixi/envs/NAME.
        own_manifest = os.path.join(project, "pixi.toml")
        return own_manifest if os.path.exists(own_manifest) else os.path.join(project, "pyproject.toml")


def is_pixi(prefix: str) -> bool:
    """Whether pixi manages this environment."""
    if os.path.exists(os.path.join(prefix, _MARKER)):
        return True
    return os.path.dirname(prefix).endswith(os.path.join(os.sep + ".pixi", "envs"))


def _entry(name: str, version: str, **details: object) -> str:
    """One line of a table of dependencies. JSON's strings and lists are valid TOML."""
    is_bare_key = re.fullmatch(r"[\w-]+", name)
    key = name if is_bare_key else json.dumps(name)
    quoted_version = json.dumps(version or "*")
    fields = [f"{field} = {json.dumps(value)}" for field, value in details.items() if value]
    if not fields:
        return f"{key} = {quoted_version}"
    return f"{key} = {{ version = {quoted_version}, {', '.join(fields)} }}"


def _entry_for(cure: InstallPackages, spec: str) -> str:
    """The manifest's line for one of the cure's specs."""
    if cure.installer == "conda":
        parts = split_conda_spec(spec)
        return _entry(parts.name, parts.version, build=parts.build, channel=parts.channel)
    requirement = Requirement(spec)
    return _entry(requirement.name, str(requirement.specifier), extras=sorted(requirement.extras), index=cure.index_url)


def _table_lines(request: Request, installer: Installer) -> list[str]:
    """The entries to write in one installer's table, and a comment for each that is to be deleted."""
    entries = []
    for cure in request.of(InstallPackages):
        only_rewrites_files = cure.reinstall and not cure.index_url
        if cure.installer == installer and not only_rewrites_files:
            entries += [_entry_for(cure, spec) for spec in cure.specs]
    deletions = [f"# delete {name}" for name in sorted(request.removals(installer))]
    return [*dict.fromkeys(entries), *deletions]


def manifest_change(prefix: str, request: Request) -> str:
    """The request as TOML to put into the manifest, with comments that say where, and what to run afterwards."""
    manifest = _manifest(prefix)
    parent_table = "tool.pixi." if manifest.endswith("pyproject.toml") else ""
    lines = [f"# In {manifest}:"]
    for installer, table in _TABLES.items():
        table_lines = _table_lines(request, installer)
        if table_lines:
            lines += [f"[{parent_table}{table}]", *table_lines]
    rewrites_files = any(cure.reinstall for cure in request.of(InstallPackages)) or request.of(RemoveStaleMetadata)
    verb = "reinstall" if rewrites_files else "install"
    environment = shlex.quote(os.path.basename(prefix))
    lines.append(f"# Then run: pixi {verb} --manifest-path {shlex.quote(manifest)} --environment {environment}")
    if any(cure.must_fit for cure in request.of(InstallPackages)):
        lines.append("# Check again afterwards, because pixi chooses a release without reading its binaries.")
    return "\n".join(lines)
