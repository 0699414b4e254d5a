"""Which frameworks a file installs, and which builds the installer could give for each."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from ...activation.frameworks import FRAMEWORKS
from ...activation.reading.versions import cuda_from_tag, dotted, numbers
from ...cures import Installer
from ...rules.candidates import TORCH_INDEX, Candidate, candidates, from_torch_index, on_platform
from ...rules.constraint import ANY, Constraint
from ...rules.machine import Machine
from ...rules.requirement import Requirement
from ...table import LISTED_FRAMEWORKS, BuildRow, Table
from ...table.rows import Origin
from .listing import Listing, allowed_by

_OTHER_DEVICE = re.compile(r"cpu|tpu|rocm|xpu|metal")
_PYTORCH_CHANNEL_BUILD = re.compile(r"py[0-9]\.[0-9]+_cuda|.*cuda[0-9]+\.[0-9]")  # conda-forge writes cuda118
# Pages of other projects, such as detectron2's .../cu113/torch1.10/index.html, have the tag too, but no PyTorch.
_TORCH_INDEX = re.compile(r"/(cu\d+|cpu|rocm[\d.]*|xpu)(?:/(?:simple|torch|torch_\w+\.html))?/?$")
_NVIDIA_LABEL = re.compile(r"nvidia/label/cuda-([0-9]+\.[0-9]+)")
PYTORCH_CHANNEL = Constraint.from_pip("<2.6")  # 2.5.1 was its last release
TOOLKITS = ("cudatoolkit", "cuda-version", "cuda-toolkit", "cuda", "cuda-runtime", "cuda-libraries", "pytorch-cuda")


class Use(NamedTuple):
    framework: str
    installer: Installer
    lines: tuple[Requirement, ...]  # all that name it or a part of it
    binaries: tuple[Requirement, ...]  # those among them that decide the version of its GPU code
    cuda: tuple[int, ...]  # the variant that the lines ask for: (), (12,) or (11, 7)
    pytorch_channel: bool = False  # conda builds made by PyTorch itself, which match its wheels

    @property
    def origin(self) -> Origin:
        return "conda" if self.installer == "conda" and not self.pytorch_channel else "pypi"

    @property
    def extras(self) -> frozenset[str]:
        return frozenset(extra for line in self.lines for extra in line.extras)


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


def _from_conda_forge(listing: Listing, use: Use) -> bool:
    """Other channels, such as defaults, have builds of their own that the table doesn't know."""
    channels = [line.channel for line in use.lines if line.channel] or listing.channels
    return not channels or any("conda-forge" in channel for channel in channels)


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


def torch_indexes(listing: Listing) -> list[tuple[str, bool]]:
    """The variant of each PyTorch index, on any mirror, and whether it replaces PyPI."""
    found = ((_TORCH_INDEX.search(url), only) for url, only in listing.indexes)
    return [(tag[1], only) for tag, only in found if tag]


def offered(table: Table, listing: Listing, use: Use, machine: Machine) -> list[Candidate]:
    """What the lines allow, in the installer's order of preference. Python is not yet considered."""
    version = allowed_by(use.binaries).both(PYTORCH_CHANNEL if use.pytorch_channel else ANY)
    if (use.pytorch_channel and not use.cuda) or (use.origin == "conda" and not _from_conda_forge(listing, use)):
        return []
    if use.installer == "pip" and _of_unknown_make(listing, use):
        return []
    listed = [each for each in candidates(table, use.framework, use.origin, machine) if version.allows(each.version)]
    found = [each for each in listed if _is_given(listing, use, each.build)]
    if not found and version.pinned and not listed:
        # An index of its own may have a release that PyPI doesn't: the row is known, its Pythons are not.
        builds = (build for build in table.builds(use.framework, use.origin) if machine.platform in build.platforms)
        covering = (on_platform(build, machine) for build in builds if build.covers(version.pinned))
        found = [Candidate(build, version.pinned, frozenset()) for build in covering if _is_given(listing, use, build)]
    found = [each._replace(build=_as_fetched(listing, use, each.build)) for each in found]
    # pip ranks 2.1.0+cu118 above 2.1.0, and conda the higher CUDA.
    newest_cuda_first = -1 if use.framework == "jax" and use.installer == "pip" else 1
    return sorted(
        found,
        key=lambda each: (
            numbers(each.version),
            each.version,
            each.build.index_url.startswith(TORCH_INDEX),
            each.build.cuda[0] * newest_cuda_first,
            each.build.cuda,
        ),
        reverse=True,
    )


def _as_fetched(listing: Listing, use: Use, build: BuildRow) -> BuildRow:
    """PyPI's variant of PyTorch comes from PyTorch's index if the line has its tag, or the file names that index."""
    if use.framework != "torch" or use.installer != "pip":
        return build
    named = build.variant in (tag for tag, _ in torch_indexes(listing))
    return from_torch_index(build) if use.cuda or named else build


def _of_unknown_make(listing: Listing, use: Use) -> bool:
    """A checkout, a vendor's own build, or a page with several builds under one version."""
    if any(line.url and not line.version.pinned for line in use.binaries):
        return True
    if use.cuda:
        return False
    pages = {"torch": r"/whl/torch_\w+\.html$", "onnxruntime": r"onnxruntime|ort-nightly"}.get(use.framework)
    mixed = pages and any(re.search(pages, url.lower()) for url, _ in listing.indexes)
    return bool(mixed) or any(line.build for line in use.binaries)


def _is_given(listing: Listing, use: Use, build: BuildRow) -> bool:
    if use.cuda:
        by_major = use.framework == "jax" and build.variant == f"cuda{build.cuda[0]}"
        return build.cuda[0] == use.cuda[0] if by_major else build.cuda[: len(use.cuda)] == use.cuda
    if use.framework != "torch" or use.installer == "conda":
        return True
    indexes = torch_indexes(listing)
    on_pypi = not build.index_url and not any(only for _, only in indexes)
    return on_pypi or build.variant in (tag for tag, _ in indexes)


def toolkit_allows(listing: Listing, cuda: tuple[int, int]) -> bool:
    lines, series = listing.named("conda", *TOOLKITS), dotted(cuda)
    return all(line.version.touches(series) and _labelled(listing, line) in (None, series) for line in lines)


def _labelled(listing: Listing, line: Requirement) -> str | None:
    """A channel such as nvidia/label/cuda-11.8.0 holds one CUDA, which settles a line that names none."""
    if line.version != ANY or line.name in ("cudatoolkit", "cuda-version", "pytorch-cuda"):
        return None
    first = next((channel for channel in listing.channels if re.search("nvidia|conda-forge", channel)), "")
    found = _NVIDIA_LABEL.search(line.channel or first)
    return found[1] if found else None
