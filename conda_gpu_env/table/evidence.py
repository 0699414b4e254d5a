"""Which of the table's figures are unconfirmed. Those may warn, but never make an error or an edit."""

from __future__ import annotations

from collections.abc import Mapping

WEAK_EVIDENCE = ("derived", "unverified")
# The columns of a build that can be in doubt. The others name the build, or say how it is installed.
FIGURES = ("cudnn", "architectures", "requires", "caps")


def is_weak(row: Mapping[str, str]) -> bool:
    return row.get("evidence") in WEAK_EVIDENCE


def unconfirmed_in(row: Mapping[str, str]) -> list[str]:
    """The figures that the row's `unconfirmed` cell names. If it names none and the evidence is weak, all of them."""
    named = row.get("unconfirmed", "").split()
    return named or [figure for figure in FIGURES if figure in row and is_weak(row)]


def amended(row: Mapping[str, str], changes: Mapping[str, str]) -> dict[str, str]:
    """The row with some cells replaced. A figure that is replaced has the standing of the changes."""
    result = {**row, **changes}
    if "unconfirmed" in row and "unconfirmed" not in changes:
        if "evidence" in changes and not changes.keys() & FIGURES:  # it speaks for the whole row
            return {**result, "unconfirmed": ""}
        doubts = [figure for figure in unconfirmed_in(row) if figure not in changes] + unconfirmed_in(changes)
        result["unconfirmed"] = " ".join(doubts)
        if is_weak(result) and not doubts:
            result["evidence"] = "secondary"
    return result
