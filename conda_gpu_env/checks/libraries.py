"""Checks for NVIDIA's libraries that a build would not find, could not load, or would refuse."""

from __future__ import annotations

from collections.abc import Iterator

from ..activation.nvidia.components import COMPONENTS, component_of
from ..activation.packages.environment import CondaPackage
from ..activation.posix.paths import LIBRARY_PATH
from ..activation.reading.versions import dotted
from ..cures import InstallPackages
from ..findings import Finding
from ..resolve.resolution import Resolution, copy_at, describe_file, version_at
from .cudnn import cudnn_not_found
from .installs import reinstall_copy
from .subject import Subject

NO_GPU = "It will list no GPU, or stop when it first needs one of them."


def unfound(subject: Subject) -> Iterator[Finding]:
    """The libraries that the build asks for and does not find, with one finding for each cause."""
    off_path = [name for name in _not_found(subject.now) if _is_found(name, subject.hooked)]
    if off_path:
        yield _not_on_path(subject, off_path)
    yield from absent(subject)


def absent(subject: Subject) -> Iterator[Finding]:
    """The libraries that the build would not find even with the hooks."""
    deleted: dict[str, CondaPackage] = {}
    cudnn, others = [], []
    for name in _absent(subject):
        if package := _package_that_lost(name, subject):
            deleted[name] = package
        elif component_of(name) == "cudnn":
            cudnn.append(name)
        else:
            others.append(name)
    if deleted:
        yield _deleted(subject, deleted)
    if others:
        yield _missing(subject, others)
    if cudnn:
        yield cudnn_not_found(subject, cudnn[0])


def _not_found(resolution: Resolution) -> list[str]:
    """The names of NVIDIA's libraries for which the loader's search ends with nothing."""
    return [name for name, load in resolution.loads.items() if component_of(name) and not load.winner]


def _is_found(name: str, resolution: Resolution) -> bool:
    load = resolution.loads.get(name)
    return load is not None and load.winner is not None


def _absent(subject: Subject) -> list[str]:
    """The libraries that are found neither with the hooks nor without, except those that overlap.py reports.

    It starts from the search with the hooks, because a library is asked for only once those that need it are found.
    """
    gone_from_wheels = {file.component for file in subject.snapshot.packages.wheel_files if not file.on_disk}
    never_found = [name for name in _not_found(subject.hooked) if not _is_found(name, subject.now)]
    return [name for name in never_found if component_of(name) not in gone_from_wheels]


def _package_that_lost(name: str, subject: Subject) -> CondaPackage | None:
    """The conda package whose record lists this library, if the environment has no such file."""
    if any(name in copy.names for copy in subject.survey.copies):
        return None
    for package_name in (*COMPONENTS[component_of(name)].conda, "cudatoolkit"):
        package = subject.survey.environment.conda_packages.get(package_name)
        if package and subject.snapshot.disk.lists(package, name):
            return package
    return None


def _not_on_path(subject: Subject, names: list[str]) -> Finding:
    """The finding for libraries that the build would find with the hooks."""
    snapshot = subject.snapshot
    libraries = f"{len(names)} libraries that are" if len(names) > 1 else "a library that is"
    evidence = [describe_file(subject.hooked.loads[name].path, snapshot) for name in names]
    if subject.row:
        evidence += [f"known fault of this release: {fault.summary}" for fault in subject.row.faults]
    return Finding(
        id="library-not-on-path",
        # A script that can't be followed may put them on the path.
        severity="warning" if snapshot.user.in_doubt(LIBRARY_PATH) else "error",
        summary=f"{subject.build.label} needs {libraries} installed where it does not look.",
        evidence=tuple(evidence),
        consequence='It will report "cannot open shared object file" and list no GPU.',
        cures=subject.hooks,
    )


def _deleted(subject: Subject, owners: dict[str, CondaPackage]) -> Finding:
    """The finding for libraries that have gone from their conda packages."""
    specs = tuple(dict.fromkeys(f"{package.name}={package.version}" for package in owners.values()))
    return Finding(
        id="library-missing",
        severity="error",
        summary=f"{subject.build.label} needs {', '.join(owners)}, "
        "which conda installed and something has since deleted.",
        evidence=tuple(f"{name} belongs to {package.name} {package.version}" for name, package in owners.items()),
        consequence=NO_GPU,
        cures=(InstallPackages("conda", specs, reinstall=True), *subject.hooks),
    )


def _missing(subject: Subject, names: list[str]) -> Finding:
    """The finding for libraries that were never installed, or only in another version."""
    components = list(dict.fromkeys(map(component_of, names)))
    misfits = subject.copies_of(*components)
    if "cublas" in components:  # There is no toolkit to speak of, so the cure brings all of it.
        components += _absent_optional_components(subject)
    return Finding(
        id="library-missing",
        severity="error",
        summary=f"{subject.build.label} is built for {subject.cuda_label}, and needs {', '.join(names)}. "
        "Neither the environment nor the system has a fitting copy.",
        evidence=tuple(f"does not fit this build: {describe_file(copy.path, subject.snapshot)}" for copy in misfits),
        consequence=NO_GPU,
        cures=subject.install(*components),
    )


def _absent_optional_components(subject: Subject) -> list[str]:
    """The parts of the toolkit that a program may ask the build for later, and that the environment lacks."""
    present = {copy.component for copy in subject.survey.copies if subject.build.accepts(copy)}
    return [name for name in subject.build.may_use if COMPONENTS[name].in_toolkit and name not in present]


def damaged(subject: Subject) -> Iterator[Finding]:
    """A library that the build finds but can't load, or a binary of its own that can't be read."""
    build, snapshot = subject.build, subject.snapshot
    # What it finds now counts. For the rest, what it would find with the hooks counts.
    found_now = {name: load for name, load in subject.now.loads.items() if load.winner}
    loads = {**subject.hooked.loads, **found_now}
    for load in loads.values():
        if not load.problem:
            continue
        if component_of(load.name):
            yield Finding(
                id="library-missing",
                severity="error",
                summary=f"{build.label} needs {load.name}, and the copy that it finds can't be loaded: {load.problem}.",
                evidence=(describe_file(load.path, snapshot),),
                consequence=NO_GPU,
                remedy=f"Replace {load.path} with an undamaged copy, or remove it.",
                cures=reinstall_copy(copy_at(load.path, snapshot)),
            )
        elif load.path == build.binary:
            yield Finding(
                id="check-skipped",
                severity="warning",
                summary=f"{build.label}'s own binary can't be read: {load.problem}.",
                evidence=(load.path,),
                consequence="The libraries that it links were not checked, and it is unlikely to load.",
                remedy=f"Install {build.packages[0]} again.",
            )


def too_old(subject: Subject) -> Iterator[Finding]:
    """A CUDA runtime that is older than JAX accepts. The other frameworks don't test its version."""
    build, snapshot = subject.build, subject.snapshot
    # The releases of JAX that test their libraries' versions as they start are those that need CUPTI.
    if build.key != "jax" or "cupti" not in build.needs or not subject.row:
        return
    runtime = subject.loaded_with_hooks("cudart")
    if not runtime:
        return
    version = version_at(runtime.path, snapshot)[:2]
    oldest = subject.row.min_cuda
    if not version or version >= oldest:
        return

    copy = copy_at(runtime.path, snapshot)
    upgrade = InstallPackages("conda", (f"cuda-version>={dotted(oldest)},<{oldest[0] + 1}",))
    yield Finding(
        id="library-missing",
        severity="error",
        summary=f"{build.label} needs CUDA {dotted(oldest)} or later, and finds {dotted(version)}.",
        evidence=(describe_file(runtime.path, snapshot),),
        consequence="It will refuse to start on the GPU.",
        remedy=f"Install the libraries of CUDA {dotted(oldest)}, or of a later release of CUDA {oldest[0]}.",
        cures=(upgrade,) if copy and copy.origin == "conda" else (),
    )
