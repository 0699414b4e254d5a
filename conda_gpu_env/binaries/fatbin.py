"""The layout of a fat binary, which is where nvcc puts a file's GPU code.

The section .nv_fatbin is a run of containers, usually one for each source file. A container is a run of entries, and
each entry holds that source's code for one target. Payloads may be compressed, but headers never are.

NVIDIA doesn't document the layout. It was measured on real wheels, and the tests hold it to cuobjdump.
"""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator
from typing import NamedTuple

from ..activation.reading.versions import Version
from .sections import ElfFile, Section, UnreadableError

PTX = 1
MACHINE_CODE = 2
DAMAGED = "damaged fat binary"

_CONTAINER_MAGIC = 0xBA55ED50
_CONTAINER_VERSION = 1
_CONTAINER_HEADER = struct.Struct("<IHHQ")
_ENTRY_HEADER = struct.Struct("<H2xIQ8xHHI8xQ8xQ")
# A record of .nvFatBinSegment, which the CUDA runtime is given. Its one field here is the address of a container.
_REGISTRATION = struct.Struct("<8xQ8x")
_REGISTRATIONS_LIMIT = 1 << 14
_PADDING_LIMIT = 4096
_ONE_ARCHITECTURE_FLAG = 1 << 20
_FAMILY_FLAG = 1 << 21

# Machine code is an ELF file, a cubin. In the older format, its e_version field is the CUDA release, such as 124.
_PLAIN_CUBIN = re.compile(rb"\x7fELF\x02\x01\x01\x33\x07\x00{7}\x02\x00\xbe\x00(.)", re.DOTALL)
# LZ4 shortens the run of zeros, and leaves the rest of those bytes as they are.
_LZ4_CUBIN = re.compile(rb"\xa2\x7fELF\x02\x01\x01\x33\x07\x00\x01\x00[\x50-\xef]\x02\x00\xbe\x00(.)", re.DOTALL)
_CUBIN_START_SIZE = 24
# Older toolkits put other numbers in that field.
_FIRST_STATED_RELEASE = (10, 0)
# CUDA 12 writes the newer format only from capability 10.0 on. CUDA 13 writes it for every GPU.
_NEWER_CUBIN_FORMAT = (1, 8)
_NEWER_FORMAT_IN_CUDA_12 = (10, 0)
# The size in bytes below which a cubin of each format has only its tables, and no room for a function.
# With ptxas 11.8 to 13.0, an empty kernel takes at least 1,672 bytes in the older format and 2,984 in the newer.
_SMALLEST_OLDER_CUBIN_WITH_CODE = 1200
_SMALLEST_NEWER_CUBIN_WITH_CODE = 2400


class Target(NamedTuple):
    """What code was compiled for. sm_90a is Target((9, 0), "a")."""

    capability: tuple[int, int]
    suffix: str  # "a" for this architecture only, "f" for its family, or else empty


class Entry(NamedTuple):
    """The header of one piece of code in a container."""

    kind: int
    target: Target
    version: tuple[int, int]  # the ISA version of PTX, or the format of a cubin
    payload_position: int
    payload_size: int
    code_size: int  # the payload's size when it isn't compressed


def container_positions(file: ElfFile, section: Section) -> Iterator[int]:
    """Where each container starts in the section. Each one costs a read or two."""
    position = _after_padding(file, section, 0)
    while position < section.size:
        yield position
        _, end = _container_bounds(file, section, position)
        position = _after_padding(file, section, end)


def registered_positions(file: ElfFile, section: Section) -> list[int]:
    """Where the containers that the file registers with the CUDA runtime start, in order, for one read in all.

    There may be none, because some linkers leave the addresses for the loader to fill in.
    """
    records = file.named(".nvFatBinSegment")
    if records is None:
        return []
    count = min(records.size // _REGISTRATION.size, _REGISTRATIONS_LIMIT)
    table = file.read(records, 0, count * _REGISTRATION.size)
    positions = {address - section.address for (address,) in _REGISTRATION.iter_unpack(table)}
    return sorted(position for position in positions if 0 <= position < section.size)


def entries(file: ElfFile, section: Section, container_position: int) -> Iterator[Entry]:
    """The entries of one container. Each one costs a read."""
    position, end = _container_bounds(file, section, container_position)
    while position < end:
        fields = file.unpack(_ENTRY_HEADER, section, position)
        kind, header_size, payload_size, minor, major, architecture, flags, uncompressed_size = fields
        payload_position = position + header_size
        position = payload_position + payload_size
        if header_size < _ENTRY_HEADER.size or position > end:
            raise UnreadableError(DAMAGED)
        yield Entry(
            kind=kind,
            target=Target(divmod(architecture, 10), _suffix(flags)),
            version=(major, minor),
            payload_position=payload_position,
            payload_size=payload_size,
            code_size=uncompressed_size or payload_size,
        )


def cuda_release(file: ElfFile, section: Section, cubin: Entry) -> Version:
    """The CUDA release that compiled this machine code. It is empty if the entry doesn't tell."""
    if cubin.version == _NEWER_CUBIN_FORMAT:
        return (13,) if cubin.target.capability < _NEWER_FORMAT_IN_CUDA_12 else ()
    start = file.read(section, cubin.payload_position, min(cubin.payload_size, _CUBIN_START_SIZE))
    found = _PLAIN_CUBIN.match(start) or _LZ4_CUBIN.match(start)
    if not found:
        return ()
    release = divmod(ord(found[1]), 10)
    return release if release >= _FIRST_STATED_RELEASE else ()


def is_empty_cubin(cubin: Entry) -> bool:
    """Whether this machine code is too small to hold a function. nvcc makes such code from a source with no kernel."""
    if cubin.version >= _NEWER_CUBIN_FORMAT:
        return cubin.code_size < _SMALLEST_NEWER_CUBIN_WITH_CODE
    return cubin.code_size < _SMALLEST_OLDER_CUBIN_WITH_CODE


def _container_bounds(file: ElfFile, section: Section, position: int) -> tuple[int, int]:
    """Where the entries of the container at this position start and end."""
    magic, version, header_size, size = file.unpack(_CONTAINER_HEADER, section, position)
    start = position + header_size
    if magic != _CONTAINER_MAGIC or header_size < _CONTAINER_HEADER.size or start + size > section.size:
        raise UnreadableError(DAMAGED)
    if version != _CONTAINER_VERSION:
        raise UnreadableError("fat binary of an unknown version")
    return start, start + size


def _after_padding(file: ElfFile, section: Section, position: int) -> int:
    """The position after any zeros that the linker put here to align the next container."""
    following = file.read_up_to(section, position, _PADDING_LIMIT)
    return position + len(following) - len(following.lstrip(b"\0"))


def _suffix(flags: int) -> str:
    if flags & _ONE_ARCHITECTURE_FLAG:
        return "a"
    if flags & _FAMILY_FLAG:
        return "f"
    return ""
