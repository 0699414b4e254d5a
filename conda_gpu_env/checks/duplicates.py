"""Checks for a package that is installed twice, and for two builds of one framework."""

from __future__ import annotations

import shlex
from collections.abc import Iterator

from ..activation.frameworks import FRAMEWORKS
from ..activation.packages.environment import Distribution
from ..activation.reading.files import is_within
from ..activation.reading.versions import cuda_from_tag
from ..cures import Cure, RemovePackages, RemoveStaleMetadata
from ..findings import Finding, Severity
from ..observe.snapshot import Snapshot
from .wheels import label_of, reinstall_wheels


def duplicates(snapshot: Snapshot) -> Iterator[Finding]:
    environment = snapshot.survey.environment
    for stale, live in snapshot.packages.stale:
        yield Finding(
            "duplicate-distributions",
            "warning",
            f"{stale.name} is recorded twice, as {stale.version} and {live.version}; the files are {live.version}'s.",
            (stale.path, live.path),
            "pip, and any program that asks for its version, may get the wrong answer.",
            f"Remove {stale.path}.",
            (RemoveStaleMetadata(stale.path),) if is_within(stale.path, environment.prefix) else (),
        )
    outside = [(hidden, first) for hidden, first in snapshot.packages.hidden if first.site == environment.user_site]
    if outside:
        names = shlex.join(first.name for _, first in outside)
        yield Finding(
            "duplicate-distributions",
            "warning",
            f"Packages in {environment.user_site} hide the environment's own.",
            tuple(f"{label_of(first)} hides {hidden.version}" for hidden, first in outside),
            "Python imports those, whatever is installed in the environment.",
            f"Run: export PYTHONNOUSERSITE=1     (or remove them from there: python -m pip uninstall {names})",
        )
    yield from _rival_builds(snapshot)


def _rivalry(keep: list[Distribution], drop: list[Distribution], key: str, severity: Severity) -> Finding:
    # Uninstalling one takes away the files that the two share.
    cures: tuple[Cure, ...] = (RemovePackages("pip", tuple(item.name for item in drop), key), reinstall_wheels(*keep))
    return Finding(
        "duplicate-distributions",
        severity,
        f"{label_of(keep[0])} and {label_of(drop[0])} are two builds of one framework, and only one can be installed.",
        tuple(item.path for item in (*keep, *drop)),
        "Which one runs depends on which was installed last, and their files may be mixed.",
        cures=cures,
    )


def _rival_builds(snapshot: Snapshot) -> Iterator[Finding]:
    survey = snapshot.survey
    environment = survey.environment
    builds = {build.key: build for build in survey.all_builds}
    from_pip = {
        name: item for name, item in environment.distributions.items() if name not in snapshot.packages.by_conda
    }
    for key, build in builds.items():
        for cpu_name, gpu_name in FRAMEWORKS[key].cpu_twins.items():
            if gpu_name in from_pip and cpu_name in from_pip:
                yield _rivalry([from_pip[gpu_name]], [from_pip[cpu_name]], key, "warning" if build.gpu else "error")
    majors = {copy.cuda[0] for copy in survey.copies if copy.cuda}
    for key, framework in FRAMEWORKS.items():
        installed = framework.variants(environment) if framework.variants else []
        variants = [item for item in installed if item.name in from_pip]
        tags = {cuda_from_tag(item.name) for item in variants}
        if len(tags) > 1:
            kept = max(tags, key=lambda tag: (bool(tag) and tag[0] in majors, tag))
            keep = [item for item in variants if cuda_from_tag(item.name) == kept]
            yield _rivalry(keep, [item for item in variants if item not in keep], key, "error")
