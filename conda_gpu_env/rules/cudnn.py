"""Which releases of cuDNN serve a build on a machine."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from ..activation.reading.versions import Version, dotted
from ..findings import Finding
from ..table import Table
from .build import GpuBuild
from .host_fit import for_one_gpu_of_several
from .machine import Machine


def cudnn_specifier(floor: Version, refused: Iterable[Version] = (), cap: Version = ()) -> str:
    """The releases from a floor to the end of its major, or to a lower cap, as pip and conda write a range."""
    clauses = [f">={dotted(floor)}", f"<{dotted(cap or (floor[0] + 1,))}"]
    clauses += [f"!={dotted(version)}.*" for version in refused]
    return ",".join(clauses)


def wanted_cudnn(floor: Version) -> str:
    """The releases that a floor allows, in words: "cuDNN 8.1 or a later 8"."""
    if len(floor) < 2:
        return f"cuDNN {dotted(floor)}"
    return f"cuDNN {dotted(floor[:2])} or a later {floor[0]}"


def first_cudnn_without_gpus(table: Table, machine: Machine) -> Version:
    """The first cuDNN that has dropped the machine's oldest GPU; empty if none has."""
    if not machine.gpus:
        return ()
    return table.cudnn_cap(min(machine.capabilities)) or ()


def floor_on_several_gpus(
    table: Table, framework: str, version: str, machine: Machine, has_cublas_from: Callable[[Version], bool]
) -> Version:
    """The higher floor that some releases have where they see several GPUs beside a recent cuBLAS; else empty."""
    row = table.on_several_gpus(framework, version) if machine.several_gpus else None
    if row and has_cublas_from(row.first_cublas):
        return row.min_cudnn
    return ()


def judge_cudnn(
    table: Table, build: GpuBuild, cudnn: Version, machine: Machine, several_gpus_floor: Version = ()
) -> Finding | None:
    """The finding for a release of cuDNN that the build refuses, or that has dropped one of the machine's GPUs."""
    loading = f"{build.label} would load cuDNN {dotted(cudnn[:3])}"
    if why := _why_refused(build, cudnn):
        return Finding(
            "cudnn-version-mismatch",
            "error",
            f"{loading}, and {why}.",
            consequence='It will stop with "Loaded runtime CuDNN library", or with "DNN library is not found".',
        )
    if cudnn < several_gpus_floor:
        return Finding(
            "cudnn-version-mismatch",
            "error",
            f"{loading}. On several GPUs, beside this cuBLAS, it needs {dotted(several_gpus_floor)} or later.",
            consequence="It will refuse to start on the GPUs, because some products of matrices would be wrong.",
        )
    return dropped_gpu(table, build, cudnn, machine)


def _why_refused(build: GpuBuild, cudnn: Version) -> str:
    """The end of a sentence that says why the build won't take this release; empty if it will.

    The minor decides, and not the patch, as in XLA and PyTorch.
    """
    if any(cudnn[: len(refused)] == refused for refused in build.refused_cudnn):
        return "refuses that release"
    if build.cudnn and (cudnn[0] != build.cudnn[0] or (*cudnn, 0)[:2] < build.cudnn[:2]):
        return f"needs {wanted_cudnn(build.cudnn).removeprefix('cuDNN ')}"
    return ""


def dropped_gpu(table: Table, build: GpuBuild, cudnn: Version, machine: Machine) -> Finding | None:
    """The finding for the machine's oldest GPU, if this release of cuDNN no longer serves it."""
    least = table.cudnn_min_capability(cudnn)
    dropped = [name for name, capability in machine.gpus if least and capability < least]
    if not dropped:
        return None
    finding = Finding(
        "gpu-too-old",
        "error",
        f"{build.label} would load cuDNN {dotted(cudnn[:3])}, which has dropped {dropped[0]}.",
        consequence="Convolutions will fail.",
    )
    return finding if len(dropped) == len(machine.gpus) else for_one_gpu_of_several(finding)
