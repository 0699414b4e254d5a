"""Libraries that a build would not find."""

from __future__ import annotations

from collections.abc import Iterator

from ..activation.nvidia.components import COMPONENTS, component_of
from ..activation.nvidia.copies import Copy
from ..activation.packages.environment import CondaPackage
from ..activation.reading.versions import dotted
from ..cures import Cure, InstallPackages
from ..findings import Finding, Severity
from ..resolve.loader import Load
from ..resolve.resolution import copy_at, describe_file, version_at
from ..rules.cudnn import wanted_cudnn
from .subject import Subject

NO_GPU = "It will list no GPU, or stop when it first needs one of them."


def _series(subject: Subject) -> str:
    return f"CUDA {dotted(subject.build.cuda)}" if subject.build.cuda else "CUDA"


def _explained_by_overlap(subject: Subject) -> set[str]:
    return {file.component for file in subject.snapshot.packages.wheel_files if not file.on_disk}


def unfound(subject: Subject) -> Iterator[Finding]:
    snapshot, build = subject.snapshot, subject.build
    failed = [load for name, load in subject.now.loads.items() if component_of(name) and not load.winner]
    reachable = [load for load in failed if _found(subject.hooked.loads.get(load.name))]
    if reachable:
        severity: Severity = "warning" if snapshot.user.in_doubt("LD_LIBRARY_PATH") else "error"
        faults = (f"known of this release: {fault.summary}" for fault in (subject.row.faults if subject.row else ()))
        yield Finding(
            "library-not-on-path",
            severity,
            f"{build.label} needs {_count(reachable)} installed where it does not look.",
            (*(describe_file(subject.hooked.loads[load.name].path, snapshot) for load in reachable), *faults),
            'It will report "cannot open shared object file" and list no GPU.',
            cures=subject.hooks,
        )
    # What is missing may show only once the libraries that ask for it are found.
    missing = [load for name, load in subject.hooked.loads.items() if component_of(name) and not load.winner]
    missing = [load for load in missing if component_of(load.name) not in _explained_by_overlap(subject)]
    missing = [load for load in missing if not _found(subject.now.loads.get(load.name))]
    if lost := {load.name: package for load in missing if (package := _owner(subject, load.name))}:
        yield _incomplete(subject, lost)
    missing = [load for load in missing if load.name not in lost]
    cudnn = [load for load in missing if component_of(load.name) == "cudnn"]
    others = [load for load in missing if load not in cudnn]
    if others:
        yield _missing(subject, others)
    if cudnn:
        yield _cudnn_missing(subject, cudnn[0])


def _owner(subject: Subject, name: str) -> CondaPackage | None:
    """The conda package that lists this library, if the environment has no such file."""
    component, packages = COMPONENTS[component_of(name)], subject.survey.environment.conda_packages
    if any(name in copy.names for copy in subject.survey.copies):
        return None
    names = (*component.conda, "cudatoolkit")
    installed = (packages[package] for package in names if package in packages)
    return next((package for package in installed if subject.snapshot.disk.lists(package, name)), None)


def _incomplete(subject: Subject, lost: dict[str, CondaPackage]) -> Finding:
    specs = tuple(dict.fromkeys(f"{package.name}={package.version}" for package in lost.values()))
    return Finding(
        "library-missing",
        "error",
        f"{subject.build.label} needs {', '.join(lost)}, which conda installed and something has since deleted.",
        tuple(f"{name} belongs to {package.name} {package.version}" for name, package in lost.items()),
        NO_GPU,
        cures=(InstallPackages("conda", specs, reinstall=True), *subject.hooks),
    )


def _found(load: Load | None) -> bool:
    return bool(load and load.winner)


def _count(loads: list[Load]) -> str:
    return f"{len(loads)} libraries that are" if len(loads) > 1 else "a library that is"


def _unfitting(subject: Subject, components: set[str]) -> list[Copy]:
    return [copy for copy in subject.survey.copies if copy.component in components]


def _missing(subject: Subject, loads: list[Load]) -> Finding:
    components = list(dict.fromkeys(component_of(load.name) for load in loads))
    instead = (
        f"not a fit: {describe_file(copy.path, subject.snapshot)}" for copy in _unfitting(subject, set(components))
    )
    if "cublas" in components:  # there is no toolkit to speak of, so also bring what a program may ask for later
        present = {copy.component for copy in subject.survey.copies if subject.build.accepts(copy)}
        components += (name for name in subject.build.may_use if COMPONENTS[name].in_toolkit and name not in present)
    return Finding(
        "library-missing",
        "error",
        f"{subject.build.label} is built for {_series(subject)}, and needs {', '.join(load.name for load in loads)}. "
        "Neither the environment nor the system has a fitting copy.",
        tuple(instead),
        NO_GPU,
        cures=subject.install(*components),
    )


def _cudnn_missing(subject: Subject, load: Load) -> Finding:
    wanted = f"{subject.build.label} needs {wanted_cudnn(subject.cudnn_floor)} for {_series(subject)} ({load.name})"
    consequence = 'It will list no GPU, or stop at the first convolution with "DNN library is not found".'
    cures = subject.install("cudnn")
    others = _unfitting(subject, {"cudnn"})
    if not others:
        summary = f"{wanted}, and neither the environment nor the system has it."
        return Finding("cudnn-missing", "error", summary, (), consequence, cures=cures)
    summary = f"{wanted}, and the environment has {others[0].label}."
    evidence = tuple(describe_file(copy.path, subject.snapshot) for copy in others)
    finding = Finding("cudnn-version-mismatch", "error", summary, evidence, consequence, cures=cures)
    return sparing_other_builds(finding, subject, others[0])


def sparing_other_builds(finding: Finding, subject: Subject, copy: Copy) -> Finding:
    """A cure that replaces a cuDNN which another framework needs would only move the fault."""
    installers = {cure.installer for cure in finding.cures if isinstance(cure, InstallPackages)}
    replaced = ("conda" if copy.origin == "conda" else "pip") in installers
    for other in subject.survey.builds:
        if replaced and other != subject.build and other.cudnn and other.accepts(copy):
            pinned = other.key == "torch" and copy.origin == "wheel"
            if pinned or other.cudnn[:1] != subject.cudnn_floor[:1]:
                return finding._replace(
                    evidence=(*finding.evidence, f"{other.label} needs that very cuDNN"),
                    remedy=f"Run: {subject.snapshot.target.command(f'pins {subject.build.key} {other.key}')}"
                    "     (gives releases that can share one), or keep them in two environments",
                    cures=(),
                )
    return finding


def _reinstall(copy: Copy | None) -> tuple[Cure, ...]:
    if not copy or not copy.package:
        return ()
    if copy.origin == "conda":
        return (InstallPackages("conda", (f"{copy.package}={copy.version}",), reinstall=True),)
    return (InstallPackages("pip", (f"{copy.package}=={copy.version}",), reinstall=True),)


def damaged(subject: Subject) -> Iterator[Finding]:
    snapshot, label = subject.snapshot, subject.build.label
    for load in {
        **subject.hooked.loads,
        **{name: load for name, load in subject.now.loads.items() if load.winner},
    }.values():
        if load.problem and component_of(load.name):
            yield Finding(
                "library-missing",
                "error",
                f"{label} needs {load.name}, and the copy that it finds can't be loaded: {load.problem}.",
                (describe_file(load.path, snapshot),),
                NO_GPU,
                f"Replace {load.path} with a whole copy, or remove it.",
                _reinstall(copy_at(load.path, snapshot)),
            )
        elif load.problem and load.path == subject.build.binary:
            yield Finding(
                "check-skipped",
                "warning",
                f"{label}'s own binary can't be read: {load.problem}.",
                (load.path,),
                "The libraries that it links were not checked, and it is unlikely to load.",
                f"Install {subject.build.packages[0]} again.",
            )


def too_old(subject: Subject) -> Iterator[Finding]:
    """JAX refuses a CUDA runtime older than its least; the others go on."""
    row, build = subject.row, subject.build
    runtime = next((load for name, load in subject.hooked.loads.items() if name.startswith("libcudart.")), None)
    version = version_at(runtime.path, subject.snapshot)[:2] if runtime and runtime.ok else ()
    if runtime and row and build.key == "jax" and "cupti" in build.needs and () < version < row.min_cuda:
        copy = copy_at(runtime.path, subject.snapshot)
        spec = f"cuda-version>={dotted(row.min_cuda)},<{row.min_cuda[0] + 1}"
        yield Finding(
            "library-missing",
            "error",
            f"{build.label} needs CUDA {dotted(row.min_cuda)} or later, and finds {dotted(version)}.",
            (describe_file(runtime.path, subject.snapshot),),
            "It will refuse to start on the GPU.",
            f"Install the libraries of CUDA {dotted(row.min_cuda)} or a later {row.min_cuda[0]}.",
            (InstallPackages("conda", (spec,)),) if copy and copy.origin == "conda" else (),
        )
