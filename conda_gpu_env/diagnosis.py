"""Diagnoses an installed environment: reads it, runs the checks against a host, and returns the findings."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import NamedTuple

from .activation.frameworks import FRAMEWORKS
from .checks.records import unfinished_fix
from .checks.run import run_checks
from .findings import Finding, root_cause_first
from .host.model import Host
from .observe.gpu_packages import unpacked_package
from .observe.packages import framework_packages
from .observe.snapshot import Snapshot, observe
from .repair.state import unfinished
from .table import Table, load_table
from .target import Target


class Diagnosis(NamedTuple):
    """An environment's findings, root cause first, with the snapshot that they were drawn from."""

    snapshot: Snapshot
    findings: list[Finding]

    @property
    def frameworks(self) -> list[str]:
        """The packages that are the user's frameworks, under pip's names and conda's."""
        builds = self.snapshot.survey.all_builds
        # Plugins are left out, because a cure may move a plugin to bring it in line with its framework.
        plugins: set[str] = set()
        for build in builds:
            plugins.update(name for name in build.packages if FRAMEWORKS[build.key].is_plugin(name))
        return [name for name in framework_packages(builds) if name not in plugins]


def objection_to_release(folder: str, name: str, snapshot: Snapshot, host: Host) -> str:
    """Why the release of a package that was unpacked into this folder would not work in the environment.

    It is a sentence, or empty if nothing speaks against the release.
    """
    from .checks.gpu_packages.run import objection_to  # `check` seldom needs this, and it is slow to import.

    candidate = unpacked_package(folder, name)
    if candidate is None:
        return f"The wheel holds no package named {name}."
    return objection_to(candidate, snapshot, host, load_table())


def diagnose_snapshot(snapshot: Snapshot, host: Host, require_gpu: bool = False) -> Diagnosis:
    """The diagnosis of an environment that has been read. `require_gpu` makes a lack of GPUs an error."""
    return Diagnosis(snapshot, findings_of(snapshot, host, load_table(), require_gpu))


def findings_of(snapshot: Snapshot, host: Host, table: Table, require_gpu: bool) -> list[Finding]:
    """Every finding about the environment and its last repair, root cause first."""
    target = snapshot.target
    findings = [*unfinished_fix(unfinished(target.prefix), target), *run_checks(snapshot, host, table, require_gpu)]
    return root_cause_first(findings)


def diagnose(target: Target, host: Host, environ: Mapping[str, str], require_gpu: bool = False) -> Diagnosis:
    """The diagnosis of an environment, as it would be if it were activated in a shell with these variables."""
    return diagnose_snapshot(observe(target, environ), host, require_gpu)


def rediagnoser(target: Target, host: Host, environ: Mapping[str, str], require_gpu: bool) -> Callable[[], Diagnosis]:
    """A function that diagnoses the environment afresh at each call, for use before and after a repair.

    If the environment is active, `environ` still holds what its scripts set, even after a repair has disabled their
    lines. So each call starts from the shell's own variables, as the call before it worked them out.
    """
    variables = environ

    def again() -> Diagnosis:
        nonlocal variables
        diagnosis = diagnose(target, host, variables, require_gpu)
        variables = diagnosis.snapshot.user.shell
        return diagnosis

    return again
