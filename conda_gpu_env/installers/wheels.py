"""What a wheel would put where, and how large it is, without installing it."""

from __future__ import annotations

import configparser
import http.client
import os
import urllib.parse
import urllib.request
import zipfile
from collections.abc import Iterator

_SECONDS_FOR_SIZE = 10


def installed_paths(wheel: str, site: str) -> Iterator[str]:
    """Relative to the prefix, as `site` is."""
    with zipfile.ZipFile(wheel) as archive:
        for member in archive.namelist():
            top, _, below = member.partition("/")
            if member.endswith("/"):
                continue
            if top.endswith(".data"):
                kind, _, rest = below.partition("/")
                headers = os.path.join("include", os.path.basename(os.path.dirname(site)), top.partition("-")[0])
                yield os.path.join({"scripts": "bin", "data": "", "headers": headers}.get(kind, site), rest)
                continue
            yield os.path.join(site, member)
            if top.endswith(".dist-info") and below == "METADATA":
                yield from (os.path.join(site, top, name) for name in ("INSTALLER", "REQUESTED"))
            if top.endswith(".dist-info") and below == "entry_points.txt":
                yield from _scripts(archive.read(member).decode(errors="replace"))


def _scripts(entry_points: str) -> list[str]:
    parser = configparser.ConfigParser(delimiters=("=",), strict=False, interpolation=None, allow_no_value=True)
    parser.optionxform = str  # type: ignore[assignment, method-assign]
    parser.read_string(entry_points)
    groups = filter(parser.has_section, ("console_scripts", "gui_scripts"))
    return [os.path.join("bin", name) for group in groups for name in parser.options(group)]


def download_size(url: str) -> int | None:
    """pip's report gives a file's address but not its size."""
    address = urllib.parse.urlsplit(url)
    if "@" in address.netloc:  # urllib would take the login for a part of the host's name, and send it to the resolver
        return None
    try:
        if address.scheme == "file":
            return os.path.getsize(urllib.request.url2pathname(address.path))
        with urllib.request.urlopen(urllib.request.Request(url, method="HEAD"), timeout=_SECONDS_FOR_SIZE) as reply:
            return int(reply.headers.get("Content-Length", ""))
    except (OSError, ValueError, http.client.HTTPException):
        return None
