"""Checks that CuPy 13 finds the CUDA runtime's headers, against which it compiles every kernel."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from ..activation.nvidia.copy import Copy
from ..activation.reading.versions import dotted, numbers
from ..activation.variables.cuda_home import view_for_cupy
from ..cures import Cure, InstallPackages
from ..findings import Finding
from ..resolve.compiler import find_cuda_home
from .subject import Subject

_HEADER = "include/cuda_fp16.h"
_ROOT_VARIABLES = ("CUDA_PATH",)  # CuPy does not read CUDA_HOME.
_AFFECTED_MAJOR = (13,)
_FIRST_CUDA_WITHOUT_BUNDLED_HEADERS = (12, 2)
_FIRST_CUPY_TO_FIND_THE_RUNTIME_WHEEL = (13, 3)


def headers(subject: Subject) -> Iterator[Finding]:
    """A CuPy wheel that has no headers of its own for this CUDA, and finds none."""
    build, snapshot = subject.build, subject.snapshot
    nvrtc = subject.survey.selection.get("nvrtc")
    if build.key != "cupy" or not nvrtc or not _needs_cuda_root(subject, nvrtc):
        return
    # The start-up hook names the view as the root, but only where CuPy finds no root of its own.
    hooks_name_root = view_for_cupy(subject.survey) and not find_cuda_home(snapshot, snapshot.hooked, _ROOT_VARIABLES)
    if (hooks_name_root and snapshot.hooks_act) or _root_has_headers(subject, snapshot.variables):
        return

    hooks_suffice = hooks_name_root or _root_has_headers(subject, snapshot.hooked)
    yield Finding(
        id="cuda-home-unset" if hooks_suffice else "library-missing",
        severity="error",
        summary=f"{build.label} compiles its kernels against the CUDA runtime's headers, and finds none.",
        evidence=(f"no {_HEADER} under CUDA_PATH, beside an nvcc on PATH, or in /usr/local/cuda",),
        consequence='Its first kernel will stop with "Failed to auto-detect CUDA root" or "cannot open source file".',
        remedy=f"Set CUDA_PATH to a CUDA {nvrtc.cuda[0]} toolkit that has {_HEADER}.",
        cures=subject.hooks if hooks_suffice else _install_headers(subject, nvrtc),
    )


def _needs_cuda_root(subject: Subject, nvrtc: Copy) -> bool:
    """Whether this CuPy can get the headers only from a toolkit's folder."""
    release = numbers(subject.build.version)
    if subject.build.origin != "pypi" or release[:1] != _AFFECTED_MAJOR:
        return False
    if nvrtc.cuda < _FIRST_CUDA_WITHOUT_BUNDLED_HEADERS:
        return False
    runtime = subject.survey.selection.get("cudart")
    has_runtime_wheel = runtime is not None and runtime.origin == "wheel" and runtime.cuda == nvrtc.cuda
    return not (has_runtime_wheel and release >= _FIRST_CUPY_TO_FIND_THE_RUNTIME_WHEEL)


def _root_has_headers(subject: Subject, variables: Mapping[str, str]) -> bool:
    root = find_cuda_home(subject.snapshot, variables, _ROOT_VARIABLES)
    return root is not None and subject.snapshot.disk.exists(f"{root.path}/{_HEADER}")


def _install_headers(subject: Subject, nvrtc: Copy) -> tuple[Cure, ...]:
    """The cures that bring the headers. conda has them in a package of their own, and pip in the runtime's wheel."""
    if nvrtc.origin == "conda":
        return (InstallPackages("conda", ("cuda-cudart-dev", f"cuda-version={dotted(nvrtc.cuda)}")), *subject.hooks)
    if subject.survey.selection.get("cudart"):
        return ()
    return subject.install("cudart")
