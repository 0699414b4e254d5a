"""What the loader reads from a 64-bit little-endian ELF file. Only headers are read, so size doesn't matter."""

from __future__ import annotations

import os
import re
import struct
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from ..posix.libraries import processor
from ..posix.paths import split_path
from .files import open_regular

MACHINES = {21: "ppc64le", 62: "x86_64", 183: "aarch64"}
_PT_LOAD, _PT_DYNAMIC = 1, 2
_NEEDED, _STRTAB, _STRSZ, _SONAME, _RPATH, _RUNPATH = 1, 5, 10, 14, 15, 29
_VERNEED = 0x6FFFFFFE
_TABLE_LIMIT = 1 << 20
_VERSIONS_LIMIT = 1 << 15
_STRINGS_LIMIT = 16 << 20
# The dynamic string tokens of ld.so(8), which the loader replaces in every path that it is given.
LOADER_TOKEN = re.compile(r"\$(?:ORIGIN|LIB|PLATFORM)(?![A-Za-z0-9_])|\$\{(?:ORIGIN|LIB|PLATFORM)\}")


class Elf(NamedTuple):
    """`problem` says why the file can't be loaded; the rest is then empty."""

    problem: str = ""
    foreign: bool = False  # for another processor: the loader passes over it, where any other problem stops it
    soname: str = ""
    needed: tuple[str, ...] = ()
    rpath: tuple[str, ...] = ()
    runpath: tuple[str, ...] | None = None  # even an empty one switches RPATH off
    strings: tuple[int, int] = (0, 0)  # offset and size of the names of symbols and their versions
    needed_versions: tuple[str, ...] = ()  # such as GLIBCXX_3.4.30


def read_elf(path: str) -> Elf:
    try:
        descriptor = open_regular(path)
    except (OSError, ValueError) as error:
        return Elf(getattr(error, "strerror", None) or "not a regular file")
    try:
        return _parse(descriptor)
    except (OSError, OverflowError, ValueError, struct.error):
        return Elf("damaged ELF file")
    finally:
        os.close(descriptor)


def _parse(descriptor: int) -> Elf:
    header = os.pread(descriptor, 64, 0)
    if header[:4] != b"\x7fELF":
        return Elf("not an ELF file")
    machine, table_offset, entry_size, count = struct.unpack_from("<18xH12xQ14xHH", header)
    if header[4:6] != b"\x02\x01" or MACHINES.get(machine) != processor():
        return Elf("built for another processor", foreign=True)
    table = os.pread(descriptor, min(entry_size * count, _TABLE_LIMIT), table_offset)
    segments = [struct.unpack_from("<I4xQQ8xQ", table, index * entry_size) for index in range(count)]
    loads = [(offset, address, size) for kind, offset, address, size in segments if kind == _PT_LOAD]
    if any(offset + size > os.fstat(descriptor).st_size for offset, _, size in loads):
        return Elf("truncated ELF file")
    tags: dict[int, list[int]] = {}
    for kind, offset, _, size in segments:
        if kind == _PT_DYNAMIC:
            entries = os.pread(descriptor, min(size, _TABLE_LIMIT) // 16 * 16, offset)
            for tag, value in struct.iter_unpack("<qQ", entries):
                if not tag:
                    break
                tags.setdefault(tag, []).append(value)
            break
    if _STRTAB not in tags:
        return Elf()

    def in_file(where: int) -> int:
        (found,) = [where - address + offset for offset, address, size in loads if 0 <= where - address < size][:1]
        return int(found)

    start = in_file(tags[_STRTAB][0])
    versions = _version_names(descriptor, in_file(tags[_VERNEED][0])) if _VERNEED in tags else []

    def texts(tag: int) -> tuple[str, ...]:
        return tuple(_string(descriptor, start + position) for position in tags.get(tag, ())[:1024])

    def folders(tag: int) -> tuple[str, ...]:
        return tuple(folder for text in texts(tag) for folder in split_path(text))

    return Elf(
        soname="".join(texts(_SONAME)[:1]),
        needed=texts(_NEEDED),
        rpath=folders(_RPATH),
        runpath=folders(_RUNPATH) if _RUNPATH in tags else None,
        strings=(start, tags.get(_STRSZ, [0])[0]),
        needed_versions=tuple(_string(descriptor, start + position) for position in versions),
    )


def _chain(table: bytes, offset: int) -> Iterator[tuple[int, int]]:
    """Both kinds of version record end in a field of their own and the distance to the next."""
    step = 1
    while step:
        field, step = struct.unpack_from("<8xII", table, offset)
        yield offset, field
        offset += step


def _version_names(descriptor: int, offset: int) -> list[int]:
    """Where, among the strings, the versions that the file needs are: a chain of libraries, each with its own chain."""
    table = os.pread(descriptor, _VERSIONS_LIMIT, offset)
    names = (name for library, first in _chain(table, 0) for _, name in _chain(table, library + first))
    return list(islice(names, _VERSIONS_LIMIT // 16))


def _string(descriptor: int, offset: int) -> str:
    for size in (256, 1 << 16):
        text, terminator, _ = os.pread(descriptor, size, offset).partition(b"\0")
        if terminator:
            return os.fsdecode(text)
    raise ValueError("unterminated string")


def _read_range(path: str, offset: int, size: int) -> bytes:
    try:
        with open(open_regular(path), "rb", buffering=0) as file:
            return os.pread(file.fileno(), min(size, _STRINGS_LIMIT), offset)
    except (OSError, OverflowError, ValueError):
        return b""


def symbol_names(path: str, elf: Elf) -> bytes:
    """The names of the symbols and symbol versions that the file defines or needs, separated by NULs."""
    return _read_range(path, *elf.strings)


def constants(path: str) -> bytes:
    """The start of the .rodata section, where the names given to dlopen are."""
    return _read_range(path, *constants_range(path))


def constants_range(path: str) -> tuple[int, int]:
    """The offset and size of the .rodata section."""
    try:
        offset, entry_size, count, names_index = struct.unpack("<40xQ10xHHH", _read_range(path, 0, 64))
        table = _read_range(path, offset, entry_size * count)
        sections = [struct.unpack_from("<I20xQQ", table, index * entry_size) for index in range(count)]
        names = _read_range(path, *sections[names_index][1:])
    except (IndexError, struct.error):
        return 0, 0
    return next(((at, size) for name, at, size in sections if names.startswith(b".rodata\0", name)), (0, 0))


def expand_origin(folders: tuple[str, ...], path: str) -> list[str]:
    """RPATH or RUNPATH entries as folders. $ORIGIN is the folder that the file was opened in, even through a link."""
    origin = os.path.dirname(path)
    return [folder.replace("${ORIGIN}", origin).replace("$ORIGIN", origin) for folder in folders]
