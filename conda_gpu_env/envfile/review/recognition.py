"""Which frameworks a file installs for an NVIDIA GPU."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ...activation.frameworks import FRAMEWORKS
from ...activation.reading.versions import cuda_from_tag, numbers
from ...cures import Installer
from ...rules.requirement import Requirement
from ...table import LISTED_FRAMEWORKS
from .listing import Listing, allowed_by
from .toolkit import TOOLKITS
from .uses import Use, torch_indexes

_OTHER_DEVICE = re.compile(r"cpu|tpu|rocm|xpu|metal")
_PYTORCH_CHANNEL_BUILD = re.compile(r"py[0-9]\.[0-9]+_cuda|.*cuda[0-9]+\.[0-9]")  # conda-forge writes cuda118


def uses_in(listing: Listing) -> Iterator[Use]:
    """pip runs after conda, so where both install a framework, pip's is the one that stays."""
    for framework in LISTED_FRAMEWORKS:
        named = [line for line in listing.requirements if FRAMEWORKS[framework].is_named(line.name)]
        installed = [line for line in named if line.installs]
        gpu_code = [line for line in installed if line.name != "jax" or line.extras] or installed
        if not installed:
            continue
        installer: Installer = "pip" if any(line.installer == "pip" for line in gpu_code) else "conda"
        lines = tuple(line for line in named if line.installer == installer)
        tags = (cuda_from_tag(" ".join((line.name, line.build, *sorted(line.extras)))) for line in lines)
        use = Use(framework, installer, lines, _binaries(lines), max(tags, key=len))
        if framework == "torch" and installer == "conda" and _from_pytorch_channel(listing, lines):
            toolkit = allowed_by(listing.named("conda", "pytorch-cuda") or listing.named("conda", *TOOLKITS)).pinned
            use = use._replace(pytorch_channel=True, cuda=use.cuda or numbers(toolkit or "")[:2])
        if not _for_another_device(listing, use):
            yield use


def _binaries(lines: tuple[Requirement, ...]) -> tuple[Requirement, ...]:
    """The lines that decide the release of the GPU code.

    jax itself is pure Python, so it decides only where no line pins jaxlib or a plugin. A plugin may be a release apart
    from jaxlib, and the table goes by jaxlib's.
    """
    compiled = tuple(line for line in lines if line.name != "jax")
    jaxlib = tuple(line for line in lines if line.name == "jaxlib")
    if allowed_by(jaxlib).pinned and all(line.version.pinned for line in compiled):
        return jaxlib
    return compiled if allowed_by(compiled).pinned else lines


def _from_pytorch_channel(listing: Listing, lines: tuple[Requirement, ...]) -> bool:
    if any(_PYTORCH_CHANNEL_BUILD.match(line.build) for line in lines):
        return True
    if any(line.channel or line.build.startswith("cuda") for line in lines):
        return any("pytorch" in line.channel for line in lines)
    first = next((channel for channel in listing.channels if channel in ("pytorch", "conda-forge")), "")
    return first == "pytorch" or bool(listing.named("conda", "pytorch-cuda"))


def _for_another_device(listing: Listing, use: Use) -> bool:
    """A build that the file names as one for the CPU, a TPU or ROCm is meant."""
    lines = [line for line in use.lines if line.installs]
    if all(_OTHER_DEVICE.search(line.name) or (line.name == "cupy" and use.installer == "pip") for line in lines):
        return True
    if any(_OTHER_DEVICE.search(" ".join((line.build, *line.extras))) for line in lines):
        return True
    if use.installer == "conda":
        # Where the CPU wheel has the plain name, so has conda's CPU build, and only a build string asks for the GPU.
        cpu_by_default = use.framework in FRAMEWORKS[use.framework].cpu_twins
        silent = cpu_by_default and not any("cuda" in line.build for line in lines)
        by_name = any(line.name.endswith("-cpu") for line in lines)
        return silent or by_name or (use.framework == "torch" and bool(listing.named("conda", "cpuonly")))
    if use.framework == "torch" and not use.cuda:
        return any(_OTHER_DEVICE.match(tag) for tag, _ in torch_indexes(listing))
    return all(line.name in FRAMEWORKS[use.framework].cpu_twins for line in lines)
