"""Checks for NVIDIA's wheels that have overwritten or deleted each other's files."""

from __future__ import annotations

from collections.abc import Iterator

from ..activation.packages.environment import Distribution
from ..activation.reading.versions import cuda_from_tag, numbers
from ..findings import Finding
from ..observe.packages import WheelFile
from ..observe.snapshot import Snapshot
from .wheels import label_of, reinstall_wheels


def _major(wheel: Distribution) -> int:
    return next(iter(cuda_from_tag(wheel.name) or numbers(wheel.version)), 0)


def overlap(snapshot: Snapshot) -> Iterator[Finding]:
    for build in snapshot.survey.builds:
        wronged: dict[Distribution, list[WheelFile]] = {}
        for file in snapshot.packages.wheel_files:
            used = file.component in (*build.needs, "nvjitlink", *(("ptxas", "libdevice") if build.xla else ()))
            right = [wheel for wheel in file.claimants if cuda_from_tag(wheel.name) in ((), build.cuda[:1])]
            if used and right and file.on_disk not in right:
                wronged.setdefault(right[0], []).append(file)
        if wronged:
            yield _overlap(snapshot, build.label, wronged)


def _overlap(snapshot: Snapshot, label: str, wronged: dict[Distribution, list[WheelFile]]) -> Finding:
    evidence = tuple(
        f"{files[0].path} of {label_of(wheel)} is "
        + (f"now {label_of(files[0].on_disk)}'s" if files[0].on_disk else "gone")
        for wheel, files in wronged.items()
    )
    writers = {_major(file.on_disk) for files in wronged.values() for file in files if file.on_disk}
    rival = next((other for other in snapshot.survey.builds if other.cuda[:1] and other.cuda[0] in writers), None)
    finding = Finding(
        "wheels-overlap",
        "error",
        f"Files that {label} needs are overwritten or gone: wheels for two CUDA majors share their paths.",
        evidence,
        "It will fail with an undefined symbol or a missing library, though pip lists the right package.",
        cures=(reinstall_wheels(*wronged),),
    )
    if not rival:
        return finding
    return finding._replace(
        severity="warning",
        consequence=f"It runs on copies made for {rival.label}'s CUDA, and may fail in them.",
        remedy="Install builds for one CUDA major, or keep the two frameworks in two environments.",
        cures=(),
    )
