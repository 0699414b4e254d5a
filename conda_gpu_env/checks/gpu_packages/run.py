"""Runs the checks of each GPU package, installed or about to be."""

from __future__ import annotations

from ...cures import InstallPackages
from ...findings import Finding
from ...host.model import Host
from ...observe.package_files import GpuPackage
from ...observe.snapshot import Snapshot
from ...table import Table
from ..guarded import run_guarded
from . import kernels, libraries, pytorch, runtimes
from .subject import PackageSubject

# A package that fails one of these needs other binaries, which may need other libraries.
_OF_ITS_BINARIES = (pytorch.built_for_framework, runtimes.glibc_too_old, kernels.fits_host)
_OF_ITS_SURROUNDINGS = (
    libraries.missing_libraries,
    libraries.second_cuda_not_on_path,
    kernels.nvrtc_newer_than_driver,
    runtimes.libstdcxx_too_old,
)


def check_package(subject: PackageSubject) -> list[Finding]:
    """The findings about one package. The first error in its own binaries hides all that would follow."""
    if subject.snapshot.why_not_judged(subject.package):
        return []
    findings: list[Finding] = []
    for check in _OF_ITS_BINARIES:
        findings += run_guarded([check], subject)
        if any(finding.severity == "error" for finding in findings):
            return findings
    return findings + run_guarded(_OF_ITS_SURROUNDINGS, subject)


def objection_to(candidate: GpuPackage, snapshot: Snapshot, host: Host, table: Table) -> str:
    """Why an unpacked release would not work in this environment, as sentences; empty if nothing speaks against it."""
    if why := snapshot.why_not_judged(candidate):
        return f"{candidate.label} can't be judged, because {why}."
    for finding in check_package(PackageSubject(candidate, snapshot, host, table)):
        if finding.id == "check-skipped" or (finding.severity == "error" and not _can_be_supplied(finding)):
            return finding.summary
    return ""


def _can_be_supplied(finding: Finding) -> bool:
    """Whether the finding is only about libraries, which come with the release or with the next round of `fix`."""
    is_about_libraries = finding.id in ("library-missing", "cudnn-missing", "glibcxx-too-old")
    moves_it = any(isinstance(cure, InstallPackages) and cure.must_fit for cure in finding.cures)
    return is_about_libraries and bool(finding.cures) and not moves_it
