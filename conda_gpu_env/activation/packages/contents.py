"""What one Python distribution holds: its modules, its binaries, and the NVIDIA libraries that those ask for."""

from __future__ import annotations

import os
import re
from typing import NamedTuple

from ..nvidia.components import component_of
from ..reading.elf import constants, read_elf, symbol_names
from .environment import Distribution

_SONAME = re.compile(rb"lib(?:cu|nv|nccl|npp)[\w-]{0,40}\.so(?:\.\d{1,4}){0,3}")
_KERNEL_FILES = (".cu", ".cubin", ".fatbin", ".ptx")
_GPU_CLASSIFIER = "Classifier: Environment :: GPU :: NVIDIA CUDA"
# The driver, which a statically linked CUDA runtime opens too, and the CUDA half of PyTorch, which extensions link.
_OTHER_GPU_LIBRARIES = ("libcuda.so", "libtorch_cuda", "libc10_cuda")
_AUDITWHEEL_HASH = re.compile(r"-[0-9a-f]{8}(?=\.so)")
_BINARY = re.compile(r"\.so(\.\d+)*$|(^|/)bin/[^./]+$")


class Contents(NamedTuple):
    """Paths are relative to the distribution's site folder. Of one that conda installed, nothing more is read."""

    by_conda: bool = False
    modules: tuple[str, ...] = ()
    binaries: tuple[str, ...] = ()
    wanted: tuple[tuple[str, tuple[str, ...]], ...] = ()  # each binary that asks for NVIDIA's libraries, and for which
    uses_gpu: bool = False  # it has kernels, names any GPU library, its own copies too, or says so in its metadata


def read_contents(distribution: Distribution) -> Contents:
    if distribution.installed_by_conda():  # conda's builds have an RPATH to conda's libraries
        return Contents(by_conda=True)
    files = files_of(distribution)
    binaries = binaries_among(files)
    bundled = {os.path.basename(name) for name in binaries}
    wanted = []
    uses_gpu = any(name.endswith(_KERNEL_FILES) for name in files) or _GPU_CLASSIFIER in distribution.headers()
    for name in binaries:
        named = _libraries_named_by(f"{distribution.site}/{name}")
        uses_gpu = uses_gpu or any(map(_is_gpu_library, named))
        if sonames := set(filter(component_of, named)) - bundled:
            wanted.append((name, tuple(sorted(sonames))))
    tops = {name.partition("/")[0].partition(".")[0] for name in files if name.endswith((".py", ".so"))}
    modules = sorted(top for top in tops if top.isidentifier())
    return Contents(modules=tuple(modules), binaries=tuple(binaries), wanted=tuple(wanted), uses_gpu=uses_gpu)


def binaries_among(files: list[str]) -> list[str]:
    """The libraries and programs among these files, except NVIDIA's own."""
    return [name for name in files if _BINARY.search(name) and not name.startswith("nvidia/")]


def files_of(distribution: Distribution) -> list[str]:
    """The files that its RECORD lists; with no RECORD, those in the folder of its name."""
    recorded = [line.partition(",")[0] for line in distribution.record().splitlines()]
    if recorded:
        return recorded
    walk = os.walk(os.path.join(distribution.site, distribution.name.replace("-", "_")))
    return [os.path.relpath(f"{folder}/{name}", distribution.site) for folder, _, names in walk for name in names]


def _libraries_named_by(path: str) -> set[str]:
    """Those that it links, and NVIDIA's among those that it may open."""
    elf = read_elf(path)
    names = set(elf.needed)
    if not elf.problem and b"dlopen\0" in symbol_names(path, elf):
        names |= {name.decode() for name in _SONAME.findall(constants(path))}
    return names


def _is_gpu_library(soname: str) -> bool:
    return soname.startswith(_OTHER_GPU_LIBRARIES) or bool(component_of(_AUDITWHEEL_HASH.sub("", soname)))
