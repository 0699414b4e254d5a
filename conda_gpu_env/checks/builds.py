"""Whether a build is for the GPU at all, and whether it runs on this driver and these GPUs."""

from __future__ import annotations

from collections.abc import Iterator

from ..activation.reading.versions import dotted
from ..findings import Finding, Severity
from ..rules.host_fit import driver_too_old, host_fit
from ..rules.known_faults import faults_that_show, known_fault
from ..rules.unconfirmed import as_unconfirmed
from ..table import LISTED_FRAMEWORKS, Architectures, KnownFault
from .replacement import CPU_ONLY, replacement
from .subject import Subject

_IF_NOT_MEANT = "Nothing needs doing if that is meant. Otherwise, the pins command names a GPU build."


def _needed_by(subject: Subject) -> list[str]:
    """Other packages that require the CPU build by a name that no GPU build has."""
    names = set(subject.build.packages) & set(CPU_ONLY) if subject.build.origin == "pypi" else set()
    if not names:
        return []
    needing = []
    for distribution in subject.survey.environment.distributions.values():
        dependencies = subject.snapshot.disk.dependencies(distribution)
        if any(dependency.name in names and not dependency.optional for dependency in dependencies):
            needing.append(distribution.name)
    return needing


def cpu_build(subject: Subject) -> Iterator[Finding]:
    build, host, snapshot = subject.build, subject.host, subject.snapshot
    if build.other_accelerator:
        return
    others = " and ".join(other.title for other in subject.survey.builds if not other.is_plain_numba)
    override = snapshot.variables.get("CONDA_OVERRIDE_CUDA")
    has_gpu = bool(host.gpus) or (host.declared and bool(host.driver))
    wanted_cuda = any(copy.origin == "conda" for copy in subject.survey.copies)
    if build.origin == "conda" and not others and (override == "" or (wanted_cuda and host.state == "absent")):
        why = "CONDA_OVERRIDE_CUDA is empty" if override == "" else "this host has no driver"
        yield Finding(
            "cuda-virtual-package-missing",
            "warning",
            f"conda installed the CPU build of {build.label}, as it does when it sees no __cuda, and {why}.",
            consequence="It will use no GPU, on any host.",
            remedy="The fix command installs a GPU build once it knows the host: use it where the GPU is, "
            "or describe that host to it with --driver and --gpu.",
        )
        if not has_gpu:
            return
    aside = f", which may be deliberate, for {others} can use the GPU" if others else ""
    if needed_by := _needed_by(subject):
        aside = f", which is what {' and '.join(needed_by)} asked for"
    severity: Severity = "error" if has_gpu and not aside else "note"
    # Every listed release would be a step back.
    replaceable = severity == "error" and not subject.table.is_newer(build.key, build.version)
    yield Finding(
        "cpu-build",
        severity,
        f"{build.label} is a CPU build{aside}.",
        evidence=(f"installed by {'conda' if build.origin == 'conda' else 'pip'} in {build.site}",),
        consequence="It will use no GPU, whatever else is installed.",
        remedy=subject.ask_pins if severity == "error" else _IF_NOT_MEANT,
        cures=replacement(subject) if replaceable else (),
    )


def driver_fit(subject: Subject) -> Iterator[Finding]:
    """A driver that is too old for the build, unless the GPUs are, which a new driver would not mend."""
    for finding in _host_fit(subject):
        if finding.id == "driver-too-old":
            yield finding._replace(cures=replacement(subject))


def gpus_fit(subject: Subject) -> Iterator[Finding]:
    """Each GPU that the build's kernels can't run on."""
    findings = [finding for finding in _host_fit(subject) if finding.id != "driver-too-old"]
    if not findings:
        return
    # With no architectures, the rule goes by the build's CUDA alone, which is never in doubt.
    by_cuda_alone = host_fit(subject.table, subject.gpu_build._replace(architectures=Architectures()), subject.machine)
    certain = {finding.id for finding in by_cuda_alone if finding.severity == "error"}
    for finding in findings:
        if finding.severity != "error":
            yield finding
        elif subject.architectures_are_confirmed or finding.id in certain:
            yield finding._replace(remedy=subject.ask_pins, cures=replacement(subject))
        else:
            yield as_unconfirmed(finding._replace(remedy=subject.ask_pins))


def _host_fit(subject: Subject) -> list[Finding]:
    """The rule's findings. Architectures that are in doubt must not hide a driver that is certainly too old."""
    if not subject.cuda:
        return []
    if not subject.architectures_are_confirmed:
        too_old = driver_too_old(subject.table, subject.gpu_build, subject.machine)
        if too_old:
            return [too_old]
    return host_fit(subject.table, subject.gpu_build, subject.machine)


def unverified(subject: Subject) -> Iterator[Finding]:
    build = subject.build
    if (
        build.key in LISTED_FRAMEWORKS
        and not build.other_accelerator
        and subject.table.is_newer(build.key, build.version)
    ):
        yield Finding(
            "not-verified",
            "note",
            f"{build.label} is newer than the compatibility table.",
            consequence="It was checked against its own files only, and not for known faults.",
            remedy=f"Run: {subject.snapshot.target.command('check --load')}     (asks the framework itself)",
        )


def known_faults(subject: Subject) -> Iterator[Finding]:
    """The release's known faults.

    Those of an extra are left out. They stop the install, or are a matter of search paths, which other checks find.
    """
    build = subject.build
    if build.origin != "pypi":
        return
    python = dotted(subject.survey.environment.python_version)
    release = build.front_version or build.version
    for fault in faults_that_show(subject.table.confirmed, build.key, release, [python]):
        if not _is_averted(fault, subject):
            cures = subject.hooks if fault.hooks_cure else replacement(subject)
            yield known_fault(fault, release)._replace(remedy=subject.ask_pins, cures=cures)


def _is_averted(fault: KnownFault, subject: Subject) -> bool:
    """Whether something in this environment keeps the fault from showing."""
    snapshot = subject.snapshot
    if fault.hooks_cure and snapshot.hooks_act:
        return True
    if fault.beside and fault.beside not in subject.survey.environment.distributions:
        return True
    variables = [name.removeprefix("$") for name in fault.unless if name.startswith("$")]
    files = [f"{subject.build.site}/{name}" for name in fault.unless if not name.startswith("$")]
    return any(map(snapshot.variables.get, variables)) or any(map(snapshot.disk.exists, files))
