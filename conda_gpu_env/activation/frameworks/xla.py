"""What XLA, the compiler inside TensorFlow and JAX, needs at run time, and what happens without it."""

from __future__ import annotations

from ..reading.versions import Version

_FAILURES = {
    "ptxas": 'will abort with "Failed to launch ptxas"',
    "libdevice": 'will stop with "libdevice not found at ./libdevice.10.bc"',
}
PARTS = tuple(_FAILURES)


def needs_ptxas(cuda: Version) -> bool:
    """Whether an XLA that is built for this CUDA needs ptxas. Before CUDA 11 it quietly lets the driver compile."""
    return cuda >= (11,)


def failure_without(part: str, always_compiles: bool, program: str = "training") -> str:
    """A clause that says what happens without ptxas or libdevice. `program` names what fails if all programs do."""
    what_fails = program if always_compiles else "a function compiled with jit_compile"
    return f"{what_fails} {_FAILURES[part]}"
