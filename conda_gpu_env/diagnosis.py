"""Diagnoses an installed environment: reads it, runs the checks against a host, and returns the findings."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, NamedTuple

from .activation.frameworks import FRAMEWORKS
from .checks.native import run_checks
from .checks.records import unfinished_fix
from .cures import InstallPackages, RemovePackages
from .findings import Finding, root_cause_first
from .host.model import Host
from .observe.gpu_packages import unpacked_package
from .observe.native import observe
from .observe.packages import framework_packages
from .observe.snapshot import Snapshot
from .repair.state import unfinished
from .table import Table, load_table
from .target import Target

if TYPE_CHECKING:
    from .checks.toolchain.run import Judgement


class Diagnosis(NamedTuple):
    """An environment's findings, root cause first, with the snapshot that they were drawn from."""

    snapshot: Snapshot
    findings: list[Finding]

    @property
    def frameworks(self) -> list[str]:
        """The packages that are the user's frameworks, under pip's names and conda's."""
        builds = self.snapshot.survey.all_builds
        # Plugins are left out, because a cure may move a plugin to bring it in line with its framework.
        plugins: set[str] = set()
        for build in builds:
            plugins.update(name for name in build.packages if FRAMEWORKS[build.key].is_plugin(name))
        return [name for name in framework_packages(builds) if name not in plugins]


class BuildDiagnosis(NamedTuple):
    """The diagnosis of an environment that must also be able to compile CUDA code."""

    snapshot: Snapshot
    findings: list[Finding]  # These include the toolchain's.
    toolchain: Judgement
    obstacles: list[Finding]  # These errors must all go before anything can be built.

    @property
    def frameworks(self) -> list[str]:
        """The packages that a repair must leave as they are: the frameworks, and the libraries that they run on."""
        libraries = [copy.package for copy in self.toolchain.subject.libraries_in_use if copy.package]
        return [*Diagnosis(self.snapshot, self.findings).frameworks, *libraries]


def diagnose_for_build(snapshot: Snapshot, host: Host, require_gpu: bool = False) -> BuildDiagnosis:
    """The diagnosis for --build, which asks the compilers for their versions.

    A toolchain is made for the framework that is there, so a cure that would replace that is left to a plain `fix`.
    """
    from .checks.toolchain.run import judge  # A plain `check` is spared these imports.
    from .checks.toolchain.subject import ToolchainSubject

    table = load_table()
    toolchain = judge(ToolchainSubject(snapshot, host, table, may_run=True))
    findings = list(toolchain.findings)
    obstacles = [finding for finding in findings if finding.severity == "error"]
    for finding in findings_of(snapshot, host, table, require_gpu, for_build=True):
        if any(isinstance(cure, (InstallPackages, RemovePackages)) and cure.moves_framework for cure in finding.cures):
            remedy = f"--build never replaces a framework, so do that first. {finding.remedy}"
            finding = finding._replace(cures=(), remedy=remedy)
            if finding.severity == "error":
                obstacles.append(finding)
        findings.append(finding)
    return BuildDiagnosis(snapshot, root_cause_first(findings), toolchain, obstacles)


def objection_to_release(folder: str, name: str, snapshot: Snapshot, host: Host) -> str:
    """Why the release of a package that was unpacked into this folder would not work in the environment.

    It is a sentence, or empty if nothing speaks against the release.
    """
    from .checks.gpu_packages.run import objection_to  # `check` seldom needs this, and it is slow to import.

    candidate = unpacked_package(folder, name)
    if candidate is None:
        return f"The wheel holds no package named {name}."
    return objection_to(candidate, snapshot, host, load_table())


def diagnose_snapshot(snapshot: Snapshot, host: Host, require_gpu: bool = False) -> Diagnosis:
    """The diagnosis of an environment that has been read. `require_gpu` makes a lack of GPUs an error."""
    return Diagnosis(snapshot, findings_of(snapshot, host, load_table(), require_gpu))


def findings_of(
    snapshot: Snapshot, host: Host, table: Table, require_gpu: bool, *, for_build: bool = False
) -> list[Finding]:
    """Every finding about the environment and its last repair, root cause first."""
    target = snapshot.target
    findings = list(unfinished_fix(unfinished(target.prefix), target))
    findings += run_checks(snapshot, host, table, require_gpu, for_build=for_build)
    return root_cause_first(findings)


def diagnose(target: Target, host: Host, environ: Mapping[str, str], require_gpu: bool = False) -> Diagnosis:
    """The diagnosis of an environment, as it would be if it were activated in a shell with these variables."""
    return diagnose_snapshot(observe(target, environ), host, require_gpu)


def observer(target: Target, environ: Mapping[str, str]) -> Callable[[], Snapshot]:
    """A function that reads the environment afresh at each call, for use before and after a repair.

    If the environment is active, `environ` still holds what its scripts set, even after a repair has disabled their
    lines. So each call starts from the shell's own variables, as the call before it worked them out.
    """
    variables = environ

    def again() -> Snapshot:
        nonlocal variables
        snapshot = observe(target, variables)
        variables = snapshot.user.shell
        return snapshot

    return again


def rediagnoser(target: Target, host: Host, environ: Mapping[str, str], require_gpu: bool) -> Callable[[], Diagnosis]:
    """A function that diagnoses the environment afresh at each call, as `observer` reads it."""
    observe_again = observer(target, environ)
    return lambda: diagnose_snapshot(observe_again(), host, require_gpu)
