"""Which of the table's figures are unconfirmed. Those may warn, but never make an error or an edit."""

from __future__ import annotations

from collections.abc import Mapping

WEAK_EVIDENCE = ("derived", "unverified")
# The columns of a build that can be in doubt. The others name the build, or say how it is installed.
FIGURES = ("cudnn", "architectures", "requires", "caps")


def is_weak(row: Mapping[str, str]) -> bool:
    """Whether the row's evidence is too weak to confirm its figures."""
    return row.get("evidence") in WEAK_EVIDENCE


def unconfirmed_in(row: Mapping[str, str]) -> list[str]:
    """The figures that the row's `unconfirmed` cell names. If it names none and the evidence is weak, all of them."""
    if named := row.get("unconfirmed", "").split():
        return named
    if is_weak(row):
        return [figure for figure in FIGURES if figure in row]
    return []


def amended(row: Mapping[str, str], changes: Mapping[str, str]) -> dict[str, str]:
    """The row with some cells replaced. A figure that is replaced is confirmed unless the changes' evidence is weak."""
    result = {**row, **changes}
    if "unconfirmed" not in row or "unconfirmed" in changes:
        return result
    changes_a_figure = any(figure in changes for figure in FIGURES)
    if "evidence" in changes and not changes_a_figure:
        result["unconfirmed"] = ""  # The new evidence speaks for the whole row.
        return result
    still_unconfirmed = [figure for figure in unconfirmed_in(row) if figure not in changes]
    unconfirmed = still_unconfirmed + unconfirmed_in(changes)
    result["unconfirmed"] = " ".join(unconfirmed)
    if is_weak(result) and not unconfirmed:
        result["evidence"] = "secondary"  # With weak evidence, an empty cell would put every figure in doubt.
    return result
