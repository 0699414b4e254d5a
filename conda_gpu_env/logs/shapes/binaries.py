"""The names of libraries and compiled modules in a log, and the packages that own them."""

from __future__ import annotations

import re

from ..packages import Package, module_owning, package_named
from .frames import innermost_module
from .passage import Passage, compiled

# A path up to .so, .so.12, .dll or .pyd. It starts after a drive's letter, and after any space in a folder's name.
BINARY = r"(?<![\w./\\+@~-])[\w./\\+@~-]+\.(?:so(?:\.\d+)*|(?i:dll)|pyd)(?![\w/\\-]|\.\w)"
# A framework's own binaries, which are known by their names where a log gives no folder.
_OWN_BINARIES = {
    "torch": r"(lib)?(torch_(cpu|cuda|python|global_deps)|c10|caffe2|fbgemm|shm\b)",
    "tensorflow": r"libtensorflow|_pywrap_t",
    "onnxruntime": r"(lib)?onnxruntime",
}
_COMPILED_MODULE = re.compile(r"(?:lib|_)?(?P<name>\w+?)(?:_C)?\.")  # as in libtorchaudio.so
_NAME_OF_AN_EXTENSION = re.compile(r"\w*_(?:C|ext|ops)\.")
_NEARBY = 400  # A message names the file that failed this near to the reason.


def file_name(path: str) -> str:
    """The last part of a path, on any system."""
    return re.split(r"[/\\]", path)[-1]


def owner_of_file(path: str) -> Package | None:
    """The package that owns a binary, by its folder or else by its name."""
    module = module_owning(path)
    # NVIDIA's wheels only hold libraries, so a fault in one belongs to the package that loaded it.
    if module and module != "nvidia":
        return package_named(module)
    name = file_name(path)
    for framework, names in _OWN_BINARIES.items():
        if re.match(names, name):
            return package_named(framework)
    stem = _COMPILED_MODULE.match(name)
    if stem and package_named(stem["name"]).role in ("extension", "internal"):
        return package_named(stem["name"])
    return None


def owner_of_failure(passage: Passage, match: re.Match[str], path: str) -> Package | None:
    """The package that owns the file which failed to load, or else the one whose code asked for it."""
    frames = passage.frames(match)
    module = innermost_module(frames)
    owner = owner_of_file(path) or (package_named(module) if module else None)
    if owner and owner.uses_gpu:
        return owner
    # A package that is not listed shows by its files' names that it extends a framework.
    names = f"{file_name(path)} {file_name(frames[-1].path) if module else ''}"
    if "cuda" in names.lower() or (_NAME_OF_AN_EXTENSION.match(names) and passage.search(r"\btorch\b")):
        return (owner or package_named(file_name(path).partition(".")[0]))._replace(role="extension")
    return owner


def binary_before(passage: Passage, match: re.Match[str], other_than: str = "") -> str:
    """The path of the last binary that a match's line names before it, or "" if there is none."""
    paths = compiled(BINARY).findall(passage.line_before(match)[-_NEARBY:])
    others = [path for path in paths if file_name(path) != other_than]
    return str(others[-1]) if others else ""


def fields_of(owner: Package | None, path: str) -> dict[str, str]:
    """The fields that name a failure's package and file."""
    return {"package": owner.name if owner else "", "file": re.sub(r"\\+", "/", path)}
