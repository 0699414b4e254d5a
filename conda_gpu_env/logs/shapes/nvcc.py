"""The shape of an nvcc that stops for a reason of its own, and not for an error in a source file.

nvcc only drives other programs. Its line starts with "nvcc fatal" or "nvcc error", and names the part that failed.
"""

from __future__ import annotations

from collections.abc import Iterator

from .compiling import IN_A_PACKAGES_BUILD, package_being_built
from .passage import Passage, compiled
from .shape import Shape, Verdict

_STOP = r"\bnvcc\s+(?:fatal|error) : (?P<reason>[^\n]+)"
_HOST_COMPILER = r"(?i)(?:host compiler|Visual Studio|compiler '|cl\.exe)"
# Each pattern with the signature for a reason that matches it. The first that matches counts.
_REASONS = (
    (r"died due to signal 9\b", "compiler-killed"),
    (r"' died (?:due to|with status)", "compiler-crashed"),
    (rf"{_HOST_COMPILER}.*(?:unsupported|not supported|targets)", "compiler-refused"),
    (_HOST_COMPILER, "compiler-missing"),
    (r"libdevice", "cuda-headers"),
)
_UNKNOWN_OPTION = r"Unknown option '(?P<option>--[\w-]+)|Value '(?P<standard>c\+\+\d\d)' is not defined"
# PyTorch's and CMake's builders pass these by themselves, so they are nobody's typing mistake.
_OPTIONS_OF_BUILDERS = ("--generate-dependencies-with-compile", "--forward-unknown-to-host-compiler", "--threads")


def read(passage: Passage) -> Iterator[Verdict]:
    """The verdict on each line in which nvcc says why it stopped."""
    for stop in passage.matches(_STOP):
        fields = {"package": package_being_built(passage, stop)}
        if option := _option_of_a_later_nvcc(passage, stop["reason"]):
            yield Verdict("nvcc-too-old", stop, {**fields, "option": option})
        elif signature := _signature_for(stop["reason"]):
            # Only Windows has these, and the line may show no path that tells the system.
            platform = "win-64" if compiled(r"Visual Studio|status 0xC0").search(stop["reason"]) else ""
            yield Verdict(signature, stop, {**fields, "platform": platform})


def _signature_for(reason: str) -> str:
    return next((signature for pattern, signature in _REASONS if compiled(pattern).search(reason)), "")


def _option_of_a_later_nvcc(passage: Passage, reason: str) -> str:
    """The option that nvcc did not know, or "" if there is none or the user may have mistyped it."""
    unknown = compiled(_UNKNOWN_OPTION).match(reason)
    if not unknown:
        return ""
    if unknown["standard"]:
        return f"-std={unknown['standard']}"
    is_released = unknown["option"] in _OPTIONS_OF_BUILDERS or passage.search(IN_A_PACKAGES_BUILD)
    return unknown["option"] if is_released else ""


SHAPE = Shape(read, tokens=("nvcc",), gives_way=True)
