"""The edits that put another release or build of a framework into a file."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ...activation.frameworks import FRAMEWORKS
from ...activation.nvidia.components import COMPONENTS
from ...activation.reading.versions import dotted, numbers
from ...rules.candidates import Candidate, faults_of, from_torch_index, nearest
from ...rules.machine import Machine
from ...rules.replacement import fitting
from ...rules.spelling import CONDA_NVIDIA, index_option, version_spec
from ...table import Table
from .companions import companion_edits
from .listing import Edit, Listing, allowed_by, set_exactly, set_version
from .toolkit import TOOLKITS
from .uses import PYTORCH_CHANNEL, Use, torch_indexes

# The libraries that a build pins. A compiler is there for someone else.
_WHEELS = "|".join(sorted({each.wheel for each in COMPONENTS.values()} - {"", "cuda-nvcc"}))
_NVIDIA_WHEEL = re.compile(rf"nvidia-(?:{_WHEELS})(?:-cu[0-9]+)?|cuda-toolkit|cuda-bindings")


def alternatives(table: Table, listing: Listing, use: Use, machine: Machine) -> list[Candidate]:
    """What runs there and could be written into this file, the most wanted first."""
    found = fitting(table.whole, use.framework, use.origin, listing.python, machine)
    if use.pytorch_channel:
        return [each for each in found if PYTORCH_CHANNEL.allows(each.version)]
    return found


def move_to_nearest(table: Table, listing: Listing, use: Use, version: str, machine: Machine) -> list[Edit]:
    """Within the range that the file allows, if anything there fits."""
    found = alternatives(table, listing, use, machine)
    within = [each for each in found if allowed_by(use.binaries).allows(each.version)]
    chosen = nearest(within or found, version)
    return list(move(table, listing, use, chosen)) if chosen else []


def move(table: Table, listing: Listing, use: Use, chosen: Candidate) -> Iterator[Edit]:
    if use.framework == "torch" and use.installer == "pip" and torch_indexes(listing):
        # Without a tag, the index that is there would go on supplying its own variant.
        chosen = chosen._replace(build=from_torch_index(chosen.build))
    if use.installer == "pip":
        yield from _pip_lines(table, listing, use, chosen)
    elif use.pytorch_channel:
        for line in use.lines:  # a build string may be all that keeps conda-forge's package out
            yield set_version(line, f"={chosen.version}" + f"=*cuda{dotted(chosen.build.cuda)}*" * bool(line.build))
        toolkits = listing.named("conda", *TOOLKITS)
        yield from (set_exactly(line, dotted(chosen.build.cuda)) for line in toolkits)
    else:
        for line in use.lines:
            built = line.name == chosen.build.package
            yield set_version(line, version_spec(chosen)) if built else set_exactly(line, chosen.version)
    yield from companion_edits(table.whole, listing, use, chosen)
    yield from _freed(listing, use, chosen)
    yield from _loosened_dependencies(listing, use, chosen)


def _freed(listing: Listing, use: Use, chosen: Candidate) -> Iterator[Edit]:
    """An export also pins what the old build brought, and the installer would refuse that beside the new one."""
    same_release = allowed_by(use.binaries).allows(chosen.version)
    pins_wheels = use.installer == "pip" and chosen.build.libraries == "pinned" and chosen.extras <= use.extras
    for line in listing.requirements:
        if line.installer != use.installer or not line.version.pinned:
            continue
        if pins_wheels and _NVIDIA_WHEEL.fullmatch(line.name):
            yield Edit("pip", "", line)  # not just unpinned, since its name may hold the old CUDA
        elif _of_conda_build(use, line.name) or (not same_release and _released_with(chosen, line.name)):
            yield set_version(line, "")


def _loosened_dependencies(listing: Listing, use: Use, chosen: Candidate) -> Iterator[Edit]:
    """Leave to the installer each dependency that is held down and for which the new release's row has no range.

    Those with a range, and the caps that the metadata lacks, are for `cap_faults` in the next round.
    """
    if allowed_by(use.binaries).allows(chosen.version):
        return
    unranged = [name for name in FRAMEWORKS[use.framework].depends_on if name not in chosen.build.requires]
    for line in listing.named(use.installer, *unranged):
        has_upper_bound = not line.version.allows("999999")
        if has_upper_bound:
            yield set_version(line, "")


def _of_conda_build(use: Use, name: str) -> bool:
    cuda_part = name not in (*TOOLKITS, "cudnn") and (name in CONDA_NVIDIA or name.startswith("cuda-"))
    return (use.pytorch_channel and cuda_part) or (use.framework, name) == ("torch", "libtorch")


def _released_with(chosen: Candidate, name: str) -> bool:
    if name == "keras" and numbers(chosen.version) < (2, 6):
        return False  # until then TensorFlow did not limit it, so a free one would be the newest
    return name in FRAMEWORKS[chosen.build.framework].released_with


def _pip_lines(table: Table, listing: Listing, use: Use, chosen: Candidate) -> Iterator[Edit]:
    build, spec = chosen.build, version_spec(chosen)
    has_plugin = any(line.name.endswith("-plugin") for line in use.lines)
    local = any(extra.endswith("local") for extra in use.extras)
    for line in use.lines:
        package = ""
        if FRAMEWORKS[use.framework].is_plugin(line.name):
            extras = f"[{','.join(sorted(line.extras))}]" * bool(line.extras)
            package = f"jax-cuda{build.cuda[0]}-{line.name.rpartition('-')[2]}{extras}"
        elif line.name == "jax" and (line.extras or not has_plugin):
            package = f"jax[cuda{build.cuda[0]}-local]" if local else build.package
        elif line.name == "tensorflow-gpu" or build.package == "tensorflow-gpu" or build.framework == "cupy":
            package = build.package
        elif any(not fault.hooks_cure for fault in faults_of(table, chosen, line.extras)):
            package = build.package  # without the extra that is at fault
        yield set_version(line, spec, package)
    known = {url.rstrip("/") for url, _ in listing.indexes}
    if build.index_url and build.index_url not in known and (build.variant, True) not in torch_indexes(listing):
        yield Edit("pip", index_option(build.index_url))
