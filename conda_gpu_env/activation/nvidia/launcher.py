"""The script that `fix --build` adds as bin/nvcc, where the compiler is in a wheel or in a toolkit off PATH.

Activation can't put another folder on PATH, because conda would keep it there in the next environment.
"""

from __future__ import annotations

from ..reading.files import read_bytes

_HEAD = b"#!/bin/sh\n# Added by gpu-env fix --build."
LAUNCHER = (
    _HEAD
    + b""" It starts the nvcc of the toolkit in CUDA_HOME, and may be deleted.
nvcc=${CUDA_HOME-}/bin/nvcc
if [ -z "${CUDA_HOME-}" ] || [ ! -x "$nvcc" ] || [ "$nvcc" -ef "$0" ]; then
    echo "$0: CUDA_HOME names no CUDA toolkit. Activate the environment first." >&2
    exit 127
fi
exec "$nvcc" "$@"
"""
)


def is_launcher(path: str) -> bool:
    """Whether the file is that script, and so no compiler."""
    return read_bytes(path, len(_HEAD)) == _HEAD
