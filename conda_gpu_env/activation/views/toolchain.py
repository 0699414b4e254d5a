"""The part of a view that makes it a toolkit to compile with: nvcc, its profile, and what the linker needs.

nvcc takes its headers and libraries from the folder that the file nvcc.profile beside it names, and CMake asks nvcc for
that folder. Neither conda's folder nor a wheel's holds all that the environment has, so the view brings a profile of
its own.
"""

from __future__ import annotations

import os
from collections.abc import Iterator

from ..nvidia.copies import target_folders
from ..nvidia.copy import Copy
from ..posix.libraries import library_name
from ..reading.files import list_folder

Link = tuple[str, str]  # a path in the view, and its target

NVCC_LINK = "libexec/nvcc"
STUBS = "lib64/stubs"  # The loader does not search the folders beneath lib64, so these are for the linker alone.
DRIVER_STUB = f"{STUBS}/{library_name('cuda')}"
# nvcc looks for its profile beside the path that it was started by, so the script must not follow the last link.
NVCC_SCRIPT = b"""#!/bin/sh
here=$(readlink -f "$0")
exec "${here%/bin/nvcc}/libexec/nvcc" "$@"
"""
# The programs and libdevice are nvcc's own, under libexec/, because the view's ptxas and libdevice are chosen for XLA.
_PROFILE = b"""TOP = $(_HERE_)/..
CICC_PATH = $(_HERE_)/nvvm/bin
NVVMIR_LIBRARY_DIR = $(_HERE_)/nvvm/libdevice
PATH += $(CICC_PATH):$(_HERE_)/bin:
INCLUDES += "-I$(TOP)/include" $(_SPACE_)
LIBRARIES =+ $(_SPACE_) "-L$(TOP)/lib64/stubs" "-L$(TOP)/lib64" "-L$(_HERE_)/lib/stubs" "-L$(_HERE_)/lib"
"""
# From CUDA 13 on, the headers of Thrust and CUB are in a folder of their own.
_PROFILE_FOR_CCCL = b"""SYSTEM_INCLUDES += "-isystem" "$(TOP)/include/cccl" $(_SPACE_)
"""
_DEVICE_QUERY = "__nvcc_device_query"  # For -arch=native, nvcc starts this program from its own folder.
_NVML_NOTE = b"JAX's build refuses a CUDA root that has no folder of this name. NVML's header is in ../include.\n"


def compiler_files(has_cccl_folder: bool) -> dict[str, bytes]:
    """The files that a view with a compiler holds besides links and the script, by path."""
    profile = _PROFILE + _PROFILE_FOR_CCCL if has_cccl_folder else _PROFILE
    return {"libexec/nvcc.profile": profile, "nvml/README": _NVML_NOTE}


def compiler_links(nvcc: Copy) -> Iterator[Link]:
    """The links to nvcc and to its parts."""
    yield NVCC_LINK, nvcc.path
    yield "libexec/bin", nvcc.folder
    if os.path.isfile(f"{nvcc.folder}/{_DEVICE_QUERY}"):
        yield f"libexec/{_DEVICE_QUERY}", f"{nvcc.folder}/{_DEVICE_QUERY}"
    own_libraries = _library_folders(nvcc.root)
    folders = [
        ("libexec/nvvm", f"{nvcc.root}/nvvm"),
        ("libexec/crt", f"{nvcc.folder}/crt"),
        ("bin/crt", f"{nvcc.folder}/crt"),
        ("nvvm/bin", f"{nvcc.root}/nvvm/bin"),
        ("nvvm/include", f"{nvcc.root}/nvvm/include"),
        *(("libexec/lib", folder) for folder in own_libraries),
        *(("lib64/cmake", f"{folder}/cmake") for folder in own_libraries if os.path.isdir(f"{folder}/cmake/cub")),
    ]
    yield from ((path, target) for path, target in folders if os.path.isdir(target))


def stub_links(nvcc: Copy, conda_prefix: str) -> Iterator[Link]:
    """The links to the stubs, which are for linking only. NVIDIA's wheels have no stub of the driver, but conda has."""
    for folder in (*_library_folders(nvcc.root), *_library_folders(conda_prefix)):
        for name in list_folder(f"{folder}/stubs"):
            yield f"{STUBS}/{name}", f"{folder}/stubs/{name}"


def _library_folders(root: str) -> list[str]:
    return [f"{folder}/lib" for folder in (*target_folders(root), root)] + [f"{root}/lib64"]


def twins_in_lib(links: dict[str, str]) -> list[Link]:
    """A second link under lib/ for each under lib64/. JAX's build wants the layout of NVIDIA's archives."""
    return [(path.replace("lib64/", "lib/", 1), target) for path, target in links.items() if path.startswith("lib64/")]
