"""From an environment and a host to findings."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import NamedTuple

from .activation.frameworks import FRAMEWORKS
from .checks.records import unfinished_fix
from .checks.run import run_checks
from .findings import Finding, root_cause_first
from .host.model import Host
from .observe.packages import framework_packages
from .observe.snapshot import Snapshot, observe
from .repair.state import unfinished
from .table import load_table
from .target import Target


class Diagnosis(NamedTuple):
    snapshot: Snapshot
    findings: list[Finding]

    @property
    def frameworks(self) -> list[str]:
        """The packages that are the user's frameworks, under pip's names and conda's."""
        builds = self.snapshot.survey.all_builds
        # A cure may move a plugin to bring it in line with its framework.
        plugins = [name for build in builds for name in build.packages if FRAMEWORKS[build.key].is_plugin(name)]
        return [name for name in framework_packages(builds) if name not in plugins]


def diagnose_snapshot(snapshot: Snapshot, host: Host, require_gpu: bool = False) -> Diagnosis:
    target = snapshot.target
    cut_off = unfinished_fix(unfinished(target.prefix), target)
    return Diagnosis(snapshot, root_cause_first([*cut_off, *run_checks(snapshot, host, load_table(), require_gpu)]))


def diagnose(target: Target, host: Host, environ: Mapping[str, str], require_gpu: bool = False) -> Diagnosis:
    return diagnose_snapshot(observe(target, environ), host, require_gpu)


def rediagnoser(target: Target, host: Host, environ: Mapping[str, str], require_gpu: bool) -> Callable[[], Diagnosis]:
    """For checking again after a repair: the caller's shell still holds what a line that is now disabled put there."""
    variables = environ

    def again() -> Diagnosis:
        nonlocal variables
        diagnosis = diagnose(target, host, variables, require_gpu)
        variables = diagnosis.snapshot.user.shell
        return diagnosis

    return again
