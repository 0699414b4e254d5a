"""What every diagnosis produces, whether it read an environment, a file or a log."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal, NamedTuple

from .cures import Cure

Severity = Literal["error", "warning", "note"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")

# Causes stand before what they can cause: this is the order of a report.
FAMILIES: dict[str, tuple[str, ...]] = {
    "Driver": (
        "stub-libcuda",
        "wsl-driver",
        "driver-library-mismatch",
        "forward-compat-unsupported",
        "driver-not-on-path",
        "no-driver",
        "driver-too-old",
        "ptx-newer-than-driver",
        "gpus-hidden",
    ),
    "Repair": ("fix-unfinished",),
    "Build": ("cuda-virtual-package-missing", "cpu-build", "gpu-too-new", "gpu-too-old"),
    "Packages": (
        "damaged-metadata",
        "duplicate-distributions",
        "version-skew",
        "wheels-overlap",
        "dependency-too-new",
        "known-bad-release",
    ),
    "Libraries": (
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
        "cuda-home-wrong",
        "cuda-home-unset",
    ),
    "Set-up": ("xla-flags-invalid", "env-lib-on-path", "not-activated"),
    "The check itself": ("load-failed", "not-verified", "check-skipped"),
    "Logs only": ("not-environment", "harmless"),
}
FINDING_IDS = tuple(finding_id for family in FAMILIES.values() for finding_id in family)


class Finding(NamedTuple):
    id: str
    severity: Severity
    summary: str  # the fact, with the version or path that shows it
    evidence: tuple[str, ...] = ()
    consequence: str = ""  # what the user will see happen
    remedy: str = ""  # one command, or the exact step where no command can do it
    cures: tuple[Cure, ...] = ()  # what `fix` would do; empty when the cause lies outside the environment


def root_cause_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: (SEVERITIES.index(finding.severity), FINDING_IDS.index(finding.id)))


def exit_code(findings: Iterable[Finding]) -> int:
    return int(any(finding.severity == "error" for finding in findings))


def error_ids(findings: Iterable[Finding]) -> list[str]:
    return [finding.id for finding in findings if finding.severity == "error"]
