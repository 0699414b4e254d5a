"""What happened when one framework was asked."""

from __future__ import annotations

from typing import NamedTuple

STEPS = {
    "import": "import",
    "devices": "list of GPUs",
    "product": "matrix product",
    "convolution": "convolution",
    "compiled": "compiled function",
}
COMPUTING_STEPS = tuple(STEPS)[2:]


class TrialStep(NamedTuple):
    name: str
    outcome: str  # passed, failed, crashed, timed-out, no-gpu, cpu-build, wrong-value or not-offered
    error: str = ""
    output: str = ""  # what was printed from the child's start to this step's end, less that of earlier failures


class Trial(NamedTuple):
    framework: str
    steps: tuple[TrialStep, ...]
    version: str = ""
    devices: tuple[str, ...] = ()
    libraries: tuple[str, ...] = ()  # NVIDIA's, as the kernel lists them for the process

    @property
    def title(self) -> str:
        return f"{self.framework} {self.version}".rstrip()
