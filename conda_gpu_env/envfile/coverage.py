"""Which of a file's packages the rules judge. A name alone does not tell whether a package uses the GPU."""

from __future__ import annotations

from collections.abc import Sequence

from ..activation.frameworks import FRAMEWORKS
from ..coverage import Coverage, host_questions
from ..findings import Finding
from ..rules.machine import Machine
from ..rules.spelling import CONDA_NVIDIA
from ..table import load_table
from .correction import listing_of
from .reading import EnvFile
from .review.recognition import uses_in
from .review.run import ranged_dependencies
from .review.toolkit import TOOLKITS

_INSTALLERS = ("python", "pip")


def coverage_of(contents: EnvFile, machine: Machine, findings: Sequence[Finding]) -> Coverage:
    listing = listing_of(contents).on(machine)
    unknown = {line for finding in findings if finding.id == "not-verified" for line in finding.evidence}
    judged: dict[str, str] = {}
    for use in uses_in(listing):
        if not any(line.cited() in unknown for line in use.lines):
            companions = listing.installed(use.installer, *FRAMEWORKS[use.framework].companions)
            judged |= {line.name: line.name for line in (*use.lines, *companions)}

    names = [line.name for line in listing.requirements if line.installs]
    others = [name for name in names if name not in judged and name not in _INSTALLERS]
    questions = []
    if judged:
        ranged = ranged_dependencies(load_table(), listing, machine)
        others = [name for name in others if name not in ranged and not _is_part_of_cuda(name)]
        questions += host_questions(bool(machine.driver), bool(machine.gpus))
    if contents.unnamed:
        count = len(contents.unnamed)
        questions.append(f"{count} {'line that names' if count == 1 else 'lines that name'} no package")
    if names:
        questions.append("what the installer would pick and bring along, because nothing was solved")
    return Coverage(judged, {name: name for name in others}, tuple(questions))


def _is_part_of_cuda(name: str) -> bool:
    """CUDA's own packages are judged as parts of a framework's verdict."""
    return name in (*TOOLKITS, "cudnn") or name in CONDA_NVIDIA or name.startswith("nvidia-")
