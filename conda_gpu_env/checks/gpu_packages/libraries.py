"""Checks that a package would find the NVIDIA libraries that its binaries link or open."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ...activation.frameworks.build import Build
from ...activation.nvidia.components import COMPONENTS, component_of, parse_library
from ...activation.nvidia.supply import Supply, merge, supply
from ...activation.packages.contents import without_hash
from ...activation.posix.libraries import library_name
from ...activation.reading.versions import Version
from ...cures import Cure, InstallPackages
from ...findings import Finding
from ...observe.package_files import Binary
from ...resolve.loader import Loader
from ...resolve.resolution import describe_file
from ...rules.cudnn import cudnn_specifier, first_cudnn_without_gpus
from ..programs import requires_library
from .subject import PackageSubject
from .way_out import move_cure

# A binary that has kernels and opens one of these by name does its arithmetic with it. Others, such as NCCL, it opens
# only for programs that ask.
_OPENED_FOR_ANY_WORK = ("cublas", "cudnn")


class _Need(NamedTuple):
    """A library that a binary asks for."""

    soname: str
    binary: Binary
    is_certain: bool  # the package's GPU path can't do without it

    @property
    def component(self) -> str:
        return component_of(self.soname)


def missing_libraries(subject: PackageSubject) -> Iterator[Finding]:
    """The libraries that the package needs and that are nowhere: cuDNN, then the others, then the doubtful ones."""
    missing = [need for need in _needs(subject) if not _is_there(need, subject)]
    certain = [need for need in missing if need.is_certain]
    cudnn = [need for need in certain if need.component == "cudnn"]
    others = [need for need in certain if need.component != "cudnn"]
    if cudnn:
        yield _cudnn_missing(subject, cudnn)
    if others:
        yield _library_missing(subject, others)
    if missing and not certain:
        yield Finding(
            id="library-missing",
            severity="note",
            summary=f"A part of {subject.label} needs {_names(missing)}, which the environment does not have.",
            evidence=_evidence(missing),
            consequence="That part can't be loaded. The rest of the package may well do without it.",
            remedy="If you meet an error that names one of these libraries, install it.",
        )


def second_cuda_not_on_path(subject: PackageSubject) -> Iterator[Finding]:
    """Libraries of another CUDA than the framework's, which the package would find only with the hooks."""
    framework = subject.framework
    if not framework or not framework.gpu or subject.snapshot.hooks_present:
        return
    if subject.cuda[:1] == framework.cuda[:1]:  # The framework loads those, or has a finding of its own.
        return
    certain = [need for need in _needs(subject) if need.is_certain]
    without_hooks = subject.loader_with(subject.snapshot.variables)
    missed = []
    for need in certain:
        path = _path_for(need, subject.loader)
        is_found_only_with_hooks = bool(path) and not _path_for(need, without_hooks)
        if is_found_only_with_hooks and not requires_library(subject.package.name, path, subject.snapshot):
            missed.append(need)
    if missed:
        yield Finding(
            id="library-not-on-path",
            severity="warning",  # Its Python code may find them, and that can't be told from here.
            summary=f"{subject.label} asks for {_names(missed)}, and does not look where the environment has it.",
            evidence=_evidence(missed),
            consequence="It will fail on the GPU, unless it or an earlier import loads the library by path.",
            cures=subject.snapshot.hooks_cure,
        )


def certain_needs(subject: PackageSubject) -> list[str]:
    """The names of the libraries that the package's GPU path can't do without."""
    return [need.soname for need in _needs(subject) if need.is_certain]


def _path_for(need: _Need, loader: Loader) -> str:
    """The file that the loader would give the binary. It is empty if there is none that can be loaded."""
    load = loader.open(need.soname, loader.open_path(need.binary.path))
    return load.path if load.ok else ""


def _needs(subject: PackageSubject) -> Iterator[_Need]:
    """What the package's binaries ask for. Naming a library is not needing it, so most names are left out."""
    main = subject.main_binary
    if not main:
        return
    # conda installs all that a package can't do without, so what is absent was left out on purpose.
    can_be_certain = subject.package.installer == "pip"
    for binary in subject.binaries:
        is_always_loaded = binary == main or binary.name in main.links
        for soname in (*filter(component_of, binary.links), *_opened_for_any_work(binary, main)):
            if component_of(soname) not in subject.facts.optional:
                yield _Need(soname, binary, is_certain=can_be_certain and is_always_loaded)
    for soname in subject.facts.needs:
        yield _Need(soname, main, is_certain=can_be_certain)


def _opened_for_any_work(binary: Binary, main: Binary) -> list[str]:
    """The libraries that a binary opens by name, where there is evidence that it can't work without them."""
    own_component = component_of(without_hash(binary.name))
    if own_component:  # A wheel may carry only the front of a library, which aborts if it can't open its other parts.
        return [name for name in binary.opens if own_component == "cudnn" == component_of(name)]
    if binary != main or not binary.has_kernels:
        return []
    opened = []
    for component in _OPENED_FOR_ANY_WORK:
        stem = COMPONENTS[component].lead
        names = [name for name in binary.opens if _stem_of(name) == stem]
        versioned = [name for name in names if _version_in(name)]
        if len(versioned or names) == 1:  # With several versions it takes whichever there is, and may take none.
            opened += versioned or names
    return opened


def _is_there(need: _Need, subject: PackageSubject) -> bool:
    """Whether the loader finds the library, or the environment has it where the package's Python code could."""
    loader = subject.loader
    if loader.open(need.soname, loader.open_path(need.binary.path)).winner:
        return True
    copies = [copy for copy in subject.snapshot.survey.copies if copy.component == need.component]
    if any(need.soname in copy.names for copy in copies) or (copies and not _version_in(need.soname)):
        return True
    packages = (subject.package, *subject.snapshot.gpu_packages())
    return any(binary.name == need.soname for package in packages for binary in package.binaries)


def _stem_of(name: str) -> str:
    library = parse_library(name)
    return library.stem if library else ""


def _version_in(soname: str) -> Version:
    library = parse_library(soname)
    return library.version if library else ()


def _names(needs: list[_Need]) -> str:
    return ", ".join(dict.fromkeys(need.soname for need in needs))


def _evidence(needs: list[_Need]) -> tuple[str, ...]:
    """A line for each binary that asks, which says whether it links the library or opens it."""
    lines: dict[Binary, str] = {}
    for need in needs:
        verb = "links" if need.soname in need.binary.links else "opens"
        lines.setdefault(need.binary, f"{need.binary.path} {verb} {need.soname}")
    return tuple(lines.values())


def _wanted_cuda(subject: PackageSubject, needs: list[_Need]) -> Version:
    """The CUDA whose libraries are wanted. A soname outranks what the package was compiled with."""
    for need in needs:
        soname = library_name(_stem_of(need.soname), *_version_in(need.soname))  # The table lists no DLLs.
        majors = {cuda[0] for cuda in subject.table.cudas_with(soname)}
        if len(majors) == 1 and set(subject.cuda[:1]) != majors:
            return (majors.pop(),)
    return subject.cuda


def _library_missing(subject: PackageSubject, needs: list[_Need]) -> Finding:
    cuda = _wanted_cuda(subject, needs)
    components = list(dict.fromkeys(need.component for need in needs))
    of_cuda = f" of CUDA {cuda[0]}" if cuda else ""
    return Finding(
        id="library-missing",
        severity="error",
        summary=f"{subject.label} needs {_names(needs)}{of_cuda}. "
        "Neither the environment nor the system has a fitting copy.",
        evidence=(*_evidence(needs), *_unfitting(subject, components)),
        consequence=f'It will stop with "{needs[0].soname}" not found, at its import or when it first uses the GPU.',
        remedy=f"Install the CUDA libraries that {subject.package.name}'s own instructions name.",
        cures=_cures(subject, components, cuda, cudnn=()),
    )


def _cudnn_missing(subject: PackageSubject, needs: list[_Need]) -> Finding:
    cudnn = _version_in(needs[0].soname)[:1] or subject.package.stated_cudnn
    wanted = f"cuDNN {cudnn[0]}" if cudnn else "cuDNN"
    if subject.cuda:
        wanted += f" for CUDA {subject.cuda[0]}"
    others = [copy.label for copy in subject.snapshot.survey.copies if copy.component == "cudnn"]
    found = f"the environment has only {others[0]}" if others else "neither the environment nor the system has it"
    return Finding(
        id="cudnn-missing",
        severity="error",
        summary=f"{subject.label} needs {wanted} ({needs[0].soname}), and {found}.",
        evidence=(*_evidence(needs), *_unfitting(subject, ["cudnn"])),
        consequence="It will abort, or stop with an error, at its first convolution.",
        remedy=f"Install the cuDNN that {subject.package.name}'s own instructions name.",
        # Each cuDNN major has dropped functions, so with no major to go by, a guess could only move the fault.
        cures=_cures(subject, ["cudnn"], subject.cuda, cudnn) if cudnn else (),
    )


def _unfitting(subject: PackageSubject, components: list[str]) -> list[str]:
    copies = (copy for copy in subject.snapshot.survey.copies if copy.component in components)
    return [f"not a fit: {describe_file(copy.path, subject.snapshot)}" for copy in copies]


def _cures(subject: PackageSubject, components: list[str], cuda: Version, cudnn: Version) -> tuple[Cure, ...]:
    """The cures that supply the libraries, or that move the package where those would displace another copy."""
    move = move_cure(subject)
    supplies = _supplies(subject, components, cuda, cudnn) if cuda else []
    if not supplies or any(_displaces(item, components, subject) for item in supplies):
        return (move, *subject.snapshot.hooks_cure) if move else ()
    first, *rest = (InstallPackages("conda" if item.installer == "conda" else "pip", item.specs) for item in supplies)
    if move:
        first = first._replace(fallbacks=((move,),))
    return (first, *rest, *subject.snapshot.hooks_cure)


def _supplies(subject: PackageSubject, components: list[str], cuda: Version, cudnn: Version) -> list[Supply]:
    """What to install for these components, by the rule that serves the frameworks."""
    package = subject.package
    if subject.environment_cuda[:1] == cuda[:1]:  # Libraries of one major should be of one release.
        cuda = subject.environment_cuda
    build = Build(
        key=package.name,
        title=package.name,
        version=package.version,
        origin="pypi",
        site=package.root,
        packages=(package.name,),
        modules=package.modules,
        gpu=True,
        cuda=cuda,
    )
    limits = ""
    if cudnn:
        cap = first_cudnn_without_gpus(subject.table.confirmed, subject.machine)
        limits = cudnn_specifier(cudnn, cap=cap if cap[:1] == cudnn[:1] else ())
    return merge([supply(name, build, subject.snapshot.survey, limits) for name in components])


def _displaces(item: Supply, components: list[str], subject: PackageSubject) -> bool:
    """Whether installing this would replace a copy that is there, which some other package must be using.

    An installer keeps one release of a package. Only the wheels of CUDA's toolkit come under a name for each major.
    """
    origin = "conda" if item.installer == "conda" else "wheel"
    copies = [copy for copy in subject.snapshot.survey.copies if copy.origin == origin]
    if any(copy.component in components for copy in copies if origin == "conda" or copy.component == "cudnn"):
        return True
    # conda also keeps one CUDA, so another major would replace its whole toolkit.
    return origin == "conda" and bool(subject.cuda) and any(not copy.suits(subject.cuda[0]) for copy in copies)
