"""What one Python distribution holds: its modules, its binaries, and the NVIDIA libraries that those ask for."""

from __future__ import annotations

import os
import re
from typing import NamedTuple

from ..nvidia.components import component_of
from ..posix.libraries import library_name
from ..reading.elf import PIECE_SIZE, constants_in_pieces, has_kernels, read_elf, symbol_names
from .environment import Distribution

_SONAME = re.compile(rb"lib(?:cu|nv|nccl|npp)[\w-]{0,40}\.so(?:\.\d{1,4}){0,3}")
_LONGEST_SONAME = 80  # _SONAME matches nothing longer.
_KERNEL_FILES = (".cu", ".cubin", ".fatbin", ".ptx")
_GPU_CLASSIFIER = "Classifier: Environment :: GPU :: NVIDIA CUDA"
# A statically linked CUDA runtime still opens the driver. An extension of PyTorch must fit it, with or without CUDA.
TORCH_LIBRARIES = ("libtorch", "libc10")
_OTHER_GPU_LIBRARIES = (library_name("cuda"), *TORCH_LIBRARIES)
# auditwheel and PyTorch's builder add a hash to the name of each library that they copy into a wheel.
_HASH = re.compile(r"[-.][0-9a-f]{8}(?=\.so)")
# This matches the path of a shared library, or of a program in a bin folder.
_BINARY = re.compile(r"\.so(\.\d+)*$|(^|/)bin/[^./]+$")


class Contents(NamedTuple):
    """What a distribution holds, with paths relative to its site folder. If conda installed it, no more is read."""

    by_conda: bool = False
    modules: tuple[str, ...] = ()
    binaries: tuple[str, ...] = ()
    wanted: tuple[tuple[str, tuple[str, ...]], ...] = ()  # each binary that asks for NVIDIA's libraries, and for which
    uses_gpu: bool = False  # it has kernels, names a GPU library (even a bundled one), or its metadata says so


def read_contents(distribution: Distribution) -> Contents:
    """Read a distribution's list of files, and each of its binaries."""
    if distribution.installed_by_conda():  # conda's builds have an RPATH to conda's libraries.
        return Contents(by_conda=True)
    files = files_of(distribution)
    binaries = binaries_among(files)
    bundled = {os.path.basename(name) for name in binaries}
    wanted = []
    uses_gpu = any(name.endswith(_KERNEL_FILES) for name in files) or _GPU_CLASSIFIER in distribution.headers()
    for name in binaries:
        path = f"{distribution.site}/{name}"
        named = libraries_named_by(path)
        uses_gpu = uses_gpu or any(map(_is_gpu_library, named)) or has_kernels(path)
        if sonames := set(filter(component_of, named)) - bundled:
            wanted.append((name, tuple(sorted(sonames))))
    return Contents(
        modules=_top_level_modules(files), binaries=tuple(binaries), wanted=tuple(wanted), uses_gpu=uses_gpu
    )


def _top_level_modules(files: list[str]) -> tuple[str, ...]:
    """The names by which Python imports these files' packages and modules."""
    top_entries = {name.partition("/")[0] for name in files if name.endswith((".py", ".so"))}
    names = {entry.partition(".")[0] for entry in top_entries}
    return tuple(sorted(filter(str.isidentifier, names)))


def binaries_among(files: list[str]) -> list[str]:
    """The libraries and programs among these files, except NVIDIA's own."""
    return [name for name in files if _BINARY.search(name) and not name.startswith("nvidia/")]


def files_of(distribution: Distribution) -> list[str]:
    """The files that the distribution's RECORD lists. With no RECORD, those in the folder of its name."""
    recorded = [line.partition(",")[0] for line in distribution.record().splitlines()]
    if recorded:
        return recorded
    walk = os.walk(os.path.join(distribution.site, distribution.name.replace("-", "_")))
    return [os.path.relpath(f"{folder}/{name}", distribution.site) for folder, _, names in walk for name in names]


def libraries_named_by(path: str) -> set[str]:
    """The libraries that a binary links, and those of NVIDIA's that it may open with dlopen."""
    elf = read_elf(path, versions=False)
    names = set(elf.needed)
    if not elf.problem and b"dlopen\0" in symbol_names(path, elf):
        names |= _sonames_among_constants(path)
    return names


def _sonames_among_constants(path: str) -> set[str]:
    """The names of NVIDIA's libraries in a binary's constants, which can run to many megabytes."""
    names = set()
    for piece in constants_in_pieces(path, overlap=_LONGEST_SONAME):
        if b".so" in piece:  # This is quicker than the pattern.
            # A name that starts in the overlap may be cut short here, and is whole in the next piece.
            names |= {found[0].decode() for found in _SONAME.finditer(piece) if found.start() < PIECE_SIZE}
    return names


def without_hash(name: str) -> str:
    """A library's own name, such as libcudnn.so.8 for a wheel's copy libcudnn-463fd6d5.so.8."""
    return _HASH.sub("", name)


def _is_gpu_library(soname: str) -> bool:
    return soname.startswith(_OTHER_GPU_LIBRARIES) or bool(component_of(without_hash(soname)))
