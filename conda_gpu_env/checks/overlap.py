"""Checks for NVIDIA's wheels that have overwritten or deleted each other's files."""

from __future__ import annotations

from collections.abc import Iterator

from ..activation.frameworks import xla
from ..activation.frameworks.build import Build
from ..activation.packages.environment import Distribution
from ..activation.reading.versions import Version, cuda_from_tag, numbers
from ..findings import Finding
from ..host.model import Host
from ..observe.packages import WheelFile
from ..observe.snapshot import Snapshot
from .installs import label_of, reinstall_wheels

_LostFiles = dict[Distribution, list[WheelFile]]  # each wheel, with its files that are overwritten or gone
# NCCL has CUDA's runtime linked in, and needs no other library of NVIDIA's but the driver's.
_SELF_CONTAINED = ("nccl",)


def overlap(snapshot: Snapshot, host: Host | None = None) -> Iterator[Finding]:
    """Files that a build needs, and that a wheel for another CUDA major has overwritten or taken away with it."""
    for build in snapshot.survey.builds:
        replaced = _lost_files(build, snapshot)
        lost = {wheel: files for wheel, files in replaced.items() if not _others_will_do(wheel, files, host or Host())}
        if not lost:
            if replaced:
                yield _harmless_overlap(build, replaced)
            continue
        finding = Finding(
            id="wheels-overlap",
            severity="error",
            summary=f"Files that {build.label} needs are overwritten or gone, "
            "because wheels for two major versions of CUDA install files at the same paths.",
            evidence=tuple(_describe_loss(wheel, files[0]) for wheel, files in lost.items()),
            consequence="It will fail with an undefined symbol or a missing library, "
            "though pip lists the right package.",
            cures=(reinstall_wheels(lost),),
        )
        if rival := _build_served_instead(lost, snapshot):  # The cure would only move the fault to that build.
            finding = finding._replace(
                severity="warning",
                consequence=f"It runs on copies made for {rival.label}'s CUDA, and may fail in them.",
                remedy="Install builds for one major version of CUDA, or keep the two frameworks in two environments.",
                cures=(),
            )
        yield finding


def _lost_files(build: Build, snapshot: Snapshot) -> _LostFiles:
    """The files that the build uses, where what is on disk is not from a wheel for its CUDA."""
    used = {*build.needs, "nvjitlink"}
    if build.xla:
        used.update(xla.PARTS)
    lost: _LostFiles = {}
    for file in snapshot.packages.wheel_files:
        fitting = [wheel for wheel in file.claimants if cuda_from_tag(wheel.name) in ((), build.cuda[:1])]
        if file.component in used and fitting and file.on_disk not in fitting:
            lost.setdefault(fitting[0], []).append(file)
    return lost


def _others_will_do(wheel: Distribution, files: list[WheelFile], host: Host) -> bool:
    """Whether the copies that overwrote the wheel's files have all their functions, and run on this driver."""
    for file in files:
        if not file.on_disk or file.component not in _SELF_CONTAINED:
            return False
        is_older = numbers(file.on_disk.version) < numbers(wheel.version)
        is_ahead_of_driver = host.cuda is not None and _cuda_of(file.on_disk)[:1] > host.cuda[:1]
        if is_older or is_ahead_of_driver:
            return False
    return True


def _harmless_overlap(build: Build, replaced: _LostFiles) -> Finding:
    return Finding(
        id="wheels-overlap",
        severity="note",
        summary=f"{build.label} uses a library that a wheel for another major version of CUDA wrote over its own.",
        evidence=tuple(_describe_loss(wheel, files[0]) for wheel, files in replaced.items()),
        consequence="That copy is no older and needs no other CUDA library, so it should serve. "
        "Uninstalling either wheel would delete it.",
    )


def _describe_loss(wheel: Distribution, file: WheelFile) -> str:
    fate = f"was overwritten by {label_of(file.on_disk)}" if file.on_disk else "is gone"
    return f"{file.path} of {label_of(wheel)} {fate}"


def _build_served_instead(lost: _LostFiles, snapshot: Snapshot) -> Build | None:
    """A build for the CUDA major of the wheels that overwrote these files, if there is one."""
    majors: set[Version] = set()
    for files in lost.values():
        majors.update(_cuda_of(file.on_disk)[:1] for file in files if file.on_disk)
    return next((build for build in snapshot.survey.builds if build.cuda and build.cuda[:1] in majors), None)


def _cuda_of(wheel: Distribution) -> Version:
    """The CUDA in a wheel's name. From CUDA 13, most names have none, and the wheel's version stands in for it."""
    return cuda_from_tag(wheel.name) or numbers(wheel.version)
