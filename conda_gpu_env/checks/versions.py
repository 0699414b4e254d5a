"""Libraries that a build would find, but in the wrong copy or the wrong version."""

from __future__ import annotations

import os
from collections.abc import Iterator

from ..activation.nvidia.components import component_of
from ..activation.nvidia.system import is_view
from ..activation.reading.versions import dotted, numbers
from ..activation.variables import record
from ..activation.variables.cxx_runtime import LIBSTDCXX, newest_glibcxx
from ..cures import InstallPackages
from ..findings import Finding, Severity
from ..resolve.libraries import resolve_libraries
from ..resolve.loader import Load
from ..resolve.resolution import copy_at, describe_file, version_at
from ..rules.cudnn import judge_cudnn
from .advice import by_hand, cure_at, evidence_of
from .libraries import sparing_other_builds
from .subject import Subject

_JIT_LINK_SYMBOL = rb"__nvJitLinkComplete_\d+_\d+"


def _intruders(subject: Subject, loads: dict[str, Load]) -> list[tuple[Load, str]]:
    """Each library that comes from elsewhere although the environment has it, with the environment's."""
    snapshot, build = subject.snapshot, subject.build
    found = []
    for name, load in loads.items():
        if load.ok and component_of(name) and not copy_at(load.path, snapshot):
            own = [copy for copy in (*subject.survey.selection.copies, *subject.survey.copies) if name in copy.names]
            found += [(load, f"{copy.folder}/{name}") for copy in own if build.accepts(copy)][:1]
    return found


def _unmet_symbols(subject: Subject, loads: dict[str, Load], linker: Load) -> set[str] | None:
    """None where the files don't tell."""
    disk = subject.snapshot.disk
    sparse = [load for name, load in loads.items() if component_of(name) == "cusparse" and load.ok]
    wanted = {symbol for load in sparse for symbol in disk.symbols(load.path, _JIT_LINK_SYMBOL)}
    return wanted - disk.symbols(linker.path, _JIT_LINK_SYMBOL) if wanted else None


def _harm(subject: Subject, loads: dict[str, Load], load: Load, own: str) -> str:
    """What the intruder will cause, if it can be told."""
    snapshot, component = subject.snapshot, component_of(load.name)
    theirs, ours = version_at(load.path, snapshot), version_at(own, snapshot)
    if component == "nvjitlink":
        unmet = _unmet_symbols(subject, loads, load)
        if unmet or (unmet is None and () < theirs[:2] < ours[:2]):
            return f'cuSPARSE will fail to load, with "undefined symbol: {min(unmet or ["__nvJitLink..."])}".'
    if component == "cudnn" and (1,) < theirs[:2] < subject.cudnn_floor:
        return f"It needs cuDNN {dotted(subject.cudnn_floor)} or later, and will refuse this one."
    family = (other for name, other in loads.items() if component_of(name) == component and other.ok)
    if theirs[:3] != ours[:3] and any(copy_at(other.path, snapshot) for other in family):
        return "Parts of two releases of one library will meet, and fail with an undefined symbol or a version error."
    return ""


def _whose(folder: str, subject: Subject) -> str:
    caller = subject.snapshot.caller
    if not is_view(folder):
        return folder
    recorded = folder in caller.get("_GPU_ENV_ADDED_LD_LIBRARY_PATH", "").split(":")
    other = caller.get(record.PREFIX) if recorded else folder.partition("/var/gpu-env/")[0]
    return f"the view of another environment, {other},"


def shadowed(subject: Subject) -> Iterator[Finding]:
    snapshot, loads = subject.snapshot, subject.now.loads
    intruders = _intruders(subject, loads)
    # Activating would take another environment's view away; starting this one's Python by its path would not.
    inherited = not intruders and snapshot.caller.get(record.PREFIX, snapshot.target.prefix) != snapshot.target.prefix
    cured = inherited and snapshot.hooks_act
    if inherited:
        loads = resolve_libraries(subject.build, snapshot, subject.table, snapshot.caller)
        intruders = _intruders(subject, loads)
    # The system's toolkit is put first on purpose, where the environment's is partial.
    meant = snapshot.preview.decision.library_folders
    intruders = [(load, own) for load, own in intruders if os.path.dirname(load.path) not in meant]
    if not intruders:
        return
    harms = [(_harm(subject, loads, load, own), load) for load, own in intruders]
    harm, worst = next((pair for pair in harms if pair[0]), harms[0])
    folder, via = os.path.dirname(worst.path), worst.winner.via if worst.winner else ""
    source = snapshot.user.blame("LD_LIBRARY_PATH", folder)
    severity: Severity = "note" if cured else "error" if harm else "warning"
    hooks_cure = not snapshot.hooks_act and not _intruders(subject, subject.hooked.loads)
    consequence = harm or "It will run on libraries that were not installed for it."
    yield Finding(
        "library-shadowed",
        severity,
        f"{subject.build.label} would load {worst.name} from {_whose(folder, subject)} by way of {via}, "
        "instead of the environment's own.",
        (
            *(f"{describe_file(load.path, snapshot)} beats {describe_file(own, snapshot)}" for load, own in intruders),
            *evidence_of(source),
        ),
        "That is so only in this shell, and the hooks put the right copy first." if cured else consequence,
        "Activate this environment before you start it." if inherited else by_hand(source, f"Take {folder} off {via}"),
        subject.hooks if hooks_cure else cure_at(source),
    )


def linker_too_old(subject: Subject) -> Iterator[Finding]:
    """The environment's own nvJitLink can be older than its cuSPARSE, after a partial upgrade."""
    loads, snapshot = subject.hooked.loads, subject.snapshot
    for name, load in loads.items():
        copy = copy_at(load.path, snapshot) if component_of(name) == "nvjitlink" and load.ok else None
        if copy and (unmet := _unmet_symbols(subject, loads, load)):
            needed = min(unmet).split("_", 3)[3].replace("_", ".")
            spec = f"{copy.package}>={needed},<{numbers(needed)[0] + 1}"
            yield Finding(
                "library-missing",
                "error",
                f"The cuSPARSE that {subject.build.label} loads needs nvJitLink {needed} or later.",
                (f"not a fit: {describe_file(load.path, snapshot)}",),
                f'It will fail with "undefined symbol: {min(unmet)}".',
                f"Install nvJitLink {needed} or later.",
                (InstallPackages("conda" if copy.origin == "conda" else "pip", (spec,)),) if copy.package else (),
            )


def cudnn_version(subject: Subject) -> Iterator[Finding]:
    """A cuDNN that the build finds but refuses, or that has dropped the GPU."""
    snapshot = subject.snapshot
    load = next((load for name, load in subject.hooked.loads.items() if name.startswith("libcudnn.so.")), None)
    version = version_at(load.path, snapshot) if load and load.ok else ()
    if not load or len(version) < 2:
        return
    table = subject.table.confirmed
    finding = judge_cudnn(table, subject.gpu_build, version, subject.machine, subject.cudnn_floor_on_several_gpus)
    if not finding:
        return
    finding = finding._replace(evidence=(describe_file(load.path, snapshot),))
    no_release_serves_both = finding.id == "gpu-too-old" and len(subject.cudnn_cap) < 2
    if finding.severity != "error":
        yield finding
    elif no_release_serves_both:
        yield finding._replace(remedy=subject.ask_pins)
    else:
        finding = finding._replace(cures=subject.install("cudnn"))
        copy = copy_at(load.path, snapshot)
        yield sparing_other_builds(finding, subject, copy) if copy else finding


def libstdcxx(subject: Subject) -> Iterator[Finding]:
    disk, loads = subject.snapshot.disk, subject.now.loads
    runtime = loads.get(LIBSTDCXX)
    if not runtime or not runtime.ok:
        return

    offered = disk.glibcxx(runtime.path)
    paths = (load.path for load in loads.values() if load.ok)
    wanted, user = max((newest_glibcxx(disk.elf(path).needed_versions), path) for path in paths)
    if not offered or wanted <= offered:
        return
    own_serves = wanted <= disk.glibcxx(f"{subject.survey.environment.conda_prefix}/lib/{LIBSTDCXX}")
    if own_serves and subject.snapshot.hooks_act:  # the start-up hook loads that copy first
        return
    # GCC 6.1 brought GLIBCXX_3.4.22, 9.1 brought .26, 12.1 brought .30, and from 14 each major has brought one.
    gcc = next((major for last, major in ((26, 9), (28, 10), (29, 11), (30, 12), (32, 13)) if wanted[-1] <= last), 0)
    newer = () if own_serves else (InstallPackages("conda", (f"libstdcxx-ng>={gcc or wanted[-1] - 19}",)),)
    yield Finding(
        "glibcxx-too-old",
        "error",
        f"{subject.build.label} needs GLIBCXX_{dotted(wanted)}, and would load a libstdc++ with {dotted(offered)}.",
        (f"{user} needs it", f"{runtime.path} wins, by way of {runtime.winner.via if runtime.winner else ''}"),
        f'Its import will fail with "version `GLIBCXX_{dotted(wanted)}\' not found".',
        cures=(*newer, *subject.hooks),
    )
