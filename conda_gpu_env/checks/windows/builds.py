"""Checks for a CPU build on Windows, where most frameworks publish their GPU builds apart, and some have stopped."""

from __future__ import annotations

from collections.abc import Iterator

from ...activation.reading.versions import Version, dotted, numbers
from ...cures import InstallPackages
from ...findings import Finding
from ...native.programs import command_line
from ...rules.candidates import candidates
from .. import builds
from ..subject import Subject

_USE_WSL = "use WSL2, which Windows sets up with: wsl --install"


def cpu_build(subject: Subject) -> Iterator[Finding]:
    """The usual findings, with the way out that Windows has."""
    for finding in builds.cpu_build(subject):
        if finding.id != "cpu-build" or not subject.framework.in_table:
            yield finding
        elif _has_left_windows(subject):
            yield _pointing_elsewhere(finding, subject)
        else:
            yield finding._replace(evidence=(*finding.evidence, *_by_hand(finding, subject)))


def _last_gpu_release(subject: Subject, platform: str) -> Version:
    """The major and minor of the framework's last GPU build for the platform. It is empty if there is none."""
    offered = candidates(subject.table, subject.build.key, "pypi", subject.machine._replace(platform=platform))
    return max((numbers(candidate.version)[:2] for candidate in offered), default=())


def _has_left_windows(subject: Subject) -> bool:
    """Whether the GPU builds for Windows end before this release, while those for Linux go on."""
    return _last_gpu_release(subject, "win-64") < min(
        numbers(subject.build.version)[:2], _last_gpu_release(subject, "linux-64")
    )


def _pointing_elsewhere(finding: Finding, subject: Subject) -> Finding:
    """The finding with no cure, because to go back so far is the user's choice."""
    build = subject.build
    last = dotted(_last_gpu_release(subject, "win-64"))
    if not last:
        summary = f"{build.label} is a CPU build, and {build.title} has no GPU build for native Windows."
        return finding._replace(summary=summary, remedy=f"For the GPU, {_USE_WSL}", cures=())
    target = subject.snapshot.target._replace(selector="")
    create = target.command(f"create -n {build.key}-{last} {build.key}={last}")
    return finding._replace(
        summary=f"{build.label} is a CPU build. On native Windows, {build.title} {last} is the last that uses the GPU.",
        remedy=f"Run: {create}     (makes a new environment with {build.title} {last}). For a later one, {_USE_WSL}",
        cures=(),
    )


def _by_hand(finding: Finding, subject: Subject) -> list[str]:
    """A line with pip's own command for a cure that needs the framework's index, because PyPI has no such build."""
    python = subject.survey.environment.python
    for cure in finding.cures:
        if python and isinstance(cure, InstallPackages) and cure.index_url:
            words = [python, "-m", "pip", "install", "--extra-index-url", cure.index_url, *cure.specs]
            return [f"PyPI has only CPU builds for Windows; without fix, run: {command_line(words)}"]
    return []
