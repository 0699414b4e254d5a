"""The findings of a plain `check` about packages that compile at run time, at the severity that each lack has."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ...activation.packages.environment import Distribution
from ...cures import InstallHooks, InstallPackages
from ...findings import Finding, Severity
from ...observe.gpu_packages import NVCC_USERS
from ...resolve.programs import Command
from ...rules.toolchain import GccRange
from ..advice import advice_to_install_toolchain, by_hand, evidence_of, system_package_advice
from ..subject import Subject
from .run import Faults, find_faults
from .subject import ToolchainSubject


class _Need(NamedTuple):
    """How badly an installed package needs a toolchain."""

    severity: Severity
    consequence: str
    links_driver: bool = False  # it links its kernels with -lcuda


def findings_for_nvcc_users(framework: Subject) -> Iterator[Finding]:
    """The toolchain's faults, for each installed package that they will stop."""
    snapshot = framework.snapshot
    subject = ToolchainSubject(snapshot, framework.host, framework.table, may_run=False)
    needs = []
    for package in filter(None, map(subject.environment.distributions.get, NVCC_USERS)):
        if need := _need_of(package, subject):
            needs.append((package, need))
    if not needs:
        return
    faults = find_faults(subject)
    for package, need in needs:
        for fault in faults.findings:
            if fault.id == "library-not-on-path" and not need.links_driver:
                continue
            finding = fault._replace(
                severity=need.severity if fault.severity == "error" else fault.severity,
                summary=f"{package.name} {package.version} compiles CUDA code at run time. {fault.summary}",
                consequence=need.consequence,
            )
            yield _with_way_out(finding, faults, subject)


def _need_of(package: Distribution, subject: ToolchainSubject) -> _Need | None:
    """What the lack of a toolchain does to a package, as its own files tell. None if it was compiled beforehand."""
    disk = subject.snapshot.disk
    if package.name == "gsplat":
        if any(name.startswith("csrc.") and name.endswith(".so") for name in disk.names(f"{package.site}/gsplat")):
            return None
        return _Need("error", "It can't render, because none of its kernels comes compiled.")
    if package.name == "deepspeed":
        # Some releases ask each operator whether it could be built, as they are imported.
        asks_at_import = "is_compatible" in disk.text(f"{package.site}/deepspeed/git_version_info.py")
        if asks_at_import and not subject.now.has_nvcc:
            return _Need("error", "On a machine with a GPU, even its import can fail, because it asks nvcc's version.")
        return _Need("warning", "It runs, but fails at the first operator that it must build, such as FusedAdam.")
    has_kernels = any(disk.names(f"{package.site}/flashinfer/data/aot")) or any(
        name.startswith("flashinfer-jit-cache") for name in subject.environment.distributions
    )
    if has_kernels:
        return _Need("warning", "It runs, but fails at a kernel that does not come compiled.", links_driver=True)
    return _Need(
        "error", "It will fail at its first kernel, because it compiles them as they are used.", links_driver=True
    )


def _with_way_out(finding: Finding, faults: Faults, subject: ToolchainSubject) -> Finding:
    """The finding, with the hooks as its cure if they are enough. A whole toolchain is installed only on request."""
    if finding.remedy:
        return finding
    if faults.collision:
        return finding._replace(evidence=(*finding.evidence, str(faults.collision)), remedy=faults.collision.remedy)
    snapshot = subject.snapshot
    hooks_suffice = not any(isinstance(cure, InstallPackages) for cure in faults.cures)
    if hooks_suffice and InstallHooks() in faults.cures and finding.id != "host-compiler":
        return finding._replace(cures=snapshot.hooks_cure)
    return finding._replace(remedy=advice_to_install_toolchain(snapshot))


def with_c_compiler(finding: Finding, compiler: Command, framework: Subject) -> Finding:
    """Triton's finding, with the cure that installs a gcc. It is one that the framework's nvcc would accept too."""
    snapshot = framework.snapshot
    if compiler.variable:
        source = snapshot.user.blame(compiler.variable)
        return finding._replace(evidence=evidence_of(source), remedy=by_hand(source, f"Unset {compiler.variable}"))
    if snapshot.survey.environment.is_venv:
        return finding._replace(remedy=system_package_advice(snapshot, debian="g++", red_hat="gcc-c++"))
    subject = ToolchainSubject(snapshot, framework.host, framework.table, may_run=False)
    wanted = GccRange.within(subject.limits_with(subject.demands.cuda))
    spec = "gxx" if wanted.is_empty else f"gxx{wanted.specifier}"  # torch.compile also compiles C++.
    return finding._replace(cures=(InstallPackages("conda", (spec,)), *snapshot.hooks_cure))
