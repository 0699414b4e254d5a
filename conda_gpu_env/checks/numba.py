"""Numba's compiler. It looks for NVVM and libdevice by itself, and hands the PTX to the driver."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from ..activation.nvidia.components import COMPONENTS
from ..activation.nvidia.copies import Copy
from ..activation.reading.versions import dotted
from ..cures import InstallPackages
from ..findings import Finding
from ..resolve.compiler import LIBDEVICE
from ..resolve.resolution import describe_file
from .subject import Subject

_IN_A_TOOLKIT = {"nvvm": [f"nvvm/lib64/libnvvm.so{number}" for number in ("", ".4")], "libdevice": [LIBDEVICE]}


def _own(subject: Subject, component: str) -> Copy | None:
    copies = (copy for copy in subject.survey.copies if copy.component == component)
    return next(filter(subject.build.finds, copies), None)


def _unfound(subject: Subject, variables: Mapping[str, str]) -> list[str]:
    """Both come from one place: the environment if it has NVVM, else the first toolkit that is named."""
    if _own(subject, "nvvm"):
        return [] if _own(subject, "libdevice") else ["libdevice"]
    snapshot = subject.snapshot
    home = variables.get("CUDA_HOME") or variables.get("CUDA_PATH") or snapshot.preview.inputs.system("/usr/local/cuda")
    return [
        name
        for name, paths in _IN_A_TOOLKIT.items()
        if not any(snapshot.disk.exists(f"{home}/{path}") for path in paths)
    ]


def compiler_parts(subject: Subject) -> Iterator[Finding]:
    unfound = _unfound(subject, subject.snapshot.variables) if subject.build.key == "numba" else []
    if unfound:
        absent = [name for name in _unfound(subject, subject.snapshot.hooked) if not _own(subject, name)]
        titles = " or ".join(COMPONENTS[name].title for name in unfound)
        error = "libNVVM cannot be found" if "nvvm" in unfound else "Missing libdevice file"
        yield Finding(
            "library-missing" if "nvvm" in unfound else "libdevice-not-found",
            "error",
            f"{subject.build.label} compiles kernels at run time, and finds no {titles}.",
            consequence=f'It will stop with "{error}".',
            cures=subject.install(*absent),
        )


def ptx_version(subject: Subject) -> Iterator[Finding]:
    nvvm, newest = _own(subject, "nvvm") if subject.build.key == "numba" else None, subject.host.cuda
    if nvvm and newest and nvvm.cuda[:1] == newest[:1] and nvvm.cuda > newest:
        toolkit = f"{'cudatoolkit' if nvvm.cuda < (12,) else 'cuda-version'}={dotted(newest)}"
        yield Finding(
            "ptx-newer-than-driver",
            "error" if subject.build.is_plain_numba else "note",  # numba-cuda can link with nvJitLink instead
            f"{subject.build.label} hands the driver PTX from CUDA {dotted(nvvm.cuda)}, "
            f"and this one compiles up to {dotted(newest)}.",
            (describe_file(nvvm.path, subject.snapshot),),
            'Kernels will fail with "CUDA_ERROR_UNSUPPORTED_PTX_VERSION".',
            f"Upgrade the driver, or install CUDA {dotted(newest)}.",
            (InstallPackages("conda", (toolkit,)),) if nvvm.origin == "conda" else (),
        )
