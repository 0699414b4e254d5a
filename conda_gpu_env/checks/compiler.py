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
from ..table.fit import ptxas_knows
from .advice import by_hand, cure_at, evidence_of
from .subject import Subject


def _severity(subject: Subject) -> Severity:
    return "error" if subject.build.xla and subject.build.xla.always else "warning"


def _unless_scripted(subject: Subject, hooked: Search) -> Severity:
    """Where the file is there, a script that can't be followed may point at it."""
    return "warning" if hooked.winner and subject.snapshot.user.in_doubt("XLA_FLAGS") else _severity(subject)


def _when(subject: Subject) -> str:
    return "Training" if _severity(subject) == "error" else "A function compiled with jit_compile"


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
    consequence = f'{_when(subject)} will stop with "libdevice not found at ./libdevice.10.bc".'
    remedy = "" if subject.snapshot.hooks_off else "Add --xla_gpu_cuda_data_dir to the file that XLA_FLAGS names."
    yield Finding(
        "libdevice-not-found", _unless_scripted(subject, hooked), summary, evidence, consequence, remedy, cures
    )


def ptxas(subject: Subject) -> Iterator[Finding]:
    build, search, hooked = subject.build, subject.now.ptxas, subject.hooked.ptxas
    if not build.xla or build.cuda < (11,):  # older XLA quietly leaves the work to the driver
        return
    if search.winner and _unserved(subject, search.version):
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
        summary = f"{build.label} compiles GPU code at run time with ptxas, and does not look where it is."
        cures = subject.hooks if hooked.winner else ()
        evidence = (f"it is at {describe_file(own.path, subject.snapshot)}", "not on PATH", *_trail(search))
    else:
        toolkit = subject.survey.selection.get("cudart")
        where = f"{toolkit.label} has none" if toolkit and toolkit.package == "cudatoolkit" else "there is none"
        summary = f"{build.label} compiles GPU code at run time with ptxas, and {where}."
        cures = subject.hooks if hooked.winner else subject.install("ptxas")
        evidence = ("not on PATH", *_trail(search))
    consequence = f'{_when(subject)} will abort with "Failed to launch ptxas".'
    remedy = f'Run: export PATH={shlex.quote(own.folder)}:"$PATH"' if own and not hooked.winner else ""
    yield Finding("ptxas-missing", _unless_scripted(subject, hooked), summary, evidence, consequence, remedy, cures)


def _unserved(subject: Subject, version: Version) -> str:
    """Why a ptxas of this version won't do."""
    if len(version) < 2:
        return ""
    if version[0] < subject.build.cuda[0]:
        return f"can't read the PTX of CUDA {subject.build.cuda[0]}"
    cuda = (version[0], version[1])
    unknown = [gpu for gpu in subject.gpus if ptxas_knows(subject.table, cuda, gpu) is False]
    newer = [gpu for gpu in unknown if (subject.table.first_cuda_for(gpu) or cuda) > cuda]
    return f"does not know {subject.gpu_label(max(newer))}" if newer else ""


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
    why = _unserved(subject, search.version)
    if not why or not search.winner:
        return
    snapshot, hooked, (path, via) = subject.snapshot, subject.hooked.ptxas, search.winner
    root = os.path.dirname(path) if via == "PATH" else os.path.dirname(os.path.dirname(path))
    source = None if copy_at(path, snapshot) else snapshot.user.blame(via, root)
    users_choice = hooked.winner and not copy_at(hooked.winner.path, snapshot) and hooked.winner.via != "built in"
    severity = _severity(subject)
    if hooked.winner and not _unserved(subject, hooked.version):
        cures, remedy = subject.hooks, ""
    elif users_choice:
        cures, remedy = cure_at(source), by_hand(source, f"Take {root} out of {via}")
    else:
        cures, remedy = _newer_ptxas(subject), subject.ask_pins
        severity = severity if cures else "warning"  # XLA then hands its PTX to the driver, which may cope
    yield Finding(
        "ptxas-too-old",
        severity,
        f"{subject.build.label} would use ptxas {dotted(search.version)}, which {why}.",
        (f"{describe_file(path, snapshot)}, by way of {via}", *evidence_of(source)),
        "Compiling will fail, or fall back on the driver and fail there.",
        remedy,
        cures,
    )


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
    toolkit = None if own else snapshot.preview.system.toolkit_at(home.path)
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
