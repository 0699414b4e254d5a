"""Which frameworks a file installs for an NVIDIA GPU."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from ...activation.frameworks import FRAMEWORKS
from ...activation.frameworks.record import Framework
from ...activation.reading.versions import Version, cuda_from_tag
from ...cures import Installer
from ...rules.requirement import Requirement
from ...rules.twins import twins_among
from ...table import LISTED_FRAMEWORKS
from .listing import Listing
from .quirks import cupy, jax, pytorch
from .uses import Use

_OTHER_DEVICE = re.compile(r"cpu|tpu|rocm|xpu|metal")


def uses_in(listing: Listing) -> Iterator[Use]:
    """Yields each framework of the table that the file installs, unless its lines ask for another device."""
    for use in every_use_in(listing):
        if use.framework not in listing.meant_for_cpu and not is_for_another_device(listing, use):
            yield use


def every_use_in(listing: Listing) -> Iterator[Use]:
    """Yields each framework of the table that the file installs, for whichever device."""
    for framework in LISTED_FRAMEWORKS:
        if use := _use_of(listing, FRAMEWORKS[framework]):
            yield use


def _use_of(listing: Listing, framework: Framework) -> Use | None:
    """The file's use of a framework, or None if no line installs it."""
    named = [line for line in listing.requirements if framework.is_named(line.name)]
    installed = [line for line in named if line.installs]
    if not installed:
        return None
    installer = _last_installer(installed)
    lines = tuple(line for line in named if line.installer == installer)
    if installer == "pip":
        lines = _without_twins(lines)
    use = Use(framework=framework.key, installer=installer, lines=lines, binaries=lines, cuda=_cuda_asked_for(lines))
    use = jax.with_deciding_lines(use)
    return pytorch.with_channel(listing, use)


def _without_twins(lines: tuple[Requirement, ...]) -> tuple[Requirement, ...]:
    """The lines without those for a second build of the framework, which twins.py reports."""
    dropped = {name for _, name in twins_among({line.name for line in lines if line.installs})}
    return tuple(line for line in lines if line.name not in dropped)


def _last_installer(installed: list[Requirement]) -> Installer:
    """The installer whose GPU code stays. pip runs after conda, and overwrites what conda installed."""
    with_gpu_code = [line for line in installed if not jax.is_pure_python(line)] or installed
    return "pip" if any(line.installer == "pip" for line in with_gpu_code) else "conda"


def _cuda_asked_for(lines: Sequence[Requirement]) -> Version:
    """The most precise CUDA version in the lines' names, build strings and extras; empty if there is none."""
    tags = [" ".join((line.name, line.build, *sorted(line.extras))) for line in lines]
    return max(map(cuda_from_tag, tags), key=len)


def is_for_another_device(listing: Listing, use: Use) -> bool:
    """Whether the file asks for a build for the CPU, a TPU or ROCm. That is taken to be meant."""
    lines = [line for line in use.lines if line.installs]
    if all(_OTHER_DEVICE.search(line.name) or cupy.is_built_from_source(line) for line in lines):
        return True
    if any(_OTHER_DEVICE.search(" ".join((line.build, *line.extras))) for line in lines):
        return True
    if pytorch.is_for_another_device(listing, use):
        return True
    cpu_wheels = use.record.cpu_twins
    if use.installer == "pip":
        return all(line.name in cpu_wheels for line in lines)
    if any(line.name.endswith("-cpu") for line in lines):
        return True
    # Where the CPU wheel has the plain name, so has conda's CPU build, and only a build string asks for the GPU.
    return use.framework in cpu_wheels and not any("cuda" in line.build for line in lines)
