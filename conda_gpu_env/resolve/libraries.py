"""The libraries that a framework would load, in its own order."""

from __future__ import annotations

import os
from collections.abc import Mapping

from ..activation.frameworks.build import Build
from ..activation.nvidia.components import COMPONENTS, component_of
from ..activation.posix.libraries import library_name
from ..activation.posix.paths import LIBRARY_PATH, python_program
from ..activation.variables.cxx_runtime import LIBSTDCXX
from ..observe.snapshot import Snapshot
from ..table import Table
from ..table.versions import Pair
from .loader import Load, Loader

# Sonames changed within CUDA 11, so a build that says only "11" is taken to be for its last release.
_LAST_CUDA_11 = (11, 8)


def cuda_of(build: Build, snapshot: Snapshot, table: Table) -> Pair | None:
    """The major and minor of a build's CUDA. Where its files give only the major, the table's row gives the minor."""
    cuda = build.cuda or snapshot.survey.selection.cuda
    if not cuda:
        return None
    major = cuda[0]
    if len(cuda) > 1:
        return major, cuda[1]
    row = table.build(build.key, build.version, (major, 0))
    if row:
        return row.cuda
    return _LAST_CUDA_11 if major == 11 else (major, 0)


def python_loader(snapshot: Snapshot, variables: Mapping[str, str]) -> Loader:
    """The loader in a fresh process of the environment's Python."""
    return Loader(
        snapshot.disk,
        program=python_program(snapshot.survey.environment.prefix),
        library_path=variables.get(LIBRARY_PATH, ""),
        cache=snapshot.loader_cache,
        default_folders=snapshot.default_folders,
        follow=_is_of_interest,
    )


def _is_of_interest(name: str) -> bool:
    """Whether the library is NVIDIA's, the C++ runtime, or a part of PyTorch that links NVIDIA's."""
    return bool(component_of(name)) or name == LIBSTDCXX or name.startswith("libtorch_cuda")


def resolve_libraries(build: Build, snapshot: Snapshot, table: Table, variables: Mapping[str, str]) -> dict[str, Load]:
    """What the build would load with these variables, by soname. Its own binary is among them."""
    return loader_after(build, snapshot, table, variables).loads


def loader_after(build: Build, snapshot: Snapshot, table: Table, variables: Mapping[str, str]) -> Loader:
    """The loader in a process that has these variables, and in which the build has loaded its libraries."""
    loader = python_loader(snapshot, variables)
    _preload_wheels(build, snapshot, loader)
    binary = _open_binary(build, snapshot, loader)
    # A linked binary has brought its libraries by now. Numba looks for its own, and asks the loader for nothing.
    if not build.linked and build.key != "numba":
        for component in build.needs:
            if soname := _soname(component, build, snapshot, table):
                loader.open(soname, needed_by=binary)
    _retry_from_wheels(build, snapshot, loader)
    _open_cudnn_parts(snapshot, loader)
    return loader


def _preload_wheels(build: Build, snapshot: Snapshot, loader: Loader) -> None:
    """Loads the wheels' libraries that the build opens by path, ahead of any search."""
    wheels = [copy for copy in snapshot.survey.copies if copy.origin == "wheel"]
    for component in build.preloads:
        for copy in wheels:
            if copy.component == component and build.finds(copy) and build.accepts(copy):
                loader.open_path(copy.path)
                break


def _open_binary(build: Build, snapshot: Snapshot, loader: Loader) -> Load:
    """Loads the build's binary, and returns the file whose search path then finds its libraries."""
    if build.binary and snapshot.disk.exists(build.binary):
        binary = loader.open_path(build.binary)
        if binary.ok:
            return binary
    # The binary can't be read, so go by what is known of its kind: whether Python's own RPATH serves it.
    if build.finds_conda_lib or build.origin == "conda":
        return loader.program
    return Load(build.binary, needed_by=None)


def _soname(component: str, build: Build, snapshot: Snapshot, table: Table) -> str | None:
    """The name by which the build asks for a component: the table's, or else that of an installed copy that fits."""
    if component == "cudnn":
        return library_name("cudnn", build.cudnn[0]) if build.cudnn else None
    cuda = cuda_of(build, snapshot, table)
    if cuda and (listed := table.confirmed.soname(COMPONENTS[component].lead, cuda)):
        return listed
    for copy in snapshot.survey.selection.copies:
        if copy.component == component and build.accepts(copy):
            return copy.names[0]
    return None


def _retry_from_wheels(build: Build, snapshot: Snapshot, loader: Loader) -> None:
    """Loads by path what no search found, because a build that finds its wheels has ways besides its search path."""
    not_found = [name for name, load in loader.loads.items() if not load.winner]
    for name in not_found:
        for copy in snapshot.survey.copies:
            if name in copy.names and copy.origin == "wheel" and build.finds(copy):
                loader.open_path(f"{copy.folder}/{name}")
                break


def _open_cudnn_parts(snapshot: Snapshot, loader: Loader) -> None:
    """Loads the libraries, such as libcudnn_ops.so.9, that cuDNN itself opens by name."""
    disk = snapshot.disk
    loaded = [load for name, load in loader.loads.items() if name.startswith(library_name("cudnn")) and load.ok]
    for cudnn in loaded:
        suffix = cudnn.name.removeprefix("libcudnn")
        for name in disk.names(os.path.dirname(disk.real(cudnn.path))):
            if name.startswith("libcudnn_") and name.endswith(suffix):
                loader.open(name, needed_by=cudnn)
