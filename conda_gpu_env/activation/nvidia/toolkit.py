"""What one CUDA toolkit's folder holds, and which release it is."""

from __future__ import annotations

import os
import re
from typing import NamedTuple

from ..cache.inputs import Inputs
from ..posix.libraries import is_version_of, multiarch_name
from ..reading.files import list_folder, read_text
from ..reading.versions import Version, cuda_from_number, numbers, same_series
from .components import fullest_version
from .copies import target_folders

_HEADER_LIMIT = 1 << 16
_VERSION_FILE_LIMIT = 4096
_DOTS_IN_A_FULL_NAME = 4  # as in libcudart.so.12.4.127


class Toolkit(NamedTuple):
    """A CUDA toolkit, such as the one in /usr/local/cuda."""

    root: str
    version: Version
    libraries: str  # the folder with libcudart, if any
    compiler: bool
    xla_root: str  # the folder with nvvm/libdevice, if any

    def fits(self, cuda: Version) -> bool:
        """Whether it has the libraries that a program built for this CUDA asks for."""
        return bool(self.version) and same_series(self.version, cuda)


def has_libdevice(root: str, inputs: Inputs) -> bool:
    """Whether XLA would find libdevice if it were given this folder."""
    return inputs.exists(f"{root}/nvvm/libdevice/libdevice.10.bc")


def read_toolkit(root: str, inputs: Inputs) -> Toolkit | None:
    """The toolkit in an existing folder, or None if that has neither a CUDA version nor a compiler."""
    libraries = _runtime_folder(root)
    header_version = _header_version(root)
    version = header_version or _stated_version(root) or _runtime_version(libraries)
    _watch_release(root, libraries, inputs)
    has_compiler = inputs.exists(f"{root}/bin/nvcc")
    if not version and not has_compiler:
        return None
    if has_compiler and os.path.isdir(f"{root}/conda-meta"):  # conda ships nvcc apart from its headers.
        has_compiler = bool(header_version)
    # Debian spreads its toolkit over /usr, and keeps libdevice in /usr/lib/cuda.
    xla_root = next((folder for folder in (root, f"{root}/lib/cuda") if has_libdevice(folder, inputs)), "")
    return Toolkit(root, version, libraries=libraries, compiler=has_compiler, xla_root=xla_root)


def _watch_release(root: str, libraries: str, inputs: Inputs) -> None:
    """Add the inputs that change if another release is put in this folder.

    The runtime's full name does that on every node. Without one, only a time can.
    """
    longest_name = max(_runtime_names(libraries), key=len, default="")
    if longest_name.count(".") >= _DOTS_IN_A_FULL_NAME:
        inputs.exists(f"{libraries}/{longest_name}")
    else:
        inputs.watch(root)
        inputs.watch(libraries or root)


def _runtime_folder(root: str) -> str:
    """The toolkit's folder that holds libcudart. It is empty if none does."""
    folders = [f"{root}/lib64", f"{root}/lib/{multiarch_name()}"]
    folders += [f"{target}/lib" for target in (*target_folders(root), root)]
    with_runtime = [folder for folder in folders if _runtime_version(folder)]
    return with_runtime[0] if with_runtime else ""


def _runtime_names(folder: str) -> list[str]:
    return [name for name in list_folder(folder) if is_version_of(name, "cudart")]


def _runtime_version(folder: str) -> Version:
    return fullest_version(_runtime_names(folder))[:2]


def _header_version(root: str) -> Version:
    """The version in the toolkit's cuda.h, which writes 12.4 as 12040."""
    for folder in (root, *target_folders(root)):
        header = read_text(f"{folder}/include/cuda.h", _HEADER_LIMIT)
        if found := re.search(r"#define\s+CUDA_VERSION\s+(\d{4,5})\b", header):
            return cuda_from_number(int(found[1]))
    return ()


def _stated_version(root: str) -> Version:
    """The version in the toolkit's version file, or else in the name of its folder."""
    text = read_text(f"{root}/version.json", _VERSION_FILE_LIMIT)
    text = text or read_text(f"{root}/version.txt", _VERSION_FILE_LIMIT)
    found = re.search(r"\d+\.\d+", text) or re.search(r"(?<=/cuda-)\d+\.\d+$", os.path.realpath(root))
    return numbers(found[0]) if found else ()
