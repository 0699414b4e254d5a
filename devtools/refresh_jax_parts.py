"""Add jax's new releases to jax-parts.csv, which says how old a jaxlib and a CUDA plugin each release takes.

    python -m devtools.refresh_jax_parts --index URL

jax refuses an older jaxlib when it is imported, by a figure that was long absent from its metadata. So this downloads
each release that the file lacks, and reads the figure from jax/version.py.
"""

from __future__ import annotations

import argparse
import io
import json
import re
import tarfile
import urllib.request
import zipfile
from urllib.parse import urljoin

from conda_gpu_env.activation.reading.versions import numbers
from conda_gpu_env.table.files import FORMAT, SHIPPED, read_rows

COLUMNS = ("jax", "oldest_jaxlib", "oldest_plugin", "evidence", "source")
FIRST_RELEASE = (0, 2, 11)  # the first that keeps the figure in jax/version.py
_FILE_NAME = re.compile(r"jax-([\d.]+?)(?:-py3-none-any\.whl|\.tar\.gz)")
_OLDEST_JAXLIB = re.compile(r"""_minimum_jaxlib_version = ["']([\d.]+)""")
_OLDEST_PLUGIN = re.compile(r"^Requires-Dist: jax.cuda12.plugin[^;]*[>=]=([\d.]+)", re.MULTILINE)


def _download(url: str) -> bytes:
    request = urllib.request.Request(url, headers={"Accept": "application/vnd.pypi.simple.v1+json, */*;q=0.1"})
    with urllib.request.urlopen(request, timeout=60) as reply:
        return bytes(reply.read())


def _version_file_and_metadata(archive: bytes) -> str:
    """The two texts of a wheel or a source distribution, joined."""
    wanted = ("jax/version.py", "/METADATA", "/PKG-INFO")
    if zipfile.is_zipfile(io.BytesIO(archive)):
        with zipfile.ZipFile(io.BytesIO(archive)) as wheel:
            return "\n".join(wheel.read(name).decode() for name in wheel.namelist() if name.endswith(wanted))
    with tarfile.open(fileobj=io.BytesIO(archive)) as source:
        files = (source.extractfile(name) for name in source.getnames() if name.endswith(wanted))
        return "\n".join(file.read().decode() for file in files if file)


def _row(version: str, archive: bytes) -> dict[str, str]:
    text = _version_file_and_metadata(archive)
    jaxlib, plugin = _OLDEST_JAXLIB.search(text), _OLDEST_PLUGIN.search(text)
    if not jaxlib:
        raise SystemExit(f"jax {version} does not state its oldest jaxlib in jax/version.py")
    return dict(zip(COLUMNS, (version, jaxlib[1], plugin[1] if plugin else "", "primary", "jax-releases")))


def refresh(path: str, index: str) -> None:
    """Add a row to the file for each release on the index that has none."""
    rows = {row["jax"]: row for _, row in read_rows(path)[1]}
    page = f"{index.rstrip('/')}/jax/"
    for file in json.loads(_download(page))["files"]:
        named = _FILE_NAME.fullmatch(file["filename"])
        if named and named[1] not in rows and numbers(named[1]) >= FIRST_RELEASE:
            rows[named[1]] = _row(named[1], _download(urljoin(page, file["url"])))
    lines = [",".join(rows[version][column] for column in COLUMNS) for version in sorted(rows, key=numbers)]
    with open(path, "w", encoding="utf-8") as table:
        table.write("\n".join([f"# format {FORMAT}", ",".join(COLUMNS), *lines, ""]))


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--index", metavar="URL", required=True, help="PyPI's simple index, or a mirror's")
    parser.add_argument("--folder", default=SHIPPED, help="the table to add to (default: the shipped one)")
    options = parser.parse_args(arguments)
    refresh(f"{options.folder}/jax-parts.csv", options.index)


if __name__ == "__main__":
    main()
