"""Checks for a fix that was cut off, and for package records and folders that can't be read."""

from __future__ import annotations

from collections.abc import Iterator

from ..findings import Finding
from ..observe.snapshot import Snapshot
from ..target import Target


def unfinished_fix(steps: tuple[str, ...], target: Target) -> Iterator[Finding]:
    """A fix that was killed after it had begun these steps. With no steps, there is no finding."""
    if steps:
        yield Finding(
            id="fix-unfinished",
            severity="error",
            summary="A fix was cut off in the middle of these steps, and has not been taken back.",
            evidence=steps,
            consequence="A package may be half replaced and fail to import. Any other finding may follow from that.",
            remedy=f"Run: {target.command('undo')}     (takes that fix back; the next fix would do so too)",
        )


def unreadable(snapshot: Snapshot) -> Iterator[Finding]:
    """Package records that are damaged, and folders that this user can't list."""
    packages = snapshot.packages
    if packages.damaged:
        count = len(packages.damaged)
        yield Finding(
            id="damaged-metadata",
            severity="warning",
            summary=f"{count} package {'record' if count == 1 else 'records'} can't be read.",
            evidence=tuple(f"{path}: {problem}" for path, problem in packages.damaged),
            consequence="conda or pip may refuse to change this environment. "
            "What the files themselves show was still checked.",
            remedy="Move each such record aside, then install that package again.",
        )
    if packages.unreadable:
        yield Finding(
            id="check-skipped",
            severity="warning",
            summary="Some folders can't be read, so what is in them was not checked.",
            evidence=packages.unreadable,
            consequence="A framework that you run can't load anything from those folders either.",
            remedy="Ask the environment's owner to make them readable.",
        )
