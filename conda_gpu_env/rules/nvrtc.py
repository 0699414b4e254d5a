"""PyTorch's run-time kernels on a GPU that its NVRTC, NVIDIA's run-time compiler, does not know."""

from __future__ import annotations

from ..activation.reading.versions import dotted, numbers
from ..findings import Finding
from ..table import Table
from ..table.fit import ptxas_knows
from .build import GpuBuild
from .machine import Machine

# With these CUDAs, earlier releases hand NVRTC the GPU's own capability (pytorch/pytorch issue 87595).
_FIRST_TORCH_TO_FALL_BACK = (1, 13)
_FIRST_CUDA_WITHOUT_A_FALLBACK = (11, 1)


def nvrtc_too_old(table: Table, build: GpuBuild, machine: Machine) -> Finding | None:
    """The warning for a build whose compiled kernels run on a GPU, and whose run-time kernels don't."""
    if build.framework != "torch" or numbers(build.version) >= _FIRST_TORCH_TO_FALL_BACK:
        return None
    if build.cuda < _FIRST_CUDA_WITHOUT_A_FALLBACK:
        return None
    for name, capability in reversed(machine.gpus):
        first = table.first_cuda_for(capability)
        if first and first > build.cuda and ptxas_knows(table, build.cuda, capability) is False:
            return Finding(
                "gpu-too-new",
                "warning",
                f"{build.label} compiles some kernels at run time with the NVRTC of {build.cuda_name}, "
                f"which does not know {name}.",
                consequence='Those kernels, as in TorchScript, will fail with "invalid value for --gpu-architecture".',
                remedy=f"Move to PyTorch {dotted(_FIRST_TORCH_TO_FALL_BACK)} or later.",
            )
    return None
