"""Tells which C or C++ compiler a command is: from its files, or by asking it."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..activation.reading.files import list_folder
from ..activation.reading.versions import Version, numbers
from ..posix.processes import run_in_own_group

_SECONDS = 30
_MOST_OUTPUT_BYTES = 1 << 20
# A compiler's real name may have a platform before it and a version after it, as in x86_64-linux-gnu-g++-12.
_NAME = re.compile(r"(?:.*-)?(?P<program>gcc|g\+\+|c\+\+|cc|clang\+\+|clang)(?:-(?P<version>\d[\d.]*))?")
# clang defines gcc's macros too, so its own come first.
_VERSION_MACROS = {
    "clang": ("__clang_major__", "__clang_minor__", "__clang_patchlevel__"),
    "gcc": ("__GNUC__", "__GNUC_MINOR__", "__GNUC_PATCHLEVEL__"),
}
# These compilers pass for gcc or clang, and have limits of their own.
_OTHER_VENDORS = ("__INTEL_COMPILER", "__INTEL_LLVM_COMPILER", "__NVCOMPILER")


class Identity(NamedTuple):
    """What a compiler is. The family and the version are empty if they are unknown."""

    family: str = ""  # "gcc" or "clang"
    version: Version = ()
    failure: str = ""  # what it said, if it can't compile C++


def identity_from_files(path: str) -> Identity:
    """The identity that a compiler's real name tells, or else the one folder of gcc's parts that is beside it."""
    real = os.path.realpath(path)
    name = _NAME.fullmatch(os.path.basename(real))
    if not name:
        return Identity()
    family = "clang" if name["program"].startswith("clang") else "gcc"
    if name["version"] or family == "clang":
        return Identity(family, numbers(name["version"] or ""))
    parts = f"{os.path.dirname(os.path.dirname(real))}/libexec/gcc"
    versions = {version for platform in list_folder(parts) for version in list_folder(f"{parts}/{platform}")}
    return Identity(family, numbers(versions.pop())) if len(versions) == 1 else Identity()


def identity_by_asking(command: Sequence[str], variables: Mapping[str, str]) -> Identity:
    """The identity in the macros that the compiler defines, which are what nvcc and PyTorch test.

    It is made to read a header of the C++ library, so a gcc that was installed without its C++ half fails here.
    """
    with tempfile.TemporaryDirectory(prefix="gpu-env-") as folder:
        with open(f"{folder}/empty.cpp", "w") as source:
            source.write("#include <cstdlib>\n")
        code, output = _run([*command, "-E", "-dM", "empty.cpp"], variables, folder)
        if code != 0:
            lines = [line for line in output.splitlines() if line.strip() and not line.startswith("#define")]
            return Identity(failure=lines[0] if lines else "it ended with no message")
    macros = dict(re.findall(r"^#define (\w+) (\d{1,9})$", output, re.MULTILINE))
    if not any(name in macros for name in _OTHER_VENDORS):
        for family, names in _VERSION_MACROS.items():
            if names[0] in macros:
                return Identity(family, tuple(int(macros[name]) for name in names if name in macros))
    return Identity()


def _run(command: Sequence[str], variables: Mapping[str, str], folder: str) -> tuple[int | None, str]:
    """A command's exit code and all that it printed. The code is None if it could not be run to its end."""
    with tempfile.TemporaryFile() as log:
        try:
            code = run_in_own_group(command, {**variables, "LC_ALL": "C"}, folder=folder, log=log, seconds=_SECONDS)
        except OSError as error:
            return None, f"it can't be started: {error.strerror}"
        if code is None:
            return None, f"it did not answer within {_SECONDS} s"
        log.seek(0)
        return code, log.read(_MOST_OUTPUT_BYTES).decode(errors="replace")
