"""The shape of a compiler that stops: a header, a program or a library is missing, or a file does not compile."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from ..packages import package_named
from ..window import MARGIN
from .binaries import file_name
from .frames import innermost_module
from .passage import Passage, compiled
from .shape import Shape, Verdict

_HEADER = r"(?P<name>[\w./+-]+\.(?:h|hpp|cuh|inl)|nv/target|cuda/std/\w+|c(?:std\w+|math|assert)|string|vector)"
_MISSING_HEADER = (
    # gcc, in any language, gives the place, its label, the header and the system's error, with colons between them.
    rf"(?::\d+: [^\n:]{{2,30}}:|error:) {_HEADER} : [^\s\d]",
    rf"(?<![\w./+-]){_HEADER} : No such file",
    rf"(?:C1083[^\n\"']{{0,40}}|open (?:source|include) file:?|include file|Unable to find) [\"']? {_HEADER}\b",
    rf"['\"]{_HEADER}['\"] file not found",
)
_HEADERS = (
    (r"(Python|pyconfig)\.h$", "python-headers"),
    (r"cudnn", "cudnn-library"),
    (r"nccl|NvInfer|cutensor", "library-headers"),
    (
        r"(cu(da|blas|sparse|solver|fft|rand|pti|Complex)|nvrtc|nvToolsExt|nvml|vector_types|driver_types)\w*\.h"
        r"|(crt|thrust|cub|nv|cuda|nvtx3)/",
        "cuda-headers",
    ),
    (r"(THC?|ATen|c10|torch/csrc|tensorflow)/", "source-for-another-release"),
    (
        r"(std\w+|c?assert|limits|features|crypt|corecrt|crtdefs|basetsd|windows|io|omp|c?math)(\.h)?$"
        r"|cstd|string$|vector$|(bits|sys|gnu|linux)/",
        "compiler-headers",
    ),
)

_PROGRAM = (
    r"(?<![\w./\\+:-])(?P<folder>[\w./\\+:-]*[/\\])?(?P<name>nvcc|ptxas|nvlink|cicc|nvidia-smi|[Nn]inja|cl|cc1plus"
    r"|(?:\w+-(?:conda[\w-]{0,6}-)?linux-gnu-)?(?:gcc|g\+\+|cc|c\+\+)(?:-\d+)?)(?:\.exe)?(?![\w./\\+-]*[\w/\\+-])"
)
_MISSING_PROGRAM = (
    rf"{_PROGRAM}['\"`]?(?: failed)? :? (?:binary|executable|command|compiler)? (?:was|is)? "
    r"(?:not found|No such file|could not be (?:found|located)|not recognized as|None\b|execvp)",
    rf"(?:No such file or directory|Errno 2\][^\n'\"]{{0,40}}) :? ['\"]{_PROGRAM}",
    rf"(?i:(?:cannot|can't|could not|couldn't|failed to|unable to) (?:find|locate|execute|run))"
    rf" (?:the)? ['\"`]?{_PROGRAM}",
    rf"(?:\['where', '|compiler version for ){_PROGRAM}",
    # A shell, in any language, gives its own name, the program and a few words.
    rf"\b(?:ba|z|da)?sh: (?:\w+ \d+: |\d+: )?{_PROGRAM}: (?!Permission|Argument|fatal|error)[^\n:]{{3,40}}$",
    rf"^ ['\"]{_PROGRAM}['\"] (?=[^\n]*(?:[^\x00-\x7f]|intern))",
)
_PROGRAMS = (
    (r"nvidia-smi", "no-driver"),
    (r"ptxas|nvlink", "ptxas-missing"),
    (r"cicc", "cuda-headers"),
    (r"nvcc", "cuda-home-unset"),
    (r"[Nn]inja", "ninja-missing"),
    (r"", "compiler-missing"),
)

# setuptools, gcc and PyTorch's headers say these in their own words.
_UNFIT_COMPILER = {
    r"Microsoft Visual C\+\+ [\d.]+ (?:or greater )?is required|Unable to find vcvarsall": "compiler-missing",
    r"unrecognized command[\s-]line option ['\"]-std=c\+\+": "compiler-refused",
    r"# error [^\n]{0,20}?C\+\+\d\d[^\n]{0,80}(?:PyTorch|ATen)": "standard-too-old",
    r"Killed (?:signal terminated |\()program cc1": "compiler-killed",
}

_MISSING_FOR_THE_LINKER = (
    r"\bld(?:\.\w+)?: [^\n:/]{2,30}?-l(?P<name>[\w+]+)",
    r"LNK1(?:104|181)[^\n\"']{0,40}[\"'](?P<name>\w+)\.lib",
)
_LINKED = (
    (r"cuda$", "driver-link-not-found"),
    (r"cudnn", "cudnn-library"),
    (r"cu(dart|devrt|blas|rand|sparse|solver|fft)|nvrtc|nvToolsExt|nccl", "toolkit-library"),
    (r"python", "python-headers"),
    (r"(torch|c10)_cuda", "torch-library"),
)

# A compiler's error, which starts with its place: "a.cu(12): error" or "a.h:12:3: error".
_ERROR_AT = (
    r"(?P<path>[^\n]{1,300}?)(?:\(\d+(?:,\d+)?\)|:\d+(?::\d+)?) : (?:fatal |catastrophic )?error\b(?P<text>.{0,240})"
)
_OF_THE_HOST_COMPILER = (
    r"/include/c\+\+/|/usr/include/(?:\w+-linux-gnu/)?(?:bits/|std)|/lib/gcc/|MSVC.*include|host_config\.h"
)
_OF_A_FRAMEWORK = r"-packages[/\\]+torch[/\\]+include"
_UNKNOWN_NAME = r"undefined|undeclared|not declared|no member|not a member|cannot convert|no suitable conversion"
_REMOVED_FROM_TORCH = r"\bTHC[A-Za-z]|\bAT_CHECK\b"  # No new code uses these, so they are no typing mistakes.
_NAME_OF_TORCH = r"\bAT_[A-Z]|\bat::|\bc10::|\btorch::|[\"'](?:at|c10)[\"']"
_NAME_OF_CUDA = r"[\"'](?:cuda[A-Z]|CU[A-Z_]|cublas|cusparse|__nv_|nv_bfloat)"
IN_A_PACKAGES_BUILD = r"subprocess-exited|[Bb]uilding wheel|build[/\\]+temp\.|-packages[/\\]|torch_extensions|FAILED: "
_FAILED_COMMAND = (
    r"Command '\[(?:'[^'\n]*[/\\]|')(?:[\w-]*-)?(?:gcc|cc|g\+\+|clang|cl|tcc)(?i:\.exe)?',"
    r" [^\n]{0,200}?(?:main|cuda_utils|launcher)\.c'"
)
_FAILED_PROBE = r"CMakeCUDACompilerId\.cu\" failed|The CUDA compiler identification is unknown"
_BUILT_PACKAGE = (
    r"(?:[Bb]uilding (?:wheel|editable) for|Failed to build|setup\.py install for)\s+[`']?([A-Za-z][\w.-]*\w)"
)
_FAILED_PREPARATION = r"metadata-generation-failed|(?:to build wheel|egg_info|\.toml\)|bdist_wheel) did not run success"
_FAILED_BUILD = (
    r"(?:Failed building (?:wheel|editable) for|Could not build wheels for|Failed to build(?= [`']?[\w.-]+(?:$|[`=]))"
    r"|(?:Building wheel|setup\.py install) for(?=[^\n]{1,80}(?:did not run successfully|\.\.\. error)))"
    r"\s+[`']?(?P<name>[\w.-]*\w)"
)
_FAILED_COMPILATION = (
    r"Error compiling objects for extension|Error building extension|Command '\['ninja', '-v'[^\n]{0,40}non-zero"
    r"|PyTorch plugin \"\w+\"\.\.\. Failed|Failed to (?:build|compile) (?:the)? CUDA (?:kernel|extension)"
    r"|command '[^'\n]*(?:nvcc|gcc|g\+\+|c\+\+|cl)(?:\.exe)?' failed with exit"
)
_SOME_ERROR_AT = r"(?:\(\d+\)|:\d+) : (?:fatal )?error\b"
# These signatures concern any compiled package, so they are only warnings unless the passage is about GPUs.
_OF_ANY_BUILD = (
    *("python-headers", "compiler-headers", "compiler-missing"),
    *("ninja-missing", "compiler-refused", "compiler-killed"),
)


def read(passage: Passage) -> Iterator[Verdict]:
    """The verdict on each failure of a build on the marked line."""
    for signature, match, fields in (*_missing_parts(passage), *_errors(passage)):
        is_foreign = signature in _OF_ANY_BUILD or (
            signature == "compilation-failed" and match[0].startswith("command")
        )
        is_mild = signature == "other-build-failed" or (is_foreign and not passage.is_about_gpus)
        yield Verdict(signature, match, {"package": package_being_built(passage, match), **fields}, is_mild=is_mild)


def _missing_parts(passage: Passage) -> Iterator[tuple[str, re.Match[str], dict[str, str]]]:
    """The signature, the match and the fields for each header, program and library that a build lacks."""
    for pattern in _MISSING_HEADER:
        for match in passage.matches(pattern):
            if signature := _signature_for(match["name"], _HEADERS):
                yield signature, match, {"header": match["name"], "embedded": _embedded_python(passage)}
    for pattern in _MISSING_PROGRAM:
        for match in passage.matches(pattern):
            signature = _signature_for(match["name"], _PROGRAMS)
            if match["name"] == "nvcc" and match["folder"]:
                signature = "cuda-home-wrong"
            # XLA carries on without ptxas if it says so, and a signature reads that line.
            if "Relying on driver" not in passage.after(match, 240):
                yield signature, match, {"program": match["name"], "file": (match["folder"] or "") + match["name"]}
    for pattern in _MISSING_FOR_THE_LINKER:
        for match in passage.matches(pattern):
            if signature := _signature_for(match["name"], _LINKED):
                yield signature, match, {"linked": match["name"], "embedded": _embedded_python(passage)}


def _errors(passage: Passage) -> Iterator[tuple[str, re.Match[str], dict[str, str]]]:
    """The signature, the match and the fields for each file, command and package that did not compile."""
    for match in passage.matches(rf"^{_ERROR_AT}"):
        if signature := _cause_of_error(passage, match["path"], match["text"]):
            yield signature, match, {"source": file_name(match["path"])}
    for pattern, signature in _UNFIT_COMPILER.items():
        if unfit := passage.first(pattern):
            yield signature, unfit, {"program": "cl" if signature == "compiler-missing" else ""}
    if probe := passage.first(_FAILED_PROBE):
        yield "cmake-cuda-probe", probe, {}
    if command := passage.first(_FAILED_COMMAND):
        yield "launcher-not-compiled", command, {"embedded": _embedded_python(passage)}
    # If the error is at hand and no rule knew it, it may be a mistake in the user's own source.
    is_own_mistake = passage.search(_SOME_ERROR_AT) and not passage.search(_BUILT_PACKAGE)
    compilation = passage.first(_FAILED_COMPILATION)
    if compilation and not is_own_mistake:
        yield "compilation-failed", compilation, {}
    elif not passage.search(_FAILED_COMPILATION):
        yield from _failed_builds(passage)


def _failed_builds(passage: Passage) -> Iterator[tuple[str, re.Match[str], dict[str, str]]]:
    for match in passage.matches(_FAILED_BUILD):
        package = package_named(match["name"])
        if package.role in ("gpu", "library"):  # Such a package is often released as source alone.
            yield "source-build-failed", match, {"package": package.name}
        elif package.uses_gpu or (package.role == "other" and passage.search(r"nvcc|cpp_extension")):
            yield "build-failed", match, {"package": package.name}
        elif "wheel" in match[0] or passage.search(r"[Ww]heel|pyproject|setup\.py"):  # Other tools build things too.
            yield "other-build-failed", match, {"package": package.name}
    if preparation := passage.first(_FAILED_PREPARATION):
        collected = compiled(r"Collecting\s+([A-Za-z][\w.-]*\w)").findall(passage.before(preparation, MARGIN))
        package = package_named(collected[-1] if collected else "")
        yield "build-failed" if package.uses_gpu else "other-build-failed", preparation, {"package": package.name}


def _cause_of_error(passage: Passage, path: str, text: str) -> str:
    """The signature for an error in a file, by whose file that is, or "" if the source itself may be wrong."""
    if "No such file" in text or "C1083" in text or (not passage.is_about_gpus and "/c++/" not in path):
        return ""
    if compiled(_OF_THE_HOST_COMPILER).search(path):
        # A mistake in a template's use shows in the C++ library too, so the compiler must be nvcc.
        is_from_nvcc = passage.search(r"nvcc|\.cu\b|/crt/|parameter packs not expanded|_Float\d|STL100")
        return "compiler-refused" if is_from_nvcc else ""
    if compiled(_UNKNOWN_NAME).search(text) and compiled(_REMOVED_FROM_TORCH).search(text):
        return "source-for-another-release"
    if not passage.search(IN_A_PACKAGES_BUILD):
        return ""
    if compiled(_UNKNOWN_NAME).search(text):
        if compiled(_NAME_OF_CUDA).search(text):
            return "headers-of-another-release"
        if compiled(_NAME_OF_TORCH).search(text):
            return "source-for-another-release"
    return "framework-headers-refused" if compiled(_OF_A_FRAMEWORK).search(path) else ""


def _signature_for(name: str, rules: Sequence[tuple[str, str]]) -> str:
    """The signature of the first rule whose pattern the name starts with, or "" if there is none."""
    return next((signature for start, signature in rules if re.match(start, name)), "")


def package_being_built(passage: Passage, match: re.Match[str]) -> str:
    """The package that an installer was building, or else the GPU package whose code started the compiler."""
    if built := passage.search(_BUILT_PACKAGE):
        return package_named(built[1]).name
    caller = package_named(innermost_module(passage.frames(match)))
    return caller.name if caller.uses_gpu and caller.role != "framework" else ""


def _embedded_python(passage: Passage) -> str:
    """The name of the folder of a portable application's own Python, or "" if the passage shows none."""
    folder = passage.search(r"python_embedd?ed")
    return folder[0] if folder else ""


SHAPE = Shape(
    read,
    tokens=("rror:", ".h:", "\N{FULLWIDTH COLON}", "nvcc", "ld: "),
    phrases=(
        *("No such file or", "command not found", "not recognized as", "could not be located", "compiler version for"),
        *("Could not find", "Couldn't find", "Failed to find", "Unable to find", "Cannot find ptxas"),
        *("ninja not found", "ptxas not found", "sh: 1: cicc: not found", "sh: 1: gcc: not found"),
        *("Microsoft Visual C", "fatal error C", "fatal error LNK", "cannot open source file"),
        *("Failed building", "Failed to build", "Could not build wheels", "did not run successfully"),
        *("metadata-generation-failed", "setup.py install for", "Error building extension", "Error compiling objects"),
        *("up PyTorch plugin", "Failed to compile", "CUDACompilerId", "identification is unknown"),
        "compatible compiler",
    ),
)
