"""Findings, and the list of their ids. Every diagnosis produces these, from an environment, a file or a log."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal, NamedTuple

from .cures import Cure

Severity = Literal["error", "warning", "note"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")

# Every finding's id, by family. Reports keep this order, so a cause must stand before the faults that it can cause.
FAMILIES: dict[str, tuple[str, ...]] = {
    "Driver": (
        "stub-libcuda",
        "wsl-driver",
        "driver-library-mismatch",
        "forward-compat-unsupported",
        "driver-not-on-path",
        "driver-stuck",
        "no-driver",
        "driver-too-old",
        "ptx-newer-than-driver",
        "gpus-hidden",
    ),
    "Repair": ("fix-unfinished",),
    "Build": ("cuda-virtual-package-missing", "cpu-build", "gpu-too-new", "gpu-too-old"),
    "Packages": (
        "no-wheel",
        "requirements-conflict",
        "damaged-metadata",
        "duplicate-distributions",
        "version-skew",
        "wheels-overlap",
        "dependency-too-new",
        "known-bad-release",
    ),
    "Libraries": (
        "glibc-too-old",
        "glibcxx-too-old",
        "library-shadowed",
        "cudnn-version-mismatch",
        "library-missing",
        "cudnn-missing",
        "library-not-on-path",
    ),
    "Compiler": (
        "libdevice-not-found",
        "ptxas-missing",
        "ptxas-too-old",
        "nvcc-version-mismatch",
        "host-compiler",
        "cuda-home-wrong",
        "cuda-home-unset",
    ),
    "Set-up": ("xla-flags-invalid", "env-lib-on-path", "not-activated"),
    "The check itself": ("load-failed", "not-verified", "check-skipped"),
    "Logs only": ("not-environment", "harmless"),
}
FINDING_IDS = tuple(finding_id for family in FAMILIES.values() for finding_id in family)


class Finding(NamedTuple):
    """One fault, or one remark, with its evidence and its cure."""

    id: str
    severity: Severity
    summary: str  # the fact, with the version or path that shows it
    evidence: tuple[str, ...] = ()
    consequence: str = ""  # what the user will see happen
    remedy: str = ""  # one command, or the exact step where no command can do it
    cures: tuple[Cure, ...] = ()  # what `fix` would do; empty when the cause lies outside the environment


def root_cause_first(findings: Iterable[Finding]) -> list[Finding]:
    """The findings in the order of a report: by severity, and then as FAMILIES lists them."""
    return sorted(findings, key=lambda finding: (SEVERITIES.index(finding.severity), FINDING_IDS.index(finding.id)))


def exit_code(findings: Iterable[Finding]) -> int:
    """The exit code for these findings: 1 if any is an error, and otherwise 0."""
    return 1 if error_ids(findings) else 0


def error_ids(findings: Iterable[Finding]) -> list[str]:
    """The id of each finding that is an error, in order and with any repeats."""
    return [finding.id for finding in findings if finding.severity == "error"]
