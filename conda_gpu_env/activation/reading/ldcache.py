"""Where the loader looks last: /etc/ld.so.cache and the default folders."""

from __future__ import annotations

import os
import struct

from ..posix.libraries import multiarch_name, processor

CACHE_FILE = "/etc/ld.so.cache"
_MAGIC = b"glibc-ld.so.cache1.1"
_HEADER_SIZE, _ENTRY_SIZE = 48, 24
_FLAGS = {"x86_64": 0x0303, "ppc64le": 0x0503, "aarch64": 0x0A03}


def default_folders() -> list[str]:
    triplet = multiarch_name()
    return [f"/lib/{triplet}", f"/usr/lib/{triplet}", "/lib64", "/usr/lib64", "/lib", "/usr/lib"]


def parse_cache(content: bytes) -> dict[str, str]:
    """Soname to path, for this processor. A damaged cache gives the entries that can be read."""
    start = content.find(_MAGIC)  # before glibc 2.32 a table in an older format comes first
    if start < 0 or len(content) < start + _HEADER_SIZE:
        return {}
    content = content[start:]
    (count,) = struct.unpack_from("<I", content, len(_MAGIC))
    count = min(count, (len(content) - _HEADER_SIZE) // _ENTRY_SIZE)
    ours = _FLAGS.get(processor())

    def text(offset: int) -> str:
        return os.fsdecode(content[offset : max(content.find(b"\0", offset, offset + 4096), offset)])

    paths: dict[str, str] = {}
    for flags, key, value, _, hardware in struct.iter_unpack("<iIIIQ", content[_HEADER_SIZE:][: count * _ENTRY_SIZE]):
        if flags == ours and not hardware:
            paths.setdefault(text(key), text(value))
    return paths
