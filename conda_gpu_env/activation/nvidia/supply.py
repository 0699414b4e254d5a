"""Which package supplies a missing component, and from where."""

from __future__ import annotations

import shlex
from typing import NamedTuple

from ..frameworks.build import Build
from ..reading.versions import Version, dotted
from ..survey import Survey
from .components import COMPONENTS, WHEELS_FROM_13
from .copies import Copy


class Supply(NamedTuple):
    installer: str  # "conda" or "pip"
    specs: tuple[str, ...]

    @property
    def command(self) -> str:
        tool = "conda install -c conda-forge" if self.installer == "conda" else "python -m pip install"
        return f"{tool} {shlex.join(self.specs)}"


def wheel_name(component: str, major: int) -> str:
    listed = COMPONENTS[component]
    if major >= 13 and listed.in_toolkit:
        return f"nvidia-{WHEELS_FROM_13.get(component, listed.wheel)}"
    return f"nvidia-{listed.wheel}-cu{major}"


def _installer(component: str, build: Build, cuda: Version, copies: list[Copy]) -> str:
    """Take a package from where its siblings came."""
    if build.origin == "conda" or cuda < (11,):
        return "conda"
    rivals = [copy for copy in copies if copy.origin == "wheel" and not copy.suits(cuda[0])]
    # Wheels for two majors overwrite each other, except that CUDA 13 keeps its toolkit in a folder of its own.
    apart = COMPONENTS[component].in_toolkit and all(13 in (cuda[0], copy.cuda[0]) for copy in rivals)
    if rivals and not apart:
        return "conda"
    core = [copy for copy in copies if copy.component in ("cudart", "cublas") and copy.origin != "bundled"]
    if origins := {copy.origin for copy in core if copy.suits(cuda[0])}:
        return "pip" if "wheel" in origins else "conda"
    split_toolkit = any(copy.origin == "conda" and copy.cuda >= (12,) for copy in core)  # won't solve with another
    return "pip" if cuda >= (12,) or split_toolkit else "conda"


def supply(component: str, build: Build, survey: Survey, cudnn_limits: str = "") -> Supply:
    """`cudnn_limits`, such as ">=9.1,<9.11", is for a caller that knows more than the build's own files tell."""
    cuda = build.cuda or survey.selection.cuda or (12,)
    major, installer = cuda[0], _installer(component, build, cuda, survey.copies)
    if component == "ptxas" and major <= 11:  # conda-forge's starts at CUDA 12
        return Supply("pip", (wheel_name(component, 11),))
    limits = cudnn_limits or (f">={dotted(build.cudnn)},<{build.cudnn[0] + 1}" if build.cudnn else "")
    if installer == "pip":
        name = wheel_name(component, major)
        if component == "cudnn":
            return Supply("pip", (name + limits,))
        # From CUDA 13 a wheel's name has no major; cuda-toolkit's extras choose versions that belong together.
        extra = {"ptxas": "nvcc", "libdevice": "nvvm"}.get(component, component)
        unnamed = major >= 13 and COMPONENTS[component].in_toolkit
        return Supply("pip", (f"cuda-toolkit[{extra}]=={dotted(cuda)}.*" if unnamed else name,))
    runtime = next((copy for copy in survey.copies if copy.origin == "conda" and copy.cuda[:1] == (major,)), None)
    if major >= 12:
        toolkit = f"cuda-version={dotted(runtime.cuda)}" if runtime else f"cuda-version>={dotted(cuda)},<{major + 1}"
    else:
        toolkit = f"cudatoolkit={dotted(cuda) if len(cuda) > 1 else '11.8'}"
    if component == "cudnn":
        return Supply("conda", ("cudnn" + limits,) if runtime and major < 12 else ("cudnn" + limits, toolkit))
    in_one_package = major < 12 and COMPONENTS[component].in_toolkit
    return Supply("conda", (toolkit,) if in_one_package else (COMPONENTS[component].conda[0], toolkit))


def merge(supplies: list[Supply]) -> list[Supply]:
    specs: dict[str, dict[str, None]] = {}
    for item in supplies:
        specs.setdefault(item.installer, {}).update(dict.fromkeys(item.specs))
    return [Supply(installer, tuple(specs[installer])) for installer in sorted(specs)]
