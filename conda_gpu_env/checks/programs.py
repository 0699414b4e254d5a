"""Checks the programs that no table lists, from their binaries alone."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from ..activation.nvidia.components import component_of
from ..activation.packages.consumers import Consumer
from ..cures import InstallHooks
from ..findings import Finding
from ..observe.snapshot import Snapshot
from ..resolve.libraries import python_loader
from ..resolve.resolution import describe_file

# A program that names one of these can't use the GPU without it. The other components are often optional.
_ESSENTIAL = ("cudart", "cublas", "cudnn")


def unlisted(snapshot: Snapshot) -> Iterator[Finding]:
    """A program that asks for a library which the environment has, and which it would find only with the hooks."""
    if snapshot.hooks_present or not snapshot.survey.view.has_libraries:
        return
    for consumer in snapshot.consumers():
        found_now = _essential_libraries(consumer, snapshot, snapshot.variables)
        found_with_hooks = _essential_libraries(consumer, snapshot, snapshot.hooked)
        missed = {name: path for name, path in found_with_hooks.items() if name not in found_now}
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


def _essential_libraries(consumer: Consumer, snapshot: Snapshot, variables: Mapping[str, str]) -> dict[str, str]:
    """The path of each essential library that the program's binaries would load with these variables, by name."""
    loader = python_loader(snapshot, variables)
    found = {}
    for binary, names in consumer.binaries:
        for name in names:
            load = loader.open(name, loader.open_path(binary))
            if load.ok and component_of(load.name) in _ESSENTIAL:
                found[load.name] = load.path
    return found
