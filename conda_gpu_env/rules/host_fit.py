"""Whether a build runs on a machine's driver and on its GPUs."""

from __future__ import annotations

from collections.abc import Iterable

from ..activation.reading.versions import dotted
from ..findings import Finding
from ..table import Architectures, Table
from ..table.fit import driver_floor, gpu_fit, is_jetson, why_driver_is_too_old
from ..table.versions import Pair
from .build import GpuBuild
from .machine import Machine

SPARE_THAT_GPU = "Leave that GPU out of CUDA_VISIBLE_DEVICES. The others are served."


def host_fit(table: Table, build: GpuBuild, machine: Machine) -> list[Finding]:
    """What stops the build on this machine. A GPU comes before the driver, because a new driver would not help it."""
    findings = []
    for name, capability in machine.gpus:
        if finding := missing_kernels(table, build, name, capability):
            findings.append(finding)
    if not findings or len(findings) < len(machine.gpus):
        if too_old := driver_too_old(table, build, machine):
            return [too_old]
        for name, capability in machine.gpus:
            if finding := ptx_too_new(table, build, machine, name, capability):
                findings.append(finding)
    if len(findings) < len(machine.gpus):
        return [for_one_gpu_of_several(finding) for finding in findings]
    return findings


def for_one_gpu_of_several(finding: Finding) -> Finding:
    """The finding as a warning. The small card that drives the screen is no reason to change a framework."""
    return finding._replace(severity="warning", remedy=SPARE_THAT_GPU)


def repeats(finding: Finding, host_findings: Iterable[Finding]) -> bool:
    """Whether one of `host_fit`'s findings has already said this, at least as gravely. cuDNN can drop the same GPU."""
    namesakes = (earlier for earlier in host_findings if earlier.id == finding.id)
    return any(earlier.severity == "error" or finding.severity != "error" for earlier in namesakes)


def driver_too_old(table: Table, build: GpuBuild, machine: Machine) -> Finding | None:
    """The finding for a driver that can't run the build's CUDA."""
    why = why_driver_is_too_old(table, build.cuda, machine.driver, machine.driver_cuda, machine.windows)
    if not why:
        return None
    needed = needed_driver(table, build.cuda, machine)
    return Finding(
        "driver-too-old",
        "error",
        f"{build.label} is built for {build.cuda_name}, which {why}.",
        consequence=f"It will list no GPU. The driver must become {needed}, or the build must change.",
        remedy=f"Upgrade the NVIDIA driver to {needed}.",
    )


def needed_driver(table: Table, cuda: Pair, machine: Machine) -> str:
    """The driver to upgrade to, in words. A Jetson's driver has no version of its own."""
    if machine.driver:
        return f"{driver_floor(table, cuda, machine.windows)} or later"
    return f"one for CUDA {cuda[0]}"


def missing_kernels(table: Table, build: GpuBuild, gpu: str, capability: Pair) -> Finding | None:
    """The finding for a GPU that none of the build's binaries or PTX can run on. `gpu` is its name in messages."""
    fit = gpu_fit(table, build.cuda, build.architectures, capability)
    if fit not in ("gpu-too-new", "gpu-too-old"):
        return None
    served = build.architectures.machine_code or build.architectures.ptx or table.ptxas_targets(build.cuda)
    summary = (
        f"{build.label}, built for {build.cuda_name}, has kernels for capabilities {dotted(served[0])} to "
        f"{dotted(served[-1])}, and none that runs on {gpu}"
    )
    if is_jetson(capability):
        summary += ", because a Jetson needs its own"
    return Finding(
        fit,
        "error",
        f"{summary}.",
        evidence=(f"it has kernels for capabilities {' '.join(map(dotted, served))}",),
        consequence='It will ignore that GPU, or stop with "no kernel image is available" or "CUDA_ERROR_INVALID_PTX".',
    )


def ptx_too_new(table: Table, build: GpuBuild, machine: Machine, gpu: str, capability: Pair) -> Finding | None:
    """The finding for a GPU that only the build's PTX could run on, where the driver can't compile that PTX."""
    if gpu_fit(table, build.cuda, build.architectures, capability, machine.driver_cuda) != "ptx-newer-than-driver":
        return None
    driver = f"driver {machine.driver}" if machine.driver else "the driver"
    return Finding(
        "ptx-newer-than-driver",
        "error",
        f"{build.label} has only CUDA {dotted(build.cuda)} PTX for {gpu}, "
        f"and {driver} compiles PTX up to CUDA {dotted(machine.driver_cuda or ())}.",
        consequence='Its first kernel will fail with "CUDA_ERROR_UNSUPPORTED_PTX_VERSION".',
    )


def is_gpu_too_old(table: Table, architectures: Architectures, capability: Pair) -> bool:
    """Whether a GPU that an unknown build refused is too old for it, as opposed to too new.

    Where the build's architectures are unknown too, a GPU that today's CUDA has dropped counts as too old.
    """
    return gpu_fit(table, max(table.cuda_releases), architectures, capability) == "gpu-too-old"


def cudas_for_gpu(table: Table, capability: Pair) -> str:
    """A sentence that says which releases of CUDA know a GPU."""
    knowing = [cuda for cuda in table.cuda_releases if capability in table.ptxas_targets(cuda)]
    if not knowing:
        return f"The compute capability is {dotted(capability)}."
    if knowing[-1] == max(table.cuda_releases):
        return f"Compute capability {dotted(capability)} came with CUDA {dotted(knowing[0])}."
    return f"The last CUDA for compute capability {dotted(capability)} is {dotted(knowing[-1])}."


def limits_of_driver(table: Table, driver_cuda: Pair) -> str:
    """A sentence that says which CUDA a driver is for, and which driver the next major needs."""
    sentence = f"This driver's CUDA is {dotted(driver_cuda)}"
    next_major = driver_cuda[0] + 1
    if floor := driver_floor(table, (next_major, 0)):
        sentence += f"; CUDA {next_major} needs driver {floor} or later"
    return f"{sentence}."
