"""What the checks judge on Windows, and what they leave out there."""

from __future__ import annotations

from ...coverage import Coverage, host_questions
from ...host.model import Host
from .. import coverage
from ..snapshot import Snapshot


def coverage_of(snapshot: Snapshot, host: Host) -> Coverage:
    """What a check of this environment, on this host, judges and does not judge."""
    on_linux = coverage.coverage_of(snapshot, host)
    judged = dict(on_linux.judged)
    not_judged = dict(on_linux.not_judged)
    for build in snapshot.survey.builds:
        # Numba takes whichever CUDA it finds, by a search that is not followed here. Another's DLL may be missing.
        if not build.cuda or not (build.needs or build.binary):
            not_judged |= {name: judged.pop(name) for name in build.packages if name in judged}
    if not judged:
        return Coverage(judged, not_judged)

    questions = []
    if snapshot.survey.builds:
        questions += host_questions(bool(host.driver), has_gpu=any(gpu.capability for gpu in host.gpus))
    questions.append("on Windows, DLLs that are not NVIDIA's, such as the Visual C++ runtime, and compiling extensions")
    if any(package.name in judged for package in snapshot.gpu_packages()):
        questions.append("on Windows, whether a package that is no framework suits the GPU and the installed PyTorch")
    scripts = dict.fromkeys(source.path for source in snapshot.user.sources if not source.understood)
    questions += [f"what {path} sets, because scripts are not read on Windows" for path in scripts]
    return Coverage(judged, not_judged, tuple(questions))
