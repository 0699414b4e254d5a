"""What a wheel would put where, and how large it is, without installing it."""

from __future__ import annotations

import configparser
import http.client
import os
import urllib.parse
import urllib.request
import zipfile
from collections.abc import Iterator

from ..activation.native import script_paths

_SECONDS_FOR_SIZE = 10
_WRITTEN_BY_INSTALLER = ("INSTALLER", "REQUESTED")


def installed_paths(wheel: str, site: str) -> Iterator[str]:
    """The paths that installing the wheel writes. They are relative to the prefix, as `site` is."""
    with zipfile.ZipFile(wheel) as archive:
        for member in archive.namelist():
            if member.endswith("/"):
                continue
            top, _, below = member.partition("/")
            if top.endswith(".data"):
                yield from _data_paths(top, below, site)
                continue
            yield os.path.join(site, member)
            if top.endswith(".dist-info") and below == "METADATA":
                yield from (os.path.join(site, top, name) for name in _WRITTEN_BY_INSTALLER)
            if top.endswith(".dist-info") and below == "entry_points.txt":
                yield from _script_paths(archive.read(member).decode(errors="replace"))


def _data_paths(data_folder: str, member: str, site: str) -> list[str]:
    """Where a member of the wheel's .data folder goes. The member's first folder says what kind of file it is."""
    kind, _, rest = member.partition("/")
    if kind == "scripts":
        return script_paths(rest)
    if kind == "data":
        return [rest]
    if kind == "headers":
        python = os.path.basename(os.path.dirname(site))
        project = data_folder.partition("-")[0]
        # On Windows, site-packages is in Lib, and the headers have no folder for Python's version.
        return [os.path.join("Include" if python == "Lib" else f"include/{python}", project, rest)]
    return [os.path.join(site, rest)]


def _script_paths(entry_points: str) -> Iterator[str]:
    """The programs that an installer makes for the text of an entry_points.txt."""
    parser = configparser.ConfigParser(delimiters=("=",), strict=False, interpolation=None, allow_no_value=True)
    parser.optionxform = str  # type: ignore[assignment, method-assign]  # This keeps the case of the names.
    parser.read_string(entry_points)
    for group in ("console_scripts", "gui_scripts"):
        if parser.has_section(group):
            for name in parser.options(group):
                yield from script_paths(name)


def download_size(url: str) -> int | None:
    """The size in bytes of the file at this URL, or None if that can't be learnt. pip's report does not give it."""
    address = urllib.parse.urlsplit(url)
    if "@" in address.netloc:  # urllib would take the login for a part of the host's name, and send it to DNS.
        return None
    try:
        if address.scheme == "file":
            return os.path.getsize(urllib.request.url2pathname(address.path))
        with urllib.request.urlopen(urllib.request.Request(url, method="HEAD"), timeout=_SECONDS_FOR_SIZE) as reply:
            return int(reply.headers.get("Content-Length", ""))
    except (OSError, ValueError, http.client.HTTPException):
        return None
