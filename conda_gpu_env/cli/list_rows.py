"""Checks one environment for `list`, and keeps only what its row needs, so that memory does not grow with the list."""

from __future__ import annotations

import os
from typing import NamedTuple

from ..activation.reading.versions import Version, dotted
from ..checks.gpu_packages.subject import PackageSubject
from ..diagnosis import findings_of
from ..errors import GpuEnvError
from ..findings import Finding, Severity
from ..host.model import Host
from ..observe.native import coverage_of, observe
from ..observe.package_files import GpuPackage
from ..observe.snapshot import Snapshot
from ..report.listing import Contents, Row
from ..table import Table
from ..target import NamedTarget, Target, require_environment
from .host_options import PendingHost


class Shared(NamedTuple):
    """What is read once, and serves the check of every environment."""

    host_for: PendingHost  # the driver has answered already, but an environment may bring its own libcuda
    host_findings: list[Finding]  # the faults that a shell with no environment has too
    table: Table
    require_gpu: bool


def check_environment(environment: NamedTarget, shared: Shared) -> Row:
    """The environment's row. Whatever stops its check becomes a finding, so that the others are still checked."""
    target, name = environment
    row = Row(prefix=target.prefix, name=name, label=name or target.prefix, command=target.command("check"))
    try:
        checked = _checked(row, target, shared)
    except GpuEnvError as error:  # `check` would fail with this message.
        checked = _not_checked(row, str(error), "error")
    except Exception as error:
        checked = _not_checked(row, repr(error), "warning")
    # A folder that is gone or closed reads as an empty one. This is asked last, because it may have gone meanwhile.
    try:
        require_environment(target.prefix)
    except GpuEnvError as error:
        return _not_checked(row, str(error), "warning")
    return checked


def _not_checked(row: Row, reason: str, severity: Severity) -> Row:
    """The row of an environment that could not be checked."""
    finding = Finding(
        id="check-skipped",
        severity=severity,
        summary="This environment could not be checked.",
        evidence=(reason,),
        consequence="A fault there would not show in this report.",
        remedy=f"Remove the obstacle that the evidence names, then run: {row.command}",
    )
    return row._replace(findings=(finding,))


def _checked(row: Row, target: Target, shared: Shared) -> Row:
    """The row, with the findings that `check` gives and with what the environment holds."""
    snapshot = observe(target, os.environ)
    host = shared.host_for(snapshot.variables)
    findings = findings_of(snapshot, host, shared.table, shared.require_gpu)
    return row._replace(
        contents=_contents(snapshot, host, shared.table),
        coverage=coverage_of(snapshot, host),
        findings=tuple(findings),
        host_findings=tuple(finding for finding in findings if finding in shared.host_findings),
    )


def _contents(snapshot: Snapshot, host: Host, table: Table) -> Contents:
    """The frameworks, the other judged packages, and the CUDA of those that the row names."""
    builds = snapshot.survey.all_builds
    packages = [package for package in snapshot.gpu_packages() if not snapshot.why_not_judged(package)]
    # Numba alone is mostly there for the CPU, and so does not stand for the packages beside it.
    has_gpu_framework = any(build.gpu and not build.is_plain_numba for build in builds)
    named: list[GpuPackage] = [] if has_gpu_framework else packages
    built_for = [build.cuda for build in builds if build.gpu]
    built_for += [PackageSubject(package, snapshot, host, table).cuda for package in named]
    return Contents(
        frameworks={build.key: build.version for build in builds},
        packages={package.name: package.version for package in packages},
        labels=[*(build.label for build in builds), *(package.label for package in named)],
        cuda_versions=_distinct_versions(built_for) or _distinct_versions([snapshot.survey.selection.cuda]),
    )


def _distinct_versions(versions: list[Version]) -> list[str]:
    """The known versions as text, in order. A bare major is left out beside a release of that major."""
    releases = {version[:2] for version in versions if len(version) > 1}
    covered = {release[:1] for release in releases}
    majors = {version for version in versions if len(version) == 1} - covered
    return [dotted(version) for version in sorted(releases | majors)]
