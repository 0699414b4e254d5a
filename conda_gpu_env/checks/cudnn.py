"""Checks that the cuDNN which a build finds serves the build and the GPUs."""

from __future__ import annotations

from collections.abc import Iterator

from ..findings import Finding
from ..resolve.resolution import copy_at, describe_file, version_at
from ..rules.cudnn import judge_cudnn
from .libraries import sparing_other_builds
from .subject import Subject


def cudnn_version(subject: Subject) -> Iterator[Finding]:
    """A cuDNN that the build finds but refuses, or that has dropped the GPU."""
    snapshot = subject.snapshot
    load = next((load for name, load in subject.hooked.loads.items() if name.startswith("libcudnn.so.")), None)
    version = version_at(load.path, snapshot) if load and load.ok else ()
    if not load or len(version) < 2:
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
