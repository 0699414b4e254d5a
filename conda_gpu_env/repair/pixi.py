"""pixi rebuilds its environments from a manifest, so a package cure is a change to that."""

from __future__ import annotations

import json
import os
import re
import shlex

from packaging.requirements import Requirement

from ..cures import InstallPackages, RemoveStaleMetadata
from ..rules.conda_spec import split_conda_spec
from .files import read_or_empty
from .request import Request


def _manifest(prefix: str) -> str:
    try:
        return str(json.loads(read_or_empty(os.path.join(prefix, "conda-meta", "pixi")))["manifest_path"])
    except (ValueError, KeyError, TypeError):
        project = os.path.normpath(os.path.join(prefix, "..", "..", ".."))
        in_pyproject = not os.path.exists(os.path.join(project, "pixi.toml"))
        return os.path.join(project, "pyproject.toml" if in_pyproject else "pixi.toml")


def is_pixi(prefix: str) -> bool:
    marked = os.path.exists(os.path.join(prefix, "conda-meta", "pixi"))
    return marked or os.path.dirname(prefix).endswith(os.path.join(os.sep + ".pixi", "envs"))


def _entry(name: str, version: str, **more: object) -> str:
    fields = {key: value for key, value in more.items() if value}
    key = name if re.fullmatch(r"[\w-]+", name) else json.dumps(name)
    if not fields:
        return f"{key} = {json.dumps(version or '*')}"
    pairs = ", ".join(
        f"{field} = {json.dumps(value)}" for field, value in {"version": version or "*", **fields}.items()
    )
    return f"{key} = {{ {pairs} }}"


def _conda_entry(spec: str) -> str:
    channel, name, version, build = split_conda_spec(spec)
    return _entry(name, version, build=build, channel=channel)


def _pypi_entry(spec: str, index: str) -> str:
    requirement = Requirement(spec)
    return _entry(requirement.name, str(requirement.specifier), extras=sorted(requirement.extras), index=index)


def manifest_change(prefix: str, request: Request) -> str:
    manifest = _manifest(prefix)
    table = "tool.pixi." if manifest.endswith("pyproject.toml") else ""
    adding = [cure for cure in request.of(InstallPackages) if not cure.reinstall or cure.index_url]
    conda = [_conda_entry(spec) for cure in adding if cure.installer == "conda" for spec in cure.specs]
    pypi = [_pypi_entry(spec, cure.index_url) for cure in adding if cure.installer == "pip" for spec in cure.specs]
    lines = [f"# In {manifest}:"]
    for name, entries, removals in (
        ("dependencies", conda, request.removals("conda")),
        ("pypi-dependencies", pypi, request.removals("pip")),
    ):
        if entries or removals:
            lines += [f"[{table}{name}]", *dict.fromkeys(entries), *(f"# delete {name}" for name in sorted(removals))]
    rewrites = any(cure.reinstall for cure in request.of(InstallPackages)) or request.of(RemoveStaleMetadata)
    verb = "reinstall" if rewrites else "install"
    environment = shlex.quote(os.path.basename(prefix))
    lines.append(f"# Then run: pixi {verb} --manifest-path {shlex.quote(manifest)} --environment {environment}")
    return "\n".join(lines)
