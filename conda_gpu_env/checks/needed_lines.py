"""Withdraws a cure that would disable a line of the user's on which a binary of the environment relies."""

from __future__ import annotations

from itertools import islice

from ..cures import Cure, DisableScriptLine, UnsetConfigVariable
from ..findings import Finding
from ..observe.snapshot import Snapshot
from ..observe.variables import Source

_MOST_SHOWN = 3


def _disables(cure: Cure, source: Source) -> bool:
    if isinstance(cure, DisableScriptLine):
        return (cure.path, cure.line) == (source.path, source.line)
    return isinstance(cure, UnsetConfigVariable) and (source.kind, source.name) == ("config", cure.name)


def sparing_needed_lines(finding: Finding, snapshot: Snapshot) -> Finding:
    """The finding as it was, or without its cures and with the reason that the line must stay."""
    setters = [source for source in snapshot.user.sources if source.name == "LD_LIBRARY_PATH"]
    disabled = [source for source in setters if any(_disables(cure, source) for cure in finding.cures)]
    folders = [folder for source in disabled for folder in source.added]
    if not folders:
        return finding
    from ..resolve.reliance import relying_on  # few environments have such a line

    reliances = list(islice(relying_on(snapshot, folders), _MOST_SHOWN))
    if not reliances:
        return finding
    evidence = [f"{binary} gets {library} only through this setting" for binary, library in reliances]
    remedy = (
        f"fix leaves the setting alone, because {reliances[0].binary} relies on it. "
        f"First give that file an RPATH, or set LD_LIBRARY_PATH for it alone. After that:\n{finding.remedy}"
    )
    return finding._replace(evidence=(*finding.evidence, *evidence), remedy=remedy.rstrip(), cures=())
