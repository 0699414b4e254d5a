"""The libraries that a framework would load, in its own order."""

from __future__ import annotations

import os
from collections.abc import Mapping

from ..activation.frameworks.build import Build
from ..activation.nvidia.components import COMPONENTS, component_of
from ..activation.variables.cxx_runtime import LIBSTDCXX
from ..observe.snapshot import Snapshot
from ..table import Table
from ..table.versions import Pair
from .loader import Load, Loader


def cuda_of(build: Build, snapshot: Snapshot, table: Table) -> Pair | None:
    """As a pair: where the files give only the major, the table's row gives the minor."""
    cuda = build.cuda or snapshot.survey.selection.cuda
    if len(cuda) != 1:
        return (cuda[0], cuda[1]) if cuda else None
    known = table.build(build.key, build.version, (cuda[0], 0))
    return known.cuda if known else (cuda[0], 8 if cuda == (11,) else 0)


def _soname(component: str, build: Build, snapshot: Snapshot, table: Table) -> str | None:
    if component == "cudnn":
        return f"libcudnn.so.{build.cudnn[0]}" if build.cudnn else None
    cuda = cuda_of(build, snapshot, table)
    present = (copy for copy in snapshot.survey.selection.copies if copy.component == component and build.accepts(copy))
    listed = cuda and table.confirmed.soname(COMPONENTS[component].lead, cuda)
    return listed or next((copy.names[0] for copy in present), None)


def python_loader(snapshot: Snapshot, variables: Mapping[str, str]) -> Loader:
    """The loader in a fresh process of the environment's Python."""
    return Loader(
        snapshot.disk,
        f"{snapshot.survey.environment.prefix}/bin/python",
        variables.get("LD_LIBRARY_PATH", ""),
        snapshot.loader_cache,
        snapshot.default_folders,
        lambda name: component_of(name) or name == LIBSTDCXX or name.startswith("libtorch_cuda"),
    )


def resolve_libraries(build: Build, snapshot: Snapshot, table: Table, variables: Mapping[str, str]) -> dict[str, Load]:
    """By soname. The framework's own binary is among them."""
    survey, disk = snapshot.survey, snapshot.disk
    loader = python_loader(snapshot, variables)
    own = [copy for copy in survey.copies if build.finds(copy) and build.accepts(copy)]
    for component in build.preloads:
        if copy := next((copy for copy in own if copy.component == component and copy.origin == "wheel"), None):
            loader.open_path(copy.path)
    binary = loader.open_path(build.binary) if build.binary and disk.exists(build.binary) else None
    # Numba looks in conda's folders and in wheels by itself, and asks the loader for nothing.
    for component in () if build.linked or build.key == "numba" else build.needs:
        if soname := _soname(component, build, snapshot, table):
            loader.open(soname, binary if binary and binary.ok else _stand_in(build, loader))
    _add_own_copies(build, snapshot, loader)
    for cudnn in [load for name, load in loader.loads.items() if name.startswith("libcudnn.so") and load.ok]:
        suffix = cudnn.name[len("libcudnn") :]
        for name in disk.names(os.path.dirname(disk.real(cudnn.path))):
            if name.startswith("libcudnn_") and name.endswith(suffix):
                loader.open(name, cudnn)
    return loader.loads


def _stand_in(build: Build, loader: Loader) -> Load:
    """Where the binary can't be read, go by what is known of its kind: whether Python's own RPATH serves it."""
    return loader.program if build.finds_conda_lib or build.origin == "conda" else Load(build.binary, None)


def _add_own_copies(build: Build, snapshot: Snapshot, loader: Loader) -> None:
    """A framework that finds its wheels has ways besides its binary's search path, such as a retry by path."""
    for name, load in list(loader.loads.items()):
        copies = (copy for copy in snapshot.survey.copies if name in copy.names and copy.origin == "wheel")
        if not load.winner and (copy := next(filter(build.finds, copies), None)):
            loader.open_path(f"{copy.folder}/{name}")
