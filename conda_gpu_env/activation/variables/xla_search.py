"""Where a build's XLA looks for libdevice and ptxas, in its own order."""

from __future__ import annotations

from collections.abc import Callable

from ..frameworks.build import Build
from ..reading.versions import dotted


def candidate_roots(
    build: Build,
    flag: str | None,
    variable: Callable[[str], str | None],
    exists: Callable[[str], bool],
    system: Callable[[str], str],
) -> list[tuple[str, str]]:
    """Each root with what put it there. `flag` is the folder that XLA_FLAGS names."""
    xla = build.xla
    if not xla:
        return []
    roots = [(flag, "XLA_FLAGS")] if flag else []
    chosen = variable("CUDA_ROOT") if xla.reads_cuda_root else None
    if chosen:
        roots = [(chosen, "CUDA_ROOT")]
    elif own := next(filter(exists, xla.own_roots), None):
        roots = [(own, f"{build.title}'s own choice, which overrides XLA_FLAGS")]
    if xla.reads_cuda_home and (home := variable("CUDA_HOME")):
        roots.append((home, "CUDA_HOME"))
    usual = [f"/usr/local/cuda-{dotted(build.cuda)}"] * (len(build.cuda) > 1) + ["/usr/local/cuda"]
    roots += [(system(root), "built in") for root in usual]
    return roots + [(system(root) if root == "/opt/cuda" else root, "built in") for root in xla.later_roots]
