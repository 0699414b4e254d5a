"""Which of an environment's packages the checks judge, and which GPU packages they leave out."""

from __future__ import annotations

from ..activation.frameworks import FRAMEWORKS
from ..activation.reading.elf import LOADER_TOKEN
from ..coverage import Coverage, host_questions
from ..host.model import Host
from .gpu_packages import other_gpu_packages
from .packages import framework_packages
from .snapshot import Snapshot


def coverage_of(snapshot: Snapshot, host: Host) -> Coverage:
    survey = snapshot.survey
    distributions = survey.environment.distributions
    judged: dict[str, str] = {}
    not_judged: dict[str, str] = {}
    for build in survey.all_builds:
        (not_judged if build.other_accelerator else judged).update(dict.fromkeys(build.packages, build.label))
    for build in survey.all_builds:
        for name in FRAMEWORKS[build.key].companions:
            if name in distributions and not build.other_accelerator:
                judged[name] = f"{name} {distributions[name].version}"
    if LOADER_TOKEN.search(snapshot.target.prefix):  # the checks stop at such a path
        judged, not_judged = {}, judged | not_judged
    others = other_gpu_packages(survey, {*judged, *not_judged, *framework_packages(survey.all_builds)})
    not_judged |= {name: f"{name} {version}".strip() for name, version in others.items()}

    questions = []
    if survey.builds:
        questions += host_questions(bool(host.driver), any(gpu.capability for gpu in host.gpus))
    if any(FRAMEWORKS[build.key].builds_extensions for build in survey.builds):
        questions.append("whether CUDA extensions can be compiled")
    return Coverage(judged, not_judged, tuple(questions))
