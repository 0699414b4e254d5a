"""A way to give a loaded library a second name, in a process that has already started.

Some programs open "libcudnn.so", and the loader knows that library only by its soname, libcudnn.so.8. An alias is an
empty ELF library that needs the plain name, with an RPATH to the view. When it is loaded, the loader finds the view's
link, sees that it leads to a file that is loaded already, and from then on knows that file by both names.
"""

from __future__ import annotations

import struct

from ..posix.libraries import processor
from ..reading.elf import MACHINES

_HEADER, _SEGMENT = struct.Struct("<16sHHIQQQIHHHHHH"), struct.Struct("<IIQQQQQQ")
_ET_DYN = 3
_PT_LOAD, _PT_DYNAMIC, _PT_GNU_STACK = 1, 2, 0x6474E551
_READ_WRITE = 6
_DT_NULL, _DT_NEEDED, _DT_HASH, _DT_STRTAB, _DT_SYMTAB, _DT_STRSZ, _DT_SYMENT, _DT_RPATH = 0, 1, 4, 5, 6, 10, 11, 15
_LARGEST_PAGE = 1 << 16


def alias_library(name: str, rpath: str) -> bytes:
    """The bytes of a library for this processor that holds nothing, and needs `name` from `rpath`."""
    symbols = bytes(24)  # the null symbol alone
    hashes = struct.pack("<4I", 1, 1, 0, 0)  # one bucket and one chain, both empty
    strings = b"\0" + name.encode() + b"\0" + rpath.encode() + b"\0"
    symbols_at = _HEADER.size + 3 * _SEGMENT.size
    hashes_at = symbols_at + len(symbols)
    strings_at = hashes_at + len(hashes)
    padding = bytes(-(strings_at + len(strings)) % 8)
    dynamic_at = strings_at + len(strings) + len(padding)
    entries = {
        _DT_NEEDED: 1,
        _DT_RPATH: len(name.encode()) + 2,
        _DT_HASH: hashes_at,
        _DT_STRTAB: strings_at,
        _DT_STRSZ: len(strings),
        _DT_SYMTAB: symbols_at,
        _DT_SYMENT: len(symbols),
        _DT_NULL: 0,
    }
    dynamic = b"".join(struct.pack("<qQ", tag, value) for tag, value in entries.items())
    segments = [
        _segment(_PT_LOAD, 0, dynamic_at + len(dynamic), _LARGEST_PAGE),
        _segment(_PT_DYNAMIC, dynamic_at, len(dynamic), 8),
        _segment(_PT_GNU_STACK, 0, 0, 16),  # without this, the loader would make the stack executable
    ]
    return b"".join([_header(len(segments)), *segments, symbols, hashes, strings, padding, dynamic])


def _header(segments: int) -> bytes:
    machine = next((number for number, name in MACHINES.items() if name == processor()), 0)
    identity = b"\x7fELF\x02\x01\x01"  # 64 bits, little-endian, version 1
    return _HEADER.pack(
        identity, _ET_DYN, machine, 1, 0, _HEADER.size, 0, 0, _HEADER.size, _SEGMENT.size, segments, 0, 0, 0
    )


def _segment(kind: int, start: int, size: int, alignment: int) -> bytes:
    """A program header whose place in memory is its place in the file."""
    return _SEGMENT.pack(kind, _READ_WRITE, start, start, start, size, size, alignment)
