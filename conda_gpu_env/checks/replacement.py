"""The cures that replace a framework's build with one that fits the host."""

from __future__ import annotations

from collections.abc import Sequence

from ..activation.frameworks import FRAMEWORKS
from ..activation.frameworks.record import Framework
from ..activation.reading.versions import cuda_from_tag, dotted
from ..cures import Cure, InstallPackages, RemovePackages
from ..table.fit import why_driver_is_too_old
from ..table.rows import Origin
from .subject import Subject


def replacement(subject: Subject) -> tuple[Cure, ...]:
    """The cures that install the best build. The other candidates are their fallbacks."""
    if not subject.framework.in_table:
        return ()
    candidates = _on_one_major(subject, _candidates(subject))
    if not candidates:
        return ()
    best, *others = candidates
    fallbacks = tuple((*_removals(subject, other), other) for other in others)
    return (*_removals(subject, best), best._replace(fallbacks=fallbacks))


def _candidates(subject: Subject) -> list[InstallPackages]:
    """The builds that fit, the best first, from where the installed one came.

    If the best needs an index of its own, which may be out of reach, conda-forge's builds follow.
    """
    # This is slow to import, and a sound environment has no use for it.
    from ..rules.replacement import replacements_for

    build = subject.build
    environment = subject.survey.environment
    companions = [name for name in subject.framework.companions if name in environment.distributions]
    python = dotted(environment.python_version)

    def offered_by(origin: Origin) -> list[InstallPackages]:
        return replacements_for(subject.table, build.key, build.version, origin, python, subject.host, companions)

    candidates = offered_by(subject.origin)
    if candidates and candidates[0].index_url and not environment.is_venv:
        candidates += offered_by("conda")
    return candidates


def _on_one_major(subject: Subject, candidates: list[InstallPackages]) -> list[InstallPackages]:
    """The candidates, chosen and ordered so that all the frameworks end up on one CUDA major.

    The packages of two majors overwrite or exclude each other.
    """
    others = [(other, _candidates(other)) for other in _other_frameworks(subject)]
    if not others or not candidates:
        return candidates
    lasting_majors = {_lasting_major(other, offers) for other, offers in others} - {None}
    if not lasting_majors:  # Every framework is to be replaced, so they can all move together.
        major = _best_common_major([candidates, *(offers for _, offers in others)])
        first = next((each for each in candidates if each.cuda == major), candidates[0])
        return [first, *(each for each in candidates if each is not first)]
    matching = [each for each in candidates if each.cuda in lasting_majors]
    mixed_already = subject.build.gpu and subject.cuda is not None and subject.cuda[0] not in lasting_majors
    if mixed_already:
        return matching + [each for each in candidates if each not in matching]
    return matching


def _other_frameworks(subject: Subject) -> list[Subject]:
    """The other frameworks that have a say in the CUDA major. A CPU build has none beside a GPU build."""
    listed = [build for build in subject.survey.all_builds if FRAMEWORKS[build.key].in_table]
    builds = [build for build in listed if not build.other_accelerator]
    gpu_builds = [build for build in builds if build.gpu]
    others = [build for build in gpu_builds or builds if build.key != subject.build.key]
    return [Subject(build, subject.snapshot, subject.host, subject.table) for build in others]


def _lasting_major(subject: Subject, candidates: Sequence[InstallPackages]) -> int | None:
    """The CUDA major of a GPU build, unless this host forces the framework off it."""
    cuda, host = subject.cuda, subject.host
    if not subject.build.gpu or not cuda or why_driver_is_too_old(subject.table, cuda, host.driver, host.cuda):
        return None
    if candidates and all(each.cuda != cuda[0] for each in candidates):
        return None
    return cuda[0]


def _best_common_major(offers: Sequence[Sequence[InstallPackages]]) -> int:
    """The major that serves the most frameworks, and then that stands highest in their lists of candidates."""
    rankings = [[each.cuda for each in candidates] for candidates in offers]

    def merit(major: int) -> tuple[int, int, int]:
        ranks = [majors.index(major) for majors in rankings if major in majors]
        return len(ranks), -sum(ranks), major

    return max({major for majors in rankings for major in majors}, key=merit)


def _removals(subject: Subject, cure: InstallPackages) -> tuple[Cure, ...]:
    """The cure that removes the wheels which would be in the new build's way, if there are any.

    A build under another name has the same files, and a plugin for another CUDA could be tried first.
    """
    build = subject.build
    if build.origin != "pypi":
        return ()
    if cure.installer == "conda":
        names = build.packages
    else:
        names = tuple(name for name in build.packages if _is_displaced(name, cure, subject.framework))
    return (RemovePackages("pip", names, moves_framework=build.key),) if names else ()


def _is_displaced(name: str, cure: InstallPackages, framework: Framework) -> bool:
    """Whether this installed part of the framework must go, because the new build comes under another name."""
    wanted = cure.specs[0]
    if framework.is_plugin(name):
        return cuda_from_tag(name) != cuda_from_tag(wanted)
    is_for_one_device = name in framework.cpu_twins or bool(cuda_from_tag(name))
    return is_for_one_device and not wanted.startswith((f"{name}=", f"{name}["))
