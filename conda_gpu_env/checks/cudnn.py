"""Checks that a build finds a cuDNN, and that this cuDNN serves the build and the GPUs."""

from __future__ import annotations

from collections.abc import Iterator

from ..activation.frameworks.build import Build
from ..activation.nvidia.copy import Copy
from ..cures import InstallPackages
from ..findings import Finding
from ..resolve.resolution import copy_at, describe_file, version_at
from ..rules.cudnn import judge_cudnn, wanted_cudnn
from .installs import installer_of
from .subject import Subject


def cudnn_not_found(subject: Subject, soname: str) -> Finding:
    """The finding for a build that asks for this cuDNN, which is nowhere to be found."""
    need = f"{subject.build.label} needs {wanted_cudnn(subject.cudnn_floor)} for {subject.cuda_label} ({soname})"
    finding = Finding(
        id="cudnn-missing",
        severity="error",
        summary=f"{need}, and neither the environment nor the system has it.",
        consequence='It will list no GPU, or stop at the first convolution with "DNN library is not found".',
        cures=subject.install("cudnn"),
    )
    others = subject.copies_of("cudnn")
    if not others:
        return finding
    mismatch = finding._replace(
        id="cudnn-version-mismatch",
        summary=f"{need}, and the environment has {others[0].label}.",
        evidence=tuple(describe_file(copy.path, subject.snapshot) for copy in others),
    )
    return sparing_other_builds(mismatch, subject, others[0])


def cudnn_version(subject: Subject) -> Iterator[Finding]:
    """A cuDNN that the build finds but refuses, or that has dropped the GPU."""
    snapshot = subject.snapshot
    load = subject.loaded_with_hooks("cudnn")
    if not load:
        return
    version = version_at(load.path, snapshot)
    if len(version) < 2:  # The major alone says no more than the file's name did.
        return
    table = subject.table.confirmed
    finding = judge_cudnn(table, subject.gpu_build, version, subject.machine, subject.cudnn_floor_on_several_gpus)
    if not finding:
        return

    finding = finding._replace(evidence=(describe_file(load.path, snapshot),))
    no_release_serves_both = finding.id == "gpu-too-old" and len(subject.cudnn_cap) < 2
    if finding.severity != "error":
        yield finding
    elif no_release_serves_both:
        yield finding._replace(remedy=subject.ask_pins)
    else:
        finding = finding._replace(cures=subject.install("cudnn"))
        copy = copy_at(load.path, snapshot)
        yield sparing_other_builds(finding, subject, copy) if copy else finding


def sparing_other_builds(finding: Finding, subject: Subject, copy: Copy) -> Finding:
    """The finding, without its cures if they would replace a copy of cuDNN that another framework needs."""
    installers = {cure.installer for cure in finding.cures if isinstance(cure, InstallPackages)}
    if installer_of(copy) not in installers:  # The new copy goes beside this one.
        return finding
    for other in subject.survey.builds:
        if other != subject.build and _must_keep(other, copy, subject):
            command = subject.snapshot.target.command(f"pins {subject.build.key} {other.key}")
            return finding._replace(
                evidence=(*finding.evidence, f"{other.label} needs the cuDNN that is installed now"),
                remedy=f"Run: {command}     (names releases that can share one cuDNN), "
                "or keep the two frameworks in two environments",
                cures=(),
            )
    return finding


def _must_keep(other: Build, copy: Copy, subject: Subject) -> bool:
    """Whether the other build uses this copy of cuDNN, and could not take the one that the subject needs."""
    if not other.cudnn or not other.accepts(copy):
        return False
    is_pinned = other.key == "torch" and copy.origin == "wheel"  # PyTorch's wheels require one exact release.
    return is_pinned or other.cudnn[:1] != subject.cudnn_floor[:1]
