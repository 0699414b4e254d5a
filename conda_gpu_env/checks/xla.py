"""Checks the libdevice and the ptxas with which XLA compiles GPU code at run time."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterator

from ..activation.nvidia.supply import supply
from ..activation.reading.versions import dotted
from ..cures import Cure, InstallPackages
from ..findings import Finding, Severity
from ..resolve.compiler import Search
from ..resolve.loader import Place
from ..resolve.resolution import copy_at, describe_file
from ..rules.ptxas import compiler_severity, consequence_without, needs_ptxas, ptxas_missing, ptxas_too_old
from .advice import by_hand, cure_at, evidence_of
from .subject import Subject


def libdevice(subject: Subject) -> Iterator[Finding]:
    """A libdevice that XLA would not find, whether or not the environment has one."""
    build, snapshot = subject.build, subject.snapshot
    if not build.xla or subject.now.libdevice.winner:
        return
    with_hooks = subject.hooked.libdevice
    evidence = _places_searched(subject.now.libdevice)
    if with_hooks.winner:
        summary = f"{build.label} compiles GPU code with libdevice, and does not look where it is."
        evidence = (f"it is at {describe_file(with_hooks.winner.path, snapshot)}", *evidence)
    else:
        summary = f"{build.label} compiles GPU code with libdevice, and finds none."
    is_installed = with_hooks.winner is not None or subject.survey.view.has_libdevice
    yield Finding(
        id="libdevice-not-found",
        severity=_severity_if_not_found(subject, with_hooks),
        summary=summary,
        evidence=evidence,
        consequence=consequence_without("libdevice", subject.gpu_build),
        # Where the hooks are off, advice.py says to switch them on.
        remedy="" if snapshot.hooks_off else "Add --xla_gpu_cuda_data_dir to the file that XLA_FLAGS names.",
        cures=subject.hooks if is_installed else subject.install("libdevice"),
    )


def ptxas(subject: Subject) -> Iterator[Finding]:
    """A ptxas that XLA would not find, or that is too old for the build or for a GPU."""
    build = subject.build
    if not build.xla or not needs_ptxas(build.key, build.cuda):
        return
    if too_old_now := _old_ptxas(subject, subject.now.ptxas):
        yield too_old_now
        return
    # The hooks will put the environment's own first, so `fix` must mend that one too.
    too_old_with_hooks = _old_ptxas(subject, subject.hooked.ptxas)
    if not subject.now.ptxas.winner:
        if too_old_with_hooks:
            yield too_old_with_hooks
        yield _ptxas_not_found(subject)
    elif too_old_with_hooks:
        yield too_old_with_hooks._replace(severity="warning", summary=f"With the hooks, {too_old_with_hooks.summary}")


def _severity_if_not_found(subject: Subject, with_hooks: Search) -> Severity:
    """The rule's severity, or a warning if the file is there and a script that can't be followed may point at it."""
    if with_hooks.winner and subject.snapshot.user.in_doubt("XLA_FLAGS"):
        return "warning"
    return compiler_severity(subject.gpu_build)


def _places_searched(search: Search) -> tuple[str, ...]:
    return tuple(f"not at {place.path} ({place.via})" for place in search.trail)


def _ptxas_not_found(subject: Subject) -> Finding:
    with_hooks = subject.hooked.ptxas
    own = subject.survey.selection.get("ptxas")
    runtime = subject.survey.selection.get("cudart")
    evidence = ("not on PATH", *_places_searched(subject.now.ptxas))
    if own:
        why = "does not look where it is"
        evidence = (f"it is at {describe_file(own.path, subject.snapshot)}", *evidence)
    elif runtime and runtime.package == "cudatoolkit":
        why = f"{runtime.label} has none"
    else:
        why = "there is none"
    finding = ptxas_missing(subject.gpu_build, why)._replace(
        severity=_severity_if_not_found(subject, with_hooks), evidence=evidence
    )

    if with_hooks.winner:
        return finding._replace(cures=subject.hooks)
    if own:
        return finding._replace(remedy=f'Run: export PATH={shlex.quote(own.folder)}:"$PATH"')
    return finding._replace(cures=subject.install("ptxas"))


def _old_ptxas(subject: Subject, search: Search) -> Finding | None:
    """The finding for the ptxas that this search finds, if it is too old."""
    finding = _judge_ptxas(subject, search)
    if not finding or not search.winner:
        return None
    snapshot, found = subject.snapshot, search.winner
    folder = _folder_as_named(found)
    source = None if copy_at(found.path, snapshot) else snapshot.user.blame(found.via, folder)
    evidence = (f"{describe_file(found.path, snapshot)}, by way of {found.via}", *evidence_of(source))
    finding = finding._replace(evidence=evidence)

    with_hooks = subject.hooked.ptxas
    if with_hooks.winner and not _judge_ptxas(subject, with_hooks):
        return finding._replace(cures=subject.hooks)
    if with_hooks.winner and _is_users_choice(with_hooks.winner, subject):
        return finding._replace(remedy=by_hand(source, f"Take {folder} out of {found.via}"), cures=cure_at(source))
    if cures := _install_newer_ptxas(subject):
        return finding._replace(remedy=subject.ask_pins, cures=cures)
    # No ptxas of this CUDA major knows the GPU. XLA then hands its PTX to the driver, which may cope.
    return finding._replace(severity="warning", remedy=subject.ask_pins)


def _judge_ptxas(subject: Subject, search: Search) -> Finding | None:
    return ptxas_too_old(subject.table, subject.gpu_build, search.version, subject.machine)


def _folder_as_named(found: Place) -> str:
    """The folder by which a variable leads to this ptxas. PATH names bin itself, and the others name its parent."""
    programs = os.path.dirname(found.path)
    return programs if found.via == "PATH" else os.path.dirname(programs)


def _is_users_choice(found: Place, subject: Subject) -> bool:
    """Whether a variable leads XLA to a ptxas outside the environment."""
    return found.via != "built in" and not copy_at(found.path, subject.snapshot)


def _install_newer_ptxas(subject: Subject) -> tuple[Cure, ...]:
    """The cures that install a ptxas which knows every GPU, if the build's CUDA major has one."""
    major = subject.build.cuda[0]
    oldest = (major, 0)
    for capability in subject.gpus:
        oldest = max(oldest, subject.table.first_cuda_for(capability) or oldest)
    if oldest[0] > major:
        return ()
    limits = f">={dotted(oldest)},<{major + 1}"
    package = supply("ptxas", subject.build, subject.survey)
    if package.installer == "conda":
        install = InstallPackages("conda", (package.specs[0], f"cuda-version{limits}"))
    else:
        name = package.specs[0].partition("==")[0]
        install = InstallPackages("pip", (f"{name}{limits}",))
    return (install, *subject.hooks)
