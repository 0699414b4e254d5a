"""Turns the failed import of a GPU package into findings."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ..findings import Finding, error_ids
from ..observe.package_files import GpuPackage
from ..observe.snapshot import Snapshot
from .excuses import HOST_CAUSES, is_about_the_host, is_loader_error, telling_text
from .package_import import ModuleImport, PackageImport
from .verdict import CONSEQUENCE, TIMEOUT_REMEDY, causes_in, hits_in, last_lines, unknown_cause_remedy

# Each of these, found in a package's files, means that the loader refuses one of its binaries.
_REFUSED_BY_THE_LOADER = {"version-skew", "glibc-too-old", "glibcxx-too-old", "library-missing", "cudnn-missing"}


def import_findings(
    result: PackageImport, snapshot: Snapshot, diagnosis: Sequence[Finding], sufficient_driver: str, gpu_expected: bool
) -> list[Finding]:
    """The findings for an import that did not pass, apart from those that `diagnosis` already has.

    `sufficient_driver` is the measured driver's version, if it runs the whole of this package's CUDA.
    """
    package = result.package
    failure = result.modules[-1]
    if failure.outcome == "timed-out":
        return [_timed_out(package, failure)]
    own_errors = error_ids(finding for finding in diagnosis if _is_about(package, finding))
    if is_loader_error(failure) and _REFUSED_BY_THE_LOADER.intersection(own_errors):
        return []

    hits = hits_in(telling_text(failure))
    relevant = [finding for finding in diagnosis if not _is_about_another(package, finding, snapshot)]
    if not gpu_expected:
        hits = [hit for hit in hits if not is_about_the_host(hit)]
        relevant = [finding for finding in relevant if finding.id not in HOST_CAUSES]
    ruled_out = ("harmless", "driver-too-old") if sufficient_driver else ("harmless",)
    causes = [cause for cause in causes_in(hits, snapshot.target, relevant) if cause.id not in ruled_out]
    if not causes:
        return [_load_failed(package, failure, unknown_cause_remedy(hits, snapshot.target, sufficient_driver))]
    already_reported = {finding.summary for finding in relevant}
    new_causes = [cause for cause in causes if cause.summary not in already_reported and cause.id not in own_errors]
    return [_as_cause_of_failure(cause, package) for cause in new_causes]


def _as_cause_of_failure(cause: Finding, package: GpuPackage) -> Finding:
    """The log's finding with the package named. What a log alone makes a warning is an error, as the import failed."""
    return cause._replace(
        severity="error" if cause.severity == "warning" else cause.severity,
        summary=f"The import of {package.label} failed.\n{cause.summary}",
        consequence=CONSEQUENCE,
    )


def _load_failed(package: GpuPackage, failure: ModuleImport, remedy: str) -> Finding:
    return Finding(
        id="load-failed",
        severity="error",
        summary=f"The import of {package.label} failed.",
        evidence=last_lines(failure.output, failure.error),
        consequence=CONSEQUENCE,
        remedy=remedy,
    )


def _timed_out(package: GpuPackage, failure: ModuleImport) -> Finding:
    return Finding(
        id="check-skipped",
        severity="warning",
        summary=f"The import of {package.label} gave {failure.error}.",
        consequence="A slow file system can cause this, and so can a package that compiles code at its first import.",
        remedy=TIMEOUT_REMEDY,
    )


def _is_about(package: GpuPackage, finding: Finding) -> bool:
    """Whether the finding's summary names this package."""
    has_label = re.search(rf"(?<![\w-]){re.escape(package.label)}", finding.summary)
    return bool(has_label) or finding.summary.startswith(f"{package.name} ")


def _is_about_another(package: GpuPackage, finding: Finding, snapshot: Snapshot) -> bool:
    """Whether the finding is about another GPU package, whose fault must not hide this one's of the same kind."""
    return not _is_about(package, finding) and any(_is_about(other, finding) for other in snapshot.gpu_packages())
