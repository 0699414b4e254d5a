"""Which libstdc++ a process should load.

A process has only one. conda's packages need conda's, but a wheel with a RUNPATH loads the system's.
"""

from __future__ import annotations

import re
from collections.abc import Iterable

from ..cache.inputs import Inputs
from ..packages.environment import Environment
from ..posix.libraries import library_name
from ..posix.paths import libraries_folder
from ..reading.elf import read_elf, symbol_names
from ..reading.versions import Version, numbers

LIBSTDCXX = library_name("stdc++", 6)


def newest_glibcxx(versions: Iterable[str]) -> Version:
    """The highest of the symbol versions that are spelt like GLIBCXX_3.4.30. It is empty if none is."""
    return max((numbers(name.removeprefix("GLIBCXX_")) for name in versions), default=())


def offered_by(path: str) -> Version:
    """The newest GLIBCXX version that this libstdc++ defines. It is empty if the file can't be read."""
    names = re.findall(rb"GLIBCXX_[\d.]+", symbol_names(path, read_elf(path)))
    return newest_glibcxx(name.decode() for name in names)


def newer_own_copy(environment: Environment, inputs: Inputs) -> str | None:
    """The path of the environment's libstdc++, if it is newer than the one that the loader would find outside."""
    own = f"{libraries_folder(environment.conda_prefix)}/{LIBSTDCXX}"
    offered = offered_by(own)
    if not offered:
        return None
    other = inputs.on_library_path(LIBSTDCXX) or inputs.loader_cache.get(LIBSTDCXX)
    if other and inputs.exists(other) and offered_by(inputs.real_path(other)) >= offered:
        return None
    return own
