"""Moves: the edits that put another release or build of a framework into a file."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ...activation.frameworks.record import CUDA_TAG
from ...activation.nvidia.components import COMPONENTS
from ...activation.reading.versions import dotted
from ...rules.candidates import Candidate, faults_of, nearest, needs_ptx, serving_cudas
from ...rules.machine import Machine
from ...rules.replacement import fitting
from ...rules.requirement import Requirement
from ...rules.spelling import FIRST_SPLIT_CUDA, index_option, toolkit_name, version_spec
from ...table import Table
from .companions import companion_edits
from .listing import FAR_FUTURE_VERSION, Edit, Listing, set_exactly, set_version
from .neighbours import cudas_opened
from .quirks import jax, pytorch, tensorflow, torch_channel
from .toolkit import TOOLKITS, is_part_of_cuda, toolkit_allows, toolkit_lines
from .uses import Use

# The wheels that a build can pin. The compiler's is left out, because a file that names it does so for another package.
_LIBRARY_WHEELS = "|".join(sorted({component.wheel for component in COMPONENTS.values()} - {"", "cuda-nvcc"}))
_NVIDIA_WHEEL = re.compile(rf"nvidia-(?:{_LIBRARY_WHEELS})(?:-cu[0-9]+)?|cuda-toolkit|cuda-bindings")


def alternatives(table: Table, listing: Listing, use: Use, machine: Machine) -> list[Candidate]:
    """The builds that run on the machine and could be written into this file, the most wanted first."""
    found = fitting(table.whole, use.framework, use.origin, listing.python, machine)
    available = pytorch.releases_on_channel(use)
    found = [candidate for candidate in found if available.allows(candidate.version)]
    on_pypi = [candidate for candidate in found if not candidate.build.index_url]
    if use.installer == "pip" and (not listing.takes_indexes or (listing.stays_on_pypi and on_pypi)):
        found = on_pypi
    opened = cudas_opened(table, listing)
    return [candidate for candidate in found if candidate.build.cuda[0] in opened] or found


def with_kernels(table: Table, options: list[Candidate], machine: Machine) -> list[Candidate]:
    """The options that have compiled kernels for every GPU, if any has. The others rest on the driver's compiler."""
    return [option for option in options if not needs_ptx(table.whole, option.build, machine)] or options


def nearest_allowed(use: Use, options: list[Candidate], version: str) -> Candidate | None:
    """The option nearest to a version: among those that the lines allow if there are any, else among all."""
    allowed = use.releases
    within_lines = [option for option in options if allowed.allows(option.version)]
    return nearest(within_lines or options, version)


def move_to_nearest(table: Table, listing: Listing, use: Use, version: str, machine: Machine) -> list[Edit]:
    """The edits that move to the alternative nearest to a version; empty if no build fits."""
    chosen = nearest_allowed(use, with_kernels(table, alternatives(table, listing, use, machine), machine), version)
    if chosen:
        return list(move(table, listing, use, chosen))
    if use.pytorch_channel:
        by_pip = use._replace(installer="pip", pytorch_channel=False)
        on_pypi = [each for each in alternatives(table, listing, by_pip, machine) if not each.build.index_url]
        if chosen := nearest(on_pypi, version):
            return list(torch_channel.edits_to_pip(table.whole, listing, use, chosen))
    return []


def move(table: Table, listing: Listing, use: Use, chosen: Candidate) -> Iterator[Edit]:
    """Yields the edits that ask for the chosen build, and those that let the installer take it."""
    chosen = pytorch.as_written(listing, use, chosen)
    if use.installer == "pip":
        yield from _pip_edits(table, listing, use, chosen)
    elif use.origin == "conda":
        yield from _conda_forge_edits(use, chosen)
        yield from _toolkit_edits(table, listing, chosen)
    else:
        yield from pytorch.channel_edits(listing, use, chosen)
    yield from companion_edits(table.whole, listing, use, chosen)
    yield from _without_old_pins(listing, use, chosen)
    yield from _loosened_dependencies(listing, use, chosen)


def _pip_edits(table: Table, listing: Listing, use: Use, chosen: Candidate) -> Iterator[Edit]:
    """Yields the edits of the framework's pip lines, and one that adds the build's index if the file lacks it."""
    for line in use.lines:
        yield set_version(line, version_spec(chosen), _new_package(table, use, line, chosen))
    build = chosen.build
    known_urls = {url.rstrip("/") for url, _ in listing.indexes}
    if build.index_url and build.index_url not in known_urls and not pytorch.is_main_index(listing, build):
        yield Edit("pip", index_option(build.index_url))


def _new_package(table: Table, use: Use, line: Requirement, chosen: Candidate) -> str:
    """The package, with its extras, that a pip line must name for the chosen build; empty if the line's own will do."""
    build = chosen.build
    if package := jax.new_package(use, line, build) or tensorflow.new_package(line, build):
        return package
    if any(CUDA_TAG in name for name in use.record.pip_names):  # each CUDA has a package of its own
        return build.package
    if any(not fault.hooks_cure for fault in faults_of(table, chosen, line.extras)):
        return build.package  # this leaves out the extra that is at fault
    return ""


def _conda_forge_edits(use: Use, chosen: Candidate) -> Iterator[Edit]:
    """Yields the edits of the framework's conda lines. Only the package that the row describes gets a build string."""
    for line in use.lines:
        if line.name == chosen.build.package:
            yield set_version(line, version_spec(chosen))
        else:
            yield set_exactly(line, chosen.version)


def _toolkit_edits(table: Table, listing: Listing, chosen: Candidate) -> Iterator[Edit]:
    """Yields the edits that let conda install the CUDA of conda-forge's build, if the file holds it to another."""
    cuda = chosen.build.cuda
    lines = toolkit_lines(listing)
    is_split = cuda[0] >= FIRST_SPLIT_CUDA
    has_ended = is_split and any(line.name == "cudatoolkit" for line in lines)
    if not has_ended and any(toolkit_allows(listing, each) for each in serving_cudas(table, chosen.build)):
        return
    for line in lines:
        if line.name != "cudatoolkit" or not is_split:
            yield set_exactly(line, dotted(cuda))
        elif len(lines) == 1:
            yield Edit("conda", f"{toolkit_name(cuda)}={dotted(cuda)}", line)
        else:
            yield Edit("conda", "", line)
    for line in listing.requirements:
        if line.installer == "conda" and line.name not in TOOLKITS and is_part_of_cuda(line.name):
            yield set_version(line, "")


def _without_old_pins(listing: Listing, use: Use, chosen: Candidate) -> Iterator[Edit]:
    """Yields the edits that free what an exported file pins for the old build, which the installer would refuse."""
    changes_release = not use.releases.allows(chosen.version)
    pins_wheels = use.installer == "pip" and chosen.build.libraries == "pinned" and chosen.extras <= use.extras
    for line in listing.requirements:
        if line.installer != use.installer or not line.version.pinned:
            continue
        if pins_wheels and _NVIDIA_WHEEL.fullmatch(line.name):
            yield Edit("pip", "", line)  # it is commented out, because its name may hold the old CUDA
        elif pytorch.comes_with_build(use, line.name) or (changes_release and _follows(use, chosen, line.name)):
            yield set_version(line, "")


def _follows(use: Use, chosen: Candidate, package: str) -> bool:
    """Whether the chosen release decides the package's version."""
    return package in use.record.released_with and not tensorflow.leaves_unlimited(chosen, package)


def _loosened_dependencies(listing: Listing, use: Use, chosen: Candidate) -> Iterator[Edit]:
    """Yields the edits that free each dependency that is held down and for which the new release's row has no range.

    Those with a range, and the caps that the metadata lacks, are for `cap_faults` in the next round.
    """
    if use.releases.allows(chosen.version):
        return
    unranged = [name for name in use.record.depends_on if name not in chosen.build.requires]
    for line in listing.named(use.installer, *unranged):
        has_upper_bound = not line.version.allows(FAR_FUTURE_VERSION)
        if has_upper_bound:
            yield set_version(line, "")
