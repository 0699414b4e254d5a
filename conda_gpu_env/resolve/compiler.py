"""The libdevice and ptxas that XLA would pick, and the toolkit that PyTorch would build an extension with."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..activation.cache.inputs import split_path
from ..activation.frameworks.build import Build
from ..activation.reading.versions import Version, numbers
from ..activation.variables import xla_flags
from ..activation.variables.xla_search import candidate_roots
from ..observe.snapshot import Snapshot
from .loader import Place

LIBDEVICE = "nvvm/libdevice/libdevice.10.bc"
# Newer XLA passes over an older ptxas, and over one faulty release (subprocess_compilation.cc).
_OLDEST_ACCEPTED, _REFUSED = (11, 8), (12, 3, 103)


class Search(NamedTuple):
    winner: Place | None
    trail: tuple[Place, ...]  # every place, in the order of the search
    version: Version = ()


def _roots(build: Build, snapshot: Snapshot, variables: Mapping[str, str]) -> list[tuple[str, str]]:
    flag = xla_flags.parse(variables.get("XLA_FLAGS", "")).data_dir
    return candidate_roots(build, flag, variables.get, snapshot.disk.exists, snapshot.preview.inputs.system)


def _on_path(program: str, snapshot: Snapshot, variables: Mapping[str, str]) -> list[Place]:
    places = (Place(f"{folder}/{program}", "PATH") for folder in split_path(variables.get("PATH")))
    return [place for place in places if snapshot.disk.exists(place.path)]


def find_libdevice(build: Build, snapshot: Snapshot, variables: Mapping[str, str]) -> Search:
    trail = tuple(Place(f"{root}/{LIBDEVICE}", via) for root, via in _roots(build, snapshot, variables))
    return Search(next((place for place in trail if snapshot.disk.exists(place.path)), None), trail)


def _ptxas_version(path: str, snapshot: Snapshot) -> Version:
    real = snapshot.disk.real(path)
    own = (copy for copy in snapshot.survey.copies if copy.component == "ptxas")
    stated = next((numbers(copy.version) for copy in own if snapshot.disk.real(copy.path) == real), ())
    return stated or snapshot.disk.ptxas_version(path)


def find_ptxas(build: Build, snapshot: Snapshot, variables: Mapping[str, str]) -> Search:
    in_roots = [Place(f"{root}/bin/ptxas", via) for root, via in _roots(build, snapshot, variables)]
    on_path = _on_path("ptxas", snapshot, variables)
    path_first = bool(build.xla and build.xla.path_first)
    trail = tuple(on_path + in_roots if path_first else in_roots[:1] + on_path + in_roots[1:])
    passed_over = Search(None, trail)
    for place in trail:
        if snapshot.disk.exists(place.path):
            found = Search(place, trail, _ptxas_version(place.path, snapshot))
            if path_first or not found.version or _OLDEST_ACCEPTED <= found.version != _REFUSED:
                return found
            passed_over = passed_over if passed_over.winner else found
    return passed_over


def find_cuda_home(
    snapshot: Snapshot, variables: Mapping[str, str], names: Sequence[str] = ("CUDA_HOME", "CUDA_PATH")
) -> Place | None:
    for name in names:
        if variables.get(name):
            return Place(variables[name], name)
    for nvcc in _on_path("nvcc", snapshot, variables):
        return Place(os.path.dirname(os.path.dirname(nvcc.path)), "nvcc on PATH")
    usual = snapshot.preview.inputs.system("/usr/local/cuda")
    return Place(usual, "built in") if snapshot.disk.exists(usual) else None
