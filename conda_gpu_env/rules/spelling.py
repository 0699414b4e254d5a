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

# conda-forge's packages for the libraries that cudatoolkit used to hold.
CONDA_LIBRARIES = tuple(COMPONENTS[name].conda[0] for name in ("cudart", "nvrtc", *MATH_LIBRARIES))
# conda's names for NVIDIA's packages. On PyPI these names are missing or are someone else's.
CONDA_NVIDIA = frozenset(name for component in COMPONENTS.values() for name in component.conda)
CUDA_11_PTXAS = "nvidia-cuda-nvcc-cu11==11.8.89"  # conda-forge has no ptxas that solves beside cudatoolkit
# From this major on, conda-forge has a package for each library, where it used to have one cudatoolkit.
FIRST_SPLIT_CUDA = 12


def ptxas_wheel(major: int) -> str:
    """The pip spec for the wheel that holds a CUDA major's ptxas."""
    return CUDA_11_PTXAS if major == 11 else wheel_name("ptxas", major)


def toolkit_name(cuda: Pair) -> str:
    """The conda package whose version chooses this CUDA."""
    return "cudatoolkit" if cuda[0] < FIRST_SPLIT_CUDA else "cuda-version"


def local_tag(build: BuildRow) -> str:
    """The suffix of a version, such as "+cu118", that makes pip take the build from its own index; else empty."""
    return f"+{build.variant}" if FRAMEWORKS[build.framework].own_index and build.index_url else ""


def version_spec(candidate: Candidate) -> str:
    """What follows the package's name in a spec for exactly this release and build."""
    build = candidate.build
    if build.origin == "conda":
        if FRAMEWORKS[build.framework].conda_build_names_cuda:
            return f"={candidate.version}=*{build.variant}*"
        return f"={candidate.version}"
    return f"=={candidate.version}{local_tag(build)}"


def index_option(url: str) -> str:
    """The line of a requirements file that adds an index, or a page of links."""
    option = "--find-links" if is_page_of_links(url) else "--extra-index-url"
    return f"{option} {url}"


def is_page_of_links(url: str) -> bool:
    """Whether a build's `index_url` is a plain page of links to wheels, as for old jaxlibs, and not an index."""
    return url.endswith(".html")


def companion_version(table: Table, candidate: Candidate, name: str, wanted: Constraint) -> str | None:
    """The release of a companion, such as torchvision, that goes with the candidate; None if no wanted one does.

    Where any later release would do, it is the earliest, because only that is built for the same variants.
    """
    paired = table.companions_of(candidate.build.framework, candidate.version).get(name)
    if paired is None:
        return None
    allowed = Constraint.from_pip(paired).both(wanted)
    releases = [release for release in table.releases_of(name) if allowed.allows(release.version)]
    if not releases:
        return None
    has_ceiling = "<" in paired
    releases.sort(key=lambda release: numbers(release.version), reverse=has_ceiling)
    newest_python = max(candidate.pythons, default=None)
    for release in releases:
        if any(newest_python in pythons for pythons in release.pythons.values()):
            return release.version
    return releases[0].version


def companion_spec(candidate: Candidate, version: str) -> str:
    """What follows a companion's name in a spec for this version, from the candidate's origin and variant."""
    return f"={version}" if candidate.build.origin == "conda" else f"=={version}{local_tag(candidate.build)}"


def toolkit_for(table: Table, cudas: Iterable[Pair], machine: Machine) -> Pair:
    """The CUDA to install: the oldest that knows every GPU, which is nearest to what was tested; else the newest."""
    ordered = sorted(cudas)
    for cuda in ordered:
        if all(capability in table.ptxas_targets(cuda) for capability in machine.capabilities):
            return cuda
    return ordered[-1]


def cudnn_releases(table: Table, installer: str, major: int, allowed: Constraint) -> list[str]:
    """The allowed releases of cuDNN that pip or conda can install for a CUDA major, oldest first."""
    package = wheel_name("cudnn", major) if installer == "pip" else f"conda-forge::cudnn:cuda{major}"
    return sorted(filter(allowed.allows, (row.version for row in table.releases_of(package))), key=numbers)


def conda_cudnn(table: Table, builds: Iterable[BuildRow], cuda: Pair, allowed: Constraint) -> str | None:
    """The release of conda-forge's cuDNN to install for the builds; None if the table lists none that is allowed.

    Beside the toolkit that the builds were tested with, it is the oldest. Beside a later toolkit, it is the newest.
    """
    releases = cudnn_releases(table, "conda", cuda[0], allowed)
    if not releases:
        return None
    if all(_was_tested_with(table, build, cuda) for build in builds):
        return releases[0]
    return releases[-1]


def _was_tested_with(table: Table, build: BuildRow, cuda: Pair) -> bool:
    """Whether the build is a wheel, and this is the oldest CUDA that serves it."""
    return build.origin == "pypi" and min(serving_cudas(table, build), default=None) == cuda


def conda_series(version: str, allowed: Constraint) -> str:
    """The version of a conda spec: a series such as "=8.1", or the release if the series' start is not allowed."""
    series = dotted(numbers(version)[:2])
    return f"={series}" if allowed.allows(series) else f"={version}"
