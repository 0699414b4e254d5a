"""Checks the programs that no table lists, from their binaries alone."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping

from ..activation.nvidia.components import component_of, parse_library
from ..activation.packages.consumers import Consumer
from ..activation.packages.contents import without_hash
from ..cures import InstallHooks
from ..findings import Finding
from ..observe.snapshot import Snapshot
from ..resolve.libraries import python_loader
from ..resolve.resolution import copy_at, describe_file

# A program that names one of these can't use the GPU without it. The other components are often optional.
_ESSENTIAL = ("cudart", "cublas", "cudnn")


def unlisted(snapshot: Snapshot) -> Iterator[Finding]:
    """A program that asks for a library which the environment has, and which it would find only with the hooks."""
    if snapshot.hooks_present or not snapshot.survey.view.has_libraries:
        return
    for consumer in snapshot.consumers():
        if _extends_pytorch(consumer, snapshot):
            continue
        found_now = _essential_libraries(consumer, snapshot, snapshot.variables)
        found_with_hooks = _essential_libraries(consumer, snapshot, snapshot.hooked)
        missed = {
            name: path
            for name, path in found_with_hooks.items()
            if name not in found_now and not requires_library(consumer.name, path, snapshot)
        }
        if missed:
            yield Finding(
                id="library-not-on-path",
                severity="warning",  # Its Python code may find them, and that can't be told from here.
                summary=f"{consumer.name} asks for {', '.join(missed)}, "
                "and does not look where the environment has it.",
                evidence=tuple(describe_file(path, snapshot) for path in missed.values()),
                consequence="It will fail on the GPU, unless it or an earlier import loads the library by path.",
                cures=(InstallHooks(),),
            )


def requires_library(distribution: str, library: str, snapshot: Snapshot) -> bool:
    """Whether the distribution requires the wheel that holds this file. Such a package loads the file by its path."""
    copy = copy_at(library, snapshot)
    return copy is not None and copy.package in snapshot.brought_by(distribution)


def _extends_pytorch(consumer: Consumer, snapshot: Snapshot) -> bool:
    """Whether it is loaded after a GPU build of PyTorch, and so after its libraries. Its metadata need not say so."""
    if not any(build.key == "torch" for build in snapshot.survey.builds):
        return False
    packages = (package for package in snapshot.gpu_packages() if package.name == consumer.name)
    return any(binary.links_torch for package in packages for binary in package.binaries)


def _essential_libraries(consumer: Consumer, snapshot: Snapshot, variables: Mapping[str, str]) -> dict[str, str]:
    """The path of each essential library that the program's binaries would load with these variables, by name."""
    loader = python_loader(snapshot, variables)
    found = {}
    for binary, names in consumer.binaries:
        if component_of(os.path.basename(binary)):  # One of NVIDIA's libraries is served by the program that uses it.
            continue
        for name in names:
            load = loader.open(_as_opened(name, binary), loader.open_path(binary))
            if load.ok and component_of(load.name) in _ESSENTIAL:
                found[load.name] = load.path
    return found


def _as_opened(name: str, binary: str) -> str:
    """The name by which the binary opens a library. cuDNN 9 adds its own major to the plain names of its parts."""
    own = parse_library(without_hash(os.path.basename(binary)))
    is_plain_part = component_of(name) == "cudnn" and name.endswith(".so")
    if is_plain_part and own and own.component == "cudnn" and own.version:
        return f"{name}.{own.version[0]}"
    return name
