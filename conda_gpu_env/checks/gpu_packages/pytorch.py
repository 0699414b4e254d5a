"""Checks that a package was built for the installed PyTorch: for its CUDA, its release and its C++ ABI."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ...activation.frameworks.build import Build
from ...activation.nvidia.components import component_of
from ...activation.reading.versions import dotted, numbers
from ...findings import Finding
from ...observe.package_files import Binary
from ...rules.dependencies import allows
from .subject import PackageSubject
from .way_out import with_way_out

# The mangled name of something in one of PyTorch's namespaces, or a function of its stable C interface.
_TORCH_SYMBOL = re.compile(r"_Z(?:T[VISHW]|GV)?N?K?(?:3c10|2at|5torch|6caffe2)|aoti_torch_")
# A release of PyTorch in a file's path: addon_torch29.so, or torch_2_9/_C.so.
_TORCH_TAG = re.compile(r"torch[-_]?\d+(?:[._]\d+)*")
# What each of libstdc++'s two ABIs puts into the name of a function that takes a string.
_NEW_ABI = re.compile(r"__cxx11|B5cxx11")
_OLD_ABI = re.compile(r"(?<=[KPR])Ss|ESs")
# Every PyTorch defines this function, c10::Device::Device(std::string const&), under the name for its own ABI.
_DEVICE_IN_NEW_ABI = "_ZN3c106DeviceC1ERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"
_DEVICE_IN_OLD_ABI = "_ZN3c106DeviceC1ERKSs"


def built_for_framework(subject: PackageSubject) -> Iterator[Finding]:
    """The first sign that the package does not go with its framework. One is enough, because one cure mends all."""
    framework = subject.framework
    if not framework:
        return
    finding = _no_binary_for_cuda(subject, framework)
    if framework.key == "torch":
        finding = finding or _undefined_symbols(subject, framework) or _other_cuda_major(subject, framework)
    if finding and finding.severity == "note":
        yield finding
    elif finding:
        yield with_way_out(finding, subject)
    elif note := _unmet_requirement(subject, framework):
        yield note


def _no_binary_for_cuda(subject: PackageSubject, framework: Build) -> Finding | None:
    """The finding for a package that has a binary for each of several CUDA versions, and none for the framework's."""
    if not framework.cuda or not subject.alternatives:
        return None
    if any(subject.alternative_in_use(group) for group in subject.alternatives.values()):
        return None
    offered = sorted({cuda for group in subject.alternatives.values() for cuda in group})
    return Finding(
        id="version-skew",
        severity="error",
        summary=f"{subject.label} has no binary for CUDA {dotted(framework.cuda)}, "
        f"which {framework.label} is built for.",
        evidence=(f"it has binaries for CUDA {' '.join(map(dotted, offered))}",),
        consequence="It will fail to load its GPU code, or fall back to the CPU.",
    )


def _undefined_symbols(subject: PackageSubject, torch: Build) -> Finding | None:
    """The finding for an extension that needs functions which this PyTorch does not have."""
    libraries = _torch_libraries(subject, torch)
    if not libraries:
        return None
    for group in _extensions_by_kind(subject):
        missing = [_missing_from(libraries, binary, subject) for binary in group]
        if all(missing):
            finding = _skew(subject, torch, group[0], missing[0], libraries)
            if subject.package.needs_torch and not _is_for_several_releases(group):
                return finding
            return _optional_part(finding, subject, torch)
    return None


def _is_for_several_releases(extensions: list[Binary]) -> bool:
    """Whether each is named for a release of PyTorch. The package then chooses, and loads none that doesn't fit."""
    tags = {tuple(_TORCH_TAG.findall(binary.path)) for binary in extensions}
    return len(tags) > 1


def _optional_part(skew: Finding, subject: PackageSubject, torch: Build) -> Finding:
    """The finding as a note, for an extension that its package does not always load."""
    return skew._replace(
        severity="note",
        summary=f"A part of {subject.label} is built for another PyTorch than {torch.label}.",
        consequence="That part can't be loaded. The rest of the package may well do without it.",
        remedy=f"If you need that part, install a release of {subject.package.name} that is built for {torch.label}.",
    )


def _torch_libraries(subject: PackageSubject, torch: Build) -> list[str]:
    folder = f"{torch.site}/torch/lib"
    names = subject.snapshot.disk.names(folder)
    return [f"{folder}/{name}" for name in names if re.fullmatch(r"lib(c10|torch|caffe2)\w*\.so", name)]


def _extensions_by_kind(subject: PackageSubject) -> list[list[Binary]]:
    """Its binaries that link PyTorch. Those whose paths differ only in numbers are of one kind."""
    kinds: dict[str, list[Binary]] = {}
    for binary in subject.own_binaries:
        if binary.links_torch:
            kinds.setdefault(re.sub(r"\d+", "", binary.path), []).append(binary)
    return list(kinds.values())


def _missing_from(libraries: list[str], binary: Binary, subject: PackageSubject) -> list[str]:
    """PyTorch's symbols that the binary needs, and that neither PyTorch nor a library that it links defines."""
    disk = subject.snapshot.disk
    wanted = [name for name in disk.undefined_symbols(binary.path) or [] if _TORCH_SYMBOL.match(name)]
    missing = disk.missing_symbols(wanted, libraries) or []
    if not missing:
        return []
    packages = (subject.package, *subject.snapshot.gpu_packages())
    linked = [other.path for package in packages for other in package.binaries if other.name in binary.links]
    loader = subject.loader
    loads = [loader.open(name, loader.open_path(binary.path)) for name in binary.links]
    return disk.missing_symbols(missing, [*linked, *(load.path for load in loads if load.ok)]) or []


def _skew(subject: PackageSubject, torch: Build, binary: Binary, missing: list[str], libraries: list[str]) -> Finding:
    """The finding for these missing symbols, which says whether the release or the C++ ABI is the other one."""
    absent = subject.snapshot.disk.missing_symbols([_DEVICE_IN_NEW_ABI, _DEVICE_IN_OLD_ABI], libraries) or []
    of_other_abi = []
    if absent == [_DEVICE_IN_NEW_ABI]:
        of_other_abi = list(filter(_NEW_ABI.search, missing))
    elif absent == [_DEVICE_IN_OLD_ABI]:
        of_other_abi = list(filter(_OLD_ABI.search, missing))

    required = _requirement_on(subject, torch)
    if required and not allows(required, torch.version):
        summary = f"{subject.label} is built for torch{required}, and the environment has {torch.label}."
    elif of_other_abi:
        summary = f"{subject.label} is built for a PyTorch with the other C++ ABI than {torch.label}'s."
    else:
        summary = f"{subject.label} is built for another PyTorch than {torch.label}."
    return Finding(
        id="version-skew",
        severity="error",
        summary=summary,
        evidence=(f"{binary.path} needs {len(missing)} of PyTorch's symbols that this one lacks",),
        consequence=f'Loading it will fail with "undefined symbol: {(of_other_abi or missing)[0]}".',
    )


def _other_cuda_major(subject: PackageSubject, torch: Build) -> Finding | None:
    """The finding for an extension that links another major's CUDA runtime than PyTorch, and finds none."""
    main = subject.main_binary
    if not main or not main.links_torch or not subject.cuda or not torch.cuda or subject.cuda[0] == torch.cuda[0]:
        return None
    runtime = next((name for name in main.links if component_of(name) == "cudart"), None)
    if not runtime or any(runtime in copy.names for copy in subject.snapshot.survey.copies):
        return None
    if subject.loader.open(runtime, subject.loader.open_path(main.path)).winner:
        return None
    return Finding(
        id="version-skew",
        severity="error",
        summary=f"{subject.label} is built for a PyTorch on CUDA {subject.cuda[0]}, "
        f"and {torch.label} is built for CUDA {dotted(torch.cuda)}.",
        evidence=(f"{main.path} links {runtime}",),
        consequence=f'Loading it will fail with "{runtime}: cannot open shared object file".',
    )


def _requirement_on(subject: PackageSubject, framework: Build) -> str:
    """The specifier with which the package requires its framework, without a local tag such as +cu124."""
    for dependency in subject.package.dependencies:
        if dependency.name == framework.packages[0] and not dependency.optional:
            return re.sub(r"\+[\w.]+", "", dependency.specifier).replace(" ", "")
    return ""


def _unmet_requirement(subject: PackageSubject, framework: Build) -> Finding | None:
    """A note where an extension's metadata asks for another release, though its binaries show nothing missing."""
    required = _requirement_on(subject, framework)
    is_extension = any(binary.links_torch for binary in subject.own_binaries)
    if not is_extension or not numbers(framework.version) or allows(required, framework.version):
        return None
    return Finding(
        id="version-skew",
        severity="note",
        summary=f"{subject.label} asks for {framework.packages[0]}{required}, "
        f"and the environment has {framework.label}.",
        consequence="No symbol that it needs was found to be missing, so it may work, but it was not built for this.",
        remedy=f"If it fails or crashes, install a release of {subject.package.name} "
        f"that is built for {framework.label}.",
    )
