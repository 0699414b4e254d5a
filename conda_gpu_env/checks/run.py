"""Runs every check, and lets each root cause hide its symptoms."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TypeVar

from ..cures import InstallHooks, InstallPackages
from ..errors import GpuEnvError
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
    setup,
    shadowing,
    xla,
)
from .advice import with_remedy
from .subject import Subject

_ENVIRONMENT_CHECKS = (
    records.unreadable,
    duplicates.duplicates,
    overlap.overlap,
    programs.unlisted,
    setup.stub_driver,
    setup.environment_lib,
    flags.invalid,
    setup.unread_scripts,
    hooks.activation,
)
_ANY_BUILD_CHECKS = (
    builds.unverified,
    dependencies.jax_parts,
    dependencies.companions,
    dependencies.dependencies,
)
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
    extensions.extension_toolkit,
    cupy.headers,
    numba.compiler_parts,
    numba.ptx_version,
)
_FOLLOW_FROM_FLAGS = ("libdevice-not-found", "ptxas-missing")
_Argument = TypeVar("_Argument")


def _run(checks: Iterable[Callable[[_Argument], Iterable[Finding]]], argument: _Argument) -> list[Finding]:
    findings: list[Finding] = []
    for check in checks:
        try:
            findings += check(argument)
        except GpuEnvError:
            raise
        except Exception as error:  # one check's failure must not cost the user the others
            summary = f"The check {check.__name__!r} could not run."
            findings.append(Finding("check-skipped", "warning", summary, (repr(error),), remedy="Please report this."))
    return findings


def _replaces_build(finding: Finding) -> bool:
    return any(isinstance(cure, InstallPackages) and cure.moves_framework for cure in finding.cures)


def _examine(subject: Subject, has_rival: bool) -> list[Finding]:
    if has_rival:  # until one of two builds is gone, there is no telling which the files belong to
        return []
    if subject.build.gpu:
        fit = _run([builds.driver_fit], subject) or _run([builds.gpus_fit], subject)
    else:
        fit = _run([builds.cpu_build], subject)
    rest = _run((*_ANY_BUILD_CHECKS, *(_GPU_BUILD_CHECKS if subject.build.gpu else ())), subject)
    rest = [finding for finding in rest if not repeats(finding, fit)]
    if any(map(_replaces_build, fit)):
        rest = _postponed(rest, "Replace the build first: the next one may need other packages.")
    elif subject.snapshot.packages.unreadable:
        rest = _postponed(rest, "Make the folders readable first: what is missed may be in them.")
    return fit + rest


def _postponed(findings: list[Finding], remedy: str) -> list[Finding]:
    """They are true for now, but their cures could be wrong."""
    return [
        finding if finding.severity == "note" else finding._replace(cures=(), remedy=remedy) for finding in findings
    ]


def _with_hooks_for_the_driver(findings: list[Finding], snapshot: Snapshot) -> list[Finding]:
    """In an environment that uses CUDA, the hooks put the driver's folder on the path."""
    off_path = next((finding for finding in findings if finding.id == "driver-not-on-path"), None)
    if not off_path or snapshot.hooks_off:
        return findings
    others = [finding for finding in findings if finding is not off_path]
    if not snapshot.survey.has_cuda:  # nothing that was judged needs it
        return [*others, off_path._replace(severity="warning")]
    return others if snapshot.hooks_present else [*others, off_path._replace(cures=(InstallHooks(),))]


def run_checks(snapshot: Snapshot, host: Host, table: Table, require_gpu: bool = False) -> list[Finding]:
    findings = [setup.with_hider(finding, snapshot) for finding in host_findings(host, snapshot.variables, require_gpu)]
    findings = _with_hooks_for_the_driver(findings, snapshot)
    if unloadable := prefix.unloadable(snapshot):
        return root_cause_first([*findings, unloadable])
    snapshot = prefix.as_hooks_would_act(snapshot)
    findings += _run(_ENVIRONMENT_CHECKS, snapshot)
    contested = {
        getattr(cure, "moves_framework", "")
        for finding in findings
        if finding.severity == "error"
        for cure in finding.cures
    }
    for build in snapshot.survey.all_builds:
        findings += _examine(Subject(build, snapshot, host, table), build.key in contested)
    if any(finding.id == "xla-flags-invalid" and finding.severity == "error" for finding in findings):
        findings = [finding for finding in findings if finding.cures or finding.id not in _FOLLOW_FROM_FLAGS]
    findings = prefix.with_path_named(findings, snapshot)
    return root_cause_first(with_remedy(finding, snapshot) for finding in dict.fromkeys(findings))
