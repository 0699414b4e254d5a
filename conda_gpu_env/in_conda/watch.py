"""Runs before and after conda changes an environment, to keep the hooks current and to report any new GPU fault.

Every exception is swallowed, because nothing here may make a conda command fail.
"""

from __future__ import annotations

import contextlib
import glob
import os
import sys

from conda.base.context import context

from ..native.programs import quoted
from ..plugin import SETTING

_REFRESH_SECONDS = 10
_FALSE_VALUES = ("false", "0", "no", "off")
_faults_before: dict[str, set[str]] = {}  # for each prefix, the ids of its errors before conda's command


def before(command: str) -> None:
    """Note the faults that the environment has already, so that `after` reports only new ones."""
    with contextlib.suppress(Exception):
        if _called_by_fix() or not _report_is_on() or command.endswith("create"):
            return
        prefix = _changed_prefix()
        if prefix:
            _faults_before[prefix] = set(_faults(prefix))


def after(command: str) -> None:
    """Refresh the hooks, and print one line if the command has left a new fault."""
    with contextlib.suppress(Exception):
        prefix = _changed_prefix()
        if not prefix or _called_by_fix():
            return
        _refresh_hooks(prefix)
        if _report_is_on():
            _report_new_faults(prefix)


def _called_by_fix() -> bool:
    """Whether `fix` started this conda. It checks the environment itself when it has finished."""
    return bool(os.environ.get("GPU_ENV_FIXING"))


def _report_is_on() -> bool:
    """Whether the user's setting allows the report of new faults."""
    # conda has settings for plugins from 24.3. Before that, only the setting's variable can turn the report off.
    by_variable = os.environ.get(f"CONDA_PLUGINS_{SETTING.upper()}", "").lower() not in _FALSE_VALUES
    plugin_settings = getattr(context, "plugins", None)
    return bool(getattr(plugin_settings, SETTING, by_variable))


def _changed_prefix() -> str | None:
    """The environment that conda changes, or None if it changes none that can be checked."""
    if sys.platform not in ("linux", "win32") or context.dry_run:
        return None
    prefix = str(context.target_prefix)
    return prefix if os.path.isdir(os.path.join(prefix, "conda-meta")) else None


def _faults(prefix: str) -> list[str]:
    """The ids of the errors that the files alone show. The driver is not asked, because that can take seconds."""
    from ..activation.frameworks import read_builds
    from ..activation.native import Environment

    # On Windows, only a DLL may show that a build is for the GPU.
    if not any(build.gpu or sys.platform == "win32" for build in read_builds(Environment.at(prefix))):
        return []
    from ..diagnosis import diagnose
    from ..findings import error_ids
    from ..host.model import Host
    from ..target import Target

    findings = diagnose(Target(prefix), Host(), os.environ).findings
    return list(dict.fromkeys(error_ids(findings)))


def _refresh_hooks(prefix: str) -> None:
    """Run the environment's hooks once, if it has them, so that their files describe the new packages."""
    # Looking for the scripts here saves the import below in environments that have none.
    if glob.glob(os.path.join(glob.escape(prefix), "etc/conda/activate.d/zz-gpu-env-*")):
        from ..activation.native import installation

        installation.run_hooks(prefix, seconds=_REFRESH_SECONDS)


def _report_new_faults(prefix: str) -> None:
    known = _faults_before.get(prefix, set())
    new = [finding_id for finding_id in _faults(prefix) if finding_id not in known]
    if new:
        from ..report.terminal import warn

        names = ", ".join(new)
        command = f"conda gpu-env check -p {quoted(prefix)}"
        warn(f"gpu-env: the environment now has a GPU fault ({names}). Run: {command}")
