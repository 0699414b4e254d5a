"""What a DLL says about itself: the DLLs that it imports, those that it names, and whether it has kernels."""

from __future__ import annotations

import mmap
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..activation.reading.files import open_regular

_AMD64 = 0x8664  # IMAGE_FILE_MACHINE_AMD64
_IMPORT_TABLES = [1, 13]  # IMAGE_DIRECTORY_ENTRY_IMPORT and IMAGE_DIRECTORY_ENTRY_DELAY_IMPORT
_KERNEL_SECTION = b".nv_fatb"  # A section's name is cut to eight bytes.
_LONGEST_NAME = 64
_NAME_AT_END = re.compile(rb"[\w.-]+\Z")
_MOST_NAMES = 10_000


class Dll(NamedTuple):
    """A DLL or an extension module. It is blank, apart from the `problem`, if it can't be loaded."""

    imports: tuple[str, ...] = ()
    has_kernels: bool = False
    is_for_another_processor: bool = False  # the loader passes such a file over
    problem: str = ""  # a clause that says why it can't be loaded


def read_dll(path: str) -> Dll:
    """Read a file's headers and import tables. This never raises, whatever the file holds."""
    import pefile  # This is slow to import, and only Windows needs it.

    try:
        with _mapped(path) as content:
            image = pefile.PE(data=content, fast_load=True)
            if image.FILE_HEADER.Machine != _AMD64:
                return Dll(is_for_another_processor=True, problem="it is not built for 64-bit x86")
            if any(section.PointerToRawData + section.SizeOfRawData > len(content) for section in image.sections):
                return Dll(problem="it is cut short")
            image.parse_data_directories(_IMPORT_TABLES, import_dllnames_only=True)
            has_kernels = any(section.Name == _KERNEL_SECTION for section in image.sections)
            return Dll(imports=tuple(dict.fromkeys(_imports(image))), has_kernels=has_kernels)
    except OSError as error:
        return Dll(problem=f"it can't be read ({error.strerror or error})")
    except Exception:  # pefile has an error of its own, and lets others through on some damaged files.
        return Dll(problem="it is not a DLL, or is damaged")


def _imports(image: Any) -> Iterator[str]:
    for table in ("DIRECTORY_ENTRY_IMPORT", "DIRECTORY_ENTRY_DELAY_IMPORT"):
        for entry in getattr(image, table, ()):
            yield entry.dll.decode("ascii", "replace")


def dlls_named_in(path: str) -> list[str]:
    """Every DLL's name that occurs in the file, which includes those that it opens as it runs."""
    names: list[str] = []
    try:
        with _mapped(path) as content:
            end = content.find(b".dll\0")
            while end >= 0 and len(names) < _MOST_NAMES:
                if stem := _NAME_AT_END.search(content[max(end - _LONGEST_NAME, 0) : end]):
                    names.append(f"{stem[0].decode()}.dll")
                end = content.find(b".dll\0", end + 1)
    except (OSError, ValueError):
        return []
    return list(dict.fromkeys(names))


def _mapped(path: str) -> mmap.mmap:
    """The file's content, of which only the parts that are looked at are read. Raises ValueError if it is empty."""
    with open(open_regular(path), "rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
