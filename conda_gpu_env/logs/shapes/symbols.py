"""The shape of a missing symbol: a function, or a version of one, that a binary needs and no loaded library has."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from ..packages import Package
from .binaries import BINARY, binary_before, fields_of, owner_of_failure, owner_of_file
from .passage import Passage, compiled
from .shape import Shape, Verdict

_SYMBOL = r"(?P<symbol>[A-Za-z_?][\w@?$]{2,400})"
_VERSION_OF_IT = r"(?:, version (?P<version>[\w.]*\w))?"
_MISSING_SYMBOL = (
    rf"(?:undefined symbol|Symbol not found) : {_SYMBOL}{_VERSION_OF_IT}",
    rf"symbol\s+{_SYMBOL},?\s+version (?P<version>\S+) not defined in file",
    rf"(?:Could not|Cannot) load symbol (?!\s*cudnn){_SYMBOL}(?P<version>)",  # cuDNN says so when it lacks a part.
    rf"entry point\s+{_SYMBOL}\s+could not be located(?P<version>)",
    # In another language, the loader still gives the file, a few words and the symbol, with colons between them.
    rf"\.so(?:\.\d+)*: (?!undefined)[^\n:/]{{3,40}}: (?=\w*(?:_|[a-z][A-Z])){_SYMBOL}{_VERSION_OF_IT}(?=$|[,;'\")])",
)
_MISSING_VERSION = (
    r"(?:(?<!,\s)[Vv]ersi[oó]n[e]?|\.so\.\d+: [^\n:,]{1,12}?) [`'\"]? "
    r"(?P<series>GLIBCXX|GLIBC|CXXABI|GCC|lib\w+\.so)[_.](?P<needed>\d+(?:\.\d+)*)(?! not defined)"
)
_REQUIRED_BY = rf"[^\n(]{{0,40}}\n?[^\n(]{{0,40}}\([^/]{{0,30}}(?P<path>{BINARY})"
_MANGLED = re.compile(r"_?_Z(?:T[VIS]|GV|Z)?N?K?(?P<length>\d+)(?P<rest>\w+)")  # _ZN3c10..., in the namespace c10
_MANGLED_ON_WINDOWS = re.compile(r"\?.*?@(?P<namespace>\w+)@@")

# The signature for a symbol of each library. A C++ symbol is matched by its namespace, with "::" after it.
_PROVIDERS = (
    (r"cu[A-Z]|nvml[A-Z]", "driver-symbol"),
    (r"__cuda(Register|Pop|Push)|cudaSetupArgument", "symbol-of-another-nvcc"),
    (r"cudaRuntimeGetVersion", "toolkit-library"),  # It is the first function that a program looks up.
    (r"nccl", "nccl-symbol"),
    (r"cudnn|libcudnn", "cudnn-mixed"),
    (r"_*(lib)?nvJitLink", "nvjitlink-symbol"),
    (r"(lib)?(cuda[A-Zr]|cublas|cusparse|cusolver|cupti|cufft|curand|cuFile|nvrtc|nvshmem)", "toolkit-symbol"),
    (r"(c10d?|at|torch|caffe2)::|aoti_torch_|torch_[a-z]|THP[A-Z]", "torch-extension-abi"),
    (r"(tensorflow|tsl|tflite|stream_executor)::|TF_[A-Z]", "tensorflow-extension-abi"),
    (r"iJIT_", "mkl-too-new"),
)
_OF_PYTHON = re.compile(r"_?Py[A-Z_]")
_OF_THE_CXX_RUNTIME = re.compile(r"_Z(?:T[VIST])?N?K?S[ta]|__cxa_")
_OF_A_GPU_BUILD = re.compile(r"_(?:cuda|gpu)(?:_|$)", re.IGNORECASE)
_OF_THE_SYSTEM = re.compile(r"/(?:usr/)?lib(?:64|/\w+-linux-gnu)/")
_CONDA = r"conda|forge|mamba|/envs/"


class SymbolFailure(NamedTuple):
    """The facts of one missing symbol."""

    symbol: str
    version: str  # the symbol's version, which for NVIDIA's libraries is their soname
    path: str  # the binary that needs it
    owner: Package | None  # the package that owns that binary, or that asked for it
    beside_conda: bool


def read(passage: Passage) -> Iterator[Verdict]:
    """The verdict on each symbol, or version of symbols, that the marked line says is missing."""
    for pattern in _MISSING_SYMBOL:
        for match in passage.matches(pattern):
            path = _binary_that_needs(passage, match)
            owner = owner_of_failure(passage, match, path)
            beside_conda = bool(passage.search(_CONDA))
            failure = SymbolFailure(match["symbol"], match["version"] or "", path, owner, beside_conda)
            if signature := _cause(failure):
                yield Verdict(signature, match, {**fields_of(owner, path), "symbol": failure.symbol})
    for match in passage.matches(_MISSING_VERSION):
        yield from _missing_version(passage, match)


def _binary_that_needs(passage: Passage, match: re.Match[str]) -> str:
    """The path of the binary that needs the symbol. Linux names it before the symbol, and Windows after."""
    for named in compiled(rf"({BINARY})").finditer(passage.text, max(0, match.start() - 400), match.start() + 20):
        if match.start() - 4 <= named.end() <= match.end():
            return named[1]
    following = compiled(BINARY).search(passage.line_after(match))
    return binary_before(passage, match) or (following[0] if following else "")


def _missing_version(passage: Passage, match: re.Match[str]) -> Iterator[Verdict]:
    """The verdict on a library that is older than a binary needs."""
    series = match["series"]
    required_by = compiled(_REQUIRED_BY).match(passage.text, match.end())
    path = required_by["path"] if required_by else ""
    fields = fields_of(owner_of_failure(passage, match, path), path)
    if series.startswith("lib"):
        if signature := _signature_of_provider(series):
            yield Verdict(signature, match, fields)
        return
    too_old = compiled(rf"({BINARY}):").findall(passage.line_before(match) + match[0])
    fields.update(symbol=f"{series}_{match['needed']}", loaded_file=too_old[-1] if too_old else "")
    yield Verdict("glibc" if series == "GLIBC" else "glibcxx", match, fields)


def _cause(failure: SymbolFailure) -> str:
    """The signature for a missing symbol, or "" if it has nothing to do with a GPU set-up."""
    signature = _signature_of_provider(_namespace(failure.symbol)) or _signature_of_provider(failure.version)
    own = owner_of_file(failure.path)
    # A framework's binaries come together, so if one lacks another's symbol, that other is not the framework's own.
    if own and own.role == "framework" and signature == f"{own.framework}-extension-abi":
        return "framework-mixed"
    if signature:
        return signature
    if _OF_THE_SYSTEM.match(failure.path):
        return "environment-library-breaks-program" if failure.beside_conda else ""
    if _OF_A_GPU_BUILD.search(failure.symbol) and not _MANGLED.match(failure.symbol):
        return "gpu-function-missing"
    if not failure.owner or not failure.owner.uses_gpu:
        return ""
    if _OF_PYTHON.match(failure.symbol):
        return "symbol-of-another-python"
    if _OF_THE_CXX_RUNTIME.match(failure.symbol):
        return "glibcxx"
    # A plain C function of no known library may be anyone's, unless the file's folder shows a GPU package.
    if not _MANGLED.match(failure.symbol) and not (own and own.uses_gpu):
        return ""
    return "framework-mixed" if failure.owner.role == "framework" else "extension-not-loaded"


def _namespace(symbol: str) -> str:
    """The outermost namespace of a C++ symbol, with "::" after it. Any other symbol is returned as it is."""
    if mangled := _MANGLED.match(symbol):
        return mangled["rest"][: int(mangled["length"])] + "::"
    if mangled := _MANGLED_ON_WINDOWS.match(symbol):
        return mangled["namespace"] + "::"
    return symbol


def _signature_of_provider(name: str) -> str:
    return next((signature for start, signature in _PROVIDERS if re.match(start, name)), "")


SHAPE = Shape(
    read,
    tokens=(".so",),
    phrases=(
        *("undefined symbol", "Symbol not found", "not defined in file", "not load symbol", "could not be located"),
        *("version GLIBC", "version CXXABI"),
    ),
)
