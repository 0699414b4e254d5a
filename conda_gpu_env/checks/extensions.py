"""Checks the CUDA toolkit with which a framework would compile the user's extensions."""

from __future__ import annotations

from collections.abc import Iterator

from ..activation.frameworks import FRAMEWORKS
from ..activation.nvidia.system import is_view
from ..activation.reading.versions import dotted
from ..findings import Finding, Severity
from ..resolve.compiler import find_cuda_home
from ..resolve.loader import Place
from ..resolve.resolution import copy_at, describe_file
from .advice import by_hand, cure_at, evidence_of
from .subject import Subject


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
