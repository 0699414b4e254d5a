"""How shared libraries are named, and the processor that they must be built for."""

from __future__ import annotations

import os
import re

_EXTENSION = ".so"
# NVIDIA ships a second build of some libraries, with ".alt" after the stem.
_LIBRARY_NAME = re.compile(r"(?:lib)?([\w-]+?)(?:\.alt)?\.so((?:\.\d{1,9})*)")


def library_name(stem: str, *version: int) -> str:
    """A library's file name: libcudnn.so.9 for ("cudnn", 9), and the plain name libcudnn.so for "cudnn" alone."""
    return ".".join([f"lib{stem}{_EXTENSION}", *map(str, version)])


def split_library_name(name: str) -> tuple[str, tuple[int, ...]] | None:
    """The stem and the version in a library's file name, or None if the name is not a library's."""
    if _EXTENSION not in name:  # This is quicker than the pattern, and folders can be large.
        return None
    parts = _LIBRARY_NAME.fullmatch(name)
    if not parts:
        return None
    stem, suffix = parts.groups()
    return stem, tuple(int(number) for number in suffix.split(".") if number)


def is_versioned(name: str) -> bool:
    """Whether a library's name ends in a version, as a soname does and the plain name for the linker does not."""
    return f"{_EXTENSION}." in name


def is_version_of(name: str, stem: str) -> bool:
    """Whether the name is that of the library with this stem, followed by a version."""
    return name.startswith(f"{library_name(stem)}.")


def is_standard_build(name: str) -> bool:
    """Whether a library's name is one that programs ask for: it starts with "lib", and is not of an ".alt" build."""
    return name.startswith("lib") and ".alt." not in name


def processor() -> str:
    """This machine's kind of processor, such as "x86_64" or "aarch64"."""
    return os.uname().machine


def multiarch_name() -> str:
    """The name of the folder under lib/ in which Debian keeps this processor's libraries."""
    return f"{processor()}-linux-gnu"
