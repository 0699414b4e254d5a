"""Add the projects that have ended to packages.csv, from what the index says of them.

    python -m devtools.refresh_packages --index URL NAME...

A project has ended if the index lists it as archived or deprecated (PEP 792), or if its newest wheel has the
classifier "Inactive". A package whose rows already say that it has ended is left as it is.
"""

from __future__ import annotations

import argparse
import json
import sys
from collections.abc import Iterable, Iterator
from email.parser import BytesParser
from urllib.parse import urljoin

from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename

from conda_gpu_env.table.files import SHIPPED, read_rows
from devtools.refresh_table import Record, Row, download, update

SOURCE = "pypi-index"
_ENDED_STATUSES = ("archived", "deprecated")
_INACTIVE = "Development Status :: 7 - Inactive"


def how_it_ended(index: str, package: str) -> str:
    """The clause for the column `ended`. It is empty if the index shows no sign that the project has ended."""
    page = f"{index.rstrip('/')}/{package}/"
    listing = json.loads(download(page, "application/vnd.pypi.simple.v1+json"))
    status = listing.get("project-status", {}).get("status")
    if status in _ENDED_STATUSES:
        return f"its authors have marked it as {status}"
    wheel = _newest_wheel(listing["files"])
    if not wheel:
        return ""
    metadata = BytesParser().parsebytes(download(urljoin(page, wheel["url"]) + ".metadata"))
    return "its authors have marked it as inactive" if _INACTIVE in metadata.get_all("Classifier", []) else ""


def _newest_wheel(files: Iterable[Record]) -> Record | None:
    """A wheel of the newest release that is final and not yanked."""
    wheels = {}
    for file in files:
        try:
            _, version, _, _ = parse_wheel_filename(file["filename"])
        except InvalidWheelFilename:
            continue
        if not version.is_prerelease and not file.get("yanked"):
            wheels[version] = file
    return wheels[max(wheels)] if wheels else None


def _ended_rows(package: str, rows: list[Row], clause: str) -> Iterator[Row]:
    """The package's rows with this clause added, or one new row for all its releases."""
    if not rows:
        yield {"package": package, "first": "", "ended": clause, "evidence": "primary", "source": SOURCE}
    for row in rows:
        sources = dict.fromkeys([*row["source"].split(), SOURCE])
        yield {**row, "ended": clause, "source": " ".join(sources)}


def refresh(folder: str, index: str, packages: Iterable[str]) -> None:
    """Note in the folder's packages.csv which of these packages have ended."""
    _, placed = read_rows(f"{folder}/packages.csv")
    fresh: list[Row] = []
    for package in map(canonicalize_name, packages):
        rows = [row for _, row in placed if row["package"] == package]
        if any(row["ended"] for row in rows):
            continue
        try:
            clause = how_it_ended(index, package)
        except (OSError, ValueError, KeyError) as error:
            print(f"{package}: kept as it was ({error})", file=sys.stderr)
            continue
        if clause:
            fresh += _ended_rows(package, rows, clause)
    update(folder, "packages", fresh, defaults={})


def main(arguments: list[str] | None = None) -> None:
    """Refresh the table for the packages on the command line."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--index", metavar="URL", required=True, help="PyPI's simple index, or a mirror's")
    parser.add_argument("--folder", default=SHIPPED, help="the table to add to (default: the shipped one)")
    parser.add_argument("packages", metavar="NAME", nargs="+", help="a GPU package to look up")
    options = parser.parse_args(arguments)
    refresh(options.folder, options.index, options.packages)


if __name__ == "__main__":
    main()
