"""Which builds need ptxas, NVIDIA's assembler, at run time, and which of its releases will do."""

from __future__ import annotations

from ..activation.frameworks import FRAMEWORKS, xla
from ..activation.reading.versions import Version, dotted
from ..findings import Finding, Severity
from ..table import Table
from ..table.fit import ptxas_knows
from .build import GpuBuild
from .machine import Machine


def needs_ptxas(framework: str, cuda: Version) -> bool:
    """Whether a build of this framework for this CUDA runs ptxas."""
    return FRAMEWORKS[framework].uses_xla and xla.needs_ptxas(cuda)


def compiler_severity(build: GpuBuild) -> Severity:
    """How bad a fault of XLA's compiler is: an error if ordinary programs compile, else a warning."""
    return "error" if _always_compiles(build) else "warning"


def consequence_without(part: str, build: GpuBuild) -> str:
    """A sentence that says what will happen without ptxas or libdevice."""
    clause = xla.failure_without(part, _always_compiles(build))
    return f"{clause[0].upper()}{clause[1:]}."


def _always_compiles(build: GpuBuild) -> bool:
    return FRAMEWORKS[build.framework].always_compiles(build.version)


def ptxas_missing(build: GpuBuild, why: str = "there is none") -> Finding:
    """The finding for a build that needs ptxas and gets none. `why` ends the summary."""
    return Finding(
        "ptxas-missing",
        compiler_severity(build),
        f"{build.label} compiles GPU code at run time with ptxas, and {why}.",
        consequence=consequence_without("ptxas", build),
    )


def ptxas_too_old(table: Table, build: GpuBuild, ptxas: Version, machine: Machine) -> Finding | None:
    """The finding for a release of ptxas that is older than the build's CUDA major, or than one of the GPUs."""
    why = _why_too_old(table, build, ptxas, machine)
    if not why:
        return None
    return Finding(
        "ptxas-too-old",
        compiler_severity(build),
        f"{build.label} would use ptxas {dotted(ptxas)}, which {why}.",
        consequence="Compiling will fail, or fall back on the driver and fail there.",
    )


def _why_too_old(table: Table, build: GpuBuild, ptxas: Version, machine: Machine) -> str:
    if len(ptxas) < 2:  # its release is not known
        return ""
    if ptxas[0] < build.cuda[0]:
        return f"can't read the PTX of CUDA {build.cuda[0]}"
    cuda = (ptxas[0], ptxas[1])
    for name, capability in reversed(machine.gpus):
        came_later = (table.first_cuda_for(capability) or cuda) > cuda
        if came_later and ptxas_knows(table, cuda, capability) is False:
            return f"does not know {name}"
    return ""
