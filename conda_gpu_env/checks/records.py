"""Checks for a fix that was cut off, and for package records and folders that can't be read."""

from __future__ import annotations

from collections.abc import Iterator

from ..findings import Finding
from ..observe.snapshot import Snapshot
from ..target import Target


def unfinished_fix(steps: tuple[str, ...], target: Target) -> Iterator[Finding]:
    """`steps` are those that a killed run had begun."""
    if steps:
        yield Finding(
            "fix-unfinished",
            "error",
            "A fix was cut off in the middle of these steps, and has not been taken back.",
            evidence=steps,
            consequence="A package may be half replaced and fail to import. Any other finding may follow from that.",
            remedy=f"Run: {target.command('undo')}     (takes that fix back; the next fix would do so too)",
        )


def unreadable(snapshot: Snapshot) -> Iterator[Finding]:
    packages = snapshot.packages
    if packages.damaged:
        yield Finding(
            "damaged-metadata",
            "warning",
            f"{len(packages.damaged)} package record{'s' * (len(packages.damaged) > 1)} can't be read.",
            tuple(f"{path}: {problem}" for path, problem in packages.damaged),
            "conda or pip may refuse to change this environment. What the files themselves show was still checked.",
            "Move each such record aside, then install that package again.",
        )
    if packages.unreadable:
        summary = "Some folders can't be read, so what is in them was not checked."
        remedy = "Ask the environment's owner to make them readable."
        yield Finding(
            "check-skipped", "warning", summary, packages.unreadable, "A framework can't load it either.", remedy
        )
