"""CUDA toolkits and cuDNN outside the environment."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from ..cache.inputs import Inputs
from ..posix.libraries import is_version_of, multiarch_name
from ..posix.paths import LIBRARY_PATH, split_path
from ..reading.files import is_within, list_folder, read_text
from ..reading.ldcache import CACHE_FILE, default_folders
from ..reading.versions import Version, dotted, numbers, same_series
from .components import parse_library
from .copies import target_folders


class Toolkit(NamedTuple):
    root: str
    version: Version
    libraries: str  # the folder with libcudart, if any
    compiler: bool
    xla_root: str  # the folder with nvvm/libdevice, if any

    def fits(self, cuda: Version) -> bool:
        return bool(self.version) and same_series(self.version, cuda)


def is_view(path: str) -> bool:
    return bool(re.search(r"/views/v\d+-[0-9a-f]{16}(/|$)", path))


def has_libdevice(root: str, inputs: Inputs) -> bool:
    return inputs.exists(f"{root}/nvvm/libdevice/libdevice.10.bc")


class System:
    def __init__(self, prefix: str, inputs: Inputs) -> None:
        self._prefix = prefix
        self._inputs = inputs
        self._described: dict[str, Toolkit | None] = {}

    def toolkit_at(self, root: str | None) -> Toolkit | None:
        if not root or not os.path.isabs(root):
            return None
        root = os.path.normpath(root)
        if root not in self._described:
            self._described[root] = self._describe(root) if self._inputs.exists(root) else None
        return self._described[root]

    def _describe(self, root: str) -> Toolkit | None:
        inputs = self._inputs
        folders = [f"{root}/lib64", f"{root}/lib/{multiarch_name()}"]
        folders += [f"{target}/lib" for target in (*target_folders(root), root)]
        runtimes = [(_runtime_version(folder), folder) for folder in folders]
        runtime, libraries = next((found for found in runtimes if found[0]), ((), ""))
        headers = (f"{target}/include/cuda.h" for target in (root, *target_folders(root)))
        stated = next(filter(None, map(_header_version, headers)), ())
        version = stated or _stated_version(root) or runtime
        self._note_release(root, libraries)
        compiler = inputs.exists(f"{root}/bin/nvcc")
        if not version and not compiler:
            return None
        if compiler and os.path.isdir(f"{root}/conda-meta"):  # conda ships nvcc apart from its headers
            compiler = bool(stated)
        # Debian spreads its toolkit over /usr, and keeps libdevice in /usr/lib/cuda.
        xla_root = next((folder for folder in (root, f"{root}/lib/cuda") if has_libdevice(folder, inputs)), "")
        return Toolkit(root, version, libraries, compiler, xla_root)

    def _note_release(self, root: str, libraries: str) -> None:
        """The runtime's full name tells one release from another on every node. Without one, only a time can."""
        full_name = max(_runtime_names(libraries), key=len, default="")
        if full_name.count(".") > 3:  # libcudart.so.12.4.127
            self._inputs.exists(f"{libraries}/{full_name}")
        else:
            self._inputs.watch(root)
            self._inputs.watch(libraries or root)

    @cached_property
    def nvcc_on_path(self) -> Toolkit | None:
        nvcc = self._inputs.which("nvcc")
        if not nvcc:
            return None
        roots = (os.path.dirname(os.path.dirname(path)) for path in (self._inputs.real_path(nvcc), nvcc))
        return next(filter(None, map(self.toolkit_at, roots)), None)

    @cached_property
    def default_toolkit(self) -> Toolkit | None:
        return self.toolkit_at(self._inputs.system("/usr/local/cuda"))

    @cached_property
    def toolkits(self) -> list[tuple[Toolkit, bool]]:
        """Each with whether the user chose it, by a variable or a module; those come first."""
        inputs = self._inputs
        named = [self.toolkit_at(inputs.variable(name)) for name in ("CUDA_HOME", "CUDA_PATH")]
        chosen = [*named, self.nvcc_on_path]
        installed = [self.default_toolkit, self.toolkit_at(inputs.system("/opt/cuda"))]
        local = inputs.system("/usr/local")
        installed += [self.toolkit_at(f"{local}/{name}") for name in list_folder(local) if name.startswith("cuda-")]
        found = [(toolkit, True) for toolkit in chosen] + [(toolkit, False) for toolkit in installed]
        return [(toolkit, by_user) for toolkit, by_user in found if toolkit and self._outside(toolkit.root)]

    def _outside(self, path: str) -> bool:
        return not is_within(path, self._prefix) and not is_view(path)

    def fitting_toolkit(self, cuda: Version, *, compiler: bool = False) -> Toolkit | None:
        """The user's choice if it fits; else the very release; else a later one; else an earlier one."""

        def rank(entry: tuple[Toolkit, bool]) -> tuple[bool, ...]:
            toolkit, by_user = entry
            return (False,) if by_user else (True, toolkit.version[: len(cuda)] != cuda, toolkit.version < cuda)

        self._note_installable(cuda)
        fitting = [entry for entry in self.toolkits if entry[0].fits(cuda) and (entry[0].compiler or not compiler)]
        return min(fitting, key=rank)[0] if fitting else None

    def _note_installable(self, cuda: Version) -> None:
        """Look out for a fitting toolkit's arrival by the names that NVIDIA's installers give it."""
        local = self._inputs.system("/usr/local")
        if not cuda:
            self._inputs.watch(local)
            return
        for release in ((cuda[0], minor) for minor in range(10)):
            if same_series(release, cuda):
                self._inputs.exists(f"{local}/cuda-{dotted(release)}")

    def is_shared_folder(self, folder: str) -> bool:
        """Whether it holds more than CUDA, so that it must never be put on the path."""
        shared = {os.path.realpath(self._inputs.system(path)) for path in (*default_folders(), "/usr/local/lib")}
        return os.path.realpath(folder) in shared or os.path.isdir(f"{os.path.dirname(folder)}/conda-meta")

    def find_library(self, stem: str, abi: int | None, first: list[str]) -> str | None:
        """A library that the loader would find outside the environment, with these folders ahead of the user's."""
        inputs = self._inputs

        def wanted(name: str) -> bool:
            library = parse_library(name) if is_version_of(name, stem) else None
            return library is not None and abi in (None, library.version[0])

        def find_in(folders: Iterable[str]) -> str | None:
            return next(
                (f"{folder}/{name}" for folder in folders for name in list_folder(folder) if wanted(name)), None
            )

        on_path = split_path(inputs.variables.get(LIBRARY_PATH))
        cached = (path for name, path in inputs.loader_cache.items() if wanted(name))
        found = find_in([*first, *on_path]) or next(cached, None) or find_in(map(inputs.system, default_folders()))
        if not found:  # it could arrive under several names, so only times will show it
            inputs.variable(LIBRARY_PATH)
            for path in (*first, *on_path, inputs.system(CACHE_FILE)):
                inputs.watch(path)
            return None
        name = os.path.basename(found)
        if not any(inputs.exists(f"{folder}/{name}") for folder in first):
            inputs.on_library_path(name)
        inputs.exists(found)
        return found

    def find_cudnn(self, abi: int | None, toolkit: Toolkit | None) -> str | None:
        """cuDNN is installed apart from the toolkit: inside it, under /usr, or where a module's variable points."""
        roots = filter(None, map(self._inputs.variable, ("CUDNN_ROOT", "CUDNN_HOME", "CUDNN_PATH")))
        folders = [f"{root}/{name}" for root in roots for name in ("lib64", "lib")]
        return self.find_library("cudnn", abi, folders + ([toolkit.libraries] if toolkit and toolkit.libraries else []))


def _runtime_names(folder: str) -> list[str]:
    return [name for name in list_folder(folder) if is_version_of(name, "cudart")]


def _runtime_version(folder: str) -> Version:
    libraries = map(parse_library, _runtime_names(folder))
    return max((library.version for library in libraries if library), key=len, default=())[:2]


def _header_version(path: str) -> Version:
    found = re.search(r"#define\s+CUDA_VERSION\s+(\d{4,5})\b", read_text(path, 1 << 16))
    return (int(found[1]) // 1000, int(found[1]) % 1000 // 10) if found else ()


def _stated_version(root: str) -> Version:
    text = read_text(f"{root}/version.json", 4096) or read_text(f"{root}/version.txt", 4096)
    found = re.search(r"\d+\.\d+", text) or re.search(r"(?<=/cuda-)\d+\.\d+$", os.path.realpath(root))
    return numbers(found[0]) if found else ()
