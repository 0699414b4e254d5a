"""Checks for a package that is installed twice, and for two builds of one framework."""

from __future__ import annotations

from collections.abc import Iterator

from ..activation.frameworks import FRAMEWORKS
from ..activation.packages.environment import Distribution
from ..activation.reading.files import is_within
from ..activation.reading.versions import Version, cuda_from_tag
from ..cures import RemovePackages, RemoveStaleMetadata
from ..findings import Finding, Severity
from ..native.programs import command_line, set_command
from ..observe.snapshot import Snapshot
from ..rules.twins import two_builds
from .installs import label_of, reinstall_wheels


def duplicates(snapshot: Snapshot) -> Iterator[Finding]:
    """Every way in which one package, or one framework, is installed more than once."""
    yield from _stale_records(snapshot)
    yield from _hidden_by_user_site(snapshot)
    yield from _cpu_wheel_beside_gpu_wheel(snapshot)
    yield from _wheels_for_several_cudas(snapshot)


def _stale_records(snapshot: Snapshot) -> Iterator[Finding]:
    """A record that was left behind when another version overwrote its files."""
    for stale, live in snapshot.packages.stale:
        is_inside = is_within(stale.path, snapshot.survey.environment.prefix)
        yield Finding(
            id="duplicate-distributions",
            severity="warning",
            summary=f"{stale.name} is recorded twice, as {stale.version} and {live.version}. "
            f"The installed files belong to {live.version}.",
            evidence=(stale.path, live.path),
            consequence="pip, and any program that asks for its version, may get the wrong answer.",
            remedy=f"Remove {stale.path}.",
            cures=(RemoveStaleMetadata(stale.path),) if is_inside else (),
        )


def _hidden_by_user_site(snapshot: Snapshot) -> Iterator[Finding]:
    """Packages in ~/.local that Python imports instead of the environment's."""
    user_site = snapshot.survey.environment.user_site
    pairs = [(hidden, used) for hidden, used in snapshot.packages.hidden if used.site == user_site]
    if not pairs:
        return
    names = command_line(used.name for _, used in pairs)
    yield Finding(
        id="duplicate-distributions",
        severity="warning",
        summary=f"Packages in {user_site} hide the environment's own.",
        evidence=tuple(f"{label_of(used)} hides {hidden.version}" for hidden, used in pairs),
        consequence="Python imports the packages in that folder, whatever is installed in the environment.",
        remedy=f"Run: {set_command('PYTHONNOUSERSITE', '1')}     "
        f"(or remove them from there: python -m pip uninstall {names})",
    )


def _cpu_wheel_beside_gpu_wheel(snapshot: Snapshot) -> Iterator[Finding]:
    """Two wheels with the same files, such as onnxruntime and onnxruntime-gpu. The GPU's is the one to keep."""
    for build in snapshot.survey.all_builds:
        for cpu_name, gpu_name in FRAMEWORKS[build.key].cpu_twins.items():
            cpu_wheel = _installed_by_pip(cpu_name, snapshot)
            gpu_wheel = _installed_by_pip(gpu_name, snapshot)
            if cpu_wheel and gpu_wheel:
                severity: Severity = "warning" if build.gpu else "error"
                yield _two_builds(build.key, keep=[gpu_wheel], drop=[cpu_wheel], severity=severity)


def _wheels_for_several_cudas(snapshot: Snapshot) -> Iterator[Finding]:
    """Variants of one framework, such as cupy-cuda11x and cupy-cuda12x."""
    installed_majors = {copy.cuda[0] for copy in snapshot.survey.copies if copy.cuda}

    def preference(cuda: Version) -> tuple[bool, Version]:
        has_its_libraries = bool(cuda) and cuda[0] in installed_majors
        return has_its_libraries, cuda

    for framework in FRAMEWORKS.values():
        if not framework.variants:
            continue
        variants = framework.variants(snapshot.survey.environment)
        wheels = [variant for variant in variants if _installed_by_pip(variant.name, snapshot)]
        cudas = {cuda_from_tag(wheel.name) for wheel in wheels}
        if len(cudas) > 1:
            best_cuda = max(cudas, key=preference)
            keep = [wheel for wheel in wheels if cuda_from_tag(wheel.name) == best_cuda]
            drop = [wheel for wheel in wheels if wheel not in keep]
            yield _two_builds(framework.key, keep=keep, drop=drop, severity="error")


def _installed_by_pip(name: str, snapshot: Snapshot) -> Distribution | None:
    if name in snapshot.packages.by_conda:
        return None
    return snapshot.survey.environment.distributions.get(name)


def _two_builds(framework: str, keep: list[Distribution], drop: list[Distribution], severity: Severity) -> Finding:
    """The finding for two builds that share files. Removing one deletes those, so the other is installed again."""
    removal = RemovePackages("pip", tuple(wheel.name for wheel in drop), moves_framework=framework)
    return two_builds(label_of(keep[0]), label_of(drop[0]), severity)._replace(
        evidence=tuple(wheel.path for wheel in (*keep, *drop)), cures=(removal, reinstall_wheels(keep))
    )
