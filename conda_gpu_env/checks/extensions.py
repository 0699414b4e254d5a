"""Checks the CUDA toolkit with which a framework would compile the user's extensions."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ..activation.nvidia.copy import Copy
from ..activation.nvidia.system import is_view
from ..activation.posix.paths import programs_folder
from ..activation.reading.versions import Version, dotted
from ..findings import Finding, Severity
from ..observe.snapshot import Snapshot
from ..resolve.compiler import find_cuda_home
from ..resolve.loader import Place
from ..resolve.resolution import copy_at, describe_file
from .advice import advice_to_install_toolchain, by_hand, cure_at, evidence_of
from .subject import Subject


class _Toolkits(NamedTuple):
    """The toolkit that a build would compile with, and what shows that the user means to compile."""

    home: Place | None  # the toolkit's folder, and how the build comes to it
    chosen: Place | None  # the same, if the user named it in a variable
    own_nvcc: Copy | None  # the environment's, whether or not the build would find it
    nvcc_is_for_building: bool  # JAX and TensorFlow bring nvcc too, but only for its ptxas


def extension_toolkit(subject: Subject) -> Iterator[Finding]:
    """A toolkit that has no nvcc, or an nvcc of another CUDA major.

    Most people never build an extension, so this is silent unless something shows that the user means to.
    """
    if not subject.framework.builds_extensions:
        return
    toolkits = _find_toolkits(subject)
    environment = subject.survey.environment
    has_ninja = "ninja" in environment.conda_packages or "ninja" in environment.distributions
    if not (toolkits.nvcc_is_for_building or toolkits.chosen or has_ninja):
        return
    if toolkits.home and subject.snapshot.disk.exists(_nvcc_in(toolkits.home.path)):
        yield from _nvcc_of_another_major(subject, toolkits, toolkits.home)
    else:
        yield _no_nvcc(subject, toolkits)


def _find_toolkits(subject: Subject) -> _Toolkits:
    snapshot = subject.snapshot
    home = find_cuda_home(snapshot, snapshot.variables)
    own_nvcc = next(iter(subject.copies_of("nvcc")), None)
    return _Toolkits(
        home=home,
        chosen=home if home and _is_set_by_user(home, snapshot) else None,
        own_nvcc=own_nvcc,
        nvcc_is_for_building=own_nvcc is not None and not any(build.xla for build in subject.survey.builds),
    )


def _is_set_by_user(home: Place, snapshot: Snapshot) -> bool:
    """Whether a variable names the toolkit, and no hooks set it: neither this environment's nor another's."""
    if not home.via.startswith("CUDA_"):
        return False
    return not is_view(home.path) and home.path != snapshot.preview.decision.value(home.via)


def _no_nvcc(subject: Subject, toolkits: _Toolkits) -> Finding:
    """The finding for a build that finds no toolkit, or one that has no compiler."""
    snapshot, chosen = subject.snapshot, toolkits.chosen
    source = snapshot.user.blame(chosen.via) if chosen else None
    hooks_suffice = _hooks_would_name_a_compiler(snapshot)
    severity: Severity = "warning" if chosen else "note"
    if toolkits.nvcc_is_for_building and hooks_suffice:
        severity = "error"

    if chosen:
        summary = f"{chosen.via} is {chosen.path}, which has no bin/nvcc."
    elif toolkits.home:
        summary = f"The CUDA toolkit that {subject.build.label} would compile with has no bin/nvcc."
    else:
        summary = "CUDA_HOME is not set, and no nvcc is on PATH."
    evidence = evidence_of(source)
    if toolkits.own_nvcc:
        evidence = (f"nvcc is at {describe_file(toolkits.own_nvcc.path, snapshot)}", *evidence)
    return Finding(
        id="cuda-home-wrong" if chosen else "cuda-home-unset",
        severity=severity,
        summary=summary,
        evidence=evidence,
        consequence=f"{subject.build.label} runs, but can't build a CUDA extension.",
        remedy=by_hand(source, f"Unset {chosen.via}") if chosen else advice_to_install_toolchain(snapshot),
        cures=subject.hooks if hooks_suffice else cure_at(source),
    )


def _nvcc_of_another_major(subject: Subject, toolkits: _Toolkits, home: Place) -> Iterator[Finding]:
    build, snapshot = subject.build, subject.snapshot
    version = _cuda_of_toolkit(home.path, toolkits.own_nvcc, snapshot)
    if not version or version[0] == build.cuda[0]:
        return
    source = snapshot.user.blame(home.via) if toolkits.chosen else None
    yield Finding(
        id="nvcc-version-mismatch",
        severity="warning" if toolkits.chosen or toolkits.nvcc_is_for_building else "note",
        summary=f"{build.label} is built for CUDA {dotted(build.cuda)}, and would compile with nvcc {dotted(version)}.",
        evidence=(f"{_nvcc_in(home.path)}, by way of {home.via}", *evidence_of(source)),
        consequence='It runs, but building an extension will stop with "The detected CUDA version mismatches".',
        remedy=advice_to_install_toolchain(snapshot),
        cures=subject.hooks if _hooks_would_name_a_compiler(snapshot) else (),
    )


def _cuda_of_toolkit(root: str, own_nvcc: Copy | None, snapshot: Snapshot) -> Version:
    """The CUDA version of the nvcc in this toolkit. It is empty if nothing tells it."""
    if copy := copy_at(_nvcc_in(root), snapshot):
        return copy.cuda
    if own_nvcc and root == snapshot.preview.view_path:
        return own_nvcc.cuda
    toolkit = snapshot.toolkit_at(root)
    return toolkit.version if toolkit else ()


def _hooks_would_name_a_compiler(snapshot: Snapshot) -> bool:
    """Whether the hooks are not at work, and would point CUDA_HOME at a toolkit with nvcc if they were."""
    root = snapshot.preview.decision.value("CUDA_HOME")
    return bool(root) and snapshot.disk.exists(_nvcc_in(root)) and not snapshot.hooks_act


def _nvcc_in(root: str) -> str:
    return f"{programs_folder(root)}/nvcc"
