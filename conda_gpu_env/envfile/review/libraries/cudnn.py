"""Whether a file gives a build a cuDNN that serves both the build and the GPUs."""

from __future__ import annotations

from ....activation.nvidia.supply import wheel_name
from ....activation.reading.versions import dotted, numbers
from ....cures import Installer
from ....findings import Finding
from ....rules.constraint import ANY, Constraint, satisfiable
from ....rules.cudnn import judge_cudnn, wanted_cudnn
from ....rules.requirement import Requirement
from ....rules.spelling import FIRST_SPLIT_CUDA, conda_cudnn, conda_series, cudnn_releases
from ....rules.stack import cudnn_floor_on_several_gpus, cudnn_for_gpus, cudnn_for_several_gpus, cudnn_range
from ..listing import Edit, FileFinding, allowed_by, file_finding, in_file, set_exactly, set_version
from ..quirks import onnxruntime
from ..settled import Settled
from ..toolkit import TOOLKITS
from .context import BuildContext

# What a build's metadata is taken to allow where the table says that it lacks a cap on cuDNN's wheel.
_UNCAPPED = Constraint.from_pip(">=8")


def wrong_cudnn(context: BuildContext) -> FileFinding | None:
    """The finding for the cuDNN that the build would load, or for the lack of one."""
    if not context.build.cudnn:
        return None
    pip_lines = context.listing.named("pip", wheel_name("cudnn", context.major))
    conda_lines = context.listing.named("conda", "cudnn", "libcudnn")
    if context.own.use.installer == "conda":
        return _for_conda_build(context, conda_lines)

    if context.listing.is_exact and pip_lines:
        return _for_newest_allowed(context, pip_lines, ANY, "pip")

    suppliers = [settled for settled in context.with_wheels if settled.chosen.build.cudnn]
    prefers_conda = context.major < FIRST_SPLIT_CUDA and conda_lines and not context.own.brings_wheels
    if suppliers and not prefers_conda:
        return _for_supplied_wheel(context, suppliers, pip_lines)
    if any(line.installs for line in pip_lines):
        return _for_newest_allowed(context, pip_lines, ANY, "pip")

    conda_builds = [settled.chosen.build for settled in context.conda_builds if settled.chosen.build.cudnn]
    if conda_builds:
        return _for_newest_allowed(context, conda_lines, cudnn_range(conda_builds[0]), "conda")
    if conda_lines:
        return _for_newest_allowed(context, conda_lines, ANY, "conda")
    return _missing(context)


def _need(context: BuildContext) -> str:
    """A clause such as "TensorFlow 2.11.1 needs cuDNN 8.1 or a later 8"."""
    return f"{context.title} needs {wanted_cudnn(context.build.cudnn)}"


def _for_conda_build(context: BuildContext, lines: list[Requirement]) -> FileFinding | None:
    """The finding for a conda build, whose metadata brings cuDNN.

    A row has the floor of a release's last rebuild. Earlier rebuilds take an earlier cuDNN of the same major, so a pin
    on a minor of that major needs only to serve the machine.
    """
    pinned = allowed_by(lines).pinned or ""
    release = numbers(pinned)
    pins_minor_of_same_major = len(release) > 1 and release[0] == context.build.cudnn[0]
    if pins_minor_of_same_major and _serving_machine(context).allows(pinned):
        return None
    return _for_newest_allowed(context, lines, cudnn_range(context.build), "conda")


def _for_supplied_wheel(
    context: BuildContext, suppliers: list[Settled], lines: list[Requirement]
) -> FileFinding | None:
    """The finding where cuDNN's wheel comes with these frameworks. The build itself is the first, if it is one."""
    pinning = [settled for settled in suppliers if settled.chosen.build.libraries == "pinned"]
    if pinning:
        # Another framework's pin is held against this one's need in sharing.py.
        return _against_own_pin(context, lines) if pinning[0] is context.own else None
    build = suppliers[0].chosen.build
    lacks_cap = wheel_name("cudnn", context.major) in build.caps
    return _for_newest_allowed(context, lines, _UNCAPPED if lacks_cap else cudnn_range(build), "pip")


def _against_own_pin(context: BuildContext, lines: list[Requirement]) -> FileFinding | None:
    """The finding for lines that rule out the cuDNN which the build's metadata pins."""
    version = dotted(context.build.cudnn)
    if all(line.version.touches(version) for line in lines):
        return None
    is_whole_version = len(context.build.cudnn) > 3  # the wheels' versions have four numbers
    specifier = f"=={version}" if is_whole_version else f"=={version}.*"
    return file_finding(
        "cudnn-version-mismatch",
        f"{context.title} pins cuDNN {version}, and the file asks for another version.",
        [*context.lines, *lines],
        consequence="pip will refuse to install them together.",
        edits=[set_version(line, specifier) for line in lines],
    )


def _for_newest_allowed(
    context: BuildContext, lines: list[Requirement], metadata: Constraint, installer: Installer
) -> FileFinding | None:
    """The finding for the cuDNN that the installer would take: the newest that the lines and `metadata` allow."""
    allowed = allowed_by(lines).both(metadata)
    releases = cudnn_releases(context.table, installer, context.major, allowed)
    if not releases:  # where the table has no such release, the bounds stand in for it
        releases = [version for version in allowed.boundary_versions() if version != "0"]
    finding = _judge(context, releases[-1]) if releases else _ruled_out(context, lines)
    if not finding:
        return None
    return in_file(finding, [*context.lines, *lines], _edits(context, lines, installer))


def _judge(context: BuildContext, release: str) -> Finding | None:
    """The finding for one release of cuDNN, if the build refuses it or it has dropped a GPU."""
    chosen = context.own.chosen
    floor = cudnn_floor_on_several_gpus(context.table, chosen, context.machine, _cublas(context))
    return judge_cudnn(context.table, chosen.as_gpu_build(), numbers(release), context.machine, floor)


def _ruled_out(context: BuildContext, lines: list[Requirement]) -> Finding:
    """The finding for lines that the metadata rules out. It says what is wrong with their release, if they pin one."""
    pinned = allowed_by(lines).pinned
    if pinned and (finding := _judge(context, pinned)):
        return finding
    return Finding(
        "cudnn-version-mismatch",
        "error",
        f"{_need(context)}, and the file rules out every cuDNN that the metadata allows.",
        consequence="The installer will refuse these lines.",
    )


def _missing(context: BuildContext) -> FileFinding:
    """The finding for a build that gets no cuDNN."""
    finding = Finding(
        "cudnn-missing",
        context.severity_if_missing,
        f"{_need(context)}, and {context.listing.noun} gives no cuDNN.",
        consequence="It will ignore the GPU or fail at its first convolution, unless the system has that cuDNN.",
        remedy=f"Install {wanted_cudnn(context.build.cudnn)}.",
    )
    neighbours = [settled.chosen.build for settled in context.same_major]
    finding = onnxruntime.softened_beside_torch(finding, context.build, neighbours)
    installer: Installer = "conda" if context.listing.has_conda else "pip"
    return in_file(finding, context.lines, _edits(context, [], installer))


def _cublas(context: BuildContext) -> Constraint:
    """The cuBLAS that the build could load: a wheel if there is one, else a toolkit's, which has its version."""
    wheels = context.listing.named("pip", wheel_name("cublas", context.major))
    if wheels or context.with_wheels:
        return allowed_by(wheels)
    return allowed_by(context.listing.named("conda", "libcublas", *TOOLKITS))


def _serving_machine(context: BuildContext) -> Constraint:
    """The releases that serve each of the machine's GPUs, and that the build accepts on that many."""
    for_several = cudnn_for_several_gpus(context.table, context.own.chosen, context.machine, _cublas(context))
    return cudnn_for_gpus(context.table, context.machine).both(for_several)


def _edits(context: BuildContext, lines: list[Requirement], installer: Installer) -> list[Edit]:
    """The edits that ask for a cuDNN that serves the build and the machine. With no lines to change, they add one."""
    serving = cudnn_range(context.build).both(_serving_machine(context))
    if installer == "pip":
        releases = cudnn_releases(context.table, "pip", context.major, serving)
        if not releases:
            return []
        if lines:
            return [set_exactly(line, releases[-1]) for line in lines]
        return [Edit("pip", f"{wheel_name('cudnn', context.major)}=={releases[-1]}")]

    version = conda_cudnn(context.table, [context.build], context.best_toolkit(), serving)
    specifier = conda_series(version, serving) if version else str(serving)
    if lines:
        return [set_version(line, specifier) for line in lines]
    return [Edit("conda", f"cudnn{specifier}")] if satisfiable(serving) else []
