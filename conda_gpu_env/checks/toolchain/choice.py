"""Which releases of nvcc could meet every demand, or else which two demands collide."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...activation.nvidia.components import COMPONENTS
from ...activation.packages.environment import spec_name
from ...activation.reading.versions import Version, dotted, numbers
from ...rules.requirement import parse_conda
from ...rules.toolchain import FIRST_MAJOR_WITH_NVCC_WHEEL, FIRST_PACKAGED_NVCC, GccRange, target_for
from ...table.compilers import gcc_limits
from ...table.versions import Pair, pair
from .subject import ToolchainSubject

# A channel may lack a release, so several are tried. Each that fails costs a solve.
_MOST_RELEASES = 4
_NEWEST_GCC_TO_CONSIDER = 40
# The packages whose version is that of nvcc. The metapackages among them must be moved with it.
NVCC_METAPACKAGES = ("cuda", "cuda-toolkit", "cuda-compiler", "cuda-nvcc")
_FOLLOW_NVCC = (*NVCC_METAPACKAGES, "cuda-version", "cuda-nvcc-impl", "cuda-nvcc-tools", "cuda-cudart")


class Collision(Exception):
    """Two demands that no toolchain can both meet. Each is a clause."""

    def __init__(self, first: str, second: str, remedy: str) -> None:
        super().__init__(f"No toolchain can fit, because {first}, but {second}.")
        self.remedy = remedy


class Source(NamedTuple):
    """Where nvcc is to come from, and the releases to try there, the best first."""

    installer: str  # "conda" or "pip"
    releases: list[Pair]


def is_gcc_package(name: str) -> bool:
    """Whether a conda package's version is that of gcc, as those of gxx and gcc_impl_linux-64 are."""
    return name.partition("_")[0] in ("gcc", "gxx", "gfortran") and "bootstrap" not in name


def require_targets(subject: ToolchainSubject) -> None:
    """Raise Collision if the framework's builder refuses to compile for one of the host's GPUs, whatever the nvcc."""
    demands = subject.demands
    if not demands.targets:
        return
    for name, capability in subject.machine.gpus:
        if not target_for(capability, demands.targets, pair(dotted(demands.cuda))):
            known = f"{dotted(min(demands.targets))} to {dotted(max(demands.targets))}"
            raise Collision(
                f"the code must run on {name}",
                f"{demands.owner}, which is for CUDA {dotted(demands.cuda)}, builds only for capabilities {known}",
                _another_framework(subject),
            )


def choose_source(subject: ToolchainSubject) -> Source:
    """Where to get an nvcc that suits the framework and the GPUs. Raises Collision if there is none."""
    runtime, cuda = subject.runtime, subject.demands.cuda
    if runtime and runtime.origin == "wheel" and runtime.cuda >= (FIRST_MAJOR_WITH_NVCC_WHEEL, 0):
        # nvcc's wheel shares a folder with the runtime's headers, so the two must be of one release.
        return Source("pip", _knowing_the_gpus(subject, [(runtime.cuda[0], runtime.cuda[1])]))
    if cuda and cuda < FIRST_PACKAGED_NVCC[:1]:
        raise Collision(
            _demand_for_major(subject),
            f"neither conda-forge nor PyPI has an nvcc before {dotted(FIRST_PACKAGED_NVCC)}, and this machine has "
            "no toolkit that fits",
            f"Load or install NVIDIA's toolkit for CUDA {dotted(cuda)}, and set CUDA_HOME to its folder. "
            f"Or move to a build for CUDA {FIRST_PACKAGED_NVCC[0]}. {_another_framework(subject)}",
        )
    if not subject.has_conda:
        raise Collision(
            _demand_for_major(subject),
            "pip has no such nvcc for this venv, and this machine has no toolkit that fits",
            "Load or install NVIDIA's toolkit of that major, and set CUDA_HOME to its folder. "
            "Or use a conda environment.",
        )
    releases = _knowing_the_gpus(subject, _conda_releases(subject))
    return Source("conda", _within_pins(subject, releases)[:_MOST_RELEASES])


def _conda_releases(subject: ToolchainSubject) -> list[Pair]:
    """The releases that conda could install without moving a library that a framework runs on, the best first."""
    cuda = subject.demands.cuda
    if held := _held_release(subject):
        release, holder = held
        if release[0] != cuda[0]:
            raise Collision(
                _demand_for_major(subject),
                f"{holder} runs on conda's CUDA {dotted(release)}, and conda can install only one CUDA",
                "Give each framework an environment of its own.",
            )
        return [release]
    known = sorted((release for release in gcc_limits(subject.table) if release >= FIRST_PACKAGED_NVCC), reverse=True)
    if not cuda:
        driver = subject.machine.driver_cuda
        return [release for release in known if not driver or release <= driver] or known[-1:]
    # Code from a newer nvcc can need functions that the runtime lacks, so the older releases come first.
    own = subject.runtime.cuda if subject.runtime and len(subject.runtime.cuda) > 1 else cuda
    of_major = [release for release in known if release[0] == cuda[0]]
    older = [release for release in of_major if release <= own or len(own) < 2]
    newer = [release for release in reversed(of_major) if release not in older]
    installed = subject.environment.conda_packages.get("cuda-version")
    first = [numbers(installed.version) if installed else (), own]
    preferred = [(version[0], version[1]) for version in first if len(version) > 1 and version[0] == cuda[0]]
    return list(dict.fromkeys([*preferred, *older, *newer]))


def _held_release(subject: ToolchainSubject) -> tuple[Pair, str] | None:
    """The release of conda's CUDA that a framework runs on, with that framework's label; None if none does."""
    for copy, label in subject.libraries_in_use.items():
        is_of_toolkit = copy.component in COMPONENTS and COMPONENTS[copy.component].in_toolkit
        if copy.origin == "conda" and is_of_toolkit and len(copy.cuda) > 1:
            return (copy.cuda[0], copy.cuda[1]), label
    return None


def _knowing_the_gpus(subject: ToolchainSubject, releases: Sequence[Pair]) -> list[Pair]:
    """Those of the releases that compile for every GPU of the host. Raises Collision if none does."""
    fitting = [release for release in releases if not subject.gpus_unknown_to(release)]
    if fitting:
        return fitting
    if not releases:
        remedy = "Load or install NVIDIA's toolkit of that major, and set CUDA_HOME to its folder."
        raise Collision(_demand_for_major(subject), "this release of gpu-env knows no package of that nvcc", remedy)
    name, capability = subject.gpus_unknown_to(max(releases))[0]
    knowing = [release for release in subject.table.cuda_releases if capability in subject.table.ptxas_targets(release)]
    needed = f"an nvcc from {dotted(knowing[0])} to {dotted(knowing[-1])}" if knowing else "an nvcc that is newer"
    if len(releases) == 1:
        demand = f"the libraries that {subject.demands.owner} runs on allow only nvcc {dotted(releases[0])}"
    else:
        demand = _demand_for_major(subject)
    raise Collision(f"{name} needs {needed}", demand, _another_framework(subject))


def _demand_for_major(subject: ToolchainSubject) -> str:
    cuda = subject.demands.cuda
    if not cuda:
        return "a build needs an nvcc that the driver and all the GPUs can use"
    return f"{subject.demands.owner} is for CUDA {dotted(cuda)} and needs nvcc {cuda[0]}"


def _another_framework(subject: ToolchainSubject) -> str:
    build = subject.demands.build
    if not build:
        return "Name only the GPUs that you build for, with --gpu."
    return f"Run: {subject.snapshot.target.command(f'pins {build.key}')}     (says which releases fit this host)"


def _pins(subject: ToolchainSubject) -> Iterator[str]:
    """The specs in conda-meta/pinned."""
    for line in subject.snapshot.disk.text(_pinned_file(subject)).splitlines():
        if spec := line.partition("#")[0].strip():
            yield spec


def _pinned_file(subject: ToolchainSubject) -> str:
    return f"{subject.environment.prefix}/conda-meta/pinned"


def _allows(pin: str, series: Version) -> bool:
    """Whether a pin allows some release of a series. One that can't be read is left to the solver."""
    try:
        return parse_conda(pin).version.touches(dotted(series))
    except ValueError:
        return True


def _pin_collision(subject: ToolchainSubject, demand: str, pin: str) -> Collision:
    remedy = f"Take the line '{pin}' out of {_pinned_file(subject)}."
    return Collision(demand, f"conda-meta/pinned says {pin}", remedy)


def _within_pins(subject: ToolchainSubject, releases: list[Pair]) -> list[Pair]:
    """Those of the releases that the environment's pins allow. Raises Collision if they allow none."""
    for pin in _pins(subject):
        name = spec_name(pin)
        is_binding = name not in NVCC_METAPACKAGES or name in subject.environment.conda_packages
        if name in _FOLLOW_NVCC and is_binding:
            allowed = [release for release in releases if _allows(pin, release)]
            if not allowed:
                demand = f"a build for {subject.demands.owner} needs nvcc {' or '.join(map(dotted, sorted(releases)))}"
                raise _pin_collision(subject, demand, pin)
            releases = allowed
    return releases


def require_some_gcc(subject: ToolchainSubject, wanted: GccRange) -> None:
    """Raise Collision unless conda could install a gcc of this range."""
    if wanted.is_empty:
        raise Collision(str(wanted.floor), str(wanted.cap), _another_framework(subject))
    demand = " and ".join(str(limit) for limit in wanted if limit) or "a build needs a C++ compiler"
    if not subject.has_conda:
        remedy = "Install such a g++ with the system's package manager, and name it in CC and CXX."
        raise Collision(demand, "this is a venv, and pip has no compiler to install", remedy)
    majors = [major for major in range(_NEWEST_GCC_TO_CONSIDER) if wanted.allows(major)]
    for pin in _pins(subject):
        # conda's names have underscores where canonical ones have hyphens.
        is_on_gcc = is_gcc_package(spec_name(pin).replace("-", "_"))
        if is_on_gcc and not any(_allows(pin, (major,)) for major in majors):
            raise _pin_collision(subject, demand, pin)
