"""Lists the checks that run on Windows, and runs them."""

from __future__ import annotations

from collections.abc import Iterator

from ...findings import Finding, root_cause_first
from ...host.model import Host
from ...observe.snapshot import Snapshot
from ...observe.windows.snapshot import WindowsSnapshot
from ...rules.host import host_findings
from ...table import Table
from .. import builds, cudnn, duplicates, hooks, libraries, overlap, records, xla
from ..advice import with_remedy
from ..gpu_packages.libraries import missing_libraries
from ..guarded import run_guarded
from ..run import ANY_BUILD_CHECKS, frameworks_installed_twice, with_misfits_first
from . import dlls
from .builds import cpu_build
from .subjects import WindowsPackageSubject, WindowsSubject


def _dlls_of_build(subject: WindowsSubject) -> Iterator[Finding]:
    searches = subject.searches()
    yield from dlls.misplaced(searches, subject.snapshot)
    yield from dlls.shadowed(searches, subject.snapshot)
    if not dlls.unreachable(searches, subject.snapshot):
        yield from libraries.absent(subject)


def _dlls_of_package(subject: WindowsPackageSubject) -> Iterator[Finding]:
    searches = subject.searches()
    yield from dlls.misplaced(searches, subject.snapshot)
    yield from dlls.shadowed(searches, subject.snapshot)
    yield from missing_libraries(subject)


def _compiler_of_xla(subject: WindowsSubject) -> Iterator[Finding]:
    """XLA's libdevice and ptxas. If they are installed and the hooks can't name them, no package would help."""
    flags = subject.snapshot.preview.decision.setting("XLA_FLAGS")
    is_withheld = bool(subject.snapshot.survey.layout.xla_root()) and not flags.action
    for finding in (*xla.libdevice(subject), *xla.ptxas(subject)):
        if is_withheld and not subject.hooked.libdevice.winner:
            remedy = f"The hooks leave XLA_FLAGS alone, because {flags.reason}. Remove that cause."
            finding = finding._replace(remedy=remedy, cures=())
        yield finding


_ENVIRONMENT_CHECKS = (records.unreadable, duplicates.duplicates, overlap.overlap, hooks.activation)
_GPU_BUILD_CHECKS = (
    builds.known_faults,
    _dlls_of_build,
    libraries.damaged,
    cudnn.cudnn_version,
    dlls.zlib,
    _compiler_of_xla,
)


def run_checks(
    snapshot: Snapshot, host: Host, table: Table, require_gpu: bool = False, *, for_build: bool = False
) -> list[Finding]:
    """Every finding about the host, the environment and its builds, each with its remedy, the root causes first."""
    assert isinstance(snapshot, WindowsSnapshot) and not for_build
    findings = host_findings(host, snapshot.variables, require_gpu)
    findings += run_guarded(_ENVIRONMENT_CHECKS, snapshot)
    installed_twice = frameworks_installed_twice(findings)
    for build in snapshot.survey.all_builds:
        if build.key not in installed_twice:
            findings += _check_build(WindowsSubject(build, snapshot, host, table))
    for package in snapshot.gpu_packages():
        if not snapshot.why_not_judged(package):
            findings += run_guarded([_dlls_of_package], WindowsPackageSubject(package, snapshot, host, table))
    return root_cause_first(with_remedy(finding, snapshot) for finding in dict.fromkeys(findings))


def _check_build(subject: WindowsSubject) -> list[Finding]:
    """The findings about one build: whether it fits the host, and then whether it has all that it needs."""
    others = run_guarded(ANY_BUILD_CHECKS, subject)
    if not subject.build.gpu:
        return with_misfits_first(run_guarded([cpu_build], subject), others, subject)
    if not subject.build.cuda:  # It is named as not judged.
        return []
    misfits = run_guarded([builds.driver_fit], subject) or run_guarded([builds.gpus_fit], subject)
    return with_misfits_first(misfits, others + run_guarded(_GPU_BUILD_CHECKS, subject), subject)
