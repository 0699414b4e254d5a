"""Where the loader looks last: /etc/ld.so.cache and the default folders."""

from __future__ import annotations

import os
import struct

from ..posix.libraries import multiarch_name, processor

CACHE_FILE = "/etc/ld.so.cache"
# The format is that of glibc's dl-cache.h.
_MAGIC = b"glibc-ld.so.cache1.1"
_HEADER_SIZE = 48
# An entry has flags, the offsets of the soname and of the path, an unused field, and hardware capabilities.
_ENTRY = struct.Struct("<iIIIQ")
# The flags of a 64-bit library for each processor.
_FLAGS = {"x86_64": 0x0303, "ppc64le": 0x0503, "aarch64": 0x0A03}
_PATH_LIMIT = 4096


def default_folders() -> list[str]:
    """The folders that the loader searches after ld.so.cache, on one Linux distribution or another."""
    multiarch = multiarch_name()
    return [f"/lib/{multiarch}", f"/usr/lib/{multiarch}", "/lib64", "/usr/lib64", "/lib", "/usr/lib"]


def parse_cache(content: bytes) -> dict[str, str]:
    """The path of each soname in ld.so.cache, for this processor. A damaged cache gives what can still be read."""
    start = content.find(_MAGIC)  # Before glibc 2.32, a table in an older format comes first.
    if start < 0 or len(content) < start + _HEADER_SIZE:
        return {}
    content = content[start:]
    (stated_count,) = struct.unpack_from("<I", content, len(_MAGIC))
    count = min(stated_count, (len(content) - _HEADER_SIZE) // _ENTRY.size)
    entries = content[_HEADER_SIZE : _HEADER_SIZE + count * _ENTRY.size]
    own_flags = _FLAGS.get(processor())
    paths: dict[str, str] = {}
    for flags, soname_offset, path_offset, _, capabilities in _ENTRY.iter_unpack(entries):
        if flags == own_flags and not capabilities:
            paths.setdefault(_string_at(content, soname_offset), _string_at(content, path_offset))
    return paths


def _string_at(content: bytes, offset: int) -> str:
    """The string that starts at this offset and ends in a NUL. It is empty if it has no end."""
    end = content.find(b"\0", offset, offset + _PATH_LIMIT)
    return os.fsdecode(content[offset:end]) if end >= 0 else ""
