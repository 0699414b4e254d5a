"""Cures for packages as lines for pixi's manifest, which the user must write where `fix` can't run pixi."""

from __future__ import annotations

import json
import os
import re

from ..cures import Installer, InstallPackages, RemoveStaleMetadata
from ..envfile.projects.pixi_editing import needed_cuda, pixi_fields
from ..native.programs import quoted
from ..rules.requirement import parse, parse_conda
from .projects.owner import is_pixi as is_pixi
from .projects.owner import pixi_manifest
from .request import Request

_TABLES: dict[Installer, str] = {"conda": "dependencies", "pip": "pypi-dependencies"}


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
    line = parse(cure.installer, spec)
    assert line is not None
    fields = pixi_fields(line)
    return _entry(line.name, str(fields.pop("version")), **fields, index=cure.index_url)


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
    manifest = pixi_manifest(prefix)
    parent_table = "tool.pixi." if manifest.endswith("pyproject.toml") else ""
    lines = [f"# In {manifest}:"]
    for installer, table in _TABLES.items():
        table_lines = _table_lines(request, installer)
        if table_lines:
            lines += [f"[{parent_table}{table}]", *table_lines]
    if major := needed_cuda(map(parse_conda, request.specs("conda"))):
        # Without this, pixi solves as if there were no driver.
        lines += [f"[{parent_table}system-requirements]", f'cuda = "{major}"']
    rewrites_files = any(cure.reinstall for cure in request.of(InstallPackages)) or request.of(RemoveStaleMetadata)
    verb = "reinstall" if rewrites_files else "install"
    environment = quoted(os.path.basename(prefix))
    lines.append(f"# Then run: pixi {verb} --manifest-path {quoted(manifest)} --environment {environment}")
    if any(cure.must_fit for cure in request.of(InstallPackages)):
        lines.append("# Check again afterwards, because pixi chooses a release without reading its binaries.")
    return "\n".join(lines)
