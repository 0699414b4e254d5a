"""Installs that were cut off or have trodden on each other, and records that can't be read."""

from __future__ import annotations

import shlex
from collections.abc import Iterator

from ..activation.frameworks import FRAMEWORKS
from ..activation.packages.environment import Distribution
from ..activation.reading.files import is_within
from ..activation.reading.versions import cuda_from_tag, numbers
from ..cures import Cure, InstallPackages, RemovePackages, RemoveStaleMetadata
from ..findings import Finding, Severity
from ..observe.packages import WheelFile
from ..observe.snapshot import Snapshot
from ..target import Target


def _label(item: Distribution) -> str:
    return f"{item.name} {item.version}"


def _reinstall(*items: Distribution) -> InstallPackages:
    return InstallPackages("pip", tuple(f"{item.name}=={item.version}" for item in items), reinstall=True)


def unfinished_fix(steps: tuple[str, ...], target: Target) -> Iterator[Finding]:
    """`steps` are those that a killed run had begun."""
    if steps:
        yield Finding(
            "fix-unfinished",
            "error",
            "A fix was cut off in the middle of these steps, and has not been taken back.",
            evidence=steps,
            consequence="A package may be half replaced and fail to import. Any other finding may follow from that.",
            remedy=f"Run: {target.command('undo')}     (takes that fix back; the next fix would do so too)",
        )


def unreadable(snapshot: Snapshot) -> Iterator[Finding]:
    packages = snapshot.packages
    if packages.damaged:
        yield Finding(
            "damaged-metadata",
            "warning",
            f"{len(packages.damaged)} package record{'s' * (len(packages.damaged) > 1)} can't be read.",
            tuple(f"{path}: {problem}" for path, problem in packages.damaged),
            "conda or pip may refuse to change this environment. What the files themselves show was still checked.",
            "Move each such record aside, then install that package again.",
        )
    if packages.unreadable:
        summary = "Some folders can't be read, so what is in them was not checked."
        remedy = "Ask the environment's owner to make them readable."
        yield Finding(
            "check-skipped", "warning", summary, packages.unreadable, "A framework can't load it either.", remedy
        )


def duplicates(snapshot: Snapshot) -> Iterator[Finding]:
    environment = snapshot.survey.environment
    for stale, live in snapshot.packages.stale:
        yield Finding(
            "duplicate-distributions",
            "warning",
            f"{stale.name} is recorded twice, as {stale.version} and {live.version}; the files are {live.version}'s.",
            (stale.path, live.path),
            "pip, and any program that asks for its version, may get the wrong answer.",
            f"Remove {stale.path}.",
            (RemoveStaleMetadata(stale.path),) if is_within(stale.path, environment.prefix) else (),
        )
    outside = [(hidden, first) for hidden, first in snapshot.packages.hidden if first.site == environment.user_site]
    if outside:
        names = shlex.join(first.name for _, first in outside)
        yield Finding(
            "duplicate-distributions",
            "warning",
            f"Packages in {environment.user_site} hide the environment's own.",
            tuple(f"{_label(first)} hides {hidden.version}" for hidden, first in outside),
            "Python imports those, whatever is installed in the environment.",
            f"Run: export PYTHONNOUSERSITE=1     (or remove them from there: python -m pip uninstall {names})",
        )
    yield from _rival_builds(snapshot)


def _rivalry(keep: list[Distribution], drop: list[Distribution], key: str, severity: Severity) -> Finding:
    # Uninstalling one takes away the files that the two share.
    cures: tuple[Cure, ...] = (RemovePackages("pip", tuple(item.name for item in drop), key), _reinstall(*keep))
    return Finding(
        "duplicate-distributions",
        severity,
        f"{_label(keep[0])} and {_label(drop[0])} are two builds of one framework, and only one can be installed.",
        tuple(item.path for item in (*keep, *drop)),
        "Which one runs depends on which was installed last, and their files may be mixed.",
        cures=cures,
    )


def _rival_builds(snapshot: Snapshot) -> Iterator[Finding]:
    survey = snapshot.survey
    environment = survey.environment
    builds = {build.key: build for build in survey.all_builds}
    from_pip = {
        name: item for name, item in environment.distributions.items() if name not in snapshot.packages.by_conda
    }
    for key, build in builds.items():
        for cpu_name, gpu_name in FRAMEWORKS[key].cpu_twins.items():
            if gpu_name in from_pip and cpu_name in from_pip:
                yield _rivalry([from_pip[gpu_name]], [from_pip[cpu_name]], key, "warning" if build.gpu else "error")
    majors = {copy.cuda[0] for copy in survey.copies if copy.cuda}
    for key, framework in FRAMEWORKS.items():
        installed = framework.variants(environment) if framework.variants else []
        variants = [item for item in installed if item.name in from_pip]
        tags = {cuda_from_tag(item.name) for item in variants}
        if len(tags) > 1:
            kept = max(tags, key=lambda tag: (bool(tag) and tag[0] in majors, tag))
            keep = [item for item in variants if cuda_from_tag(item.name) == kept]
            yield _rivalry(keep, [item for item in variants if item not in keep], key, "error")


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
        f"{files[0].path} of {_label(wheel)} is "
        + (f"now {_label(files[0].on_disk)}'s" if files[0].on_disk else "gone")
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
        cures=(_reinstall(*wronged),),
    )
    if not rival:
        return finding
    return finding._replace(
        severity="warning",
        consequence=f"It runs on copies made for {rival.label}'s CUDA, and may fail in them.",
        remedy="Install builds for one CUDA major, or keep the two frameworks in two environments.",
        cures=(),
    )
