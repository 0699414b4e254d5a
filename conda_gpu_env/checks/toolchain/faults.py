"""Where a toolchain falls short of the demands.

The findings have no cures yet, because one change cures them all. Only those that it can't reach have a remedy.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ...activation.nvidia.driver import LIBCUDA
from ...activation.posix.libraries import library_name
from ...activation.reading.versions import dotted, numbers, same_series
from ...activation.variables.build_tools import DRIVER_FOR_LINKING, linker_finds_driver
from ...findings import Finding
from ...observe.compilers import Identity
from ...resolve.programs import missing_python_header
from ...resolve.resolution import describe_file
from ...resolve.toolkit import FoundToolkit
from ...rules.toolchain import Limit
from ..advice import evidence_of
from ..python_headers import advice_for_python_headers, python_cures
from .subject import Compiler, ToolchainSubject

_RUNTIME = library_name("cudart")
# These wheels are the parts of one compiler, but pip lets them come from different releases.
_WHEELS_OF_NVCC = ("nvidia-nvvm", "nvidia-cuda-crt", "nvidia-cuda-runtime")


def toolkit_faults(subject: ToolchainSubject, toolkit: FoundToolkit) -> list[Finding]:
    """What is wrong with a toolkit. Its files are not judged if its nvcc has to go."""
    if not toolkit.has_nvcc:
        return [_no_nvcc(subject, toolkit)]
    return list(unfit_nvcc(subject, toolkit)) or list(_missing_files(subject, toolkit))


def _no_nvcc(subject: ToolchainSubject, toolkit: FoundToolkit) -> Finding:
    snapshot = subject.snapshot
    own = [copy for copy in snapshot.survey.copies if copy.component == "nvcc"]
    evidence = tuple(f"an nvcc is at {describe_file(copy.path, snapshot)}" for copy in own)
    if toolkit.home and toolkit.is_users_choice:
        return Finding(
            id="cuda-home-wrong",
            severity="error",
            summary=f"{toolkit.home.via} is {toolkit.root}, which has no bin/nvcc.",
            evidence=(*evidence_of(snapshot.user.blame(toolkit.home.via)), *evidence),
            consequence="No CUDA code can be compiled.",
        )
    wanted = f" for CUDA {dotted(subject.demands.cuda)}" if subject.demands.cuda else ""
    return Finding(
        id="cuda-home-unset",
        severity="error",
        summary=f"A build finds no nvcc{wanted}: not in CUDA_HOME, on PATH or in /usr/local/cuda.",
        evidence=evidence,
        consequence="No CUDA code can be compiled, and some packages then build for the CPU without a word.",
    )


def unfit_nvcc(subject: ToolchainSubject, toolkit: FoundToolkit) -> Iterator[Finding]:
    """An nvcc of another major than the framework's, one that doesn't know a GPU, or one of mixed parts."""
    demands, version = subject.demands, toolkit.version

    def mismatch(summary: str, consequence: str) -> Finding:
        return Finding("nvcc-version-mismatch", "error", summary, _place_of(subject, toolkit), consequence)

    if version and demands.cuda and not same_series(version, demands.cuda):
        yield mismatch(
            summary=f"A build finds nvcc {dotted(version)}, and {demands.owner} is for CUDA {dotted(demands.cuda)}.",
            consequence='The build will stop with "The detected CUDA version mismatches", or link a second CUDA.',
        )
    elif unknown := subject.gpus_unknown_to(version):
        yield mismatch(
            summary=f"nvcc {dotted(version)} can't compile for {' or '.join(name for name, _ in unknown)}.",
            consequence='The build will stop with "Unsupported gpu architecture".',
        )
    elif strays := _wheels_of_another_release(subject, toolkit):
        yield mismatch(
            summary=f"nvcc {dotted(version)} is installed beside parts of another release: {', '.join(strays)}.",
            consequence='The build will stop with "Unsupported .version", or call the headers incompatible.',
        )


def _wheels_of_another_release(subject: ToolchainSubject, toolkit: FoundToolkit) -> list[str]:
    if not toolkit.copy or toolkit.copy.origin != "wheel":
        return []
    wheels = filter(None, map(subject.environment.distributions.get, _WHEELS_OF_NVCC))
    return [f"{wheel.name} {wheel.version}" for wheel in wheels if numbers(wheel.version)[:2] != toolkit.version]


def _place_of(subject: ToolchainSubject, toolkit: FoundToolkit) -> tuple[str, ...]:
    """The evidence that shows which nvcc is meant, and how a build comes to it."""
    via = toolkit.home.via if toolkit.home else ""
    source = subject.snapshot.user.blame(via) if toolkit.is_users_choice else None
    return (f"{describe_file(toolkit.nvcc, subject.snapshot)}, by way of {via}", *evidence_of(source))


def _missing_files(subject: ToolchainSubject, toolkit: FoundToolkit) -> Iterator[Finding]:
    headers = [name for name in subject.demands.headers if not toolkit.header(name)]
    if headers:
        yield Finding(
            id="cuda-home-wrong",
            severity="error",
            summary=f"The toolkit lacks headers that a build for {subject.demands.owner} needs: {', '.join(headers)}.",
            evidence=_place_of(subject, toolkit),
            consequence=f'The build will stop with "{headers[0]}: No such file or directory".',
        )
    if not toolkit.library(_RUNTIME):
        yield Finding(
            id="cuda-home-wrong",
            severity="error",
            summary=f"The toolkit has no {_RUNTIME}, which is the name that the linker looks for.",
            evidence=_place_of(subject, toolkit),
            consequence='The build will stop with "cannot find -lcudart".',
        )


def driver_name_faults(subject: ToolchainSubject, toolkit: FoundToolkit) -> list[Finding]:
    """A toolkit with no stub of the driver, on a machine where the linker doesn't find the driver's own name."""
    snapshot = subject.snapshot
    if toolkit.library(DRIVER_FOR_LINKING) or linker_finds_driver(snapshot.survey, snapshot.preview.inputs):
        return []
    may_be_found = DRIVER_FOR_LINKING in snapshot.loader_cache  # Some linkers search the loader's folders too.
    can_get_stub = subject.has_conda and subject.hooked.copy is not None
    by_hand = f"Link {DRIVER_FOR_LINKING} to the driver's {LIBCUDA} in a folder, and add that to LIBRARY_PATH."
    return [
        Finding(
            id="library-not-on-path",
            severity="error" if can_get_stub and not may_be_found else "warning",
            summary=f"The toolkit has no stub of the driver, and the linker's folders have no {DRIVER_FOR_LINKING}.",
            consequence='Code that calls the driver directly can stop its build with "cannot find -lcuda".',
            remedy="" if can_get_stub else by_hand,
        )
    ]


def compiler_faults(subject: ToolchainSubject, limits: Sequence[Limit]) -> list[Finding]:
    """The fault of each compiler. gcc and g++ mostly have the same one, which is reported once."""
    faults: dict[Identity | None, Finding] = {}
    for compiler in subject.compilers:
        if fault := _compiler_fault(subject, compiler, limits):
            is_absent = not compiler.command.path and not compiler.command.variable
            faults.setdefault(None if is_absent else compiler.identity, fault)
    return list(faults.values())


def _compiler_fault(subject: ToolchainSubject, compiler: Compiler, limits: Sequence[Limit]) -> Finding | None:
    command, identity = compiler
    setting = evidence_of(subject.snapshot.user.blame(command.variable)) if command.variable else ()

    def fault(summary: str, *evidence: str) -> Finding:
        consequence = "The build will stop at its first file."
        return Finding("host-compiler", "error", summary, (*evidence, *setting), consequence)

    if not command.path and command.variable:
        return fault(f"{command.variable} names {command.label}, which is no program.")
    if not command.path:
        return fault(f"There is no C++ compiler: no {command.label} is on PATH.")
    if identity.failure:
        return fault(f"{command.label} can't compile C++.", identity.failure)
    own_limits = [limit for limit in limits if limit.family == identity.family and identity.version]
    broken = [limit for limit in own_limits if not limit.allows(identity.version[0])]
    if not broken:
        return None
    limit = max(broken, key=lambda limit: abs(limit.major - identity.version[0]))
    place = f"{command.label}, by way of {command.variable or 'PATH'}"
    source = [f"the limit is stated in {limit.source}"] if limit.source else []
    return fault(f"The C++ compiler is {compiler.title}, and {limit}.", place, *source)


def missing_tools(subject: ToolchainSubject) -> list[str]:
    """Those of ninja and setuptools that the framework's builder needs and lacks."""
    if not subject.demands.is_for_extensions:
        return []
    tools = []
    if not subject.which("ninja"):
        tools.append("ninja")
    if not subject.environment.find_module("setuptools"):
        tools.append("setuptools")
    return tools


def tool_faults(subject: ToolchainSubject) -> Iterator[Finding]:
    """Missing tools, and missing headers of Python."""
    consequences = {
        "ninja": 'Extensions that are built while a program runs will stop with "Ninja is required".',
        "setuptools": "The builder can't even be imported.",
    }
    for tool in missing_tools(subject):
        summary = f"The extension builder of {subject.demands.owner} needs {tool}, which is not installed."
        yield Finding("host-compiler", "error", summary, consequence=consequences[tool])
    if header := missing_python_header(subject.snapshot):
        yield Finding(
            id="host-compiler",
            severity="error" if subject.demands.is_for_extensions else "warning",
            summary=f"Python's headers are missing: there is no {header}.",
            consequence='The build of a Python extension will stop with "Python.h: No such file or directory".',
            remedy="" if python_cures(subject.snapshot) else advice_for_python_headers(subject.snapshot),
        )
