"""A file per framework. Each has `read(environment)`, which describes the installed build from its files."""

from __future__ import annotations

from ..packages.environment import Environment
from . import cupy, jax, numba, onnxruntime, tensorflow, torch
from .build import Build

_READERS = (tensorflow.read, jax.read, torch.read, cupy.read, onnxruntime.read, numba.read)


def read_builds(environment: Environment) -> list[Build]:
    builds = [build for build in (read(environment) for read in _READERS) if build]
    # Beside another GPU build the environment's CUDA is explained, and plain Numba is probably there for the CPU.
    several = sum(build.gpu for build in builds) > 1
    return [build for build in builds if not (several and build.is_plain_numba)]
