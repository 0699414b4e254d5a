"""Lists the checks and runs them, and lets each root cause hide its symptoms.

The checks don't depend on each other. `root_cause_first` sorts the report, so the order of a list here decides only
between findings of the same id and severity.
"""

from __future__ import annotations

from collections.abc import Iterator

from ..cures import InstallPackages, RemovePackages
from ..findings import Finding, root_cause_first
from ..host.model import Host
from ..observe.snapshot import Snapshot
from ..rules.host import host_findings
from ..rules.host_fit import repeats
from ..table import Table
from . import (
    builds,
    cudnn,
    cupy,
    cxx_runtime,
    dependencies,
    duplicates,
    extensions,
    flags,
    hooks,
    libraries,
    numba,
    nvjitlink,
    overlap,
    prefix,
    programs,
    records,
    run_time_compilers,
    setup,
    shadowing,
    xla,
)
from .advice import with_remedy
from .guarded import run_guarded
from .subject import Subject

# These take the snapshot, and run once.
_ENVIRONMENT_CHECKS = (
    records.unreadable,
    duplicates.duplicates,
    programs.unlisted,
    setup.stub_driver,
    setup.environment_lib,
    flags.invalid,
    setup.unread_scripts,
    hooks.activation,
)
# These take a subject, and run for each framework, whether its build is for the CPU or the GPU.
ANY_BUILD_CHECKS = (
    builds.unverified,
    dependencies.jax_parts,
    dependencies.companions,
    dependencies.dependencies,
)
# These take a subject, and run for each GPU build.
_GPU_BUILD_CHECKS = (
    builds.known_faults,
    libraries.unfound,
    libraries.damaged,
    libraries.too_old,
    shadowing.shadowed,
    nvjitlink.linker_too_old,
    cudnn.cudnn_version,
    cxx_runtime.libstdcxx,
    xla.libdevice,
    xla.ptxas,
    run_time_compilers.triton,
    cupy.headers,
    numba.compiler_parts,
    numba.ptx_version,
)
# XLA_FLAGS tells XLA where libdevice and ptxas are, so a bad value can cause these findings.
_SYMPTOMS_OF_BAD_FLAGS = ("libdevice-not-found", "ptxas-missing")
_MAKE_READABLE = "Make the unreadable folders readable first, because the missing files may be in them."


def run_checks(
    snapshot: Snapshot, host: Host, table: Table, require_gpu: bool = False, *, for_build: bool = False
) -> list[Finding]:
    """Every finding about the host, the environment and its builds, each with its remedy, the root causes first.

    With `for_build`, the toolkit is left to the caller, which judges it in full.
    """
    findings = _check_host(snapshot, host, require_gpu)
    if unloadable := prefix.unloadable(snapshot):
        return root_cause_first([*findings, unloadable])

    snapshot = prefix.as_hooks_would_act(snapshot)
    findings += _check_environment(snapshot, host)
    installed_twice = frameworks_installed_twice(findings)
    for build in snapshot.survey.all_builds:
        # Until one of two builds is gone, there is no telling which of them the files belong to.
        if build.key not in installed_twice:
            findings += _check_build(Subject(build, snapshot, host, table), for_build=for_build)

    findings += _check_gpu_packages(snapshot, host, table, findings)
    findings = _without_symptoms_of_bad_flags(findings)
    findings = prefix.with_path_named(findings, snapshot)
    distinct = dict.fromkeys(findings)
    return root_cause_first(with_remedy(finding, snapshot) for finding in distinct)


def _check_host(snapshot: Snapshot, host: Host, require_gpu: bool) -> list[Finding]:
    """The findings about the driver and the GPUs, with what the environment adds to them."""
    findings = [setup.with_hider(finding, snapshot) for finding in host_findings(host, snapshot.variables, require_gpu)]
    return hooks.with_hooks_for_the_driver(findings, snapshot)


def _check_environment(snapshot: Snapshot, host: Host) -> list[Finding]:
    """The findings about the environment as a whole."""

    def wheels_overlap(snapshot: Snapshot) -> Iterator[Finding]:
        return overlap.overlap(snapshot, host)

    return run_guarded([*_ENVIRONMENT_CHECKS, wheels_overlap], snapshot)


def _check_build(subject: Subject, *, for_build: bool) -> list[Finding]:
    """The findings about one build: whether it fits the host, and then whether it has all that it needs."""
    if subject.build.gpu:
        misfits = run_guarded([builds.driver_fit], subject) or run_guarded([builds.gpus_fit], subject)
        others = run_guarded([*ANY_BUILD_CHECKS, *_GPU_BUILD_CHECKS], subject)
        if not for_build:
            others += _check_toolkit(subject)
    else:
        misfits = run_guarded([builds.cpu_build], subject)
        others = run_guarded(ANY_BUILD_CHECKS, subject)
    return with_misfits_first(misfits, others, subject)


def with_misfits_first(misfits: list[Finding], others: list[Finding], subject: Subject) -> list[Finding]:
    """A build's findings. Those about its fit to the host come first, and may put off the cures of the others."""
    others = [finding for finding in others if not repeats(finding, misfits)]
    if any(map(_replaces_build, misfits)):
        others = _postponed(others, "Replace the build first, because the new one may need other packages.")
    elif subject.snapshot.packages.unreadable:
        others = _postponed(others, _MAKE_READABLE)
    return misfits + others


def _check_toolkit(subject: Subject) -> list[Finding]:
    """The findings about the toolkit. A package that is sure to compile outranks the signs that the user may."""
    for_packages = run_guarded([run_time_compilers.nvcc_users], subject)
    return for_packages or run_guarded([extensions.extension_toolkit], subject)


def _check_gpu_packages(snapshot: Snapshot, host: Host, table: Table, earlier: list[Finding]) -> list[Finding]:
    """The findings about the other GPU packages, apart from those that an earlier finding explains."""
    if not snapshot.gpu_packages():
        return []
    from .gpu_packages.run import check_package  # Most environments have no such package, and are spared the import.
    from .gpu_packages.subject import Loaders, PackageSubject

    findings = []
    loaders: Loaders = {}
    for package in snapshot.gpu_packages():
        subject = PackageSubject(package, snapshot, host, table, loaders)
        if any(finding.id == "version-skew" and finding.summary.startswith(f"{package.name} ") for finding in earlier):
            continue  # It is a companion, and the table knows which release it should be.
        found = check_package(subject)
        if subject.framework:
            of_framework = [finding for finding in earlier if finding.summary.startswith(subject.framework.label)]
            found = [finding for finding in found if not repeats(finding, of_framework)]
            if any(map(_replaces_build, of_framework)):
                found = _postponed(
                    found, f"Replace {subject.framework.label} first, because the new build may suit it."
                )
        if snapshot.packages.unreadable:
            found = _postponed(found, _MAKE_READABLE)
        findings += found
    return findings


def frameworks_installed_twice(findings: list[Finding]) -> set[str]:
    """The frameworks of which an error's cure removes one build."""
    frameworks: set[str] = set()
    for finding in findings:
        if finding.severity == "error":
            frameworks.update(cure.moves_framework for cure in finding.cures if isinstance(cure, RemovePackages))
    return frameworks


def _replaces_build(finding: Finding) -> bool:
    return any(isinstance(cure, InstallPackages) and cure.moves_framework for cure in finding.cures)


def _postponed(findings: list[Finding], remedy: str) -> list[Finding]:
    """The findings, with this remedy instead of their cures. They are true for now, but the cures could be wrong."""
    return [
        finding if finding.severity == "note" else finding._replace(cures=(), remedy=remedy) for finding in findings
    ]


def _without_symptoms_of_bad_flags(findings: list[Finding]) -> list[Finding]:
    """The findings, less those that an error in XLA_FLAGS explains. One that has a cure of its own stays."""
    if not any(finding.id == "xla-flags-invalid" and finding.severity == "error" for finding in findings):
        return findings
    return [finding for finding in findings if finding.cures or finding.id not in _SYMPTOMS_OF_BAD_FLAGS]
