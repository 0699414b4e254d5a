"""The shape of an import that fails across two packages: one asks for a module or a name that the other lacks.

A typing mistake reads the same. So the rules rest on who asked, which the traceback's last frame shows.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from ...activation.frameworks import FRAMEWORKS
from ..packages import MovedName, Package, module_owning, moved_names, package_named
from .frames import Frame, innermost_module
from .passage import Passage
from .shape import Shape, Verdict

_QUOTE = r"['\"`]?"
_MODULE = rf"{_QUOTE}(?P<module>[A-Za-z_][\w.]*\w|\w){_QUOTE}"
_NAME = rf"{_QUOTE}(?P<name>\w+){_QUOTE}"
_FAILURES = (
    rf"No module named {_MODULE}(?P<name>)(?P<path>)",
    rf"cannot import name {_NAME} from (?:partially initialized module )?{_MODULE}(?:[^(]{{0,3}}\((?P<path>[^)\n]+))?",
    # JAX logs such a line about jaxlib for each backend that it tries and lacks.
    rf"(?:AttributeError: |(?!module 'jaxlib))(?:partially initialized )?"
    rf"module {_MODULE} has no attribute {_NAME}(?P<path>)",
    rf"cannot import name {_NAME}(?=$|`)(?P<module>)(?P<path>)",  # Python 3.6 does not name the module.
    r"NameError: name '(?P<name>_C)' is not defined(?P<module>)(?P<path>)",
)
# The names that PyTorch's extensions give to their compiled parts.
_COMPILED_PART = re.compile(r"_C|_?\w+_(?:C|cuda|cuda_ext|CUDA)|_ext|_[a-z]+_C_\w+|MultiScaleDeformableAttention")
_IN_AN_ISOLATED_BUILD = r"pip-build-env|Getting requirements to build|_in_process\.py|builds-v\d|setup\.py egg_info"
_COMPANIONS = {name for framework in FRAMEWORKS.values() for name in framework.companions}
_UNPICKLING = ("find_class", "load_global", "_load", "_legacy_load")


class ImportFailure(NamedTuple):
    """The facts of one failed import."""

    wanted: str  # the dotted path of the module or the name
    provider: Package  # the package that should have it
    importer: Package | None  # the package that asked for it, or None for the user's own code or if no frame shows it
    frames: list[Frame]
    provider_is_installed: bool  # The message gives its folder, or it is a well-known package.
    is_of_an_attribute: bool
    is_circular: bool
    has_a_near_name: bool  # Python suggests another spelling.
    is_about_gpus: bool
    is_beside_torch: bool


def read(passage: Passage) -> Iterator[Verdict]:
    """The verdict on each failed import on the marked line."""
    for pattern in _FAILURES:
        for match in passage.matches(pattern):
            failure = _failure(passage, match)
            if signature := _cause_in_a_build(passage, failure) or _cause(failure):
                is_mild = _is_between_other_packages(failure) or (not failure.is_about_gpus and bool(failure.frames))
                yield Verdict(signature, match, _fields(passage, failure, signature), is_mild=is_mild)


def _failure(passage: Passage, match: re.Match[str]) -> ImportFailure:
    frames = passage.frames(match)
    importer = innermost_module(frames)
    provider = package_named(match["module"].partition(".")[0] or importer)
    return ImportFailure(
        wanted=".".join(part for part in (match["module"], match["name"]) if part),
        provider=provider,
        importer=package_named(importer) if importer else None,
        frames=frames,
        provider_is_installed=provider.role != "other" or bool(module_owning(match["path"] or "")),
        is_of_an_attribute="attribute" in match[0],
        is_circular="partially" in match[0],
        has_a_near_name="Did you mean" in passage.line_after(match),
        is_about_gpus=passage.is_about_gpus,
        is_beside_torch=bool(passage.search(r"\btorch\b")),
    )


def _fields(passage: Passage, failure: ImportFailure, signature: str) -> dict[str, str]:
    fields = {"module": failure.wanted, "provider": failure.provider.name}
    if signature == "isolated-build":
        collected = re.findall(r"(?:Collecting|Failed to build) `?([A-Za-z][\w.-]*)", passage.text)
        return {**fields, "package": package_named(collected[-1]).name if collected else ""}
    if signature == "extension-not-built":
        is_part = "." in failure.wanted or failure.provider.role == "extension" or not failure.importer
        owner = failure.provider if is_part else failure.importer
        return {"module": failure.wanted, "package": owner.name if owner else ""}
    if moved := _moved(failure.wanted):
        fields.update(provider=moved.package, releases=moved.specifier)
    return {**fields, "package": failure.importer.name if failure.importer else ""}


def _cause_in_a_build(passage: Passage, failure: ImportFailure) -> str:
    """The signature for a whole package that is missing for a reason of its own, or "" for any other failure."""
    if failure.wanted == "torch" and passage.search(_IN_AN_ISOLATED_BUILD):
        return "isolated-build"
    if failure.wanted == "triton" and passage.is_from_windows:
        return "triton-on-windows"
    return ""


def _cause(failure: ImportFailure) -> str:
    """The signature for a failed import, or "" if it may be the user's own mistake."""
    provider = failure.provider
    if _lacks_compiled_part(failure):
        return "extension-not-built"
    if failure.is_circular or (failure.frames and failure.frames[-1].function in _UNPICKLING):
        return ""
    if _moved(failure.wanted):
        in_plain_script = failure.frames and not failure.importer and not failure.is_about_gpus
        return "" if in_plain_script else _skew_with(provider)
    if "." not in failure.wanted or not failure.provider_is_installed:  # A whole package is missing.
        return ""
    if failure.importer is None:
        return _cause_without_importer(failure)
    if failure.importer.name == provider.name:
        return "package-mixed" if provider.uses_gpu else ""
    return _skew_with(provider)


def _is_between_other_packages(failure: ImportFailure) -> bool:
    """Whether one package asked another, and neither is known to have anything to do with GPUs."""
    if not failure.importer or failure.importer.uses_gpu or failure.provider.uses_gpu:
        return False
    return not _moved(failure.wanted) and not _lacks_compiled_part(failure) and "." in failure.wanted


def _cause_without_importer(failure: ImportFailure) -> str:
    """The signature for an import that no installed package is seen to have asked for."""
    provider = failure.provider
    # Few people type the names of such a package, or a name from deep inside a library.
    is_specialised = provider.role in ("extension", "gpu") and provider.name not in _COMPANIONS
    is_inner_name = "._" in failure.wanted or (provider.role == "library" and failure.wanted.count(".") > 1)
    if failure.has_a_near_name:
        return ""
    if failure.frames:
        # An application that runs from its checkout looks like the user's own code, but it has several files.
        is_an_application = len({frame.path for frame in failure.frames}) > 1
        return "import-may-be-skew" if is_an_application and (is_specialised or is_inner_name) else ""
    if provider.role == "internal":  # Nobody types the names of a package that only a framework uses.
        return _skew_with(provider)
    # People quote a single line when it is not their own. A missing attribute is still most often a typing mistake.
    if failure.is_of_an_attribute and not (is_specialised or is_inner_name):
        return ""
    if provider.uses_gpu:
        return "import-may-be-skew"
    return "import-may-be-too-new" if provider.role == "dependency" else ""


def _lacks_compiled_part(failure: ImportFailure) -> bool:
    """Whether a package lacks its own compiled module. A framework is never installed without its own."""
    if failure.provider.role == "framework":
        return False
    if not _COMPILED_PART.fullmatch(failure.wanted.rpartition(".")[2]):
        # Plain modules have this suffix too, so it counts only among a GPU package's operators.
        return failure.provider.uses_gpu and ".ops." in failure.wanted and failure.wanted.endswith("_ext")
    is_a_module_of_its_own = "." not in failure.wanted and failure.is_about_gpus
    has_the_usual_name = failure.wanted.rpartition(".")[2] == "_C"
    return failure.provider.uses_gpu or has_the_usual_name or is_a_module_of_its_own or failure.is_beside_torch


def _moved(wanted: str) -> MovedName | None:
    """What is known of this name, or of a module that holds it."""
    parts = wanted.split(".")
    for length in range(len(parts), 0, -1):
        moved = moved_names().get(".".join(parts[:length]))
        # If a module has come, a name that is missing from it tells nothing. If it has gone, all its names have.
        if moved and (length == len(parts) or moved.specifier.startswith("<")):
            return moved
    return None


def _skew_with(provider: Package) -> str:
    return "import-across-packages" if provider.uses_gpu else "import-from-dependency"


SHAPE = Shape(
    read,
    phrases=("No module named", "cannot import name", "has no attribute", "_C is not defined"),
    gives_way=True,
)
