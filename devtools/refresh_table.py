"""Refresh the parts of the compatibility table that package metadata can give.

    python -m devtools.refresh_table --index URL [--repodata linux-64=FILE ...]

From a simple index (PEP 691) come the releases and their Pythons; from conda-forge's repodata.json, its builds.
A row that can't be refreshed is kept. Releases that no build row covers are listed, with what their metadata asks for:
their architectures and faults are in no metadata, so a person writes that row.
"""

from __future__ import annotations

import argparse
import csv
import json
import os
import re
import sys
import urllib.request
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from email.parser import BytesParser
from typing import Any, NamedTuple
from urllib.parse import urljoin

from packaging.utils import InvalidWheelFilename, parse_wheel_filename

from conda_gpu_env.activation.frameworks import FRAMEWORKS
from conda_gpu_env.activation.frameworks.record import Framework
from conda_gpu_env.activation.reading.versions import dotted, numbers
from conda_gpu_env.table import LISTED_FRAMEWORKS, Table, load_table
from conda_gpu_env.table.files import FORMAT, KEYS, SHIPPED, read_rows
from conda_gpu_env.table.lookup import COMPANIONS
from conda_gpu_env.table.rows import PLATFORMS
from conda_gpu_env.table.versions import Pair, pair

Row = dict[str, str]
Record = Mapping[str, Any]  # a JSON object from the index or from repodata.json


class ReleaseKey(NamedTuple):
    """The cells that identify a row of releases.csv."""

    package: str
    version: str


Releases = dict[ReleaseKey, dict[str, set[Pair]]]  # the Pythons of each release, by platform

PLATFORM_TAGS = {"linux-64": r"manylinux.*x86_64", "linux-aarch64": r"manylinux.*aarch64", "win-64": "win_amd64"}
# The packages that several frameworks need, each with its oldest release of interest.
SHARED = {"numpy": "1.16", "nvidia-cudnn-cu11": "8", "nvidia-cudnn-cu12": "8", "nvidia-cudnn-cu13": "9"}
OLDEST_COMPANION = "0.7"
OLDEST_PYTHON = (3, 6)
NEWEST_PYTHON = (3, 15)


def _package_that_tells_cuda(framework: Framework) -> str:
    """The conda package with the framework's code if its build strings name the CUDA, or else the one to ask for."""
    return framework.conda_names[-1] if framework.conda_build_names_cuda else framework.conda_names[0]


CONDA_PACKAGES = {
    _package_that_tells_cuda(framework): framework for framework in FRAMEWORKS.values() if framework.conda_names
}


def refresh_from_index(folder: str, index: str) -> None:
    """Brings releases.csv up to date with a simple index, and prints the releases that need a build row."""
    table = load_table([folder])
    for package, oldest in _followed_packages(table).items():
        page = f"{index.rstrip('/')}/{package}/"
        try:
            files = json.loads(download(page, "application/vnd.pypi.simple.v1+json"))["files"]
        except (OSError, ValueError, KeyError) as error:
            print(f"{package}: kept as it was ({error})", file=sys.stderr)
            continue
        releases = read_listing(package, files, oldest)
        yanked = [key for key, pythons in releases.items() if not any(pythons.values())]
        update(folder, "releases", _release_rows(releases, "pypi-index", PLATFORMS), defaults={}, gone=yanked)
        _report_uncovered(table, package, releases, files, page)


def _followed_packages(table: Table) -> dict[str, str]:
    """Each package on the index that the table lists, with its oldest release of interest."""
    builds = [build for name in LISTED_FRAMEWORKS for build in table.builds(name)]
    builds.sort(key=lambda build: build.first)
    oldest = {build.listed_as: dotted(build.first) for build in reversed(builds)}
    return oldest | SHARED | dict.fromkeys(COMPANIONS, OLDEST_COMPANION)


def download(url: str, accept: str = "*/*") -> bytes:
    """The body of the reply from this URL."""
    with urllib.request.urlopen(urllib.request.Request(url, headers={"Accept": accept}), timeout=60) as reply:
        return bytes(reply.read())


def read_listing(package: str, files: Iterable[Record], oldest: str) -> Releases:
    """The final releases from `oldest` on that have wheels. One whose wheels were all yanked has no Pythons."""
    releases: Releases = {}
    for file in files:
        try:
            _, version, _, tags = parse_wheel_filename(file["filename"])
        except InvalidWheelFilename:
            continue
        if version.is_prerelease or version.release < numbers(oldest):
            continue
        pythons = releases.setdefault(ReleaseKey(package, str(version)), defaultdict(set))
        if file.get("yanked"):
            continue
        for tag in tags:
            for platform, pattern in PLATFORM_TAGS.items():
                if re.fullmatch(pattern, tag.platform):
                    pythons[platform] |= _pythons_of(tag.interpreter, tag.abi, file.get("requires-python") or "")
    return releases


def _pythons_of(interpreter: str, abi: str, requires_python: str) -> set[Pair]:
    """The Pythons that a wheel's tag stands for. Requires-Python gives only the floor of a wheel for any Python."""
    if not interpreter.startswith(("cp3", "py3")):  # PyPy's wheels, such as pp39, are not for CPython.
        return set()
    named = re.fullmatch(r"cp3(\d+)", interpreter)
    if named and abi != "abi3":
        is_free_threaded = abi.endswith("t")
        return set() if is_free_threaded else {(3, int(named[1]))}
    floor = named or re.search(r">=\s*3\.(\d+)", requires_python)
    first_minor = int(floor[1]) if floor else OLDEST_PYTHON[1]
    return {(3, minor) for minor in range(first_minor, NEWEST_PYTHON[1] + 1)}


def _report_uncovered(table: Table, package: str, releases: Releases, files: list[Record], page: str) -> None:
    """Prints each release of a framework's package that is newer than the framework's build rows."""
    framework = _framework_listed_as(table, package)
    if not framework:
        return
    for release in releases:
        if table.is_newer(framework, release.version):
            wheel = next(file for file in files if f"-{release.version}-" in file["filename"])
            requirements = _gpu_requirements(urljoin(page, wheel["url"]))
            print(f"{package} {release.version} needs a row in {framework}.csv:", *requirements, sep="\n  ")


def _framework_listed_as(table: Table, package: str) -> str | None:
    """The framework with a build whose releases are this package's."""
    for name in LISTED_FRAMEWORKS:
        if any(build.listed_as == package for build in table.builds(name)):
            return name
    return None


def _gpu_requirements(wheel_url: str) -> list[str]:
    """What a wheel's metadata asks of NVIDIA's packages and of NumPy, or why that can't be read."""
    try:
        metadata = BytesParser().parsebytes(download(f"{wheel_url}.metadata"))
    except OSError as error:
        return [f"no metadata: {error}"]
    return [line for line in metadata.get_all("Requires-Dist", []) if line.startswith(("nvidia", "cuda", "numpy"))]


class CondaRelease(NamedTuple):
    """What one record of repodata.json adds to the table."""

    key: ReleaseKey
    python: Pair
    build_row: Row | None = None  # cuDNN has none


def refresh_from_repodata(folder: str, platform: str, path: str) -> None:
    """Brings conda-forge.csv and releases.csv up to date with one platform's repodata.json."""
    with open(path, encoding="utf-8") as file:
        found = list(read_repodata(json.load(file)))
    table = load_table([folder])
    releases: Releases = {}
    for release in found:
        if release.key not in releases:
            releases[release.key] = {platform: _listed_pythons(table, release.key, platform)}
        releases[release.key][platform].add(release.python)
    defaults = {"evidence": "primary", "source": "conda-repodata"}
    update(folder, "conda-forge", _build_rows(table, found, platform), defaults=defaults)
    update(folder, "releases", _release_rows(releases, "conda-repodata", [platform]), defaults={})


def read_repodata(repodata: Record) -> Iterator[CondaRelease]:
    """Each CUDA build of a framework, and each cuDNN, whose version is only numbers."""
    for record in (*repodata.get("packages", {}).values(), *repodata.get("packages.conda", {}).values()):
        if record["name"] not in CONDA_PACKAGES and record["name"] != "cudnn":
            continue
        version = record["version"]
        cuda_floor = _floor(record, "cuda-version", "cudatoolkit")
        if not cuda_floor or dotted(numbers(version)) != version:
            continue
        cuda = pair(cuda_floor)
        if record["name"] == "cudnn":  # It needs no Python, but a release without one would count as absent.
            yield CondaRelease(ReleaseKey(f"conda-forge::cudnn:cuda{cuda[0]}", version), OLDEST_PYTHON)
        elif release := _framework_release(record, cuda):
            yield release


def _framework_release(record: Record, cuda_floor: Pair) -> CondaRelease | None:
    """The release and the build row for a framework's record, or None if it is no CUDA build for a Python."""
    framework = CONDA_PACKAGES[record["name"]]
    python = _floor(record, "python_abi", "python")
    in_build_string = re.search(r"cuda_?(\d+)(\d)", record["build"])
    if not python or (framework.conda_build_names_cuda and not in_build_string):
        return None
    if in_build_string:
        variant = in_build_string[0]
        cuda = (int(in_build_string[1]), int(in_build_string[2]))
    else:
        variant = f"cuda{cuda_floor[0]}{cuda_floor[1]}"
        cuda = cuda_floor
    package = framework.conda_names[0]
    row = {
        "framework": framework.key,
        "first": record["version"],
        "last": record["version"],
        "variant": variant,
        "cuda": dotted(cuda),
        "min_cuda": dotted(cuda),
        "package": package,
        "listed_as": f"conda-forge::{package}:{variant}",
        "libraries": "conda",
    }
    # If the record states no floor, the row keeps the one that it has. CuPy runs without cuDNN.
    cudnn = _floor(record, "cudnn", "libcudnn")
    if cudnn and framework.key != "cupy":
        row["cudnn"] = cudnn
    return CondaRelease(ReleaseKey(row["listed_as"], record["version"]), pair(python), row)


def _floor(record: Record, *names: str) -> str:
    """The highest lower bound that a record puts on any of the named dependencies. It is empty if there is none."""
    floors = []
    for spec in record["depends"]:
        name, *constraints = spec.split()
        if name in names and constraints:
            without_caps = re.sub(r"[<!][^,]*", "", constraints[0])
            if floor := re.search(r"\d[\d.]*\d|\d", without_caps):
                floors.append(floor[0])
    return max(floors, key=numbers, default="")


def _listed_pythons(table: Table, key: ReleaseKey, platform: str) -> set[Pair]:
    """The Pythons that the table already has for a release."""
    for release in table.releases_of(key.package):
        if release.version == key.version:
            return set(release.pythons[platform])
    return set()


def _build_rows(table: Table, found: list[CondaRelease], platform: str) -> list[Row]:
    """The build rows of these releases, each with this platform added to those that the table has for it."""
    known_platforms = {}
    for name in LISTED_FRAMEWORKS:
        for build in table.builds(name, "conda"):
            known_platforms[ReleaseKey(build.listed_as, dotted(build.first))] = build.platforms
    rows = []
    for release in found:
        if release.build_row:
            platforms = {platform, *known_platforms.get(release.key, ())}
            rows.append(release.build_row | {"platforms": " ".join(sorted(platforms))})
    # Of several rows for one build the last stands, so the one that asks least of cuDNN goes last.
    return sorted(rows, key=lambda row: numbers(row.get("cudnn", "")), reverse=True)


def _release_rows(releases: Releases, source: str, platforms: Iterable[str]) -> list[Row]:
    """The rows of releases.csv, with a cell for each of these platforms."""
    rows = []
    for key, pythons in releases.items():
        cells = {platform: _as_runs(pythons.get(platform, ())) for platform in platforms}
        rows.append({"package": key.package, "version": key.version, "source": source, **cells})
    return rows


def _as_runs(pythons: Iterable[Pair]) -> str:
    """The Pythons as a cell of releases.csv writes them: "3.7 3.9-3.12"."""
    runs: list[list[Pair]] = []
    for python in sorted(python for python in pythons if python >= OLDEST_PYTHON):
        if runs and runs[-1][-1] == (3, python[1] - 1):
            runs[-1].append(python)
        else:
            runs.append([python])
    return " ".join(f"{dotted(run[0])}-{dotted(run[-1])}" if len(run) > 1 else dotted(run[0]) for run in runs)


def update(folder: str, name: str, fresh: Iterable[Row], defaults: Row, gone: Iterable[tuple[str, ...]] = ()) -> None:
    """Rewrites one of the table's files with the fresh cells, and without the rows whose keys are `gone`.

    A row that is new starts from `defaults`.
    """

    def key_of(row: Row) -> tuple[str, ...]:
        return tuple(row[column] for column in KEYS[name])

    def by_name_and_version(key: tuple[str, ...]) -> tuple[object, ...]:
        subject, version, *_ = key
        return subject, numbers(version), key

    path = os.path.join(folder, f"{name}.csv")
    columns, placed = read_rows(path)
    rows = {key_of(row): row for _, row in placed}
    for row in fresh:
        rows[key_of(row)] = rows.get(key_of(row), defaults) | row
    kept = sorted(rows.keys() - set(gone), key=by_name_and_version)
    with open(path, "w", newline="", encoding="utf-8") as file:
        file.write(f"# format {FORMAT}\n")
        writer = csv.DictWriter(file, columns, lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows[key] for key in kept)


def main(arguments: list[str] | None = None) -> None:
    """Refreshes the table from each source on the command line."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--index", metavar="URL", help="PyPI's simple index, or a mirror's")
    parser.add_argument("--repodata", metavar="PLATFORM=FILE", action="append", default=[])
    parser.add_argument("--folder", default=SHIPPED, help="the table to rewrite (default: the shipped one)")
    options = parser.parse_args(arguments)
    repodata = [entry.partition("=") for entry in options.repodata]
    if not (options.index or repodata) or any(platform not in PLATFORMS for platform, _, _ in repodata):
        parser.error(f"give --index, or --repodata with one of {', '.join(PLATFORMS)}")
    if options.index:
        refresh_from_index(options.folder, options.index)
    for platform, _, path in repodata:
        refresh_from_repodata(options.folder, platform, path)


if __name__ == "__main__":
    main()
