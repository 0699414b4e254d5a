"""A finding's remedy, worded from its cures; and the way out for a variable that the user set."""

from __future__ import annotations

import shlex

from ..activation.packages.environment import spec_name
from ..credentials import without_secrets
from ..cures import Cure, DisableScriptLine, InstallHooks, InstallPackages, RemovePackages, UnsetConfigVariable
from ..findings import Finding
from ..observe.snapshot import Snapshot
from ..observe.variables import Source
from .needed_lines import sparing_needed_lines


def _does(cure: Cure) -> str:
    if isinstance(cure, InstallHooks):
        return "adds the activation hooks"
    if isinstance(cure, InstallPackages):
        verb = "REPLACES the framework with" if cure.moves_framework else "reinstalls" if cure.reinstall else "installs"
        index = f", which needs the index {without_secrets(cure.index_url)}" if cure.index_url else ""
        return f"{verb} {' '.join(cure.specs)}{index}"
    if isinstance(cure, RemovePackages):
        return f"removes {' '.join(cure.names)}"
    if isinstance(cure, DisableScriptLine):
        return "disables that line, keeping a copy"
    return f"unsets {cure.name}" if isinstance(cure, UnsetConfigVariable) else "removes the stale record"


def _beyond_reach(finding: Finding, snapshot: Snapshot) -> Finding:
    """Python prefers what is in ~/.local, so no change to the environment's copy would show."""
    environment = snapshot.survey.environment
    specs = [spec for cure in finding.cures if isinstance(cure, InstallPackages) for spec in cure.specs]
    live = (environment.distributions.get(spec_name(spec)) for spec in specs)
    if not any(item and item.site == environment.user_site for item in live):
        return finding
    remedy = f"Run: export PYTHONNOUSERSITE=1     (to ignore {environment.user_site}; or to change it there: "
    return finding._replace(cures=(), remedy=f"{remedy}python -m pip install --user {shlex.join(specs)})")


def with_remedy(finding: Finding, snapshot: Snapshot) -> Finding:
    finding = _beyond_reach(sparing_needed_lines(finding, snapshot), snapshot)
    if finding.cures and finding.severity != "note":
        steps = "; ".join(dict.fromkeys(map(_does, finding.cures)))
        return finding._replace(remedy=f"Run: {snapshot.target.command('fix')}     ({steps})")
    if not finding.remedy and snapshot.hooks_present and snapshot.hooks_off:
        return finding._replace(remedy="Run: unset GPU_ENV_HOOKS     (it turns the hooks off), then activate again")
    return finding._replace(cures=())


def cure_at(source: Source | None) -> tuple[Cure, ...]:
    """Only what the user wrote inside the environment may be changed."""
    if source and source.kind == "script" and not source.paired:
        return (DisableScriptLine(source.path, source.line, source.text),)
    return (UnsetConfigVariable(source.name),) if source and source.kind == "config" else ()


def evidence_of(source: Source | None) -> tuple[str, ...]:
    return (f"set at {source.place}: {source.text.strip()}",) if source else ()


def by_hand(source: Source | None, step: str) -> str:
    """`step` is a sentence without its full stop."""
    if source and source.kind == "profile":
        return f"{step}: edit line {source.line} of {source.path}, and open a new shell."
    if source and source.kind in ("script", "sourced"):
        also = ", with its counterpart in deactivate.d" * source.paired
        return f"{step}: edit line {source.line} of {source.path}{also}, and activate again."
    return f"{step}."
