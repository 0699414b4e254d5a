"""What a source archive says that its package needs. The archive is only read, so none of its code runs."""

from __future__ import annotations

import email.parser
import http.client
import io
import tarfile
import time
import urllib.parse
import urllib.request
import zipfile
import zlib
from collections.abc import Iterator
from typing import NamedTuple

_MOST_BYTES = 100 * 1024 * 1024
_MOST_BYTES_OF_METADATA = 2 * 1024 * 1024
_BYTES_IN_A_READ = 1024 * 1024
_SECONDS_FOR_A_READ = 20
_COMPILED_LANGUAGES = (".c", ".cc", ".cpp", ".cxx", ".cu", ".pyx", ".rs", ".f", ".f90", ".go", "cmakelists.txt")
_UNREADABLE = (
    OSError,
    ValueError,
    EOFError,
    zlib.error,
    http.client.HTTPException,
    tarfile.TarError,
    zipfile.BadZipFile,
)


class Source(NamedTuple):
    """What an archive shows of its package."""

    needs: tuple[str, ...]
    is_pure: bool  # It holds no code to compile, so that no Python would have a wheel which another lacks.


def read_source(url: str, deadline: float) -> Source | None:
    """What the archive at this URL shows; None if it can't be read by the deadline."""
    if "@" in urllib.parse.urlsplit(url).netloc:  # urllib would take the login for a part of the host's name.
        return None
    try:
        members = dict(_members(_download(url, deadline)))
    except _UNREADABLE:
        return None
    files = {path.rpartition("/")[2]: text for path, text in members.items() if text}
    if "PKG-INFO" not in files:
        return None
    listed: list[str] | None = email.parser.HeaderParser().parsestr(files["PKG-INFO"]).get_all("Requires-Dist")
    needs = tuple(listed or _from_requires_txt(files.get("requires.txt", "")))
    return Source(needs, is_pure=not any(path.lower().endswith(_COMPILED_LANGUAGES) for path in members))


def _download(url: str, deadline: float) -> io.BytesIO:
    archive = io.BytesIO()
    with urllib.request.urlopen(url, timeout=_SECONDS_FOR_A_READ) as reply:
        while chunk := reply.read(_BYTES_IN_A_READ):
            archive.write(chunk)
            if archive.tell() > _MOST_BYTES or time.monotonic() > deadline:
                raise ValueError("the archive is too large, or comes too slowly")
    archive.seek(0)
    return archive


def _members(archive: io.BytesIO) -> Iterator[tuple[str, str]]:
    """Yields each file's path, with its text if it is the PKG-INFO or the requires.txt that setuptools adds."""
    if zipfile.is_zipfile(archive):
        with zipfile.ZipFile(archive) as zipped:
            for entry in zipped.infolist():
                content = zipped.read(entry) if _is_metadata(entry.filename, entry.file_size) else b""
                yield entry.filename, content.decode(errors="replace")
        return
    archive.seek(0)
    with tarfile.open(fileobj=archive) as tar:
        for member in tar:
            file = tar.extractfile(member) if member.isfile() and _is_metadata(member.name, member.size) else None
            yield member.name, file.read().decode(errors="replace") if file else ""


def _is_metadata(path: str, size: int) -> bool:
    """Whether the file is the package's own, and not that of a project which is bundled deeper down."""
    folders = path.removeprefix("./").count("/")
    is_own = (folders == 1 and path.endswith("/PKG-INFO")) or (folders <= 3 and path.endswith(".egg-info/requires.txt"))
    return is_own and size <= _MOST_BYTES_OF_METADATA


def _from_requires_txt(text: str) -> Iterator[str]:
    """Yields the requirements in setuptools' own format, whose sections are headed [extra], [:marker] or both."""
    conditions: list[str] = []
    for line in filter(None, map(str.strip, text.splitlines())):
        if line.startswith("["):
            extra, _, marker = line.strip("[]").partition(":")
            conditions = [f"({marker})"] if marker else []
            if extra:
                conditions.append(f"extra == '{extra}'")
        else:
            yield f"{line} ; {' and '.join(conditions)}" if conditions else line
