"""Whether a file gives a build that compiles with XLA a ptxas, and one that knows the GPUs."""

from __future__ import annotations

from collections.abc import Iterable

from ....activation.nvidia.supply import wheel_name
from ....activation.reading.versions import Version, dotted, numbers
from ....rules.candidates import first_compiler
from ....rules.constraint import Constraint, satisfiable
from ....rules.ptxas import needs_ptxas, ptxas_missing, ptxas_too_old
from ....rules.requirement import Requirement
from ....rules.spelling import FIRST_SPLIT_CUDA, ptxas_wheel
from ....table import Table
from ..listing import Edit, FileFinding, in_file, set_version
from ..settled import Settled
from .context import BuildContext

# The conda packages that install ptxas, and whose version is then its own.
_CONDA_COMPILERS = ("cuda-nvcc", "cuda-nvcc-tools", "cuda-nvcc-impl", "cuda-compiler", "cuda-toolkit", "cuda")
_FIRST_MAJOR_WITH_WHEELS = 11


def missing_ptxas(context: BuildContext) -> FileFinding | None:
    """The finding for a build that needs ptxas and gets none."""
    if not needs_ptxas(context.build.framework, context.build.cuda):
        return None
    if _pip_installs_ptxas(context) or _conda_installs_ptxas(context):
        return None
    finding = ptxas_missing(context.own.chosen.as_gpu_build(), why=f"{context.listing.noun} gives none")
    if finding.severity == "error":
        finding = finding._replace(severity=context.severity_if_missing)
    return in_file(finding, context.lines, [Edit("pip", ptxas_wheel(context.major))])


def _any_uses_xla(frameworks: Iterable[Settled]) -> bool:
    return any(settled.use.record.uses_xla for settled in frameworks)


def _pip_installs_ptxas(context: BuildContext) -> bool:
    """Whether a wheel with ptxas, of any CUDA major, comes with a framework or from a line of its own."""
    majors = {major for major, _ in context.table.cuda_releases if major >= _FIRST_MAJOR_WITH_WHEELS}
    wheels = [wheel_name("ptxas", major) for major in majors]
    if _any_uses_xla(context.with_wheels) or context.listing.installed("pip", *wheels):
        return True
    return any("nvcc" in line.extras for line in context.listing.installed("pip", "cuda-toolkit"))


def _conda_installs_ptxas(context: BuildContext) -> bool:
    """Whether a conda package with ptxas comes with a framework or from a line of its own."""
    if context.major >= FIRST_SPLIT_CUDA and _any_uses_xla(context.conda_builds):
        return True
    return bool(context.listing.named("conda", *_CONDA_COMPILERS, "cudatoolkit-dev"))


def old_ptxas(context: BuildContext) -> FileFinding | None:
    """The finding for lines that hold ptxas to a release from before one of the GPUs."""
    first = first_compiler(context.table, context.own.as_compiled.build, context.machine)
    if first is None or not context.own.use.record.uses_xla:
        return None
    knowing_the_gpus = Constraint.from_pip(f">={dotted(first)},<{context.major + 1}")
    too_old = [line for line in _deciding_lines(context) if not satisfiable(line.version.both(knowing_the_gpus))]
    if not too_old:
        return None
    ptxas = _newest_release(context.table, too_old[0].version)
    finding = ptxas_too_old(context.table, context.own.chosen.as_gpu_build(), ptxas, context.machine)
    if not finding:
        return None
    edits = [set_version(line, str(knowing_the_gpus)) for line in too_old]
    return in_file(finding, [*context.lines, *too_old], edits)


def _deciding_lines(context: BuildContext) -> list[Requirement]:
    """The lines that decide the version of ptxas: pip's if a wheel is installed, else conda's."""
    wheels = context.listing.named("pip", wheel_name("ptxas", context.major))
    if wheels or _any_uses_xla(context.with_wheels):
        return wheels
    compilers = context.listing.named("conda", *_CONDA_COMPILERS)
    if context.major >= FIRST_SPLIT_CUDA and (compilers or _any_uses_xla(context.conda_builds)):
        return compilers + context.listing.named("conda", "cuda-version")
    return []


def _newest_release(table: Table, allowed: Constraint) -> Version:
    """The release of a part of CUDA that an installer would take: the one that is pinned, else the newest series."""
    if allowed.pinned and len(numbers(allowed.pinned)) > 1:
        return numbers(allowed.pinned)
    return max((cuda for cuda in table.cuda_releases if allowed.touches(dotted(cuda))), default=())
