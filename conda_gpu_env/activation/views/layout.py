"""The view's layout: links shaped like /usr/local/cuda, to the selected files and nothing else."""

from __future__ import annotations

import os
import re
import zlib
from typing import NamedTuple

from ..nvidia.components import COMPONENTS, parse_library
from ..nvidia.copies import Copy, target_folders
from ..posix.libraries import is_standard_build, library_name
from ..reading.files import is_within, list_folder
from .alias import alias_library
from .selection import Selection

FORMAT = 2
NVCC_LINK = "libexec/nvcc"
# nvcc finds its parts from the path that it was started by, so a link won't do.
NVCC_SCRIPT = b"""#!/bin/sh
here=$(readlink -f "$0")
exec "$(readlink -f "${here%/*}/../libexec/nvcc")" "$@"
"""
# conda's include/ is shared with every other package.
_CUDA_HEADER = re.compile(
    r"cu(da|b$|blas|dnn|dss|fft|rand|solver|sparse|pti|file|tensor|Complex)|nv($|[A-Z]|rtc|tx|blas|jpeg|ml|vm|functional)"
    r"|nccl|npp|crt$|cccl$|thrust$|cooperative_groups|fatbinary|sm_\d|mma\.h|(builtin|library)_types|common_functions"
    r"|(device|driver|host|surface|texture|vector)_[a-z_]+\.h|math_(constants|functions)|channel_descriptor"
)
_STATIC_LIBRARY = re.compile(r"lib(cudadevrt|culibos|(cu|nv|npp)\w+_static\w*)\.a")


class View(NamedTuple):
    links: dict[str, str]  # a path in the view, to the file or folder that it stands for
    name: str  # the same wherever the environment is moved, and different whenever the links are

    @property
    def has_libraries(self) -> bool:
        return any(path.startswith("lib64/") for path in self.links)

    @property
    def has_libdevice(self) -> bool:
        return any(path.startswith("nvvm/libdevice/") for path in self.links)

    @property
    def has_compiler(self) -> bool:
        return NVCC_LINK in self.links

    @property
    def files(self) -> dict[str, bytes]:
        """What it holds besides links: a script that starts nvcc, and an alias for each main library's plain name."""
        files = {"bin/nvcc": NVCC_SCRIPT} if self.has_compiler else {}
        for name in (library_name(component.lead) for component in COMPONENTS.values()):
            if f"lib64/{name}" in self.links:
                files[alias_path(name)] = alias_library(name, "$ORIGIN/../lib64")
        return files


def alias_path(name: str) -> str:
    return f"aliases/{name}.alias"


def lay_out(selection: Selection, prefix: str) -> View:
    links: dict[str, str] = {}
    for copy in selection.copies:
        for path, target in _links(copy):
            links.setdefault(path, target)
    for copy in selection.libraries:
        for path, target in _linker_names(copy):
            links.setdefault(path, target)
    nvcc = selection.get("nvcc")
    whole = nvcc is not None and "include/cuda_runtime.h" in dict(_extras(nvcc)) and "lib64/libcudart.so" in links
    # Headers come first from the compiler's own toolkit, then from each library's package.
    sources = [nvcc] if nvcc and whole else []
    sources += sorted(selection.libraries, key=lambda copy: _in_toolkit(copy))
    for copy in {(copy.root, _in_toolkit(copy) or copy.component): copy for copy in sources}.values():
        for path, target in _extras(copy):
            links.setdefault(path, target)
    if nvcc and whole:
        links[NVCC_LINK] = nvcc.path
    portable = (
        (path, target[len(prefix) :] if is_within(target, prefix) else target) for path, target in links.items()
    )
    listing = os.fsencode(repr(sorted(portable)))
    return View(links, f"v{FORMAT}-{zlib.crc32(listing):08x}{zlib.adler32(listing):08x}")


def _in_toolkit(copy: Copy) -> bool:
    return copy.component not in COMPONENTS or COMPONENTS[copy.component].in_toolkit


def _links(copy: Copy) -> list[tuple[str, str]]:
    places = {"libdevice": ["nvvm/libdevice"], "ptxas": ["bin"], "nvcc": [], "nvvm": ["nvvm/lib64", "lib64"]}
    folders = places.get(copy.component, ["lib64"])
    return [(f"{folder}/{name}", f"{copy.folder}/{name}") for folder in folders for name in copy.names]


def _linker_names(copy: Copy) -> list[tuple[str, str]]:
    """Wheels have no libcudart.so, which the linker needs, nor the libnvrtc.so that cuDNN 8 opens."""
    named = ((name, parse_library(name)) for name in copy.names if is_standard_build(name))
    return [(f"lib64/{library_name(library.stem)}", f"{copy.folder}/{name}") for name, library in named if library]


def _extras(copy: Copy) -> list[tuple[str, str]]:
    """Headers, static libraries and NVVM's tools. Only top-level entries: nvcc 13 fails on headers linked singly."""
    if copy.origin == "bundled":
        return []
    shared = copy.origin == "conda"
    own_headers = "" if _in_toolkit(copy) or not shared else copy.component
    extras = []
    for root in (*target_folders(copy.root), copy.root):
        for name in list_folder(f"{root}/include"):
            ours = _CUDA_HEADER.match(name) if shared and root == copy.root else not name.startswith("__")
            if (
                ours
                and name.lower().startswith(own_headers)
                and (own_headers or not name.startswith("cudnn") or not shared)
            ):
                extras.append((f"include/{name}", f"{root}/include/{name}"))
        if not own_headers:
            static = filter(_STATIC_LIBRARY.fullmatch, list_folder(f"{root}/lib"))
            extras += [(f"lib64/{name}", f"{root}/lib/{name}") for name in static]
    if copy.component == "nvcc":
        tools = (f"nvvm/{name}" for name in ("bin", "include"))
        extras += [(path, f"{copy.root}/{path}") for path in tools if os.path.isdir(f"{copy.root}/{path}")]
    return extras
