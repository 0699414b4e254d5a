"""What is compiled at run time: XLA's libdevice and ptxas, and the toolkit for PyTorch's extensions."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterator

from ..activation.frameworks import FRAMEWORKS
from ..activation.nvidia.supply import supply
from ..activation.nvidia.system import is_view
from ..activation.reading.versions import Version, dotted
from ..cures import Cure, InstallPackages
from ..findings import Finding, Severity
from ..resolve.compiler import Search, find_cuda_home
from ..resolve.loader import Place
from ..resolve.resolution import copy_at, describe_file
from ..rules.ptxas import compiler_severity, consequence_without, needs_ptxas, ptxas_missing, ptxas_too_old
from .advice import by_hand, cure_at, evidence_of
from .subject import Subject


def _unless_scripted(subject: Subject, hooked: Search) -> Severity:
    """Where the file is there, a script that can't be followed may point at it."""
    return (
        "warning"
        if hooked.winner and subject.snapshot.user.in_doubt("XLA_FLAGS")
        else compiler_severity(subject.gpu_build)
    )


def _trail(search: Search) -> tuple[str, ...]:
    return tuple(f"not at {place.path} ({place.via})" for place in search.trail)


def libdevice(subject: Subject) -> Iterator[Finding]:
    build, search, hooked = subject.build, subject.now.libdevice, subject.hooked.libdevice
    if not build.xla or search.winner:
        return
    if hooked.winner:
        summary = f"{build.label} compiles GPU code with libdevice, and does not look where it is."
        evidence = (f"it is at {describe_file(hooked.winner.path, subject.snapshot)}", *_trail(search))
    else:
        summary = f"{build.label} compiles GPU code with libdevice, and finds none."
        evidence = _trail(search)
    cures = subject.hooks if hooked.winner or subject.survey.view.has_libdevice else subject.install("libdevice")
    consequence = consequence_without("libdevice", subject.gpu_build)
    remedy = "" if subject.snapshot.hooks_off else "Add --xla_gpu_cuda_data_dir to the file that XLA_FLAGS names."
    yield Finding(
        "libdevice-not-found", _unless_scripted(subject, hooked), summary, evidence, consequence, remedy, cures
    )


def ptxas(subject: Subject) -> Iterator[Finding]:
    build, search, hooked = subject.build, subject.now.ptxas, subject.hooked.ptxas
    if not build.xla or not needs_ptxas(build.key, build.cuda):
        return
    if search.winner and _too_old(subject, search.version):
        yield from _ptxas_age(subject, search)
        return
    # The hooks will put the environment's first, so `fix` must mend that one too.
    for finding in _ptxas_age(subject, hooked):
        if search.winner:
            finding = finding._replace(severity="warning", summary=f"With the hooks, {finding.summary}")
        yield finding
    if search.winner:
        return
    own = subject.survey.selection.get("ptxas")
    if own:
        why = "does not look where it is"
        cures = subject.hooks if hooked.winner else ()
        evidence = (f"it is at {describe_file(own.path, subject.snapshot)}", "not on PATH", *_trail(search))
    else:
        toolkit = subject.survey.selection.get("cudart")
        why = f"{toolkit.label} has none" if toolkit and toolkit.package == "cudatoolkit" else "there is none"
        cures = subject.hooks if hooked.winner else subject.install("ptxas")
        evidence = ("not on PATH", *_trail(search))
    remedy = f'Run: export PATH={shlex.quote(own.folder)}:"$PATH"' if own and not hooked.winner else ""
    finding = ptxas_missing(subject.gpu_build, why)
    yield finding._replace(severity=_unless_scripted(subject, hooked), evidence=evidence, remedy=remedy, cures=cures)


def _too_old(subject: Subject, version: Version) -> Finding | None:
    return ptxas_too_old(subject.table, subject.gpu_build, version, subject.machine)


def _newer_ptxas(subject: Subject) -> tuple[Cure, ...]:
    major = subject.build.cuda[0]
    least = max([(major, 0), *(subject.table.first_cuda_for(gpu) or (major, 0) for gpu in subject.gpus)])
    if least[0] > major:
        return ()
    source = supply("ptxas", subject.build, subject.survey)
    if source.installer == "conda":
        return (
            InstallPackages("conda", (source.specs[0], f"cuda-version>={dotted(least)},<{major + 1}")),
            *subject.hooks,
        )
    name = source.specs[0].partition("==")[0]
    return (InstallPackages("pip", (f"{name}>={dotted(least)},<{major + 1}",)), *subject.hooks)


def _ptxas_age(subject: Subject, search: Search) -> Iterator[Finding]:
    finding = _too_old(subject, search.version)
    if not finding or not search.winner:
        return
    snapshot, hooked, (path, via) = subject.snapshot, subject.hooked.ptxas, search.winner
    root = os.path.dirname(path) if via == "PATH" else os.path.dirname(os.path.dirname(path))
    source = None if copy_at(path, snapshot) else snapshot.user.blame(via, root)
    users_choice = hooked.winner and not copy_at(hooked.winner.path, snapshot) and hooked.winner.via != "built in"
    severity = finding.severity
    if hooked.winner and not _too_old(subject, hooked.version):
        cures, remedy = subject.hooks, ""
    elif users_choice:
        cures, remedy = cure_at(source), by_hand(source, f"Take {root} out of {via}")
    else:
        cures, remedy = _newer_ptxas(subject), subject.ask_pins
        severity = severity if cures else "warning"  # XLA then hands its PTX to the driver, which may cope
    evidence = (f"{describe_file(path, snapshot)}, by way of {via}", *evidence_of(source))
    yield finding._replace(severity=severity, evidence=evidence, remedy=remedy, cures=cures)


def _ours(home: Place, subject: Subject) -> bool:
    """Whether hooks set it: this environment's, or another's."""
    return is_view(home.path) or home.path == subject.snapshot.preview.decision.value(home.via)


def extension_toolkit(subject: Subject) -> Iterator[Finding]:
    """Most people never build an extension, so this speaks only where something shows that they mean to."""
    build, snapshot, survey = subject.build, subject.snapshot, subject.survey
    if not FRAMEWORKS[build.key].builds_extensions:
        return
    # JAX and TensorFlow bring nvcc along for the sake of ptxas.
    nvcc = next((copy for copy in survey.copies if copy.component == "nvcc"), None)
    meant = nvcc is not None and not any(other.xla for other in survey.builds)
    ninja = "ninja" in survey.environment.conda_packages or "ninja" in survey.environment.distributions
    home = find_cuda_home(snapshot, snapshot.variables)
    chosen = bool(home and home.via.startswith("CUDA_") and not _ours(home, subject))
    if not (meant or ninja or chosen):
        return
    hooked = snapshot.preview.decision.value("CUDA_HOME")
    hooks_cure = bool(hooked) and snapshot.disk.exists(f"{hooked}/bin/nvcc") and not snapshot.hooks_act
    source = snapshot.user.blame(home.via) if home and chosen else None
    get_one = f"To build extensions, install nvcc for CUDA {dotted(build.cuda)}."
    if not home or not snapshot.disk.exists(f"{home.path}/bin/nvcc"):
        severity: Severity = "error" if meant and hooks_cure else "warning" if chosen else "note"
        summary = (
            f"{home.via} is {home.path}, which has no bin/nvcc." if home and chosen else "CUDA_HOME names no compiler."
        )
        yield Finding(
            "cuda-home-wrong" if chosen else "cuda-home-unset",
            severity,
            summary if home else "CUDA_HOME is not set, and no nvcc is on PATH.",
            (*((f"nvcc is at {describe_file(nvcc.path, snapshot)}",) if nvcc else ()), *evidence_of(source)),
            f"{build.label} runs, but can't build a CUDA extension.",
            by_hand(source, f"Unset {home.via}") if home and chosen else get_one,
            subject.hooks if hooks_cure else cure_at(source),
        )
        return
    own = copy_at(f"{home.path}/bin/nvcc", snapshot) or (nvcc if home.path == snapshot.preview.view_path else None)
    toolkit = None if own else snapshot.toolkit_at(home.path)
    version = own.cuda if own else toolkit.version if toolkit else ()
    if version and version[0] != build.cuda[0]:
        yield Finding(
            "nvcc-version-mismatch",
            "warning" if chosen or meant else "note",
            f"{build.label} is built for CUDA {dotted(build.cuda)}, and would compile with nvcc {dotted(version)}.",
            (f"{home.path}/bin/nvcc, by way of {home.via}", *evidence_of(source)),
            'It runs, but building an extension will stop with "The detected CUDA version mismatches".',
            get_one,
            subject.hooks if hooks_cure else (),
        )
