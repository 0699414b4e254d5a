"""Around a conda install: keep the hooks' files current, and say so if it left a new GPU fault. It never fails."""

from __future__ import annotations

import contextlib
import glob
import os
import shlex
import sys

from conda.base.context import context

from ..plugin import SETTING

_REFRESH_SECONDS = 10
_faults_before: dict[str, set[str]] = {}


def _wanted() -> bool:
    """conda has settings for plugins from 24.3; before that, only the setting's variable can say no."""
    variable = os.environ.get(f"CONDA_PLUGINS_{SETTING.upper()}", "").lower() not in ("false", "0", "no", "off")
    setting = getattr(getattr(context, "plugins", None), SETTING, variable)
    return bool(setting) and not os.environ.get("GPU_ENV_FIXING")


def _prefix() -> str | None:
    prefix = str(context.target_prefix)
    usable = sys.platform == "linux" and not context.dry_run and os.path.isdir(os.path.join(prefix, "conda-meta"))
    return prefix if usable else None


def _faults(prefix: str) -> list[str]:
    """The errors that files alone show. Asking the driver can take seconds."""
    from ..activation.frameworks import read_builds
    from ..activation.packages.environment import Environment

    if not any(build.gpu for build in read_builds(Environment.at(prefix))):
        return []
    from ..diagnosis import diagnose
    from ..host.model import Host
    from ..target import Target

    findings = diagnose(Target(prefix), Host(), os.environ).findings
    return list(dict.fromkeys(finding.id for finding in findings if finding.severity == "error"))


def _refresh_hooks(prefix: str) -> None:
    if glob.glob(os.path.join(glob.escape(prefix), "etc/conda/activate.d/zz-gpu-env-*")):  # spare others the import
        from ..activation.installation import run_hooks

        run_hooks(prefix, seconds=_REFRESH_SECONDS)


def before(command: str) -> None:
    with contextlib.suppress(Exception):
        if _wanted() and (prefix := _prefix()) and not command.endswith("create"):
            _faults_before[prefix] = set(_faults(prefix))


def after(command: str) -> None:
    with contextlib.suppress(Exception):
        prefix = _prefix()
        if not prefix or os.environ.get("GPU_ENV_FIXING"):
            return
        _refresh_hooks(prefix)
        faults = _faults(prefix) if _wanted() else []
        if new := [name for name in faults if name not in _faults_before.get(prefix, ())]:
            from ..report.terminal import warn

            names = ", ".join(new)
            warn(f"gpu-env: this leaves a GPU fault ({names}). Run: conda gpu-env check -p {shlex.quote(prefix)}")
