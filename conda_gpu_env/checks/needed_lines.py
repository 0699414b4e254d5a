"""Withdraws a cure that would disable a line of the user's on which a binary of the environment relies."""

from __future__ import annotations

from itertools import islice

from ..activation.posix.paths import LIBRARY_PATH
from ..cures import Cure, DisableScriptLine, UnsetConfigVariable
from ..findings import Finding
from ..observe.snapshot import Snapshot
from ..observe.variables import Source

_MOST_BINARIES_SHOWN = 3


def sparing_needed_lines(finding: Finding, snapshot: Snapshot) -> Finding:
    """The finding as it was, or without its cures and with the reason that the line must stay."""
    folders = _folders_taken_off_path(finding, snapshot)
    if not folders:
        return finding
    from ..resolve.reliance import relying_on  # It is imported late because few environments have such a line.

    reliances = list(islice(relying_on(snapshot, folders), _MOST_BINARIES_SHOWN))
    if not reliances:
        return finding
    evidence = [f"{binary} gets {library} only through this setting" for binary, library in reliances]
    remedy = (
        f"fix leaves the setting alone, because {reliances[0].binary} relies on it. "
        f"First give that file an RPATH, or set {LIBRARY_PATH} for it alone. After that:\n{finding.remedy}"
    )
    return finding._replace(evidence=(*finding.evidence, *evidence), remedy=remedy.rstrip(), cures=())


def _folders_taken_off_path(finding: Finding, snapshot: Snapshot) -> list[str]:
    """The folders that the finding's cures would take off the library path."""
    folders = []
    for source in snapshot.user.sources:
        if source.name == LIBRARY_PATH and any(_disables(cure, source) for cure in finding.cures):
            folders += source.added
    return folders


def _disables(cure: Cure, source: Source) -> bool:
    if isinstance(cure, DisableScriptLine):
        return cure.path == source.path and cure.line == source.line
    return isinstance(cure, UnsetConfigVariable) and source.kind == "config" and source.name == cure.name
