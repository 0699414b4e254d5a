"""The findings of `check --build`, with the tools that a build would use and the GPUs that it should be for."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator
from typing import NamedTuple

from ...activation.frameworks import FRAMEWORKS
from ...activation.posix.paths import programs_folder
from ...activation.reading.versions import Version, dotted
from ...cures import Cure
from ...findings import Finding
from ...rules.toolchain import target_for, torch_architecture_list
from ...table import Architectures
from ...table.versions import Pair, pair
from ..advice import with_remedy
from .choice import Collision, require_targets
from .faults import compiler_faults, driver_name_faults, tool_faults, toolkit_faults
from .subject import ToolchainSubject
from .supply import cures_of, needs_launcher, supplies

_ARCHITECTURE_LIST = "TORCH_CUDA_ARCH_LIST"


class Judgement(NamedTuple):
    """What `check --build` makes of a toolchain."""

    subject: ToolchainSubject
    findings: list[Finding]
    targets: tuple[Pair, ...] = ()  # the capabilities to compile for, if the host's GPUs are known
    fallback_targets: tuple[Pair, ...] = ()  # otherwise, all that the framework itself has code for


class Faults(NamedTuple):
    """A toolchain's faults before they get their remedies, and the change that cures them."""

    findings: list[Finding]
    nvcc: Version  # the release that is there or would be installed; empty if there can be none
    cures: tuple[Cure, ...] = ()
    collision: Collision | None = None


def find_faults(subject: ToolchainSubject) -> Faults:
    """All that stands in the way of a build. The compiler is judged against the nvcc that the cure leads to."""
    of_toolkit = toolkit_faults(subject, subject.now) or driver_name_faults(subject, subject.now)
    try:
        require_targets(subject)
        ways = supplies(subject)
    except Collision as collision:
        is_sound = not toolkit_faults(subject, subject.hooked)
        nvcc = subject.hooked.version if is_sound else ()
        of_compilers = compiler_faults(subject, subject.limits_with(nvcc, subject.hooked))
        return Faults([*of_toolkit, *of_compilers, *tool_faults(subject)], nvcc=(), collision=collision)
    findings = [*of_toolkit, *compiler_faults(subject, ways[0].limits), *tool_faults(subject)]
    return Faults(findings, ways[0].nvcc, cures_of(ways, subject.snapshot))


def judge(subject: ToolchainSubject) -> Judgement:
    """Judge the toolchain. Every fault gets the same cures, so that `fix` makes one plan or none."""
    if refusal := _cpu_framework(subject):
        return Judgement(subject, [refusal])
    faults = find_faults(subject)
    if faults.collision:
        conflict = Finding(
            id="requirements-conflict",
            severity="error",
            summary=str(faults.collision),
            consequence="CUDA code can't be compiled in this environment as it stands.",
            remedy=faults.collision.remedy,
        )
        rest = [
            finding._replace(remedy=finding.remedy or "Settle the conflict above first.") for finding in faults.findings
        ]
        return Judgement(subject, [conflict, *rest])
    findings = faults.findings
    if not toolkit_faults(subject, subject.now):
        findings += _another_nvcc_on_path(subject)
    findings = [_with_cures(finding, faults.cures, subject) for finding in findings]
    targets = _targets(subject, faults.nvcc, subject.machine.capabilities)
    findings += _unfit_architecture_list(subject, faults.nvcc, targets)
    fallback = () if subject.machine.gpus else _frameworks_targets(subject, faults.nvcc)
    return Judgement(subject, findings, targets, fallback)


def _cpu_framework(subject: ToolchainSubject) -> Finding | None:
    """The finding for an environment whose only framework builds extensions, and has no CUDA to build them on."""
    survey = subject.snapshot.survey
    if subject.demands.build:
        return None
    for build in survey.all_builds:
        if FRAMEWORKS[build.key].builds_extensions and not build.gpu:
            command = subject.snapshot.target.command(f"pins {build.key}")
            return Finding(
                id="cpu-build",
                severity="error",
                summary=f"No toolchain can fit, because a CUDA extension needs a CUDA build of {build.title}, "
                f"but {build.label} is not one.",
                consequence="CUDA extensions can't be built for it, whatever else is installed.",
                remedy=f"Run: {command}     (names a CUDA build that fits this host)",
            )
    return None


def _with_cures(finding: Finding, cures: tuple[Cure, ...], subject: ToolchainSubject) -> Finding:
    """The finding, with the toolchain's cures if they reach it, and with the remedy that goes with them."""
    snapshot = subject.snapshot
    if finding.remedy:
        return finding
    if snapshot.hooks_off and finding.id != "host-compiler":
        return finding._replace(remedy="Run: unset GPU_ENV_HOOKS     (it turns off the hooks, which a toolchain needs)")
    return with_remedy(finding._replace(cures=cures), snapshot, command="fix --build")


def _another_nvcc_on_path(subject: ToolchainSubject) -> Iterator[Finding]:
    """A sound toolkit whose nvcc is not the one that a Makefile gets by that name."""
    disk, toolkit = subject.snapshot.disk, subject.now
    on_path = subject.which("nvcc")
    own = f"{programs_folder(subject.environment.conda_prefix)}/nvcc"
    is_launcher = on_path == own and not any(copy.path == own for copy in subject.snapshot.survey.copies)
    if on_path and (is_launcher or disk.real(on_path) == disk.real(toolkit.nvcc)):
        return
    summary = (
        f"The nvcc on PATH is {on_path}, and not {toolkit.nvcc}." if on_path else f"{toolkit.nvcc} is not on PATH."
    )
    finding = Finding(
        id="cuda-home-unset",
        severity="warning",
        summary=summary,
        consequence="A Makefile or a script that starts nvcc by its name alone won't get this toolkit.",
    )
    by_hand = f'Run: export PATH={shlex.quote(programs_folder(toolkit.root))}:"$PATH"'
    yield finding if needs_launcher(subject) else finding._replace(severity="note", remedy=by_hand)


def _targets(subject: ToolchainSubject, nvcc: Version, capabilities: list[Pair]) -> tuple[Pair, ...]:
    """What to compile for, so that there is machine code for each of these capabilities."""
    known = subject.targets_of(nvcc)
    if not known:
        return tuple(capabilities)
    found = (target_for(capability, known, (nvcc[0], nvcc[1])) for capability in capabilities)
    return tuple(sorted(set(filter(None, found))))


def _frameworks_targets(subject: ToolchainSubject, nvcc: Version) -> tuple[Pair, ...]:
    """The capabilities that the framework has machine code for, as far as this nvcc knows them."""
    build = subject.demands.build
    try:
        own = Architectures.parse(build.architectures).machine_code if build else ()
    except ValueError:
        return ()
    return tuple(capability for capability in own if capability in subject.targets_of(nvcc))


def _unfit_architecture_list(subject: ToolchainSubject, nvcc: Version, targets: tuple[Pair, ...]) -> Iterator[Finding]:
    """A TORCH_CUDA_ARCH_LIST of the user's that the build would refuse, or that leaves out one of the GPUs."""
    value = subject.variables.get(_ARCHITECTURE_LIST, "")
    entries = [re.fullmatch(r"(\d+\.\d)[af]?(\+PTX)?", word) for word in value.replace(";", " ").split()]
    known = subject.targets_of(nvcc)
    if not (subject.demands.is_for_extensions and known and entries and all(entries)):  # It may hold names too.
        return
    listed = [pair(entry[1]) for entry in entries if entry]
    with_ptx = [pair(entry[1]) for entry in entries if entry and entry[2]]
    right = torch_architecture_list(targets or [item for item in listed if item in known])
    remedy = f"Run: export {_ARCHITECTURE_LIST}={shlex.quote(right)}" if right else f"Run: unset {_ARCHITECTURE_LIST}"
    if refused := [dotted(item) for item in listed if item not in known]:
        summary = (
            f"{_ARCHITECTURE_LIST} has {', '.join(refused)}, "
            f"which {subject.demands.owner} with nvcc {dotted(nvcc)} can't compile for."
        )
        consequence = 'The build will stop with "Unsupported gpu architecture" or "Unknown CUDA arch".'
        yield Finding("nvcc-version-mismatch", "error", summary, consequence=consequence, remedy=remedy)
        return
    for name, capability in subject.machine.gpus:
        if not target_for(capability, listed, (nvcc[0], nvcc[1])) and not any(item <= capability for item in with_ptx):
            yield Finding(
                id="gpu-too-old" if capability < min(listed) else "gpu-too-new",
                severity="warning",
                summary=f"{_ARCHITECTURE_LIST} is {value}, which leaves out {name}.",
                consequence='What is built will fail there with "no kernel image is available".',
                remedy=remedy,
            )
