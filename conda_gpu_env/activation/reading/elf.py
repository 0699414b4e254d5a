"""What the loader reads from a 64-bit little-endian ELF file. Only headers are read, so a huge file is no slower."""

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

# The numbers and layouts here are those of elf(5).
MAGIC = b"\x7fELF"
LITTLE_ENDIAN_64_BIT = b"\x02\x01"
MACHINES = {21: "ppc64le", 62: "x86_64", 183: "aarch64"}
PT_LOAD = 1
PT_DYNAMIC = 2
DT_NULL = 0
DT_NEEDED = 1
DT_STRTAB = 5
DT_STRSZ = 10
DT_SONAME = 14
DT_RPATH = 15
DT_RUNPATH = 29
DT_VERNEED = 0x6FFFFFFE
DYNAMIC_ENTRY = struct.Struct("<qQ")
_SECTION_HEADER = struct.Struct("<I20xQQ")
_HEADER_SIZE = 64
_VERSION_RECORD_SIZE = 16
# These limits keep a damaged file from costing much time or memory.
_TABLE_LIMIT = 1 << 20
_VERSIONS_LIMIT = 1 << 15
_STRINGS_LIMIT = 16 << 20
PIECE_SIZE = 120 << 10
_VALUES_PER_TAG_LIMIT = 1024
_USUAL_STRING_SIZE = 256
_STRING_LIMIT = 1 << 16
# The dynamic string tokens of ld.so(8), which the loader replaces in every path that it is given.
LOADER_TOKEN = re.compile(r"\$(?:ORIGIN|LIB|PLATFORM)(?![A-Za-z0-9_])|\$\{(?:ORIGIN|LIB|PLATFORM)\}")


class Elf(NamedTuple):
    """What the loader learns from a file. If `problem` says why it can't be loaded, the later fields are empty."""

    problem: str = ""
    foreign: bool = False  # it is for another processor, so the loader passes over it and does not stop
    soname: str = ""
    needed: tuple[str, ...] = ()
    rpath: tuple[str, ...] = ()
    runpath: tuple[str, ...] | None = None  # even an empty one switches RPATH off
    strings: tuple[int, int] = (0, 0)  # offset and size of the names of symbols and their versions
    needed_versions: tuple[str, ...] = ()  # such as GLIBCXX_3.4.30


class _Segment(NamedTuple):
    """The fields of a program header that are needed here."""

    kind: int
    offset: int
    address: int
    size: int


class _Section(NamedTuple):
    """The fields of a section header that are needed here."""

    name_offset: int
    offset: int
    size: int


def read_elf(path: str, versions: bool = True) -> Elf:
    """Read a library or program. A file that is missing or damaged gives a result with a `problem`.

    Without `versions`, the result's `needed_versions` are left empty, which halves the work.
    """
    try:
        descriptor = open_regular(path)
    except (OSError, ValueError) as error:
        return Elf(getattr(error, "strerror", None) or "not a regular file")
    try:
        return _parse(descriptor, versions)
    except (OSError, OverflowError, ValueError, struct.error):
        return Elf("damaged ELF file")
    finally:
        os.close(descriptor)


def _parse(descriptor: int, versions: bool) -> Elf:
    header = os.pread(descriptor, _HEADER_SIZE, 0)
    if not header.startswith(MAGIC):
        return Elf("not an ELF file")
    machine, table_offset, entry_size, count = struct.unpack_from("<18xH12xQ14xHH", header)
    if not header.startswith(MAGIC + LITTLE_ENDIAN_64_BIT) or MACHINES.get(machine) != processor():
        return Elf("built for another processor", foreign=True)
    table = os.pread(descriptor, min(entry_size * count, _TABLE_LIMIT), table_offset)
    segments = [_Segment(*struct.unpack_from("<I4xQQ8xQ", table, index * entry_size)) for index in range(count)]
    loaded = [segment for segment in segments if segment.kind == PT_LOAD]
    file_size = os.fstat(descriptor).st_size
    if any(segment.offset + segment.size > file_size for segment in loaded):
        return Elf("truncated ELF file")
    tags = _dynamic_tags(descriptor, segments)
    if not versions:
        tags.pop(DT_VERNEED, None)
    return _from_dynamic_tags(descriptor, tags, loaded) if DT_STRTAB in tags else Elf()


def _dynamic_tags(descriptor: int, segments: list[_Segment]) -> dict[int, list[int]]:
    """The values of each tag in the dynamic segment. There are none in a statically linked program."""
    dynamic = next((segment for segment in segments if segment.kind == PT_DYNAMIC), None)
    if dynamic is None:
        return {}
    count = min(dynamic.size, _TABLE_LIMIT) // DYNAMIC_ENTRY.size
    tags: dict[int, list[int]] = {}
    for tag, value in DYNAMIC_ENTRY.iter_unpack(os.pread(descriptor, count * DYNAMIC_ENTRY.size, dynamic.offset)):
        if tag == DT_NULL:
            break
        tags.setdefault(tag, []).append(value)
    return tags


def _from_dynamic_tags(descriptor: int, tags: dict[int, list[int]], loaded: list[_Segment]) -> Elf:
    """The result for a dynamically linked file. Most tags' values are positions in its table of strings."""
    strings_offset = _file_offset(tags[DT_STRTAB][0], loaded)
    strings_size = tags[DT_STRSZ][0] if DT_STRSZ in tags else 0

    def strings_at(positions: list[int]) -> tuple[str, ...]:
        return _strings(descriptor, [strings_offset + position for position in positions])

    def texts(tag: int) -> tuple[str, ...]:
        return strings_at(tags.get(tag, [])[:_VALUES_PER_TAG_LIMIT])

    def folders(tag: int) -> tuple[str, ...]:
        return tuple(folder for text in texts(tag) for folder in split_path(text))

    versions = []
    if DT_VERNEED in tags:
        versions = _needed_version_positions(descriptor, _file_offset(tags[DT_VERNEED][0], loaded))
    return Elf(
        soname=texts(DT_SONAME)[0] if DT_SONAME in tags else "",
        needed=texts(DT_NEEDED),
        rpath=folders(DT_RPATH),
        runpath=folders(DT_RUNPATH) if DT_RUNPATH in tags else None,
        strings=(strings_offset, strings_size),
        needed_versions=strings_at(versions),
    )


def _file_offset(address: int, loaded: list[_Segment]) -> int:
    """Where in the file the byte is that gets loaded at this address."""
    for segment in loaded:
        if segment.address <= address < segment.address + segment.size:
            return segment.offset + address - segment.address
    raise ValueError("the address is in no segment")


def _needed_version_positions(descriptor: int, offset: int) -> list[int]:
    """Where, among the strings, the names of the symbol versions that the file needs are.

    The table is a chain with a record for each library, and each of those leads to a chain of versions.
    """
    table = os.pread(descriptor, _VERSIONS_LIMIT, offset)

    def positions() -> Iterator[int]:
        for library_offset, distance_to_versions in _chain(table, 0):
            for _, name_position in _chain(table, library_offset + distance_to_versions):
                yield name_position

    return list(islice(positions(), _VERSIONS_LIMIT // _VERSION_RECORD_SIZE))


def _chain(table: bytes, offset: int) -> Iterator[tuple[int, int]]:
    """The offset of each version record in a chain, with the field that comes before its distance to the next."""
    while True:
        field, distance = struct.unpack_from("<8xII", table, offset)
        yield offset, field
        if not distance:
            return
        offset += distance


def _strings(descriptor: int, offsets: list[int]) -> tuple[str, ...]:
    """The strings that start at these offsets. Linkers put them side by side, so one read usually holds them all."""
    if not offsets:
        return ()
    start = min(offsets)
    block = os.pread(descriptor, min(max(offsets) - start + _USUAL_STRING_SIZE, _STRING_LIMIT), start)
    strings = []
    for offset in offsets:
        end = block.find(b"\0", offset - start)
        strings.append(os.fsdecode(block[offset - start : end]) if end >= 0 else _string(descriptor, offset))
    return tuple(strings)


def _string(descriptor: int, offset: int) -> str:
    """The string that starts at this offset and ends in a NUL."""
    for size in (_USUAL_STRING_SIZE, _STRING_LIMIT):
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


def constants_in_pieces(path: str, overlap: int) -> Iterator[bytes]:
    """The same bytes in pieces that fit the processor's cache. Each runs `overlap` bytes into the next."""
    offset, size = constants_range(path)
    end = offset + min(size, _STRINGS_LIMIT)
    for start in range(offset, end, PIECE_SIZE):
        yield _read_range(path, start, min(PIECE_SIZE + overlap, end - start))


def constants_range(path: str) -> tuple[int, int]:
    """The offset and size of the .rodata section. Both are 0 if there is none."""
    return _section_range(path, b".rodata")


def has_kernels(path: str) -> bool:
    """Whether the file holds GPU code, which nvcc puts into the section .nv_fatbin."""
    _, size = _section_range(path, b".nv_fatbin")
    return size > 0


def _section_range(path: str, name: bytes) -> tuple[int, int]:
    try:
        offset, entry_size, count, names_index = struct.unpack("<40xQ10xHHH", _read_range(path, 0, _HEADER_SIZE))
        table = _read_range(path, offset, entry_size * count)
        names_section = _Section(*_SECTION_HEADER.unpack_from(table, names_index * entry_size))
        names = _read_range(path, names_section.offset, names_section.size)
        terminated = name + b"\0"
        if terminated in names:  # Most files have no kernels, and their sections need not be read.
            for index in range(count):
                section = _Section(*_SECTION_HEADER.unpack_from(table, index * entry_size))
                if names.startswith(terminated, section.name_offset):
                    return section.offset, section.size
    except struct.error:
        pass
    return 0, 0


def expand_origin(folders: tuple[str, ...], path: str) -> list[str]:
    """The RPATH or RUNPATH entries of the file at `path`, with $ORIGIN replaced. Links are not followed."""
    origin = os.path.dirname(path)
    return [folder.replace("${ORIGIN}", origin).replace("$ORIGIN", origin) for folder in folders]
