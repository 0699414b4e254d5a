"""The sections of an ELF file, read so that no size or offset in the file is trusted."""

from __future__ import annotations

import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from ..activation.reading.elf import read_elf
from ..activation.reading.files import open_regular

# The layouts are those of elf(5).
_FILE_HEADER = struct.Struct("<40xQ10xHHH")
_SECTION_HEADER = struct.Struct("<II8xQQQI20x")
# These limits keep a damaged file from costing much time or memory.
READ_LIMIT = 16 << 20
_USUAL_STRING_SIZE = 256
_STRING_LIMIT = 1 << 16
DAMAGED = "damaged ELF file"


class UnreadableError(Exception):
    """The file can't be judged, and the text says why. The readers in this package turn it into a value."""


class Section(NamedTuple):
    """The fields of a section header that the readers need."""

    name_position: int
    kind: int
    address: int
    offset: int
    size: int
    link: int  # the index of a related section, such as the one with a table's strings


class ElfFile:
    """An open ELF file and its sections. A read that leaves its section raises UnreadableError."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        whole = Section(name_position=0, kind=0, address=0, offset=0, size=os.fstat(descriptor).st_size, link=0)
        table_offset, entry_size, count, names_index = self.unpack(_FILE_HEADER, whole, 0)
        if not count:
            raise UnreadableError("the ELF file has no section table")
        if entry_size != _SECTION_HEADER.size:
            raise UnreadableError(DAMAGED)
        table = self.read(whole, table_offset, entry_size * count)
        self._sections = [Section(*fields) for fields in _SECTION_HEADER.iter_unpack(table)]
        names = self.section(names_index)
        self._names = self.read(names, 0, names.size)

    def section(self, index: int) -> Section:
        """The section at this index of the table."""
        if index >= len(self._sections):
            raise UnreadableError(DAMAGED)
        return self._sections[index]

    def named(self, name: str) -> Section | None:
        """The first section with this name, if there is one."""
        terminated = name.encode() + b"\0"
        for section in self._sections:
            if self._names.startswith(terminated, section.name_position):
                return section
        return None

    def of_kind(self, kind: int) -> Section | None:
        """The first section of this type, if there is one."""
        return next((section for section in self._sections if section.kind == kind), None)

    def read(self, section: Section, position: int, size: int) -> bytes:
        """Exactly `size` bytes, from this position in the section."""
        if not 0 <= size <= READ_LIMIT or position + size > section.size:
            raise UnreadableError(DAMAGED)
        try:
            content = os.pread(self._descriptor, size, section.offset + position)
        except (OSError, OverflowError) as error:
            raise UnreadableError(DAMAGED) from error
        if len(content) != size:
            raise UnreadableError(DAMAGED)
        return content

    def read_up_to(self, section: Section, position: int, size: int) -> bytes:
        """`size` bytes from this position in the section, or fewer if the section ends first."""
        return self.read(section, position, min(size, section.size - position))

    def unpack(self, layout: struct.Struct, section: Section, position: int) -> tuple[Any, ...]:
        """The fields of the record at this position in the section."""
        return layout.unpack(self.read(section, position, layout.size))

    def string(self, section: Section, position: int) -> bytes:
        """The string that starts at this position in the section, without its NUL."""
        for size in (_USUAL_STRING_SIZE, _STRING_LIMIT):
            text, terminator, _ = self.read_up_to(section, position, size).partition(b"\0")
            if terminator:
                return text
        raise UnreadableError(DAMAGED)


@contextmanager
def open_elf(path: str) -> Iterator[ElfFile]:
    """Open a library or program. One that is missing, damaged or for another processor raises UnreadableError."""
    problem = read_elf(path, versions=False).problem
    if problem:
        raise UnreadableError(problem)
    try:
        descriptor = open_regular(path)
    except OSError as error:
        raise UnreadableError(error.strerror or "not a regular file") from error
    try:
        yield ElfFile(descriptor)
    finally:
        os.close(descriptor)
