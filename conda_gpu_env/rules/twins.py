"""Wheels that write the same files, because they are two builds of one framework."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from ..activation.frameworks import FRAMEWORKS
from ..activation.frameworks.record import CUDA_TAG
from ..activation.reading.versions import cuda_from_tag
from ..findings import Finding, Severity


def twins_among(wheels: Collection[str]) -> Iterator[tuple[str, str]]:
    """Yields each pair of these names that are builds of one framework. The one to keep comes first."""
    for framework in FRAMEWORKS.values():
        for cpu_wheel, gpu_wheel in framework.cpu_twins.items():
            if cpu_wheel in wheels and gpu_wheel in wheels:
                yield gpu_wheel, cpu_wheel
        if any(CUDA_TAG in name for name in framework.pip_names):
            variants = [name for name in wheels if framework.is_named(name) and cuda_from_tag(name)]
            newest_first = sorted(variants, key=cuda_from_tag, reverse=True)
            for older in newest_first[1:]:
                yield newest_first[0], older


def two_builds(kept: str, dropped: str, severity: Severity = "error") -> Finding:
    """The finding for two builds of one framework, each given by its label."""
    return Finding(
        "duplicate-distributions",
        severity,
        f"{kept} and {dropped} are two builds of one framework, and only one can be installed.",
        consequence="Which one runs depends on which was installed last, and their files may be mixed.",
    )
