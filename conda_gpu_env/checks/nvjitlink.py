"""Checks that nvJitLink has the functions that cuSPARSE calls."""

from __future__ import annotations

from collections.abc import Iterator

from ..activation.nvidia.components import component_of
from ..activation.reading.versions import dotted, numbers
from ..cures import InstallPackages
from ..findings import Finding
from ..resolve.loader import Load
from ..resolve.resolution import copy_at, describe_file
from .installs import installer_of
from .subject import Subject

# Each release of nvJitLink adds a symbol that ends in its version, such as __nvJitLinkComplete_12_4.
_SYMBOL_STEM = "__nvJitLinkComplete_"
_SYMBOL = _SYMBOL_STEM.encode() + rb"\d+_\d+"


def linker_too_old(subject: Subject) -> Iterator[Finding]:
    """An nvJitLink of the environment's own that is older than its cuSPARSE, as after a partial upgrade."""
    snapshot = subject.snapshot
    loads = subject.hooked.loads
    for linker in loads_of("nvjitlink", loads):
        copy = copy_at(linker.path, snapshot)
        if not copy:  # shadowing.py reports one that comes from elsewhere.
            continue
        unmet = unmet_symbols(subject, loads, linker)
        if not unmet:
            continue
        symbol = min(unmet)
        needed = numbers(symbol.removeprefix(_SYMBOL_STEM).replace("_", "."))
        upgrade = InstallPackages(installer_of(copy), (f"{copy.package}>={dotted(needed)},<{needed[0] + 1}",))
        yield Finding(
            id="library-missing",
            severity="error",
            summary=f"The cuSPARSE that {subject.build.label} loads needs nvJitLink {dotted(needed)} or later.",
            evidence=(f"too old: {describe_file(linker.path, snapshot)}",),
            consequence=f'It will fail with "undefined symbol: {symbol}".',
            remedy=f"Install nvJitLink {dotted(needed)} or later.",
            cures=(upgrade,) if copy.package else (),
        )


def unmet_symbols(subject: Subject, loads: dict[str, Load], linker: Load) -> set[str] | None:
    """The symbols that the loaded cuSPARSE needs and this nvJitLink lacks, or None if the files don't tell."""
    disk = subject.snapshot.disk
    wanted: set[str] = set()
    for cusparse in loads_of("cusparse", loads):
        wanted |= disk.symbols(cusparse.path, _SYMBOL)
    if not wanted:
        return None
    return wanted - disk.symbols(linker.path, _SYMBOL)


def loads_of(component: str, loads: dict[str, Load]) -> list[Load]:
    """The libraries of one component that load."""
    return [load for name, load in loads.items() if component_of(name) == component and load.ok]
