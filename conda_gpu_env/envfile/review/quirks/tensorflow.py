"""TensorFlow's former package for the GPU, tensorflow-gpu, and its tie to Keras."""

from __future__ import annotations

from ....activation.reading.versions import dotted, numbers
from ....rules.candidates import Candidate
from ....rules.requirement import Requirement
from ....table import BuildRow, Table
from ..listing import FileFinding, allowed_by, file_finding
from ..uses import MoveNear, Use

_GPU_PACKAGE = "tensorflow-gpu"
_EMPTY_RELEASE = "2.12.0"  # the last release of tensorflow-gpu, which only raises an error
_GPU_UNDER_BOTH_NAMES = "1.15.0"  # its row names tensorflow-gpu, but its tensorflow package has the GPU code too
_FIRST_TO_LIMIT_KERAS = (2, 6)


def retired_name(table: Table, use: Use, move_near: MoveNear) -> FileFinding | None:
    """The finding for pip's lines that allow the empty last release of tensorflow-gpu."""
    lines = use.named(_GPU_PACKAGE)
    if use.installer != "pip" or not lines or not allowed_by(use.lines).allows(_EMPTY_RELEASE):
        return None
    newest = max(build.last for build in table.builds("tensorflow"))
    return file_finding(
        "known-bad-release",
        f"tensorflow-gpu {_EMPTY_RELEASE} is an empty package that fails on purpose. "
        "The GPU build is now in the tensorflow package.",
        lines,
        consequence="pip will stop with an error.",
        edits=move_near(allowed_by(lines).pinned or dotted(newest)),
    )


def why_cpu_only(use: Use, chosen: Candidate) -> str:
    """A sentence for pip's lines that name tensorflow where only tensorflow-gpu has the GPU code; else empty."""
    if chosen.build.package != _GPU_PACKAGE or use.named(_GPU_PACKAGE) or chosen.version == _GPU_UNDER_BOTH_NAMES:
        return ""
    return f"The tensorflow package of {chosen.title} is for the CPU. The GPU build is in tensorflow-gpu."


def new_package(line: Requirement, build: BuildRow) -> str:
    """The package that a pip line must name after a move from or to tensorflow-gpu; else empty."""
    return build.package if _GPU_PACKAGE in (line.name, build.package) else ""


def leaves_unlimited(chosen: Candidate, package: str) -> bool:
    """Whether the package is Keras and the release sets no limit on it, so that a freed line would get the newest."""
    is_keras = chosen.build.framework == "tensorflow" and package == "keras"
    return is_keras and numbers(chosen.version) < _FIRST_TO_LIMIT_KERAS
