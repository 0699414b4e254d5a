"""Tiny real libraries with made-up fat binaries. The headers are laid out as nvcc's are, and the code is zeros."""

import struct

from tests.support.prefixes import library

PTX = 1
MACHINE_CODE = 2
LTO_IR = 8
SUFFIX_FLAGS = {"": 0, "a": 1 << 20, "f": 1 << 21}
CUBIN_SIZE = 2560  # a much smaller one would count as having no kernel


def entry(kind, target, *, version=(1, 7), payload=bytes(8), uncompressed_size=0):
    """One entry of a container, for a target such as "80" or "90a"."""
    number = target.rstrip("af")
    flags = 0x11 | SUFFIX_FLAGS[target.removeprefix(number)]
    major, minor = version
    fields = (kind, 0x101, 64, len(payload), minor, major, int(number), flags, uncompressed_size)
    return struct.pack("<HHIQ8xHHI8xQ8xQ", *fields) + payload


def cubin(target, *, cuda="", size=CUBIN_SIZE):
    """An entry of machine code, which shows the CUDA release that compiled it if one is given, such as "12.4"."""
    release = int(cuda.replace(".", "") or 0)
    if release >= 130:
        return entry(MACHINE_CODE, target, version=(1, 8), payload=bytes(size))
    start = b"\x7fELF\x02\x01\x01\x33\x07" + bytes(7) + struct.pack("<HHI", 2, 190, release)
    return entry(MACHINE_CODE, target, payload=start.ljust(size, b"\0"))


def container(binaries=(), ptx=(), *, cuda="", others=()):
    """A container. Each PTX is "TARGET:ISA", such as "80:8.5", and `others` are entries that are already made."""
    entries = [cubin(target, cuda=cuda) for target in binaries]
    for text in ptx:
        target, isa = text.split(":")
        entries.append(entry(PTX, target, version=tuple(map(int, isa.split(".")))))
    body = b"".join([*entries, *others])
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(body)) + body


def with_kernels(path, binaries=("80",), ptx=("80:8.5",), *, cuda="", **arguments_of_library):
    """A library with one container of kernels."""
    return with_containers(path, [container(binaries, ptx, cuda=cuda)], **arguments_of_library)


def with_containers(path, containers, *, registered=True, code="", **arguments_of_library):
    """A library whose .nv_fatbin section is these containers. If they are `registered`, it lists their addresses."""
    content = ",".join(map(str, b"".join(containers)))
    lines = [
        code or "int present;",
        f'static const unsigned char fatbin[] __attribute__((used, section(".nv_fatbin"))) = {{{content}}};',
    ]
    if registered:
        records = []
        position = 0
        for part in containers:
            records.append(f"{{0x466243b1, 1, fatbin + {position}, 0}}")
            position += len(part)
        lines.append("static struct { int magic, version; const void *data, *unused; } registrations[]")
        lines.append(f'__attribute__((used, section(".nvFatBinSegment"))) = {{{",".join(records)}}};')
    return library(path, code="\n".join(lines), **arguments_of_library)
