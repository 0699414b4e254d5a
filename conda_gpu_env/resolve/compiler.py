"""The libdevice and ptxas that XLA would pick, and the toolkit that PyTorch would build an extension with."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..activation.frameworks.build import Build
from ..activation.posix.paths import split_path
from ..activation.reading.versions import Version, numbers
from ..activation.variables import xla_flags
from ..activation.variables.xla_search import candidate_roots
from ..observe.snapshot import Snapshot
from .loader import Place

LIBDEVICE = "nvvm/libdevice/libdevice.10.bc"
# Newer XLA passes over an older ptxas, and over one faulty release (subprocess_compilation.cc).
_OLDEST_ACCEPTED_PTXAS = (11, 8)
_FAULTY_PTXAS = (12, 3, 103)


class Search(NamedTuple):
    """The result of XLA's search for one file."""

    winner: Place | None
    trail: tuple[Place, ...]  # every place, in the order of the search
    version: Version = ()  # the winner's, if it is a ptxas that tells it


def find_libdevice(build: Build, snapshot: Snapshot, variables: Mapping[str, str]) -> Search:
    """The libdevice that this build's XLA would use with these variables."""
    trail = tuple(_in_roots(LIBDEVICE, build, snapshot, variables))
    winner = next((place for place in trail if snapshot.disk.exists(place.path)), None)
    return Search(winner, trail)


def find_ptxas(build: Build, snapshot: Snapshot, variables: Mapping[str, str]) -> Search:
    """The ptxas that this build's XLA would use. If it would pass over all that it finds, this is the first of them."""
    in_roots = _in_roots("bin/ptxas", build, snapshot, variables)
    on_path = _on_path("ptxas", snapshot, variables)
    # Older XLA tries PATH first, and takes any ptxas. Newer XLA tries PATH after its first root.
    is_older_xla = bool(build.xla and build.xla.path_first)
    trail = (*on_path, *in_roots) if is_older_xla else (*in_roots[:1], *on_path, *in_roots[1:])

    passed_over = []
    for place in trail:
        if snapshot.disk.exists(place.path):
            found = Search(place, trail, _ptxas_version(place.path, snapshot))
            if is_older_xla or _newer_xla_accepts(found.version):
                return found
            passed_over.append(found)
    return passed_over[0] if passed_over else Search(None, trail)


def find_cuda_home(
    snapshot: Snapshot, variables: Mapping[str, str], names: Sequence[str] = ("CUDA_HOME", "CUDA_PATH")
) -> Place | None:
    """The toolkit in the first of the named variables that is set, else that of the nvcc on PATH, else the system's."""
    for name in names:
        if variables.get(name):
            return Place(variables[name], name)
    compilers = _on_path("nvcc", snapshot, variables)
    if compilers:
        return Place(os.path.dirname(os.path.dirname(compilers[0].path)), "nvcc on PATH")
    usual = snapshot.preview.inputs.system("/usr/local/cuda")
    return Place(usual, "built in") if snapshot.disk.exists(usual) else None


def _in_roots(relative: str, build: Build, snapshot: Snapshot, variables: Mapping[str, str]) -> list[Place]:
    """The file's place under each toolkit folder that XLA would search, whether or not it is there."""
    flag = xla_flags.parse(variables.get("XLA_FLAGS", "")).data_dir
    roots = candidate_roots(build, flag, variables.get, snapshot.disk.exists, snapshot.preview.inputs.system)
    return [Place(f"{root}/{relative}", via) for root, via in roots]


def _on_path(program: str, snapshot: Snapshot, variables: Mapping[str, str]) -> list[Place]:
    """Each program of this name that is on PATH."""
    places = (Place(f"{folder}/{program}", "PATH") for folder in split_path(variables.get("PATH")))
    return [place for place in places if snapshot.disk.exists(place.path)]


def _ptxas_version(path: str, snapshot: Snapshot) -> Version:
    """The version of the package that this ptxas came from, or else the one that is written in the program."""
    disk = snapshot.disk
    for copy in snapshot.survey.copies:
        if copy.component == "ptxas" and disk.real(copy.path) == disk.real(path):
            return numbers(copy.version) or disk.ptxas_version(path)
    return disk.ptxas_version(path)


def _newer_xla_accepts(ptxas: Version) -> bool:
    """Whether newer XLA would use a ptxas of this version. One whose version is unknown is taken to be good."""
    return not ptxas or (ptxas >= _OLDEST_ACCEPTED_PTXAS and ptxas != _FAULTY_PTXAS)
