"""Reads a pyproject.toml or a pixi.toml as the tool that it is written for would."""

from __future__ import annotations

import os

from ...errors import InputError
from ...text.documents import Document
from ..kinds import KINDS_READ, not_read
from ..model import EnvFile, Tool
from ..toml_tree import Table, read_toml
from .install import beside, joined
from .pixi import pixi_installs
from .poetry import poetry_installs
from .uv import uv_installs

_PYPROJECT_TABLES = ("project", "tool", "dependency-groups", "build-system")


def read_manifest(document: Document, platform: str) -> EnvFile:
    """The default install of a project, which holds the others. Raises InputError for any other TOML file."""
    root = read_toml(document)
    name = os.path.basename(document.path).lower()
    if not root:
        raise InputError(f"{document.path} is empty")
    if name == "pixi.toml" or _has_pixi_tables(root):
        return joined(pixi_installs(document, root, root, platform))
    if name != "pyproject.toml" and not any(key in root for key in _PYPROJECT_TABLES):
        raise not_read(document.path, "a TOML file with no project in it")
    tool = _tool_of(root)
    if tool == "pixi":
        return joined(pixi_installs(document, root, root.table("tool", "pixi"), platform))
    if tool == "poetry":
        return joined(poetry_installs(document, root, platform))
    contents = joined(uv_installs(document, root, platform, tool))
    has_lines = any(each.requirements or each.unread for each in contents.selections())
    if not has_lines and ("project" not in root or "dependencies" in root.table("project").strings("dynamic")):
        raise InputError(f"{document.path} lists no dependencies; give -f the file that does, such as {KINDS_READ}")
    return contents


def _has_pixi_tables(root: Table) -> bool:
    """Whether the top of the file is pixi's. Before [workspace], pixi called that table [project]."""
    return any("channels" in root.table(key) for key in ("workspace", "project")) or (
        root.is_table("dependencies") and "package" not in root and not any(key in root for key in _PYPROJECT_TABLES)
    )


def _tool_of(root: Table) -> Tool:
    """The tool that installs a pyproject.toml, as its tables or the lock file beside it show."""
    tools = root.table("tool")
    if any(key in tools.table("pixi") for key in ("workspace", "project", "dependencies", "pypi-dependencies")):
        return "pixi"
    is_for_uv = "uv" in tools or os.path.exists(beside(root.file, "uv.lock"))
    is_for_poetry = any(key in tools.table("poetry") for key in ("dependencies", "group", "dev-dependencies", "source"))
    # uv can't read Poetry's tables, so it serves such a project only if [project] lists the dependencies.
    if is_for_poetry and not (is_for_uv and "dependencies" in root.table("project")):
        return "poetry"
    if is_for_uv:
        return "uv"
    return "poetry" if os.path.exists(beside(root.file, "poetry.lock")) else ""
