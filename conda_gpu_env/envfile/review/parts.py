"""Lines for one framework that ask for releases which don't go together."""

from __future__ import annotations

from ...findings import Finding
from ...rules.constraint import satisfiable
from ...table import Table
from .listing import Edit, FileFinding, in_file, set_exactly
from .quirks import jax
from .uses import Use


def parts_disagree(table: Table, use: Use) -> FileFinding | None:
    """The finding for lines that rule each other out, or that name parts from different releases."""
    finding = jax.parts_skew(table, use)
    if not finding and not satisfiable(use.releases):
        finding = Finding(
            "version-skew",
            "error",
            f"The lines for {use.record.title} ask for different versions.",
            consequence="The installer will refuse these lines, or the GPU will not be used.",
        )
    if not finding:
        return None
    return in_file(
        finding._replace(remedy="Give all of these lines the same version."), use.lines, _to_one_version(use)
    )


def _to_one_version(use: Use) -> list[Edit]:
    """The edits that bring every line to the version of the first that is pinned."""
    pins = [line.version.pinned for line in jax.leading_lines_first(use.lines) if line.version.pinned]
    if not pins:
        return []
    return [set_exactly(line, pins[0]) for line in use.lines if not line.version.touches(pins[0])]
