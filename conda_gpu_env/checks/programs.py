"""Programs that no table lists, judged from their binaries alone."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from ..activation.nvidia.components import component_of
from ..activation.packages.consumers import Consumer
from ..cures import InstallHooks
from ..findings import Finding
from ..observe.snapshot import Snapshot
from ..resolve.libraries import python_loader
from ..resolve.resolution import describe_file

_ESSENTIAL = ("cudart", "cublas", "cudnn")  # the others are often optional


def _found(consumer: Consumer, snapshot: Snapshot, variables: Mapping[str, str]) -> dict[str, str]:
    loader = python_loader(snapshot, variables)
    loads = (loader.open(name, loader.open_path(path)) for path, names in consumer.binaries for name in names)
    return {load.name: load.path for load in loads if load.ok and component_of(load.name) in _ESSENTIAL}


def unlisted(snapshot: Snapshot) -> Iterator[Finding]:
    if snapshot.hooks_present or not snapshot.survey.view.has_libraries:
        return
    for consumer in snapshot.consumers():
        now = _found(consumer, snapshot, snapshot.variables)
        missed = {name: path for name, path in _found(consumer, snapshot, snapshot.hooked).items() if name not in now}
        if missed:
            yield Finding(
                "library-not-on-path",
                "warning",  # its Python code may find them, which can't be told from here
                f"{consumer.name} asks for {', '.join(missed)}, and does not look where the environment has it.",
                tuple(describe_file(path, snapshot) for path in missed.values()),
                "It will fail on the GPU, unless it or an earlier import loads the library by path.",
                cures=(InstallHooks(),),
            )
