"""How a build and NVIDIA's pieces are spelt for pip and for conda."""

from __future__ import annotations

from collections.abc import Iterable

from ..activation.frameworks import FRAMEWORKS
from ..activation.nvidia.components import COMPONENTS, MATH_LIBRARIES
from ..activation.nvidia.supply import wheel_name
from ..activation.reading.versions import dotted, numbers
from ..table import BuildRow, Table
from ..table.versions import Pair
from .candidates import Candidate, serving_cudas
from .constraint import Constraint
from .machine import Machine

CONDA_LIBRARIES = tuple(COMPONENTS[name].conda[0] for name in ("cudart", "nvrtc", *MATH_LIBRARIES))
# On PyPI these names are missing or are someone else's.
CONDA_NVIDIA = frozenset(name for component in COMPONENTS.values() for name in component.conda)
CUDA_11_PTXAS = "nvidia-cuda-nvcc-cu11==11.8.89"  # conda-forge has no ptxas that solves beside cudatoolkit
FIRST_SPLIT_CUDA = 12


def ptxas_wheel(major: int) -> str:
    return CUDA_11_PTXAS if major == 11 else wheel_name("ptxas", major)


def toolkit_name(cuda: Pair) -> str:
    return "cudatoolkit" if cuda[0] < FIRST_SPLIT_CUDA else "cuda-version"


def local_tag(build: BuildRow) -> str:
    """Only this tag makes pip take PyTorch from the index of the variant."""
    return f"+{build.variant}" if build.framework == "torch" and build.index_url else ""


def version_spec(candidate: Candidate) -> str:
    build = candidate.build
    if build.origin == "conda":
        if FRAMEWORKS[build.framework].conda_build_names_cuda:
            return f"={candidate.version}=*{build.variant}*"
        return f"={candidate.version}"
    return f"=={candidate.version}{local_tag(build)}"


def index_option(url: str) -> str:
    return f"--{'find-links' if url.endswith('.html') else 'extra-index-url'} {url}"


def companion_version(table: Table, candidate: Candidate, name: str, wanted: Constraint) -> str | None:
    """The torchvision or torchaudio that goes with this PyTorch.

    Where any later one would do, it is the one of PyTorch's own time: only that is built for the same variants.
    """
    paired = table.companions_of(candidate.build.framework, candidate.version).get(name)
    if paired is None:
        return None
    allowed = Constraint.from_pip(paired).both(wanted)
    releases = [release for release in table.releases_of(name) if allowed.allows(release.version)]
    releases.sort(key=lambda release: numbers(release.version), reverse="<" in paired)
    python = max(candidate.pythons, default=None)
    timely = [release for release in releases if any(python in pythons for pythons in release.pythons.values())]
    return next((release.version for release in timely + releases), None)


def companion_spec(candidate: Candidate, version: str) -> str:
    return f"={version}" if candidate.build.origin == "conda" else f"=={version}{local_tag(candidate.build)}"


def toolkit_for(table: Table, cudas: Iterable[Pair], machine: Machine) -> Pair:
    """The oldest that knows every GPU, since that is nearest to what was tested; else the newest."""
    ordered = sorted(cudas)
    knowing = (cuda for cuda in ordered if {*machine.capabilities} <= {*table.ptxas_targets(cuda)})
    return next(knowing, ordered[-1])


def cudnn_releases(table: Table, installer: str, major: int, allowed: Constraint) -> list[str]:
    """Oldest first."""
    package = wheel_name("cudnn", major) if installer == "pip" else f"conda-forge::cudnn:cuda{major}"
    return sorted(filter(allowed.allows, (row.version for row in table.releases_of(package))), key=numbers)


def conda_cudnn(table: Table, builds: Iterable[BuildRow], cuda: Pair, allowed: Constraint) -> str | None:
    """The oldest that serves, beside the toolkit that a build was tested with; beside a later one, the newest."""
    listed = cudnn_releases(table, "conda", cuda[0], allowed)
    as_tested = all(build.origin == "pypi" and serving_cudas(table, build)[:1] == [cuda] for build in builds)
    return (listed[0] if as_tested else listed[-1]) if listed else None


def conda_series(version: str, allowed: Constraint) -> str:
    """Such as "=8.1", or the whole version where its series holds a release that is not allowed."""
    series = dotted(numbers(version)[:2])
    return f"={series}" if allowed.allows(series) else f"={version}"
