"""The shape of a library, a DLL or a compiled module that won't load."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from ..packages import Package, package_named
from ..signatures import load_catalogue
from .binaries import BINARY, binary_before, fields_of, file_name, owner_of_failure, owner_of_file
from .passage import Passage, compiled
from .shape import Shape, Verdict

Reason = Literal["missing", "damaged", "no-function", "no-start", "no-memory", "unstated"]

_MENTION = rf"(?P<glob>\blib\w+\.so)\.\*(?:\[0-9\])?|(?P<path>{BINARY})"
_EXTENSION_MODULE = r"DLL load failed(?: while importing (?P<module>\w+))? :(?P<reason>.{0,160})"
# ctypes may name no file, and a line that was cut short may have lost it.
_UNNAMED_LIBRARY = r"(?:\[WinError|LoadLibrary failed with error) (?P<number>12[67]|182|193|1114|1455)\b"
_TEXT_BEFORE = 120
_TEXT_AFTER = 240

# What may follow a library's name.
_CLOSING = r"[\"'`)]{0,2} "
_IS_MISSING = (
    rf"(?i){_CLOSING}(?:: cannot open shared|(?:=>|:)? (?:was|is|could|can)? not (?:be )?(?:found|loaded)"
    r"|(?:which )?is missing|does not exist|: No such file|that \w+ depends on)"
)
_IS_DAMAGED = rf"{_CLOSING}: (?:file too short|invalid ELF header|wrong ELF class|cannot read file data)"
_OR_A_DEPENDENCY = rf"{_CLOSING}\(?or one of its dependencies"
# Other shapes and signatures read these reasons.
_OTHER_REASON = (
    r"undefined (?:symbol|reference)|not defined in file|GLIBC|CXXABI|version [`']|: _Z\w|failed to map segment"
    r"|executable stack|static TLS|no version information|[Ss]ymbol not found"
)
# In any language, the loader gives the name, its own remark and the system's error, with colons between them.
_TRANSLATED = (
    r": (?:[^\x00-\x7f]{4}|(?:[^\s:/=]+\s+){2,9}[^\s:/=]+ : (?:[^\s:/=]+\s+){2}"
    r"|Kann die|Ne peut|no se puede)"  # These show it even if the line was cut short.
)

# What may come before a library's name.
_OPENING = r" [:\"'`{(\[]{0,3} (?:[A-Za-z]:)?\Z"
_COULD_NOT_LOAD = (
    r"(?i)(?:(?:could not|couldn't|cannot|can't|unable to|failed to|failure|error) "
    r"(?:dlopen|preload|load|open|find|locate)(?:ing)?(?:\s+[a-z+]+){0,6}?|trying to load|找不到|无法加载)" + _OPENING
)
_RAISED = r"(?:ImportError|OSError|dlerror|shared libraries)" + _OPENING
_NONE_FOUND = r"\bNo\s+\Z"

# Windows gives a number with its translated text, except in an import. The names are those of winerror.h.
_WINDOWS_ERROR = r"(?:WinError|with error|error code(?: is)?:?) (\d+)"
_REASONS: dict[str, Reason] = {
    "127": "no-function",  # ERROR_PROC_NOT_FOUND
    "182": "no-function",  # ERROR_INVALID_ORDINAL
    "193": "damaged",  # ERROR_BAD_EXE_FORMAT
    "1114": "no-start",  # ERROR_DLL_INIT_FAILED
    "1455": "no-memory",  # ERROR_COMMITMENT_LIMIT
}
# The same errors by a word of their text, in English and in the commonest translations.
_WORDS: dict[str, Reason] = {
    r"(?i)pro[cz][eé]d|процедур|程序。|プロシージャ|프로시저|cannot run %1": "no-function",
    r"(?i)Win32": "damaged",
    r"(?i)ini[tc]ia|inizia|инициализ|初始化|初期化|초기화": "no-start",
    r"(?i)paging file|Auslagerungsdatei|pagina|подкачки|页面文件|ページング|페이징": "no-memory",
}
_OF_A_DLL: dict[Reason, str] = {
    "unstated": "dll-dependency",
    "no-start": "dll-initialisation",
    "no-function": "clashing-dll",
    "damaged": "damaged-binary",
    "no-memory": "paging-file",
}
_OPENMP_OF_TORCH = ("fbgemm.dll", "libomp140.x86_64.dll")
# PyTorch compiles extensions into this folder, and one that is missing there did not compile.
_COMPILED_AT_RUN_TIME = r"[/\\]torch_extensions[/\\]"
_ONNX_RUNTIME_PROVIDER = re.compile(r"onnxruntime_providers_(cuda|tensorrt|shared)")


class LoadFailure(NamedTuple):
    """The facts of one failure to load."""

    name: str  # the library, or the compiled module, that did not load
    reason: Reason
    owner: Package | None  # the package that needed it
    was_raised: bool  # It ended in an exception, and was not only logged.
    on_windows: bool


def read(passage: Passage) -> Iterator[Verdict]:
    """The verdict on each binary that the marked line says did not load."""
    for match in passage.matches(_MENTION):
        if reason := _reason(passage, match):
            path = match["path"] or match["glob"]
            name = file_name(path)
            # The file that failed is this one, unless the line names another that needed it.
            failed = path if owner_of_file(path) and name != path else binary_before(passage, match, other_than=name)
            owner = owner_of_failure(passage, match, failed or (path if reason != "missing" else ""))
            was_raised = "Error" in passage.line_before(match) or "Error" in passage.before(match, _TEXT_BEFORE)
            failure = LoadFailure(name, reason, owner, was_raised, on_windows=".so" not in name)
            if reason == "missing" and compiled(_COMPILED_AT_RUN_TIME).search(path):
                yield Verdict("compilation-failed", match, {})
            else:
                yield from _verdict(passage, failure, match, failed)
    for match in passage.matches(_EXTENSION_MODULE):
        name = match["module"] or ""
        owner = owner_of_failure(passage, match, f"{name}.pyd")
        failure = LoadFailure(name, _reason_in_words(match["reason"]), owner, was_raised=True, on_windows=True)
        yield from _verdict(passage, failure, match, name)
    for match in passage.matches(_UNNAMED_LIBRARY):
        if not compiled(BINARY).search(passage.after(match, _TEXT_AFTER)):
            owner = owner_of_failure(passage, match, "")
            reason = _REASONS.get(match["number"], "unstated")
            yield from _verdict(passage, LoadFailure("", reason, owner, was_raised=True, on_windows=True), match, "")


def _verdict(passage: Passage, failure: LoadFailure, match: re.Match[str], path: str) -> Iterator[Verdict]:
    is_listed = bool(load_catalogue().for_library(failure.name))
    is_about_gpus = is_listed or bool(failure.owner and failure.owner.uses_gpu)
    if is_about_gpus:
        signature = _cause(failure)
    elif failure.owner or not passage.frames(match):
        signature = _cause_in_other_software(failure)
    else:  # The user's own code asked for the library, and may have its name wrong.
        return
    if signature:
        library = failure.name if is_listed or failure.reason == "missing" else ""
        fields = {**fields_of(failure.owner, path), "library": library}
        yield Verdict(signature, match, fields, is_mild=not is_about_gpus)


def _reason(passage: Passage, match: re.Match[str]) -> Reason | None:
    """Why the binary did not load. It is None if the line does not say that it failed, or blames something else."""
    before = passage.before(match, _TEXT_BEFORE)
    after = passage.after(match, _TEXT_AFTER)
    if compiled(_IS_MISSING).match(after):
        return "missing"
    if compiled(_IS_DAMAGED).match(after):
        return "damaged"
    # A reason may follow on the next line, if this one was wrapped or ends in a colon.
    if compiled(_OTHER_REASON).search("\n".join(after.split("\n")[:2])):
        return None
    is_raised = compiled(_RAISED).search(before) and not after.startswith((" ", "\n"))
    if is_raised or compiled(_TRANSLATED).match(after):
        return None if compiled(BINARY).search(passage.line_after(match).partition(";")[0]) else "missing"
    if compiled(_NONE_FOUND).search(before) and after.startswith(" found"):
        return "missing"
    has_failed = compiled(_COULD_NOT_LOAD).search(before) or compiled(_OR_A_DEPENDENCY).match(after)
    if not has_failed or _blames_another(passage, match):
        return None
    number = compiled(_WINDOWS_ERROR).search(passage.before(match, _TEXT_AFTER) + passage.line_after(match))
    return _REASONS.get(number[1], "unstated") if number else "unstated"


def _blames_another(passage: Passage, match: re.Match[str]) -> bool:
    """Whether the message goes on to name a library that is missing, which is then the cause."""
    rest = "\n".join(passage.after(match, _TEXT_AFTER).split("\n")[:2])
    for other in compiled(BINARY).finditer(rest):
        is_on_same_line = "\n" not in rest[: other.start()].rstrip()
        if is_on_same_line and compiled(_IS_MISSING).match(rest, other.end()):
            return True
    return False


def _reason_in_words(text: str) -> Reason:
    for words, reason in _WORDS.items():
        if re.search(words, text):
            return reason
    return "unstated"


def _cause(failure: LoadFailure) -> str:
    """The signature for a failure in a GPU set-up, or "" if it may do no harm."""
    listed = load_catalogue().for_library(failure.name)
    owner = failure.owner or package_named("")
    if failure.reason == "no-memory":
        return "paging-file"
    if failure.reason == "damaged":
        return "driver-library-damaged" if listed and "no-driver" in listed.causes else "damaged-binary"
    if listed and failure.reason in ("missing", "unstated"):
        return listed.name
    if failure.name in _OPENMP_OF_TORCH and failure.reason in ("missing", "unstated"):
        return "torch-without-openmp"
    if _ONNX_RUNTIME_PROVIDER.search(failure.name) and failure.reason != "no-function":
        return "provider-not-loaded"
    if owner.role == "extension" and failure.name.removesuffix(".so").removesuffix(".pyd") == "image":
        return "image-extension"
    if failure.reason == "missing":
        return _cause_of_missing_library(failure)
    return _cause_by_owner(failure, owner)


def _cause_in_other_software(failure: LoadFailure) -> str:
    """The signature for a failure in which no GPU package is seen to have a part, or "" if its cause is unclear."""
    if failure.reason == "missing":
        return _cause_of_missing_library(failure)
    if not failure.was_raised or not failure.on_windows:
        return ""
    # Other software's own clashes are not ours to judge, but a line that is quoted alone may be a framework's.
    if failure.owner and failure.reason in ("no-function", "damaged"):
        return ""
    return _OF_A_DLL[failure.reason]


def _cause_of_missing_library(failure: LoadFailure) -> str:
    """The signature for a missing library that is not NVIDIA's."""
    if not failure.was_raised:  # Packages log many libraries that they only try.
        return ""
    if failure.name.startswith(("libmkl_", "mkl_")):
        return "mkl-library"
    return "python-library" if failure.name.startswith("libpython") else "other-library"


def _cause_by_owner(failure: LoadFailure, owner: Package) -> str:
    """The signature for a binary that is there and won't load, where the log does not name what it lacks."""
    if failure.reason == "no-start":
        return "dll-initialisation"
    # An extension takes its functions from its framework. A framework brings its own, so another copy came first.
    if owner.role == "extension" or (failure.reason == "no-function" and owner.role == "gpu"):
        return "extension-not-loaded"
    if failure.reason == "no-function":
        return "clashing-dll"
    if not failure.was_raised:
        return ""
    return "dll-dependency" if failure.on_windows else "extension-not-loaded"


SHAPE = Shape(
    read,
    tokens=(".so", ".dll"),
    phrases=(
        *("cannot open shared", "DLL load failed", "OSError: WinError", "Could not find module", "trying to load"),
        "LoadLibrary failed",
    ),
)
