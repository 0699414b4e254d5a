"""Words a finding's remedy from its cures, and gives the advice for a variable that the user set."""

from __future__ import annotations

from ..activation.packages.environment import spec_name
from ..credentials import without_secrets
from ..cures import (
    AddProgram,
    Cure,
    DisableScriptLine,
    InstallHooks,
    InstallPackages,
    RemovePackages,
    UnsetConfigVariable,
)
from ..findings import Finding
from ..native.programs import command_line, set_command
from ..observe.snapshot import Snapshot
from ..observe.variables import Source
from .needed_lines import sparing_needed_lines


def with_remedy(finding: Finding, snapshot: Snapshot, command: str = "fix") -> Finding:
    """The finding as it is reported: with only the cures that `fix` may apply, and with a remedy that matches them."""
    finding = sparing_needed_lines(finding, snapshot)
    finding = _without_cures_hidden_by_user_site(finding, snapshot)
    if finding.cures and finding.severity != "note":
        steps = "; ".join(dict.fromkeys(map(_describe_cure, finding.cures)))
        return finding._replace(remedy=f"Run: {snapshot.target.command(command)}     ({steps})")
    if not finding.remedy and snapshot.hooks_present and snapshot.hooks_off:
        switch_on = set_command("GPU_ENV_HOOKS", None)
        return finding._replace(remedy=f"Run: {switch_on}     (it turns the hooks off), then activate again")
    return finding._replace(cures=())


def _without_cures_hidden_by_user_site(finding: Finding, snapshot: Snapshot) -> Finding:
    """The finding, with a manual step instead of its cures if they change a package that is also in ~/.local.

    Python prefers that copy, so no change to the environment's would show.
    """
    environment = snapshot.survey.environment
    specs: list[str] = []
    for cure in finding.cures:
        if isinstance(cure, InstallPackages):
            specs += cure.specs
    installed = (environment.distributions.get(spec_name(spec)) for spec in specs)
    if not any(item and item.site == environment.user_site for item in installed):
        return finding
    remedy = (
        f"Run: {set_command('PYTHONNOUSERSITE', '1')}     (makes Python ignore {environment.user_site}; "
        f"to change the package there instead: python -m pip install --user {command_line(specs)})"
    )
    return finding._replace(remedy=remedy, cures=())


def _describe_cure(cure: Cure) -> str:
    """What `fix` does for this cure, as a phrase such as "installs cudnn"."""
    if isinstance(cure, InstallHooks):
        return "adds the activation hooks"
    if isinstance(cure, InstallPackages):
        return _describe_install(cure)
    if isinstance(cure, AddProgram):
        return f"adds bin/{cure.name}"
    if isinstance(cure, RemovePackages):
        return f"removes {' '.join(cure.names)}"
    if isinstance(cure, DisableScriptLine):
        return "disables that line, keeping a copy"
    if isinstance(cure, UnsetConfigVariable):
        return f"unsets {cure.name}"
    return "removes the stale record"


def _describe_install(cure: InstallPackages) -> str:
    if cure.must_fit:
        return f"moves {cure.must_fit} to a release that fits, which it reads before it installs it"
    if cure.moves_framework:
        verb = "REPLACES the framework with"
    elif cure.reinstall:
        verb = "reinstalls"
    else:
        verb = "installs"
    phrase = f"{verb} {' '.join(cure.specs)}"
    if cure.index_url:
        phrase += f", which needs the index {without_secrets(cure.index_url)}"
    return phrase


def advice_to_install_toolchain(snapshot: Snapshot) -> str:
    """The remedy for a user who needs to compile."""
    return f"Run: {snapshot.target.command('fix --build')}     (installs what is lacking to compile CUDA code)"


def cure_at(source: Source | None) -> tuple[Cure, ...]:
    """The cure that takes a setting away, if the user wrote it inside the environment. No other may be changed."""
    if source and source.kind == "script" and not source.paired:
        return (DisableScriptLine(source.path, source.line, source.text),)
    if source and source.kind == "config":
        return (UnsetConfigVariable(source.name),)
    return ()


def evidence_of(source: Source | None) -> tuple[str, ...]:
    """The line of evidence that shows where a variable was set, if that is known."""
    return (f"set at {source.place}: {source.text.strip()}",) if source else ()


def by_hand(source: Source | None, step: str) -> str:
    """A remedy that gives a step, and the line to edit if that is known. `step` is a sentence without its full stop."""
    if source and source.kind == "profile":
        return f"{step}: edit line {source.line} of {source.path}, and open a new shell."
    if source and source.kind in ("script", "sourced"):
        counterpart = ", with its counterpart in deactivate.d" if source.paired else ""
        return f"{step}: edit line {source.line} of {source.path}{counterpart}, and activate again."
    return f"{step}."


def system_package_advice(snapshot: Snapshot, *, debian: str, red_hat: str) -> str:
    """How to install a package of the system's, which has these names in the two families of distributions."""
    system = snapshot.preview.inputs.system
    if snapshot.disk.exists(system("/etc/debian_version")):
        return f"Run: sudo apt-get install {debian}"
    if snapshot.disk.exists(system("/etc/redhat-release")):
        return f"Run: sudo dnf install {red_hat}"
    return f"Install the system's package for this, which Debian calls {debian}."
