"""CuPy 13 compiles every kernel against the runtime's headers, and from CUDA 12.2 has none of its own."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from ..activation.reading.versions import dotted, numbers
from ..activation.variables.decision import view_for_cupy
from ..cures import InstallPackages
from ..findings import Finding
from ..resolve.compiler import find_cuda_home
from .subject import Subject

_HEADER = "include/cuda_fp16.h"


def _root_has_headers(subject: Subject, variables: Mapping[str, str]) -> bool:
    root = find_cuda_home(subject.snapshot, variables, ("CUDA_PATH",))
    return bool(root and subject.snapshot.disk.exists(f"{root.path}/{_HEADER}"))


def headers(subject: Subject) -> Iterator[Finding]:
    build, snapshot, selection = subject.build, subject.snapshot, subject.survey.selection
    release, nvrtc, runtime = numbers(build.version), selection.get("nvrtc"), selection.get("cudart")
    if (build.key, build.origin, release[:1]) != ("cupy", "pypi", (13,)) or not nvrtc or nvrtc.cuda < (12, 2):
        return
    by_itself = release >= (13, 3) and runtime and runtime.origin == "wheel" and runtime.cuda == nvrtc.cuda
    # The start-up hook speaks up only where CuPy finds no root of its own.
    told = view_for_cupy(subject.survey) and not find_cuda_home(snapshot, snapshot.hooked, ("CUDA_PATH",))
    if by_itself or (told and snapshot.hooks_act) or _root_has_headers(subject, snapshot.variables):
        return
    present = told or _root_has_headers(subject, snapshot.hooked)
    if present:
        cures = subject.hooks
    elif nvrtc.origin == "conda":
        cures = (InstallPackages("conda", ("cuda-cudart-dev", f"cuda-version={dotted(nvrtc.cuda)}")), *subject.hooks)
    else:
        cures = () if runtime else subject.install("cudart")
    yield Finding(
        "cuda-home-unset" if present else "library-missing",
        "error",
        f"{build.label} compiles its kernels against the CUDA runtime's headers, and finds none.",
        (f"no {_HEADER} under CUDA_PATH, beside an nvcc on PATH, or in /usr/local/cuda",),
        'Its first kernel will stop with "Failed to auto-detect CUDA root" or "cannot open source file".',
        f"Set CUDA_PATH to a CUDA {nvrtc.cuda[0]} toolkit that has {_HEADER}.",
        cures,
    )
