"""CUDA toolkits and cuDNN outside the environment."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from functools import cached_property

from ..cache.inputs import Inputs
from ..posix.libraries import is_version_of
from ..posix.paths import LIBRARY_PATH, split_path
from ..reading.files import is_within, list_folder
from ..reading.ldcache import CACHE_FILE, default_folders
from ..reading.versions import Version, dotted, same_series
from .components import parse_library
from .toolkit import Toolkit, read_toolkit

# The minor versions whose folders are looked out for. No CUDA release has had a minor above 9.
_MINORS = range(10)


def is_view(path: str) -> bool:
    """Whether the path is in a view, of any environment and any release of the hooks."""
    return bool(re.search(r"/views/v\d+-[0-9a-f]{16}(/|$)", path))


class System:
    """Finds NVIDIA's files outside an environment, and adds what it relies on to the decision's inputs."""

    def __init__(self, prefix: str, inputs: Inputs) -> None:
        self._prefix = prefix
        self._inputs = inputs
        self._toolkits_by_root: dict[str, Toolkit | None] = {}

    def toolkit_at(self, root: str | None) -> Toolkit | None:
        """The toolkit in this folder, or None if there is none or the path is not absolute."""
        if not root or not os.path.isabs(root):
            return None
        root = os.path.normpath(root)
        if root not in self._toolkits_by_root:
            self._toolkits_by_root[root] = read_toolkit(root, self._inputs) if self._inputs.exists(root) else None
        return self._toolkits_by_root[root]

    @cached_property
    def nvcc_on_path(self) -> Toolkit | None:
        """The toolkit of the first nvcc on PATH."""
        nvcc = self._inputs.which("nvcc")
        if not nvcc:
            return None
        for path in (self._inputs.real_path(nvcc), nvcc):
            if toolkit := self.toolkit_at(os.path.dirname(os.path.dirname(path))):
                return toolkit
        return None

    @cached_property
    def default_toolkit(self) -> Toolkit | None:
        """The toolkit in /usr/local/cuda."""
        return self.toolkit_at(self._inputs.system("/usr/local/cuda"))

    @cached_property
    def toolkits(self) -> list[tuple[Toolkit, bool]]:
        """Each toolkit, with whether the user chose it by a variable or a module. The chosen ones come first."""
        inputs = self._inputs
        named = [self.toolkit_at(inputs.variable(name)) for name in ("CUDA_HOME", "CUDA_PATH")]
        chosen = [*named, self.nvcc_on_path]
        installed = [self.default_toolkit, self.toolkit_at(inputs.system("/opt/cuda"))]
        local = inputs.system("/usr/local")
        installed += [self.toolkit_at(f"{local}/{name}") for name in list_folder(local) if name.startswith("cuda-")]
        found = [(toolkit, True) for toolkit in chosen] + [(toolkit, False) for toolkit in installed]
        return [(toolkit, by_user) for toolkit, by_user in found if toolkit and self.is_outside(toolkit.root)]

    def is_outside(self, path: str) -> bool:
        """Whether the path is neither in the environment nor in a view."""
        return not is_within(path, self._prefix) and not is_view(path)

    def fitting_toolkit(self, cuda: Version, *, compiler: bool = False) -> Toolkit | None:
        """The best toolkit for this CUDA. With `compiler`, only one that has nvcc will do.

        The user's choice is best, if it fits. Next comes that very release, then a later one, then an earlier one.
        """

        def rank(toolkit: Toolkit) -> tuple[bool, bool]:
            is_that_release = toolkit.version[: len(cuda)] == cuda
            is_new_enough = toolkit.version >= cuda
            return is_that_release, is_new_enough

        self._watch_for_new_toolkits(cuda)
        fitting = []
        for toolkit, by_user in self.toolkits:
            if toolkit.fits(cuda) and (toolkit.compiler or not compiler):
                if by_user:
                    return toolkit
                fitting.append(toolkit)
        return max(fitting, key=rank, default=None)

    def _watch_for_new_toolkits(self, cuda: Version) -> None:
        """Add the inputs that change if NVIDIA's installer brings a toolkit that fits this CUDA."""
        local = self._inputs.system("/usr/local")
        if not cuda:
            self._inputs.watch(local)
            return
        for minor in _MINORS:
            release = (cuda[0], minor)
            if same_series(release, cuda):
                self._inputs.exists(f"{local}/cuda-{dotted(release)}")

    def is_shared_folder(self, folder: str) -> bool:
        """Whether a folder of libraries holds more than CUDA, so that it must never be put on the path."""
        shared = {os.path.realpath(self._inputs.system(path)) for path in (*default_folders(), "/usr/local/lib")}
        return os.path.realpath(folder) in shared or os.path.isdir(f"{os.path.dirname(folder)}/conda-meta")

    def find_library(self, stem: str, abi: int | None, first: list[str]) -> str | None:
        """The library that the loader would find outside the environment, with the `first` folders ahead of the user's.

        If `abi` is None, any number in the soname will do.
        """
        inputs = self._inputs
        folders = [*first, *split_path(inputs.variables.get(LIBRARY_PATH))]
        found = (
            _first_library(_paths_in(folders), stem, abi)
            or _first_library(inputs.loader_cache.items(), stem, abi)
            or _first_library(_paths_in(map(inputs.system, default_folders())), stem, abi)
        )
        if not found:
            # It could arrive under several names, so only the times of these places will show that it has.
            inputs.variable(LIBRARY_PATH)
            for path in (*folders, inputs.system(CACHE_FILE)):
                inputs.watch(path)
            return None
        # The result holds while the file is there, and no file of that name comes before it.
        name = os.path.basename(found)
        if not any(inputs.exists(f"{folder}/{name}") for folder in first):
            inputs.on_library_path(name)
        inputs.exists(found)
        return found

    def find_cudnn(self, abi: int | None, toolkit: Toolkit | None) -> str | None:
        """The system's cuDNN, which may be where a module's variable points, inside the toolkit, or under /usr."""
        folders = []
        for name in ("CUDNN_ROOT", "CUDNN_HOME", "CUDNN_PATH"):
            if root := self._inputs.variable(name):
                folders += [f"{root}/lib64", f"{root}/lib"]
        if toolkit and toolkit.libraries:
            folders.append(toolkit.libraries)
        return self.find_library("cudnn", abi, folders)


def _paths_in(folders: Iterable[str]) -> Iterable[tuple[str, str]]:
    """The name and path of each entry in these folders. A folder is read only when it is reached."""
    for folder in folders:
        for name in list_folder(folder):
            yield name, f"{folder}/{name}"


def _first_library(entries: Iterable[tuple[str, str]], stem: str, abi: int | None) -> str | None:
    """Among pairs of a name and a path, the first path of a library with this stem and soname number."""
    for name, path in entries:
        library = parse_library(name) if is_version_of(name, stem) else None
        if library and abi in (None, library.version[0]):
            return path
    return None
