"""A finding's remedy, worded from its cures; and the way out for a variable that the user set."""

from __future__ import annotations

from ..cures import Cure, DisableScriptLine, InstallHooks, InstallPackages, RemovePackages, UnsetConfigVariable
from ..findings import Finding
from ..observe.snapshot import Snapshot
from ..observe.variables import Source


def _does(cure: Cure) -> str:
    if isinstance(cure, InstallHooks):
        return "adds the activation hooks"
    if isinstance(cure, InstallPackages):
        verb = "REPLACES the framework with" if cure.moves_framework else "reinstalls" if cure.reinstall else "installs"
        return f"{verb} {' '.join(cure.specs)}"
    if isinstance(cure, RemovePackages):
        return f"removes {' '.join(cure.names)}"
    if isinstance(cure, DisableScriptLine):
        return "disables that line, keeping a copy"
    return f"unsets {cure.name}" if isinstance(cure, UnsetConfigVariable) else "removes the stale record"


def with_remedy(finding: Finding, snapshot: Snapshot) -> Finding:
    if finding.cures and finding.severity != "note":
        steps = "; ".join(dict.fromkeys(map(_does, finding.cures)))
        return finding._replace(remedy=f"Run: {snapshot.target.command('fix')}     ({steps})")
    if not finding.remedy and snapshot.hooks_present and snapshot.hooks_off:
        return finding._replace(remedy="Run: unset GPU_ENV_HOOKS     (it turns the hooks off), then activate again")
    return finding._replace(cures=())


def cure_at(source: Source | None) -> tuple[Cure, ...]:
    """Only what the user wrote inside the environment may be changed."""
    if source and source.kind == "script":
        return (DisableScriptLine(source.path, source.line, source.text),)
    return (UnsetConfigVariable(source.name),) if source and source.kind == "config" else ()


def evidence_of(source: Source | None) -> tuple[str, ...]:
    return (f"set at {source.place}: {source.text.strip()}",) if source else ()


def by_hand(source: Source | None, step: str) -> str:
    """`step` is a sentence without its full stop."""
    if source and source.kind == "profile":
        return f"{step}: edit line {source.line} of {source.path}, and open a new shell."
    return f"{step}."
