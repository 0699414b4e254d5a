"""One report for a project that can be installed in several ways, such as with each of its extras."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from ..activation.frameworks import FRAMEWORKS
from ..coverage import Coverage
from ..findings import Finding
from .model import EnvFile

_FAULTS_OF_FIT = (
    *("cpu-build", "cuda-virtual-package-missing", "gpu-too-new", "gpu-too-old"),
    *("driver-too-old", "ptx-newer-than-driver"),
)


class Outcome(NamedTuple):
    """The findings for one selection."""

    contents: EnvFile
    findings: Sequence[Finding]
    gpu_frameworks: Collection[str]  # the keys of those that it installs for the GPU


def merged_findings(outcomes: Sequence[Outcome]) -> list[Finding]:
    """Each finding once. One that the default install lacks names the selections that have it."""
    selections: dict[Finding, list[str]] = {}
    for outcome in outcomes:
        for finding in outcome.findings:
            if other := _alternative(outcome, finding, outcomes):
                remedy = f"On this host, install the project with {other.contents.selection or 'no extra'}."
                finding = finding._replace(severity="note", remedy=remedy, cures=())
            selections.setdefault(finding, []).append(outcome.contents.selection)
    merged = []
    for finding, names in selections.items():
        if all(names):
            finding = finding._replace(evidence=(*finding.evidence, f"with {', or with '.join(names)}"))
        merged.append(finding)
    return merged


def is_for_other_hosts(outcome: Outcome, outcomes: Sequence[Outcome]) -> bool:
    """Whether the selection does not fit this host, and the project offers another that does."""
    return any(_alternative(outcome, finding, outcomes) for finding in outcome.findings)


def _alternative(outcome: Outcome, finding: Finding, outcomes: Sequence[Outcome]) -> Outcome | None:
    """For a framework that does not fit the host, another selection in which it does, as cu128 may beside cu118."""
    is_default = not outcome.contents.selection
    if finding.id not in _FAULTS_OF_FIT or (is_default and finding.id != "cpu-build"):
        return None
    for other in outcomes:
        for key in other.gpu_frameworks:
            if _is_about(finding, key) and not any(_is_doubt_about(each, key) for each in other.findings):
                return other
    return None


def _is_about(finding: Finding, framework: str) -> bool:
    return FRAMEWORKS[framework].title in finding.summary


def _is_doubt_about(finding: Finding, framework: str) -> bool:
    return finding.id in (*_FAULTS_OF_FIT, "not-verified") and _is_about(finding, framework)


def merged_coverage(coverages: Iterable[Coverage]) -> Coverage:
    """The coverage in which a package is judged if any selection judged it."""
    judged: dict[str, str] = {}
    not_judged: dict[str, str] = {}
    questions: list[str] = []
    for coverage in coverages:
        judged.update(coverage.judged)
        not_judged.update(coverage.not_judged)
        questions += coverage.open_questions
    return Coverage(
        judged=judged,
        not_judged={name: label for name, label in not_judged.items() if name not in judged},
        open_questions=tuple(dict.fromkeys(questions)),
    )
