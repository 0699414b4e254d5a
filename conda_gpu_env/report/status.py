"""Gathers what `status` shows, as JSON values. status_text.py turns them into text."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

from ..activation.frameworks.build import Build
from ..activation.nvidia.components import component_of
from ..activation.nvidia.copy import Copy
from ..activation.reading.versions import dotted
from ..checks.toolchain.demands import JAX_HEADERS
from ..observe.snapshot import Snapshot
from ..resolve.compiler import Search
from ..resolve.loader import Place
from ..resolve.native import resolve
from ..resolve.resolution import copy_at, version_at
from ..resolve.toolkit import FoundToolkit
from ..table import Table
from .status_packages import gpu_packages_as_json

Json = dict[str, Any]
WITHHELD = "withheld"  # the "action" of a variable that activation leaves alone


def status_as_json(snapshot: Snapshot, table: Table, verbose: bool) -> Json:
    """The keys that `status --json` prints. With `verbose`, each GPU build also lists the files that it would load."""
    survey = snapshot.survey
    activation = snapshot.activation()
    variables = {
        setting.variable: {
            "action": setting.action or WITHHELD,
            "value": setting.value or None,
            "reason": setting.reason,
        }
        for setting in activation.settings
    }
    roots: Json = {owner: {"cuda": None, "compiler": False, "cudnn": None} for owner in ("environment", "system")}
    if snapshot.knows_toolchains:
        roots = {"environment": _environment_roots(snapshot), "system": _system_roots(snapshot)}
    return {
        "prefix": snapshot.target.prefix,
        "hooks": _state_of_hooks(snapshot),
        "cuda": dotted(survey.selection.cuda) or None,
        "view": snapshot.preview.view_path if survey.view.links else None,
        "builds": [_build(build, snapshot, table, verbose) for build in survey.all_builds],
        "gpu_packages": gpu_packages_as_json(snapshot, table),
        "components": [_component(copy, snapshot) for copy in survey.copies],
        "variables": variables,
        "set_by": "start-up hook" if survey.environment.is_venv else "activation",
        "roots": roots,
        "jax_options": _jax_options(roots, snapshot),
        "missing": activation.message or None,
    }


def _state_of_hooks(snapshot: Snapshot) -> str:
    if not snapshot.hooks_present:
        return "absent"
    return "off" if snapshot.hooks_off else "installed"


def _build(build: Build, snapshot: Snapshot, table: Table, verbose: bool) -> Json:
    """One item of "builds": an installed framework."""
    item: Json = {
        "name": build.key,
        "title": build.title,
        "version": build.version,
        "origin": build.origin,
        "gpu": build.gpu,
        "cuda": dotted(build.cuda) or None,
        "cudnn": dotted(build.cudnn) or None,
    }
    if verbose and build.gpu:
        item["libraries"] = _libraries(build, snapshot, table)
    return item


def _component(copy: Copy, snapshot: Snapshot) -> Json:
    """One item of "components": a copy of one of NVIDIA's libraries or tools."""
    return {
        "name": copy.component,
        "path": copy.path,
        "package": copy.package or None,
        "version": copy.version or None,
        "origin": copy.origin,
        "in_view": copy in snapshot.survey.selection.copies,
    }


def _libraries(build: Build, snapshot: Snapshot, table: Table) -> list[Json]:
    """An item for each of NVIDIA's files that the build looks for."""
    resolution = resolve(build, snapshot, table, snapshot.variables)
    items = [
        _library(name, load.winner, load.losers, snapshot)
        for name, load in resolution.loads.items()
        if component_of(name)
    ]
    if build.xla:
        items.append(_compiler_file("libdevice.10.bc", resolution.libdevice, snapshot))
        items.append(_compiler_file("ptxas", resolution.ptxas, snapshot))
    return items


def _compiler_file(name: str, search: Search, snapshot: Snapshot) -> Json:
    """The item for a file that XLA searches for."""
    existing = [place for place in search.trail if snapshot.disk.exists(place.path)]
    return _library(name, search.winner, existing, snapshot)


def _library(name: str, winner: Place | None, searched: Sequence[Place], snapshot: Snapshot) -> Json:
    """The file that is used for this name, and every other copy that the search passed or the environment holds."""
    own_copies = [copy for copy in snapshot.survey.copies if name in copy.names]
    unsearched = [Place(f"{copy.folder}/{name}", "not searched") for copy in own_copies]
    # Several places may lead to one file through links. Only the first of them is listed.
    seen = {snapshot.disk.real(winner.path)} if winner else set()
    losers = []
    for place in (*searched, *unsearched):
        real_path = snapshot.disk.real(place.path)
        if real_path not in seen:
            seen.add(real_path)
            losers.append(_file(place, snapshot))
    return {"name": name, "winner": _file(winner, snapshot) if winner else None, "losers": losers}


def _file(place: Place, snapshot: Snapshot) -> Json:
    """A file that a search found. A link to one of the environment's files is shown as that file."""
    copy = copy_at(place.path, snapshot)
    return {
        "path": f"{copy.folder}/{os.path.basename(place.path)}" if copy else place.path,
        "via": place.via,
        "version": dotted(version_at(place.path, snapshot)) or None,
        "package": copy.package if copy and copy.package else None,
    }


def _environment_roots(snapshot: Snapshot) -> Json:
    """The environment's folders for CUDA and for cuDNN, which a build from source asks for separately."""
    survey = snapshot.survey
    has_cuda = survey.selection.get("cudart") or survey.view.has_compiler
    cudnn = survey.selection.get("cudnn")
    return {
        "cuda": snapshot.preview.view_path if has_cuda else None,
        "compiler": survey.view.has_compiler,
        "cudnn": cudnn.root if cudnn else None,
    }


def _system_roots(snapshot: Snapshot) -> Json:
    """The system's folders for CUDA and for cuDNN. A toolkit that fits the environment and can compile comes first."""
    system = snapshot.preview.system
    toolkit = system.fitting_toolkit(snapshot.survey.selection.cuda, compiler=True) or system.fitting_toolkit(())
    cudnn = system.find_cudnn(None, toolkit)
    return {
        "cuda": toolkit.root if toolkit else None,
        "compiler": bool(toolkit and toolkit.compiler),
        "cudnn": _cudnn_root(cudnn) if cudnn else None,
    }


def _jax_options(roots: Json, snapshot: Snapshot) -> Json | None:
    """The options of JAX's build/build.py, from and before jaxlib 0.4.32, and what the roots lack for it."""
    with_cuda = sorted((found for found in roots.values() if found["cuda"]), key=lambda found: not found["compiler"])
    cudnn = next((found["cudnn"] for found in roots.values() if found["cudnn"]), None)
    if not with_cuda or not cudnn:
        return None
    cuda = with_cuda[0]["cuda"]
    toolkit = FoundToolkit(snapshot, {"CUDA_HOME": cuda})
    local = {"CUDA": cuda, "CUDNN": cudnn}
    if nccl := snapshot.survey.selection.get("nccl"):
        local["NCCL"] = nccl.root
    hermetic = [f"--bazel_options=--repo_env=LOCAL_{name}_PATH={root}" for name, root in local.items()]
    if toolkit.version:  # The build takes CUDA's version from this option, and not from the files.
        hermetic.insert(0, f"--cuda_version={dotted(toolkit.version)}.0")
    return {
        "hermetic": hermetic,
        "legacy": ["--enable_cuda", f"--cuda_path={cuda}", f"--cudnn_path={cudnn}"],
        "lacking": [name for name in JAX_HEADERS if not toolkit.header(name)] if toolkit.has_nvcc else ["nvcc"],
    }


def _cudnn_root(library: str) -> str:
    """The folder above the library's lib/, lib64/ or lib/x86_64-linux-gnu/."""
    folder = os.path.dirname(library)
    if folder.endswith("-linux-gnu"):
        folder = os.path.dirname(folder)
    root = os.path.dirname(folder)
    return "/usr" if root == "/" else root  # The headers for a library in /lib are in /usr/include.
