"""Whether a file gives CUDA's libraries, such as cuBLAS, to a wheel that does not bring them."""

from __future__ import annotations

from ....activation.nvidia.supply import wheel_name
from ....activation.reading.versions import dotted
from ....rules.spelling import CONDA_LIBRARIES, FIRST_SPLIT_CUDA, toolkit_name
from ....table.versions import Pair
from ..listing import Edit, FileFinding, Listing, file_finding, set_exactly, set_version
from ..toolkit import TOOLKITS, toolkit_allows, toolkit_lines
from .context import BuildContext

# The conda packages that install the libraries. cuda-version only holds others to a version.
_CONDA_SOURCES = (*(name for name in TOOLKITS if name != "cuda-version"), "libcublas")


def missing_libraries(context: BuildContext) -> FileFinding | None:
    """The finding for a wheel that would get no CUDA libraries, or those of another CUDA."""
    if context.own.use.installer == "conda" or context.own.brings_wheels or _gets_other_wheels(context):
        return None
    listing = context.listing
    if not _allows_serving_cuda(context):
        return _not_given(context, given="another version", consequence="It will not find its CUDA libraries.")
    if context.conda_builds:
        return None  # a conda build of the same major brings the libraries
    if listing.named("conda", *_CONDA_SOURCES):
        return _toolkit_left_open(context)
    consequence = "It will not find its CUDA libraries, unless the system has that version."
    return _not_given(context, given="no CUDA", consequence=consequence)


def _gets_other_wheels(context: BuildContext) -> bool:
    """Whether the libraries come as wheels, from lines of their own or with another framework."""
    # cuDNN's wheel brings cuBLAS's and no other, so in a result that one alone shows nothing.
    sign = "cudart" if context.listing.is_exact else "cublas"
    if context.listing.installed("pip", wheel_name(sign, context.major), "cuda-toolkit"):
        return True
    return bool(context.with_wheels) and context.major >= FIRST_SPLIT_CUDA


def _allows_serving_cuda(context: BuildContext) -> bool:
    """Whether the file's toolkit lines, if it has any, allow a CUDA that serves the build."""
    if context.major >= FIRST_SPLIT_CUDA and context.listing.named("conda", "cudatoolkit"):
        return False  # cudatoolkit ends at 11.8
    return any(toolkit_allows(context.listing, cuda) for cuda in context.cudas)


def _need(context: BuildContext) -> str:
    """A clause such as "TensorFlow 2.11.1 needs CUDA 11.2 or a later 11"."""
    need = f"{context.title} needs CUDA {dotted(context.cudas[0])}"
    if len(context.cudas) > 1:
        need += f" or a later {context.major}"
    return need


def _not_given(context: BuildContext, given: str, consequence: str) -> FileFinding:
    """The finding for a file that gives no CUDA that serves the build. `given` says what it gives instead."""
    cuda = context.best_toolkit()
    return file_finding(
        "library-missing",
        f"{_need(context)}, and {context.listing.noun} gives {given}.",
        [*context.lines, *toolkit_lines(context.listing)],
        consequence=consequence,
        edits=_extra_edits(context) or _toolkit_edits(context.listing, cuda),
        remedy=f"Install {toolkit_name(cuda)}={dotted(cuda)} with conda.",
        severity=context.severity_if_missing,
    )


def _toolkit_left_open(context: BuildContext) -> FileFinding | None:
    """The finding where the newest toolkit that the lines allow, which the solver takes, does not serve the build."""
    listing = context.listing
    allowed = [cuda for cuda in context.table.cuda_releases if toolkit_allows(listing, cuda)]
    if listing.named("conda", "cudatoolkit"):
        allowed = [cuda for cuda in allowed if cuda[0] < FIRST_SPLIT_CUDA]
    if not allowed or allowed[-1] in context.cudas:
        return None
    lines = toolkit_lines(listing)
    version = dotted(context.best_toolkit())
    return file_finding(
        "library-missing",
        f"{_need(context)}, and conda is free to install CUDA {dotted(allowed[-1])}.",
        [*context.lines, *lines],
        consequence="It will not find its CUDA libraries.",
        edits=[set_exactly(line, version) for line in lines] or [Edit("conda", f"cuda-version={version}")],
    )


def _extra_edits(context: BuildContext) -> list[Edit]:
    """The edit that adds the extra which brings NVIDIA's wheels; empty if the build has no such extra."""
    package = context.build.package
    lines = context.own.use.named(package.partition("[")[0])
    if not context.own.chosen.extras or not lines:
        return []
    return [set_version(lines[0], str(lines[0].version), package)]


def _toolkit_edits(listing: Listing, cuda: Pair) -> list[Edit]:
    """The edits that make conda install this CUDA's libraries; empty for a requirements file."""
    if not listing.has_conda:
        return []
    version = dotted(cuda)
    lines = toolkit_lines(listing)
    ruling_it_out = [line for line in lines if not line.version.touches(version)]
    cudatoolkits = listing.named("conda", "cudatoolkit")
    if cuda[0] < FIRST_SPLIT_CUDA:
        edits = [set_exactly(line, version) for line in ruling_it_out]
        if not cudatoolkits:
            edits.append(Edit("conda", f"cudatoolkit={version}"))
        return edits

    # cuda-version and a package for each library have taken the place of cudatoolkit.
    pin = f"cuda-version={version}"
    edits = [set_exactly(line, version) for line in ruling_it_out if line not in cudatoolkits]
    edits += [Edit("conda", pin, line) for line in cudatoolkits]
    if not lines:
        edits.append(Edit("conda", pin))
    edits += [Edit("conda", name) for name in CONDA_LIBRARIES if not listing.named("conda", name)]
    return edits
