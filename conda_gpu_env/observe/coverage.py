"""Which of an environment's packages the checks judge, and which GPU packages they leave out."""

from __future__ import annotations

from ..activation.frameworks import FRAMEWORKS
from ..activation.reading.elf import LOADER_TOKEN
from ..activation.survey import Survey
from ..coverage import Coverage, host_questions
from ..host.model import Host
from .gpu_packages import NVCC_USERS
from .snapshot import Snapshot

QUESTION_OF_COMPILING = "whether CUDA extensions can be compiled"


def coverage_of(snapshot: Snapshot, host: Host) -> Coverage:
    """What a check of this environment, on this host, judges and does not judge."""
    survey = snapshot.survey
    judged: dict[str, str] = {}
    not_judged: dict[str, str] = {}
    for build in survey.all_builds:
        labels = dict.fromkeys(build.packages, build.label)
        if build.other_accelerator:
            not_judged |= labels
        else:
            judged |= labels
    judged |= _companion_labels(survey)
    for package in snapshot.gpu_packages():
        if not snapshot.why_not_judged(package):
            judged[package.name] = package.label
        elif package.name not in judged:
            not_judged[package.name] = package.label

    for name, label in judged_by_their_toolchain(snapshot).items():
        judged[name] = label
        not_judged.pop(name, None)

    # The checks stop at a path that the loader would expand, such as one with $ORIGIN in it.
    if LOADER_TOKEN.search(snapshot.target.prefix):
        not_judged = judged | not_judged
        judged = {}

    return Coverage(judged, not_judged, _open_questions(snapshot, host))


def _companion_labels(survey: Survey) -> dict[str, str]:
    """The label of each installed package, such as torchvision, that is judged together with its framework."""
    distributions = survey.environment.distributions
    labels = {}
    for build in survey.all_builds:
        for name in FRAMEWORKS[build.key].companions:
            if name in distributions and not build.other_accelerator:
                labels[name] = f"{name} {distributions[name].version}"
    return labels


def judged_by_their_toolchain(snapshot: Snapshot) -> dict[str, str]:
    """The label of each package that has no binary to read, because it compiles its GPU code at run time."""
    survey = snapshot.survey
    if not any(FRAMEWORKS[build.key].builds_extensions for build in survey.builds):
        return {}
    with_binaries = {package.name for package in snapshot.gpu_packages() if package.binaries}
    installed = filter(None, map(survey.environment.distributions.get, NVCC_USERS))
    return {item.name: f"{item.name} {item.version}" for item in installed if item.name not in with_binaries}


def _open_questions(snapshot: Snapshot, host: Host) -> tuple[str, ...]:
    """What is not judged about the GPU builds and the GPU packages."""
    survey = snapshot.survey
    if not survey.builds and all(map(snapshot.why_not_judged, snapshot.gpu_packages())):
        return ()
    questions = host_questions(has_driver=bool(host.driver), has_gpu=any(gpu.capability for gpu in host.gpus))
    if any(FRAMEWORKS[build.key].builds_extensions for build in survey.builds):
        questions.append(QUESTION_OF_COMPILING)
    return tuple(questions)
