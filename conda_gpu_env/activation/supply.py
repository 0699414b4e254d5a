"""Which package supplies a missing component, and from where."""

from __future__ import annotations

import shlex
from typing import NamedTuple

from .components import COMPONENTS, WHEELS_FROM_13
from .frameworks.build import Build
from .selection import Selection
from .versions import Version, dotted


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


def sibling_installer(build: Build, selection: Selection) -> str:
    """Take a package from where its siblings came."""
    siblings = [copy for copy in selection.libraries if copy.origin != "bundled"]
    lead = next((copy for copy in siblings if copy.component in ("cudart", "cublas")), next(iter(siblings), None))
    if build.origin == "conda" or build.cuda < (11,):
        return "conda"
    if lead:
        return "conda" if lead.origin == "conda" else "pip"
    return "conda" if build.cuda < (12,) else "pip"


def supply(component: str, build: Build, selection: Selection, below: Version = ()) -> Supply:
    """`below` is a cuDNN version that must not be reached."""
    cuda = build.cuda or selection.cuda or (12,)
    major, installer = cuda[0], sibling_installer(build._replace(cuda=cuda), selection)
    if component == "ptxas" and major <= 11:  # conda-forge's starts at CUDA 12
        return Supply("pip", (wheel_name(component, 11),))
    limits = f">={dotted(build.cudnn)},<{dotted(below or (build.cudnn[0] + 1,))}" if build.cudnn else ""
    if installer == "pip":
        name = wheel_name(component, major)
        if component == "cudnn":
            return Supply("pip", (name + limits,))
        # From CUDA 13 a wheel's name has no major; cuda-toolkit's extras choose versions that belong together.
        extra = {"ptxas": "nvcc", "libdevice": "nvvm"}.get(component, component)
        unnamed = major >= 13 and COMPONENTS[component].in_toolkit
        return Supply("pip", (f"cuda-toolkit[{extra}]=={dotted(cuda)}.*" if unnamed else name,))
    runtime = next((copy for copy in selection.copies if copy.origin == "conda" and copy.cuda[:1] == (major,)), None)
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
