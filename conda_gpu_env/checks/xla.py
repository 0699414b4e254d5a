"""Checks the libdevice and the ptxas with which XLA compiles GPU code at run time."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterator

from ..activation.nvidia.supply import supply
from ..activation.reading.versions import Version, dotted
from ..cures import Cure, InstallPackages
from ..findings import Finding, Severity
from ..resolve.compiler import Search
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
