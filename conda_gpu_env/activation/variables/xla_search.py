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
    """The folders that XLA searches, each with what put it on the list.

    `flag` is the folder that XLA_FLAGS names. The three functions do as the methods of `Inputs` with their names do.
    """
    xla = build.xla
    if not xla:
        return []
    roots = []
    # CUDA_ROOT, or else a folder of the framework's own, takes the place of the flag.
    if xla.reads_cuda_root and (cuda_root := variable("CUDA_ROOT")):
        roots.append((cuda_root, "CUDA_ROOT"))
    elif own := next(filter(exists, xla.own_roots), None):
        roots.append((own, f"{build.title}'s own choice, which overrides XLA_FLAGS"))
    elif flag:
        roots.append((flag, "XLA_FLAGS"))
    if xla.reads_cuda_home and (cuda_home := variable("CUDA_HOME")):
        roots.append((cuda_home, "CUDA_HOME"))

    built_in = []
    if len(build.cuda) > 1:
        built_in.append(system(f"/usr/local/cuda-{dotted(build.cuda)}"))
    built_in.append(system("/usr/local/cuda"))
    # /opt/cuda is the only one of the later roots that belongs to the system and not to the environment.
    built_in += [system(root) if root == "/opt/cuda" else root for root in xla.later_roots]
    return roots + [(root, "built in") for root in built_in]
