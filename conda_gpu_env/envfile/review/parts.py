"""Lines for one framework that ask for releases which don't go together."""

from __future__ import annotations

from ...activation.frameworks import FRAMEWORKS
from ...activation.reading.versions import dotted
from ...findings import Finding
from ...rules.constraint import Constraint, satisfiable
from ...rules.jax_parts import jaxlib_skew, parts_taken_by, plugin_skew
from ...table import Table
from .listing import Edit, FileFinding, allowed_by, exact_release, in_file, set_exactly
from .uses import Use


def parts_disagree(table: Table, use: Use) -> FileFinding | None:
    """The finding for lines that rule each other out, or that name parts of JAX from different releases."""
    finding = _jax_skew(table, use) if use.framework == "jax" else None
    if not finding and not satisfiable(allowed_by(use.binaries)):
        finding = Finding(
            "version-skew",
            "error",
            f"The lines for {FRAMEWORKS[use.framework].title} ask for different versions.",
            consequence="The installer will refuse them, or the GPU will not be used.",
        )
    if not finding:
        return None
    return in_file(finding._replace(remedy="Give them one version."), use.lines, _to_one_version(use))


def _jax_skew(table: Table, use: Use) -> Finding | None:
    """The finding, unless some release of jax that the lines allow takes their jaxlib and their plugin."""
    plugin_lines = [line for line in use.lines if FRAMEWORKS["jax"].is_plugin(line.name)]
    plugin = exact_release(plugin_lines)
    # An installer that is free to choose jaxlib can take the plugin's release.
    jaxlib = exact_release([line for line in use.lines if line.name == "jaxlib"]) or plugin
    if not jaxlib:
        return None
    finding = None
    for jax in _jax_releases(table, allowed_by(line for line in use.lines if line.name == "jax"), jaxlib):
        taken = parts_taken_by(table, jax)
        finding = jaxlib_skew(jax, jaxlib, taken)
        if not finding and plugin:
            finding = plugin_skew(plugin_lines[0].name, plugin, jaxlib, jax, taken)
        if not finding:
            return None
    return finding


def _jax_releases(table: Table, allowed: Constraint, jaxlib: str) -> list[str]:
    """The releases of jax that could be installed, ending with the one that is likeliest to be meant."""
    listed = [version for version in map(dotted, table.jax_parts) if allowed.allows(version)]
    if allowed.allows(jaxlib):
        return [*listed, jaxlib]
    if listed:
        return listed
    return [allowed.pinned] if allowed.pinned else allowed.boundary_versions()


def _to_one_version(use: Use) -> list[Edit]:
    """The edits that bring every line to one pinned version.

    That is jax's own if the compiled parts agree with each other, and otherwise jaxlib's.
    """
    compiled = [line for line in use.lines if line.name != "jax"]
    leader = "jax" if satisfiable(allowed_by(compiled)) else "jaxlib"
    pinned = [line for line in use.lines if line.version.pinned]
    pinned.sort(key=lambda line: (line.name != leader, line.name != "jaxlib"))
    version = pinned[0].version.pinned if pinned else None
    if not version:
        return []
    return [set_exactly(line, version) for line in use.lines if not line.version.touches(version)]
