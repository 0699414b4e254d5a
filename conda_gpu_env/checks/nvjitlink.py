"""Checks that nvJitLink has the functions that cuSPARSE calls."""

from __future__ import annotations

from collections.abc import Iterator

from ..activation.nvidia.components import component_of
from ..activation.reading.versions import numbers
from ..cures import InstallPackages
from ..findings import Finding
from ..resolve.loader import Load
from ..resolve.resolution import copy_at, describe_file
from .subject import Subject

_JIT_LINK_SYMBOL = rb"__nvJitLinkComplete_\d+_\d+"


def unmet_symbols(subject: Subject, loads: dict[str, Load], linker: Load) -> set[str] | None:
    """None where the files don't tell."""
    disk = subject.snapshot.disk
    sparse = [load for name, load in loads.items() if component_of(name) == "cusparse" and load.ok]
    wanted = {symbol for load in sparse for symbol in disk.symbols(load.path, _JIT_LINK_SYMBOL)}
    return wanted - disk.symbols(linker.path, _JIT_LINK_SYMBOL) if wanted else None


def linker_too_old(subject: Subject) -> Iterator[Finding]:
    """The environment's own nvJitLink can be older than its cuSPARSE, after a partial upgrade."""
    loads, snapshot = subject.hooked.loads, subject.snapshot
    for name, load in loads.items():
        copy = copy_at(load.path, snapshot) if component_of(name) == "nvjitlink" and load.ok else None
        if copy and (unmet := unmet_symbols(subject, loads, load)):
            needed = min(unmet).split("_", 3)[3].replace("_", ".")
            spec = f"{copy.package}>={needed},<{numbers(needed)[0] + 1}"
            yield Finding(
                "library-missing",
                "error",
                f"The cuSPARSE that {subject.build.label} loads needs nvJitLink {needed} or later.",
                (f"not a fit: {describe_file(load.path, snapshot)}",),
                f'It will fail with "undefined symbol: {min(unmet)}".',
                f"Install nvJitLink {needed} or later.",
                (InstallPackages("conda" if copy.origin == "conda" else "pip", (spec,)),) if copy.package else (),
            )
