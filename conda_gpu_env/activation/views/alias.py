"""A way to give a loaded library a second name, in a process that has already started.

Some programs open "libcudnn.so", and the loader knows that library only by its soname, libcudnn.so.8. An alias is an
empty ELF library that needs the plain name, with an RPATH to the view. When it is loaded, the loader finds the view's
link, sees that it leads to a file that is loaded already, and from then on knows that file by both names.
"""

from __future__ import annotations

import struct

from ..posix.libraries import processor
from ..reading import elf

# The numbers and layouts here are those of elf(5).
_HEADER = struct.Struct("<16sHHIQQQIHHHHHH")
_SEGMENT = struct.Struct("<IIQQQQQQ")
_SEGMENT_COUNT = 3
_EV_CURRENT = 1
_ET_DYN = 3
_PT_GNU_STACK = 0x6474E551
_READ_WRITE = 6
_DT_HASH = 4
_DT_SYMTAB = 6
_DT_SYMENT = 11
_NULL_SYMBOL = bytes(24)
_EMPTY_HASH_TABLE = struct.pack("<4I", 1, 1, 0, 0)  # It has one bucket and one chain, both empty.
_LARGEST_PAGE = 1 << 16
_DYNAMIC_ALIGNMENT = 8
_STACK_ALIGNMENT = 16


def alias_library(name: str, rpath: str) -> bytes:
    """The bytes of a library for this processor that holds nothing, and needs `name` from `rpath`."""
    up_to_rpath = b"\0" + name.encode() + b"\0"
    strings = up_to_rpath + rpath.encode() + b"\0"
    symbols_at = _HEADER.size + _SEGMENT_COUNT * _SEGMENT.size
    hashes_at = symbols_at + len(_NULL_SYMBOL)
    strings_at = hashes_at + len(_EMPTY_HASH_TABLE)
    padding = bytes(-(strings_at + len(strings)) % _DYNAMIC_ALIGNMENT)
    dynamic_at = strings_at + len(strings) + len(padding)
    entries = {
        elf.DT_NEEDED: 1,  # The name follows the first NUL in the strings.
        elf.DT_RPATH: len(up_to_rpath),
        _DT_HASH: hashes_at,
        elf.DT_STRTAB: strings_at,
        elf.DT_STRSZ: len(strings),
        _DT_SYMTAB: symbols_at,
        _DT_SYMENT: len(_NULL_SYMBOL),
        elf.DT_NULL: 0,
    }
    dynamic = b"".join(elf.DYNAMIC_ENTRY.pack(tag, value) for tag, value in entries.items())
    segments = [
        _segment(elf.PT_LOAD, start=0, size=dynamic_at + len(dynamic), alignment=_LARGEST_PAGE),
        _segment(elf.PT_DYNAMIC, start=dynamic_at, size=len(dynamic), alignment=_DYNAMIC_ALIGNMENT),
        # Without this one, the loader would make the stack executable.
        _segment(_PT_GNU_STACK, start=0, size=0, alignment=_STACK_ALIGNMENT),
    ]
    return b"".join([_header(), *segments, _NULL_SYMBOL, _EMPTY_HASH_TABLE, strings, padding, dynamic])


def _header() -> bytes:
    """The ELF header of a library that has program headers right after it, and no sections."""
    machine = next((number for number, name in elf.MACHINES.items() if name == processor()), 0)
    return _HEADER.pack(
        elf.MAGIC + elf.LITTLE_ENDIAN_64_BIT + bytes([_EV_CURRENT]),  # e_ident
        _ET_DYN,  # e_type
        machine,  # e_machine
        _EV_CURRENT,  # e_version
        0,  # e_entry
        _HEADER.size,  # e_phoff
        0,  # e_shoff
        0,  # e_flags
        _HEADER.size,  # e_ehsize
        _SEGMENT.size,  # e_phentsize
        _SEGMENT_COUNT,  # e_phnum
        0,  # e_shentsize
        0,  # e_shnum
        0,  # e_shstrndx
    )


def _segment(kind: int, start: int, size: int, alignment: int) -> bytes:
    """A program header whose place and size in memory are its place and size in the file."""
    return _SEGMENT.pack(kind, _READ_WRITE, start, start, start, size, size, alignment)
