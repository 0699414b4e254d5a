"""The record of what happened when one framework was made to run."""

from __future__ import annotations

from typing import NamedTuple

# Each step's name, as probe.py and the JSON have it, with its title in a report. They run in this order.
STEPS = {
    "import": "import",
    "devices": "list of GPUs",
    "product": "matrix product",
    "convolution": "convolution",
    "compiled": "compiled function",
}
COMPUTING_STEPS = ("product", "convolution", "compiled")


class TrialStep(NamedTuple):
    """The outcome of one step."""

    name: str
    outcome: str  # passed, failed, crashed, timed-out, no-gpu, cpu-build, wrong-value or not-offered
    error: str = ""
    output: str = ""  # what was printed from the child's start to this step's end, less that of earlier failures


class Trial(NamedTuple):
    """One framework's run: the steps that it reached, and what it told of itself."""

    framework: str
    steps: tuple[TrialStep, ...]
    version: str = ""
    devices: tuple[str, ...] = ()
    libraries: tuple[str, ...] = ()  # the paths of NVIDIA's libraries that the process loaded

    @property
    def title(self) -> str:
        """The framework's key and version, such as "torch 2.5.1"."""
        return f"{self.framework} {self.version}".rstrip()

    @property
    def passed_every_step(self) -> bool:
        """Whether no step failed, and none was left out."""
        return [step.outcome for step in self.steps] == ["passed"] * len(STEPS)
