"""The symbols that a library needs and defines, and the symbol versions that it defines.

A symbol is known by its name alone, whatever its version.
"""

from __future__ import annotations

import functools
import os
import struct
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from typing import NamedTuple

from ..activation.reading.versions import Version, numbers
from .sections import DAMAGED, READ_LIMIT, ElfFile, Section, UnreadableError, open_elf

# The numbers and layouts here are those of <elf.h>.
_SHT_HASH = 5
_SHT_DYNSYM = 11
_SHT_GNU_HASH = 0x6FFFFFF6
_SHT_GNU_VERDEF = 0x6FFFFFFD
_SHN_UNDEF = 0
_STB_LOCAL = 0
_STB_GLOBAL = 1
_SYMBOL = struct.Struct("<IBxH16x")
_WORD = struct.Struct("<I")
_GNU_HASH_HEADER = struct.Struct("<III4x")
_BLOOM_WORD_SIZE = 8
_SYSV_HASH_HEADER = struct.Struct("<I4x")
_VERSION_DEFINITION = struct.Struct("<12xII")
# This limit keeps a damaged file from costing much time. Real chains have tens of links at most.
_CHAIN_LIMIT = 1024
_REMEMBERED_HASHES = 4096


class _Symbol(NamedTuple):
    """The fields of a symbol that are needed here."""

    name_position: int
    binding_and_type: int
    section_index: int

    @property
    def binding(self) -> int:
        return self.binding_and_type >> 4

    @property
    def defined(self) -> bool:
        return self.section_index != _SHN_UNDEF


class _GnuHashTable:
    """The hash table that linkers write today. It covers the symbols from the index `first_hashed` on."""

    def __init__(self, file: ElfFile, section: Section) -> None:
        self._file = file
        self._section = section
        self._bucket_count, self.first_hashed, bloom_words = file.unpack(_GNU_HASH_HEADER, section, 0)
        if not self._bucket_count:
            raise UnreadableError(DAMAGED)
        self._buckets = _GNU_HASH_HEADER.size + bloom_words * _BLOOM_WORD_SIZE
        self._chains = self._buckets + self._bucket_count * _WORD.size

    def candidates(self, name: bytes) -> Iterator[int]:
        """The indexes of the symbols that may have this name."""
        wanted = _gnu_hash(name)
        first = _word(self._file, self._section, self._buckets, wanted % self._bucket_count)
        if not first:
            return
        if first < self.first_hashed:
            raise UnreadableError(DAMAGED)
        for index in range(first, first + _CHAIN_LIMIT):
            # Each link is a symbol's hash, except that its lowest bit marks the end of the chain.
            link = _word(self._file, self._section, self._chains, index - self.first_hashed)
            if link >> 1 == wanted >> 1:
                yield index
            if link & 1:
                return
        raise UnreadableError(DAMAGED)


class _SysvHashTable:
    """The original hash table, DT_HASH, which some libraries have alone."""

    def __init__(self, file: ElfFile, section: Section) -> None:
        self._file = file
        self._section = section
        (self._bucket_count,) = file.unpack(_SYSV_HASH_HEADER, section, 0)
        if not self._bucket_count:
            raise UnreadableError(DAMAGED)
        self._chains = _SYSV_HASH_HEADER.size + self._bucket_count * _WORD.size

    def candidates(self, name: bytes) -> Iterator[int]:
        """The indexes of the symbols that may have this name."""
        index = _word(self._file, self._section, _SYSV_HASH_HEADER.size, _sysv_hash(name) % self._bucket_count)
        for _ in range(_CHAIN_LIMIT):
            if not index:
                return
            yield index
            index = _word(self._file, self._section, self._chains, index)
        raise UnreadableError(DAMAGED)


class SymbolIndex:
    """Looks up symbols in a library as the loader does, with a few small reads for each. Use it in a `with`.

    Damage may show only during a look-up. So a "no" from `defines` counts only if `problem` is empty after it.
    """

    def __init__(self, path: str) -> None:
        self.problem = ""
        self._open_files = ExitStack()
        try:
            self._file = self._open_files.enter_context(open_elf(path))
            self._symbols, self._strings = _symbol_table(self._file)
            self._hash_table = _hash_table(self._file)
        except UnreadableError as error:
            self.problem = str(error)

    def __enter__(self) -> SymbolIndex:
        return self

    def __exit__(self, *exception: object) -> None:
        self._open_files.close()

    def defines(self, name: str) -> bool:
        """Whether the library itself offers this symbol to others."""
        if self.problem:
            return False
        encoded = os.fsencode(name)
        try:
            return any(self._offers(index, encoded) for index in self._hash_table.candidates(encoded))
        except UnreadableError as error:
            self.problem = str(error)
            return False

    def _offers(self, index: int, name: bytes) -> bool:
        symbol = _Symbol(*self._file.unpack(_SYMBOL, self._symbols, index * _SYMBOL.size))
        if not symbol.defined or symbol.binding == _STB_LOCAL:
            return False
        return self._file.read_up_to(self._strings, symbol.name_position, len(name) + 1) == name + b"\0"


def undefined_symbols(path: str) -> list[str] | None:
    """The symbols that a library needs from others, without the weak ones. It is None if the file can't be judged."""
    try:
        with open_elf(path) as file:
            return _undefined_names(file)
    except UnreadableError:
        return None


def missing_symbols(names: Iterable[str], libraries: Iterable[str]) -> list[str] | None:
    """The names that none of the libraries defines. It is None if a library that had to be asked can't be judged."""
    missing = list(names)
    for path in libraries:
        if not missing:
            break
        with SymbolIndex(path) as index:
            missing = [name for name in missing if not index.defines(name)]
            if index.problem:
                return None
    return missing


def newest_version(path: str, prefix: str) -> Version:
    """The newest symbol version of one series that a library defines, such as (2, 38) for "GLIBC" or "GLIBC_".

    It is empty if the library defines none, or can't be judged.
    """
    start = prefix.removesuffix("_") + "_"
    try:
        with open_elf(path) as file:
            names = [name for name in _defined_versions(file) if name.startswith(start)]
    except UnreadableError:
        return ()
    return max((numbers(name.removeprefix(start)) for name in names), default=())


def _undefined_names(file: ElfFile) -> list[str]:
    symbols, strings = _symbol_table(file)
    table = file.read(symbols, 0, _count_to_search(file, symbols) * _SYMBOL.size)
    names = []
    total_size = 0
    for fields in _SYMBOL.iter_unpack(table):
        symbol = _Symbol(*fields)
        if symbol.defined or symbol.binding != _STB_GLOBAL:
            continue
        name = file.string(strings, symbol.name_position)
        total_size += len(name)
        if not name or total_size > READ_LIMIT:
            raise UnreadableError(DAMAGED)
        names.append(os.fsdecode(name))
    return names


def _count_to_search(file: ElfFile, symbols: Section) -> int:
    """How many symbols, from the start of the table, may be undefined.

    Linkers put them before those that the GNU hash table covers. An empty hash table claims to start at 1.
    """
    section = file.of_kind(_SHT_GNU_HASH)
    if section is not None:
        first_hashed: int = _GnuHashTable(file, section).first_hashed
        if first_hashed > 1:
            return first_hashed
    return symbols.size // _SYMBOL.size


def _defined_versions(file: ElfFile) -> Iterator[str]:
    """The names of the versions that the file defines. Their records form a chain."""
    section = file.of_kind(_SHT_GNU_VERDEF)
    if section is None:
        return
    strings = file.section(section.link)
    position = 0
    for _ in range(_CHAIN_LIMIT):
        distance_to_name, distance_to_next = file.unpack(_VERSION_DEFINITION, section, position)
        (name_position,) = file.unpack(_WORD, section, position + distance_to_name)
        yield os.fsdecode(file.string(strings, name_position))
        if not distance_to_next:
            return
        position += distance_to_next
    raise UnreadableError(DAMAGED)


def _symbol_table(file: ElfFile) -> tuple[Section, Section]:
    """The section of the symbols that the loader sees, and the section of their names."""
    symbols = file.of_kind(_SHT_DYNSYM)
    if symbols is None:
        raise UnreadableError("the ELF file has no dynamic symbols")
    return symbols, file.section(symbols.link)


def _hash_table(file: ElfFile) -> _GnuHashTable | _SysvHashTable:
    gnu = file.of_kind(_SHT_GNU_HASH)
    if gnu is not None:
        return _GnuHashTable(file, gnu)
    sysv = file.of_kind(_SHT_HASH)
    if sysv is not None:
        return _SysvHashTable(file, sysv)
    raise UnreadableError("the ELF file has no hash table")


def _word(file: ElfFile, section: Section, array_position: int, index: int) -> int:
    """One item of the array of 32-bit words that starts at this position in the section."""
    return int.from_bytes(file.read(section, array_position + index * _WORD.size, _WORD.size), "little")


# The same names are looked up in one library after another, and hashing costs more than the reads do.
@functools.lru_cache(maxsize=_REMEMBERED_HASHES)
def _gnu_hash(name: bytes) -> int:
    value = 5381
    for byte in name:
        value = (value * 33 + byte) & 0xFFFFFFFF
    return value


def _sysv_hash(name: bytes) -> int:
    value = 0
    for byte in name:
        value = (value << 4) + byte
        value = (value ^ ((value >> 24) & 0xF0)) & 0x0FFFFFFF
    return value
