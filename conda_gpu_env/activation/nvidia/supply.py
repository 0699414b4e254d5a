"""Which package supplies a missing component, and from where."""

from __future__ import annotations

import shlex
from typing import NamedTuple

from ..frameworks.build import Build
from ..reading.versions import Version, dotted
from ..survey import Survey
from .components import COMPONENTS, WHEELS_FROM_13
from .copy import Copy

# The CUDA to supply where neither the build nor the environment names one.
_DEFAULT_CUDA = (12,)
_LAST_CUDATOOLKIT = "11.8"
# The extras of the cuda-toolkit wheel that are not named after the component that they bring.
_TOOLKIT_EXTRAS = {"ptxas": "nvcc", "libdevice": "nvvm"}


class Supply(NamedTuple):
    """Packages to install with one installer."""

    installer: str  # "conda" or "pip"
    specs: tuple[str, ...]

    @property
    def command(self) -> str:
        """The shell command that installs them in the active environment."""
        tool = "conda install -c conda-forge" if self.installer == "conda" else "python -m pip install"
        return f"{tool} {shlex.join(self.specs)}"


def wheel_name(component: str, major: int) -> str:
    """The name of NVIDIA's wheel of a component, for this CUDA major."""
    listed = COMPONENTS[component]
    if _is_in_unversioned_wheel(component, major):
        return f"nvidia-{WHEELS_FROM_13.get(component, listed.wheel)}"
    return f"nvidia-{listed.wheel}-cu{major}"


def _is_in_unversioned_wheel(component: str, major: int) -> bool:
    """Whether its wheel's name has no ending such as "-cu12". The toolkit's wheels lost that with CUDA 13."""
    return major >= 13 and COMPONENTS[component].in_toolkit


def supply(component: str, build: Build, survey: Survey, cudnn_limits: str = "") -> Supply:
    """What to install so that the build has this component.

    `cudnn_limits`, such as ">=9.1,<9.11", is for a caller that knows more than the build's own files tell.
    """
    cuda = build.cuda or survey.selection.cuda or _DEFAULT_CUDA
    if component == "ptxas" and cuda[0] <= 11:  # conda-forge has no ptxas before CUDA 12.
        return Supply("pip", (wheel_name(component, 11),))
    if build.cudnn and not cudnn_limits:
        cudnn_limits = f">={dotted(build.cudnn)},<{build.cudnn[0] + 1}"
    if _installer(component, build, cuda, survey.copies) == "pip":
        return Supply("pip", (wheel_spec(component, cuda, cudnn_limits),))
    return Supply("conda", _conda_specs(component, cuda, cudnn_limits, survey.copies))


def _installer(component: str, build: Build, cuda: Version, copies: list[Copy]) -> str:
    """The installer to use, "conda" or "pip". Where possible it is the one that brought the CUDA runtime."""
    major = cuda[0]
    if build.origin == "conda" or major < 11 or _would_overwrite_a_wheel(component, major, copies):
        return "conda"
    core = [copy for copy in copies if copy.component in ("cudart", "cublas") and copy.origin != "bundled"]
    if origins := {copy.origin for copy in core if copy.suits(major)}:
        return "pip" if "wheel" in origins else "conda"
    # conda can't install cudatoolkit beside the split packages of CUDA 12 and later.
    has_split_toolkit = any(copy.origin == "conda" and copy.cuda >= (12,) for copy in core)
    return "pip" if major >= 12 or has_split_toolkit else "conda"


def _would_overwrite_a_wheel(component: str, major: int, copies: list[Copy]) -> bool:
    """Whether a wheel for another major is in the way. Only CUDA 13 keeps its toolkit in a folder of its own."""
    other_majors = {copy.cuda[0] for copy in copies if copy.origin == "wheel" and not copy.suits(major)}
    if COMPONENTS[component].in_toolkit:
        return any(13 not in (major, other) for other in other_majors)
    return bool(other_majors)


def wheel_spec(component: str, cuda: Version, cudnn_limits: str) -> str:
    """The requirement for NVIDIA's wheel of a component."""
    name = wheel_name(component, cuda[0])
    if component == "cudnn":
        return name + cudnn_limits
    if _is_in_unversioned_wheel(component, cuda[0]):
        # The extras of cuda-toolkit choose versions that belong together.
        return f"cuda-toolkit[{_TOOLKIT_EXTRAS.get(component, component)}]=={dotted(cuda)}.*"
    return name


def _conda_specs(component: str, cuda: Version, cudnn_limits: str, copies: list[Copy]) -> tuple[str, ...]:
    """The component's conda package, and the package that holds it to the right CUDA."""
    major = cuda[0]
    installed = next((copy for copy in copies if copy.origin == "conda" and copy.is_for(major)), None)
    package = "cudnn" + cudnn_limits if component == "cudnn" else COMPONENTS[component].conda[0]
    if major >= 12:
        if installed:
            return package, f"cuda-version={dotted(installed.cuda)}"
        return package, f"cuda-version>={dotted(cuda)},<{major + 1}"

    # Before CUDA 12, one package holds the whole toolkit.
    toolkit = f"cudatoolkit={dotted(cuda) if len(cuda) > 1 else _LAST_CUDATOOLKIT}"
    if COMPONENTS[component].in_toolkit:
        return (toolkit,)
    if component == "cudnn" and installed:
        return (package,)
    return package, toolkit


def merge(supplies: list[Supply]) -> list[Supply]:
    """One supply for each installer, conda first, with no spec repeated."""
    specs: dict[str, list[str]] = {}
    for item in supplies:
        specs.setdefault(item.installer, []).extend(item.specs)
    return [Supply(installer, tuple(dict.fromkeys(specs[installer]))) for installer in sorted(specs)]
