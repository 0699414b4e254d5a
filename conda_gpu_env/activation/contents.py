"""What one Python distribution holds: its modules, its binaries, and the NVIDIA libraries that those ask for."""

from __future__ import annotations

import os
import re
from typing import NamedTuple

from .components import component_of
from .elf import constants, read_elf, symbol_names
from .environment import Distribution

_SONAME = re.compile(rb"lib(?:cu|nv|nccl|npp)[\w-]{0,40}\.so(?:\.\d{1,4}){0,3}")
_BINARY = re.compile(r"\.so(\.\d+)*$|(^|/)bin/[^./]+$")


class Contents(NamedTuple):
    """Paths are relative to the distribution's site folder. Of one that conda installed, nothing more is read."""

    by_conda: bool = False
    modules: tuple[str, ...] = ()
    binaries: tuple[str, ...] = ()
    wanted: tuple[
        tuple[str, tuple[str, ...]], ...
    ] = ()  # each binary that links or opens NVIDIA's libraries, and which


def read_contents(distribution: Distribution) -> Contents:
    if distribution.installed_by_conda():  # conda's builds have an RPATH to conda's libraries
        return Contents(by_conda=True)
    files = files_of(distribution)
    binaries = binaries_among(files)
    bundled = {os.path.basename(name) for name in binaries}
    wanted = []
    for name in binaries:
        if sonames := _wanted_by(f"{distribution.site}/{name}") - bundled:
            wanted.append((name, tuple(sorted(sonames))))
    tops = {name.partition("/")[0].partition(".")[0] for name in files if name.endswith((".py", ".so"))}
    modules = sorted(top for top in tops if top.isidentifier())
    return Contents(modules=tuple(modules), binaries=tuple(binaries), wanted=tuple(wanted))


def binaries_among(files: list[str]) -> list[str]:
    """The libraries and programs among these files, except NVIDIA's own."""
    return [name for name in files if _BINARY.search(name) and not name.startswith("nvidia/")]


def files_of(distribution: Distribution) -> list[str]:
    """The files that its RECORD lists; with no RECORD, those in the folder of its name."""
    recorded = [line.partition(",")[0] for line in distribution.record().splitlines()]
    if recorded:
        return recorded
    walk = os.walk(os.path.join(distribution.site, distribution.name.replace("-", "_")))
    return [os.path.relpath(f"{folder}/{name}", distribution.site) for folder, _, names in walk for name in names]


def _wanted_by(path: str) -> set[str]:
    elf = read_elf(path)
    names = set(elf.needed)
    if not elf.problem and b"dlopen\0" in symbol_names(path, elf):
        names |= {name.decode() for name in _SONAME.findall(constants(path))}
    return {name for name in names if component_of(name)}
