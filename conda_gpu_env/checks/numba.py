"""Checks Numba's compiler. Numba looks for NVVM and libdevice by itself, and hands the PTX to the driver."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from ..activation.nvidia.components import COMPONENTS
from ..activation.nvidia.copy import Copy
from ..activation.posix.libraries import library_name
from ..activation.reading.versions import dotted
from ..cures import InstallPackages
from ..findings import Finding
from ..resolve.compiler import LIBDEVICE
from ..resolve.resolution import describe_file
from .subject import Subject

# Each part of the compiler, with the places in a toolkit where it may be.
_PLACES_IN_TOOLKIT = {
    "nvvm": (f"nvvm/lib64/{library_name('nvvm')}", f"nvvm/lib64/{library_name('nvvm', 4)}"),
    "libdevice": (LIBDEVICE,),
}
_FIRST_CUDA_WITHOUT_CUDATOOLKIT = (12,)  # From then on, conda's cuda-version chooses the release.


def compiler_parts(subject: Subject) -> Iterator[Finding]:
    """NVVM or libdevice, where Numba would not find it."""
    if subject.build.key != "numba":
        return
    unfound = _unfound_parts(subject, subject.snapshot.variables)
    if not unfound:
        return
    unfound_with_hooks = _unfound_parts(subject, subject.snapshot.hooked)
    to_install = [part for part in unfound_with_hooks if not _own_copy(subject, part)]
    titles = " or ".join(COMPONENTS[part].title for part in unfound)
    error = "libNVVM cannot be found" if "nvvm" in unfound else "Missing libdevice file"
    yield Finding(
        id="library-missing" if "nvvm" in unfound else "libdevice-not-found",
        severity="error",
        summary=f"{subject.build.label} compiles kernels at run time, and finds no {titles}.",
        consequence=f'It will stop with "{error}".',
        cures=subject.install(*to_install),
    )


def _unfound_parts(subject: Subject, variables: Mapping[str, str]) -> list[str]:
    """The parts that Numba would not find. It takes both from the environment if that has NVVM, else from a toolkit."""
    if _own_copy(subject, "nvvm"):
        return [] if _own_copy(subject, "libdevice") else ["libdevice"]
    snapshot = subject.snapshot
    home = variables.get("CUDA_HOME") or variables.get("CUDA_PATH") or snapshot.preview.inputs.system("/usr/local/cuda")
    unfound = []
    for part, places in _PLACES_IN_TOOLKIT.items():
        if not any(snapshot.disk.exists(f"{home}/{place}") for place in places):
            unfound.append(part)
    return unfound


def _own_copy(subject: Subject, component: str) -> Copy | None:
    """The environment's copy of a component, if Numba finds it with no variable set."""
    return next(filter(subject.build.finds, subject.copies_of(component)), None)


def ptx_version(subject: Subject) -> Iterator[Finding]:
    """An NVVM that writes PTX of a later minor release than the driver compiles."""
    build = subject.build
    if build.key != "numba":
        return
    nvvm = _own_copy(subject, "nvvm")
    driver_cuda = subject.host.cuda
    if not nvvm or not driver_cuda:
        return
    if nvvm.cuda[:1] != driver_cuda[:1] or nvvm.cuda <= driver_cuda:  # Another major is the driver check's to report.
        return

    package = "cudatoolkit" if nvvm.cuda < _FIRST_CUDA_WITHOUT_CUDATOOLKIT else "cuda-version"
    downgrade = InstallPackages("conda", (f"{package}={dotted(driver_cuda)}",))
    yield Finding(
        id="ptx-newer-than-driver",
        severity="error" if build.is_plain_numba else "note",  # numba-cuda can link with nvJitLink instead.
        summary=f"{build.label} hands the driver PTX from CUDA {dotted(nvvm.cuda)}, "
        f"and this driver compiles PTX only up to CUDA {dotted(driver_cuda)}.",
        evidence=(describe_file(nvvm.path, subject.snapshot),),
        consequence='Kernels will fail with "CUDA_ERROR_UNSUPPORTED_PTX_VERSION".',
        remedy=f"Upgrade the driver, or install CUDA {dotted(driver_cuda)}.",
        cures=(downgrade,) if nvvm.origin == "conda" else (),
    )
