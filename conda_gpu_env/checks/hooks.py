"""Checks that the installed hooks are switched on, whole and up to date."""

from __future__ import annotations

import shlex
from collections.abc import Iterator

from ..cures import InstallHooks
from ..findings import Finding
from ..observe.snapshot import Snapshot


def activation(snapshot: Snapshot) -> Iterator[Finding]:
    if not snapshot.hooks_present:
        return
    settings = [setting for setting in snapshot.activation().settings if setting.action]
    if not settings:
        return
    if snapshot.hooks_off:
        summary = "GPU_ENV_HOOKS turns the hooks off, so the environment was judged without them."
        yield Finding("not-activated", "note", summary, remedy="Run: unset GPU_ENV_HOOKS")
    elif snapshot.hooks_are_older:
        yield Finding(
            "not-activated",
            "note",
            "The package gpu-env-hooks is older than this plugin, and may set other variables than were judged.",
            consequence="For one, it can point CUDA_HOME at a folder without nvcc, which stops PyTorch's builds.",
            remedy=f"Run: conda update -p {shlex.quote(snapshot.target.prefix)} gpu-env-hooks",
        )
    elif not snapshot.startup_present:
        yield Finding(
            "not-activated",
            "warning",
            "The start-up hook is not in this Python's site-packages, as after a change of Python version.",
            (snapshot.survey.environment.site_packages or "",),
            "Jupyter kernels, IDEs, R and cron, which don't activate, will not find CUDA until the next activation.",
            cures=(InstallHooks(),),
        )
    elif snapshot.caller.get("CONDA_PREFIX") == snapshot.target.prefix:
        stale = [name for name, _, _, value in settings if snapshot.caller.get(f"_GPU_ENV_ADDED_{name}") != value]
        if stale:
            summary = f"This shell was activated before the last change, so it lacks the present {', '.join(stale)}."
            remedy = "Activate the environment again."
            yield Finding(
                "not-activated", "note", summary, (), "Python is set up as it starts; others are not.", remedy
            )
