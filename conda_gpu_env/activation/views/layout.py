"""The view's layout: links shaped like /usr/local/cuda, to the selected files and nothing else."""

from __future__ import annotations

import os
import re
import zlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ..nvidia.components import COMPONENTS, PLAIN_NAMES, parse_library
from ..nvidia.copies import target_folders
from ..nvidia.copy import Copy
from ..posix.libraries import is_standard_build, library_name
from ..reading.files import is_within, list_folder
from .alias import alias_library
from .selection import Selection
from .toolchain import NVCC_LINK, NVCC_SCRIPT, Link, compiler_files, compiler_links, stub_links, twins_in_lib

FORMAT = 2
DRIVER_LINK = f"lib64/{library_name('cuda')}"  # Only a view from `driver_view` has this.
# The view's folders for the components that don't go into lib64 alone. nvcc gets NVCC_LINK instead.
_FOLDERS = {"libdevice": ["nvvm/libdevice"], "ptxas": ["bin"], "nvcc": [], "nvvm": ["nvvm/lib64", "lib64"]}
# This picks CUDA's entries out of conda's include/, which every other package shares.
_CUDA_HEADER = re.compile(
    r"cu(da|b$|blas|dnn|dss|fft|rand|solver|sparse|pti|file|tensor|Complex)|nv($|[A-Z]|rtc|tx|blas|jpeg|ml|vm|functional)"
    r"|nccl|npp|crt$|cccl$|thrust$|cooperative_groups|fatbinary|sm_\d|mma\.h|(builtin|library)_types|common_functions"
    r"|(device|driver|host|surface|texture|vector)_[a-z_]+\.h|math_(constants|functions)|channel_descriptor"
)
_STATIC_LIBRARY = re.compile(r"lib(cudadevrt|culibos|(cu|nv|npp)\w+_static\w*)\.a")


class View(NamedTuple):
    """What a view holds. store.py writes it to disk."""

    links: dict[str, str]  # a path in the view, to the file or folder that it stands for
    name: str  # the same wherever the environment is moved, and different whenever the links are

    @property
    def has_libraries(self) -> bool:
        """Whether it has anything in lib64."""
        return any(path.startswith("lib64/") for path in self.links)

    @property
    def has_libdevice(self) -> bool:
        """Whether XLA would find libdevice in it."""
        return any(path.startswith("nvvm/libdevice/") for path in self.links)

    @property
    def has_compiler(self) -> bool:
        """Whether it has nvcc, with the headers and the runtime that a compilation needs."""
        return NVCC_LINK in self.links

    @property
    def is_for_building(self) -> bool:
        """Whether its compiler has Thrust and CUB too. JAX's wheels bring nvcc without them, for its ptxas alone."""
        return self.has_compiler and _has_cub(self.links)

    def has_alias(self, name: str) -> bool:
        """Whether it has an alias (see alias.py) for this file name. Each main library's plain name gets one."""
        return name in PLAIN_NAMES and f"lib64/{name}" in self.links

    @property
    def files(self) -> dict[str, bytes]:
        """What it holds besides links, by path: what starts nvcc, and the aliases."""
        files = {}
        if self.has_compiler:
            files = {"bin/nvcc": NVCC_SCRIPT, **compiler_files(has_cccl_folder="include/cccl" in self.links)}
        for name in filter(self.has_alias, PLAIN_NAMES):
            files[alias_path(name)] = alias_library(name, "$ORIGIN/../lib64")
        return files


def _has_cub(links: dict[str, str]) -> bool:
    return "include/cub" in links or "include/cccl" in links


def alias_path(name: str) -> str:
    """The path, in a view, of the alias for a library's plain name."""
    return f"aliases/{name}.alias"


def lay_out(selection: Selection, prefix: str, conda_prefix: str = "") -> View:
    """The view of these copies. Where two of them offer the same path, the earlier one gets it.

    `conda_prefix` is the conda environment beneath a venv.
    """
    links: dict[str, str] = {}

    def add(new_links: Iterable[Link]) -> None:
        for path, target in new_links:
            links.setdefault(path, target)

    for copy in selection.copies:
        add(_file_links(copy))
    for copy in selection.libraries:
        add(_plain_name_links(copy))
    compiler = _usable_compiler(selection, links)
    for copy in _header_sources(compiler, selection.libraries):
        add(_development_links(copy))
    if compiler:
        add(compiler_links(compiler))
        if _has_cub(links):
            add(stub_links(compiler, conda_prefix or prefix))
        add(twins_in_lib(links))
    return View(links, _name_for(links, prefix))


def driver_view(library: str, prefix: str) -> View:
    """A view of the real driver's library alone, under its soname and under the plain name that the linker needs."""
    links = {DRIVER_LINK: library, f"lib64/{library_name('cuda', 1)}": library}
    return View(links, _name_for(links, prefix))


def _name_for(links: dict[str, str], prefix: str) -> str:
    """The view's name, which is a hash of its links with the environment's own path left out."""
    portable = []
    for path, target in sorted(links.items()):
        portable.append((path, target.removeprefix(prefix) if is_within(target, prefix) else target))
    listing = os.fsencode(repr(portable))
    return f"v{FORMAT}-{zlib.crc32(listing):08x}{zlib.adler32(listing):08x}"


def _usable_compiler(selection: Selection, links: dict[str, str]) -> Copy | None:
    """The selected nvcc, if it has the CUDA runtime's header beside it and the view has the runtime to link."""
    nvcc = selection.get("nvcc")
    if nvcc is None:
        return None
    has_header = "include/cuda_runtime.h" in dict(_development_links(nvcc))
    has_runtime = f"lib64/{library_name('cudart')}" in links
    return nvcc if has_header and has_runtime else None


def _header_sources(compiler: Copy | None, libraries: list[Copy]) -> list[Copy]:
    """The copies to take headers from: the compiler, then libraries such as cuDNN, then the toolkit's libraries."""
    copies = [compiler] if compiler else []
    copies += [copy for copy in libraries if not _is_in_toolkit(copy)]
    copies += [copy for copy in libraries if _is_in_toolkit(copy)]
    # The toolkit's components under one root share their headers, so the last of them stands for all.
    sources = {}
    for copy in copies:
        header_set = "toolkit" if _is_in_toolkit(copy) else copy.component
        sources[copy.root, header_set] = copy
    return list(sources.values())


def _is_in_toolkit(copy: Copy) -> bool:
    """Whether the component is a part of the CUDA toolkit. One that the catalogue lacks is taken to be."""
    return copy.component not in COMPONENTS or COMPONENTS[copy.component].in_toolkit


def _file_links(copy: Copy) -> Iterator[Link]:
    """A link to each of the copy's files, under the file's own name."""
    for folder in _FOLDERS.get(copy.component, ["lib64"]):
        for name in copy.names:
            yield f"{folder}/{name}", f"{copy.folder}/{name}"


def _plain_name_links(copy: Copy) -> Iterator[Link]:
    """Links with plain names, which wheels lack. The linker needs libcudart.so, and cuDNN 8 opens libnvrtc.so."""
    for name in filter(is_standard_build, copy.names):
        if library := parse_library(name):
            yield f"lib64/{library_name(library.stem)}", f"{copy.folder}/{name}"


def _development_links(copy: Copy) -> Iterator[Link]:
    """Links to the headers and static libraries that come with a copy.

    Only the top entries of include/ are linked, because nvcc 13 fails on headers that are linked one by one.
    """
    if copy.origin == "bundled":
        return
    # conda puts cuDNN and its like in the same folders as the toolkit, whose files are not theirs to bring.
    has_static_libraries = copy.origin != "conda" or _is_in_toolkit(copy)
    for root in (*target_folders(copy.root), copy.root):
        for name in list_folder(f"{root}/include"):
            if _is_header_of(copy, name, root):
                yield f"include/{name}", f"{root}/include/{name}"
        if has_static_libraries:
            for name in filter(_STATIC_LIBRARY.fullmatch, list_folder(f"{root}/lib")):
                yield f"lib64/{name}", f"{root}/lib/{name}"


def _is_header_of(copy: Copy, name: str, root: str) -> bool:
    """Whether an entry of the include folder under `root` comes with this copy."""
    if name.startswith("__"):  # A wheel has __init__.py and __pycache__ there.
        return False
    if copy.origin != "conda":
        return True
    if root == copy.root and not _CUDA_HEADER.match(name):
        return False
    if _is_in_toolkit(copy):
        return not name.startswith("cudnn")
    return name.lower().startswith(copy.component)
