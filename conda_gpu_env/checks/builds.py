"""Checks a framework's build: whether it is for the GPU, whether it fits this host, and whether it has known faults."""

from __future__ import annotations

from collections.abc import Iterator

from ..activation.reading.versions import dotted
from ..findings import Finding
from ..rules.host_fit import driver_too_old, host_fit
from ..rules.known_faults import faults_that_show, known_fault
from ..rules.unconfirmed import as_unconfirmed
from ..table import Architectures, KnownFault
from .replacement import replacement
from .subject import Subject


def cpu_build(subject: Subject) -> Iterator[Finding]:
    """A build without GPU code. It is an error if the host has a GPU and nothing shows that the build was meant."""
    build, host = subject.build, subject.host
    if build.other_accelerator:
        return
    has_gpu = bool(host.gpus) or (host.declared and bool(host.driver))
    if why := _why_conda_saw_no_driver(subject):
        yield Finding(
            id="cuda-virtual-package-missing",
            severity="warning",
            summary=f"conda installed the CPU build of {build.label}, "
            f"as it does when it detects no NVIDIA driver (the virtual package __cuda). Here, {why}.",
            consequence="It will use no GPU, on any host.",
            remedy="The fix command installs a GPU build once it knows the host. Use it on the machine with the GPU, "
            "or describe that machine with --driver and --gpu.",
        )
        if not has_gpu:
            return

    excuse = _excuse_for_cpu_build(subject)
    finding = Finding(
        id="cpu-build",
        severity="error",
        summary=f"{build.label} is a CPU build{excuse}.",
        evidence=(f"installed by {'conda' if build.origin == 'conda' else 'pip'} in {build.site}",),
        consequence="It will use no GPU, whatever else is installed.",
        remedy=subject.ask_pins,
    )
    if excuse or not has_gpu:
        remedy = "If you meant to install the CPU build, do nothing. Otherwise, the pins command names a GPU build."
        yield finding._replace(severity="note", remedy=remedy)
    elif subject.table.is_newer(build.key, build.version):
        yield finding  # It has no cure, because every listed release would be a step back.
    else:
        yield finding._replace(cures=replacement(subject))


def _why_conda_saw_no_driver(subject: Subject) -> str:
    """A clause that says why conda chose the CPU build against the user's wish. It is empty if nothing shows that."""
    if subject.build.origin != "conda" or _titles_of_gpu_builds(subject):
        return ""
    if subject.snapshot.variables.get("CONDA_OVERRIDE_CUDA") == "":
        return "CONDA_OVERRIDE_CUDA is empty"
    has_cuda_from_conda = any(copy.origin == "conda" for copy in subject.survey.copies)
    if has_cuda_from_conda and subject.host.state == "absent":
        return "this host has no driver"
    return ""


def _excuse_for_cpu_build(subject: Subject) -> str:
    """A clause, with its comma, that says why the CPU build may be meant. It is empty if nothing shows that."""
    if dependants := _dependants_of_cpu_wheel(subject):
        return f", which is what {' and '.join(dependants)} asked for"
    if titles := _titles_of_gpu_builds(subject):
        return f", which may be deliberate, because {' and '.join(titles)} can use the GPU"
    return ""


def _titles_of_gpu_builds(subject: Subject) -> list[str]:
    return [build.title for build in subject.survey.builds if not build.is_plain_numba]


def _dependants_of_cpu_wheel(subject: Subject) -> list[str]:
    """The packages that require the CPU build by a name that no GPU build has."""
    cpu_names = set(subject.build.packages) & set(subject.framework.cpu_twins)
    if subject.build.origin != "pypi" or not cpu_names:
        return []
    dependants = []
    for distribution in subject.survey.environment.distributions.values():
        dependencies = subject.snapshot.disk.dependencies(distribution)
        if any(dependency.name in cpu_names and not dependency.optional for dependency in dependencies):
            dependants.append(distribution.name)
    return dependants


def driver_fit(subject: Subject) -> Iterator[Finding]:
    """A driver that is too old for the build. It is not reported if the GPUs are too old, whatever the driver."""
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
    """The findings of the rule `host_fit`. Doubtful architectures never hide a driver that is certainly too old."""
    if not subject.cuda:
        return []
    if not subject.architectures_are_confirmed:
        too_old = driver_too_old(subject.table, subject.gpu_build, subject.machine)
        if too_old:
            return [too_old]
    return host_fit(subject.table, subject.gpu_build, subject.machine)


def unverified(subject: Subject) -> Iterator[Finding]:
    """A release that is newer than any in the table."""
    build = subject.build
    if not subject.framework.in_table or build.other_accelerator:
        return
    if subject.table.is_newer(build.key, build.version):
        yield Finding(
            id="not-verified",
            severity="note",
            summary=f"{build.label} is newer than the compatibility table.",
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
    # Each entry of `unless` is a variable, written as $NAME, or a file under site-packages.
    variables = [name.removeprefix("$") for name in fault.unless if name.startswith("$")]
    files = [f"{subject.build.site}/{name}" for name in fault.unless if not name.startswith("$")]
    return any(map(snapshot.variables.get, variables)) or any(map(snapshot.disk.exists, files))
