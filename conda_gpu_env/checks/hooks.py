"""Checks that the installed hooks are switched on, whole and up to date."""

from __future__ import annotations

from collections.abc import Iterator

from ..activation.variables.setting import Setting
from ..cures import InstallHooks
from ..findings import Finding
from ..native.programs import quoted, set_command
from ..observe.snapshot import Snapshot


def activation(snapshot: Snapshot) -> Iterator[Finding]:
    """The first reason that installed hooks, which have something to set, may not have set it."""
    if not snapshot.hooks_present:
        return
    settings = [setting for setting in snapshot.activation().settings if setting.action]
    if not settings:
        return
    if snapshot.hooks_off:
        yield Finding(
            id="not-activated",
            severity="note",
            summary="GPU_ENV_HOOKS turns the hooks off, so the environment was judged without them.",
            remedy=f"Run: {set_command('GPU_ENV_HOOKS', None)}",
        )
    elif snapshot.hooks_are_older:
        yield Finding(
            id="not-activated",
            severity="note",
            summary="The package gpu-env-hooks is older than this plugin, "
            "so it may set the variables differently from what this check assumed.",
            consequence="For example, it can point CUDA_HOME at a folder without nvcc, which stops PyTorch's builds.",
            remedy=f"Run: conda update -p {quoted(snapshot.target.prefix)} gpu-env-hooks",
        )
    elif not snapshot.startup_present:
        yield Finding(
            id="not-activated",
            severity="warning",
            summary="The start-up hook is not in this Python's site-packages, as after a change of Python version.",
            evidence=(snapshot.survey.environment.site_packages or "",),
            consequence="Jupyter kernels, IDEs, R and cron, which don't activate, "
            "will not find CUDA until the next activation.",
            cures=(InstallHooks(),),
        )
    elif stale := _stale_in_calling_shell(settings, snapshot):
        yield Finding(
            id="not-activated",
            severity="note",
            summary="The environment has changed since this shell activated it, "
            f"so these variables are out of date: {', '.join(stale)}.",
            consequence="Python corrects them as it starts, but other programs get the old values.",
            remedy="Activate the environment again.",
        )


def _stale_in_calling_shell(settings: list[Setting], snapshot: Snapshot) -> list[str]:
    """The variables that activation would now set otherwise, if the environment is active in the calling shell."""
    if snapshot.caller.get("CONDA_PREFIX") != snapshot.target.prefix:
        return []
    return [setting.variable for setting in settings if snapshot.added_to_caller(setting.variable) != setting.value]


def with_hooks_for_the_driver(findings: list[Finding], snapshot: Snapshot) -> list[Finding]:
    """The host's findings, corrected for the hooks, which put the driver's folder on the path where CUDA is used."""
    off_path = next((finding for finding in findings if finding.id == "driver-not-on-path"), None)
    if not off_path or snapshot.hooks_off:
        return findings
    others = [finding for finding in findings if finding is not off_path]
    if not snapshot.survey.has_cuda:  # Nothing that was judged needs the driver.
        return [*others, off_path._replace(severity="warning")]
    if snapshot.hooks_present:
        return others
    return [*others, off_path._replace(cures=(InstallHooks(),))]
