"""The CUDA toolkit that a build would compile with, and what can be found in it."""

from __future__ import annotations

import os
from collections.abc import Mapping

from ..activation.nvidia.copies import target_folders
from ..activation.nvidia.copy import Copy
from ..activation.nvidia.system import is_view
from ..activation.posix.libraries import multiarch_name
from ..activation.posix.paths import programs_folder, split_path
from ..activation.reading.versions import Version
from ..observe.snapshot import Snapshot
from .compiler import find_cuda_home
from .resolution import copy_at


class FoundToolkit:
    """What a build finds by way of CUDA_HOME, or else of PATH or /usr/local/cuda, under one set of variables."""

    def __init__(self, snapshot: Snapshot, variables: Mapping[str, str]) -> None:
        self._snapshot = snapshot
        self._variables = variables
        self.home = find_cuda_home(snapshot, variables)
        self.root = os.path.normpath(self.home.path) if self.home else ""
        self.nvcc = f"{programs_folder(self.root)}/nvcc"
        self.copy: Copy | None = copy_at(self.nvcc, snapshot) if self.home else None  # the environment's own nvcc

    @property
    def has_nvcc(self) -> bool:
        """Whether it has nvcc. The script that `fix --build` puts in an environment's bin is none."""
        if self.root == self._snapshot.survey.environment.conda_prefix:
            return self.copy is not None
        return bool(self.home) and self._snapshot.disk.exists(self.nvcc)

    @property
    def version(self) -> Version:
        """nvcc's major and minor version, as far as anything tells them."""
        if not self.has_nvcc:
            return ()
        if self.copy and len(self.copy.cuda) > 1:
            return self.copy.cuda
        toolkit = None if self.copy else self._snapshot.toolkit_at(self.root)
        if toolkit and len(toolkit.version) > 1:
            return toolkit.version
        return self._snapshot.disk.ptxas_version(self.nvcc)[:2]  # nvcc states its version in the same words.

    @property
    def is_users_choice(self) -> bool:
        """Whether a variable names it that no hooks set: neither this environment's nor another's."""
        if not self.home or not self.home.via.startswith("CUDA_"):
            return False
        return not is_view(self.root) and self.home.path == self._snapshot.user.values.get(self.home.via)

    def header(self, name: str) -> str | None:
        """The path of a header, in the toolkit or where the user's variables lead the compiler."""
        folders = [f"{root}/include" for root in (self.root, *target_folders(self.root))]
        folders += [f"{folder}/cccl" for folder in folders]
        folders.append(f"{self.root}/extras/CUPTI/include")
        for variable in ("CPATH", "CPLUS_INCLUDE_PATH"):
            folders += split_path(self._variables.get(variable))
        return self._first(folders, name)

    def library(self, name: str) -> str | None:
        """The path of a library or of its stub, in the toolkit or on the linker's path."""
        folders = [f"{self.root}/lib64", f"{self.root}/lib", f"{self.root}/lib/{multiarch_name()}"]
        folders += [f"{root}/lib" for root in target_folders(self.root)]
        folders += [f"{folder}/stubs" for folder in folders]
        return self._first([*folders, *split_path(self._variables.get("LIBRARY_PATH"))], name)

    def _first(self, folders: list[str], name: str) -> str | None:
        paths = (f"{folder}/{name}" for folder in folders)
        return next(filter(self._snapshot.disk.exists, paths), None) if self.home else None
