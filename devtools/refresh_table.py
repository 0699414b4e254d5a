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
from typing import Any
from urllib.parse import urljoin

from packaging.utils import InvalidWheelFilename, parse_wheel_filename

from conda_gpu_env.activation.frameworks import FRAMEWORKS
from conda_gpu_env.activation.reading.versions import dotted, numbers
from conda_gpu_env.table import LISTED_FRAMEWORKS, Table, load_table
from conda_gpu_env.table.files import FORMAT, KEYS, SHIPPED, read_rows
from conda_gpu_env.table.lookup import COMPANIONS
from conda_gpu_env.table.rows import PLATFORMS
from conda_gpu_env.table.versions import Pair, pair

Row = dict[str, str]
Record = Mapping[str, Any]
Pythons = dict[tuple[str, str], dict[str, set[Pair]]]  # (package, version) -> platform -> Pythons

PLATFORM_TAGS = {"linux-64": r"manylinux.*x86_64", "linux-aarch64": r"manylinux.*aarch64", "win-64": "win_amd64"}
SHARED = {"numpy": "1.16", "nvidia-cudnn-cu11": "8", "nvidia-cudnn-cu12": "8", "nvidia-cudnn-cu13": "9"}
# The conda package whose records tell each framework's CUDA: the one with the code, if its build strings name it.
CONDA_PACKAGES = {
    framework.conda_names[-1 if framework.conda_build_names_cuda else 0]: framework
    for framework in FRAMEWORKS.values()
    if framework.conda_names
}
OLDEST_PYTHON, NEWEST_PYTHON = (3, 6), (3, 15)


def _get(url: str, accept: str = "*/*") -> bytes:
    with urllib.request.urlopen(urllib.request.Request(url, headers={"Accept": accept}), timeout=60) as reply:
        return bytes(reply.read())


def _runs(pythons: Iterable[Pair]) -> str:
    runs: list[list[Pair]] = []
    for python in sorted(python for python in pythons if python >= OLDEST_PYTHON):
        if runs and runs[-1][-1] == (3, python[1] - 1):
            runs[-1].append(python)
        else:
            runs.append([python])
    return " ".join("-".join(dict.fromkeys((dotted(run[0]), dotted(run[-1])))) for run in runs)


def _pythons_of(interpreter: str, abi: str, requires_python: str) -> set[Pair]:
    """The tag decides where it names one Python; Requires-Python gives only the floor of a wheel for any."""
    named = re.fullmatch(r"cp3(\d+)", interpreter)
    if named and abi != "abi3":
        return set() if abi.endswith("t") else {(3, int(named[1]))}
    floor = re.search(r">=\s*3\.(\d+)", requires_python)
    first = int((named or floor or [0, OLDEST_PYTHON[1]])[1])
    return {(3, minor) for minor in range(first, NEWEST_PYTHON[1] + 1)} if "3" in interpreter else set()


def read_listing(package: str, files: Iterable[Record], oldest: str) -> Pythons:
    """A release whose wheels were all yanked is there with no Pythons."""
    found: Pythons = {}
    for file in files:
        try:
            _, version, _, tags = parse_wheel_filename(file["filename"])
        except InvalidWheelFilename:
            continue
        if version.is_prerelease or version.release < numbers(oldest):
            continue
        platforms = found.setdefault((package, str(version)), defaultdict(set))
        for tag in () if file.get("yanked") else tags:
            for platform, pattern in PLATFORM_TAGS.items():
                if re.fullmatch(pattern, tag.platform):
                    platforms[platform] |= _pythons_of(tag.interpreter, tag.abi, file.get("requires-python") or "")
    return found


def _floor(record: Record, *names: str) -> str:
    specs = (spec.split() for spec in record["depends"])
    ranges = (spec[1] for spec in specs if spec[0] in names and len(spec) > 1)
    floors = [re.search(r"\d[\d.]*\d|\d", re.sub(r"[<!][^,]*", "", text)) for text in ranges]  # a cap is no floor
    return max((floor[0] for floor in floors if floor), key=numbers, default="")


def read_repodata(platform: str, repodata: Record) -> Iterator[tuple[Row | None, Pythons]]:
    """For each CUDA build of a framework, and each cuDNN: its build row, and its release."""
    for record in (*repodata.get("packages", {}).values(), *repodata.get("packages.conda", {}).values()):
        if record["name"] not in (*CONDA_PACKAGES, "cudnn"):
            continue
        floor, version = _floor(record, "cuda-version", "cudatoolkit"), record["version"]
        if not floor or dotted(numbers(version)) != version:
            continue
        cuda = pair(floor)
        if record["name"] == "cudnn":
            yield None, {(f"conda-forge::cudnn:cuda{cuda[0]}", version): {platform: {OLDEST_PYTHON}}}
            continue
        named = re.search(r"cuda_?(\d+)(\d)", record["build"])
        python = _floor(record, "python_abi", "python")
        framework = CONDA_PACKAGES[record["name"]]
        if not python or (framework.conda_build_names_cuda and not named):
            continue
        package = framework.conda_names[0]
        cuda = (int(named[1]), int(named[2])) if named else cuda
        variant = named[0] if named else f"cuda{cuda[0]}{cuda[1]}"
        row = {"framework": framework.key, "first": version, "last": version, "variant": variant, "cuda": dotted(cuda)}
        row |= {"min_cuda": dotted(cuda), "package": package, "listed_as": f"conda-forge::{package}:{variant}"}
        row |= {"cudnn": "" if framework.key == "cupy" else _floor(record, "cudnn", "libcudnn"), "libraries": "conda"}
        yield row | {"platforms": platform}, {(row["listed_as"], version): {platform: {pair(python)}}}


def update(folder: str, name: str, fresh: Iterable[Row], new_row: Row, gone: Iterable[tuple[str, ...]] = ()) -> None:
    path = os.path.join(folder, f"{name}.csv")
    columns, placed = read_rows(path)
    rows = {tuple(row[column] for column in KEYS[name]): row for _, row in placed}
    for row in fresh:
        key = tuple(row[column] for column in KEYS[name])
        rows[key] = {**rows.get(key, new_row), **row}
    kept = sorted(rows.keys() - set(gone), key=lambda key: (key[0], numbers(key[1]), key))
    with open(path, "w", newline="", encoding="utf-8") as file:
        file.write(f"# format {FORMAT}\n")
        writer = csv.DictWriter(file, columns, lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows[key] for key in kept)


def _release_rows(found: Pythons, source: str, platforms: Iterable[str]) -> list[Row]:
    return [
        {"package": package, "version": version, "source": source}
        | {platform: _runs(pythons.get(platform, ())) for platform in platforms}
        for (package, version), pythons in found.items()
    ]


def _followed(table: Table) -> dict[str, str]:
    """Each package on the index that the table lists, with its oldest release of interest."""
    builds = sorted(
        (build for name in LISTED_FRAMEWORKS for build in table.builds(name)), key=lambda build: build.first
    )
    oldest = {build.listed_as: dotted(build.first) for build in reversed(builds)}
    return oldest | SHARED | dict.fromkeys(COMPANIONS, "0.7")


def _report_uncovered(table: Table, package: str, found: Pythons, files: list[Record], page: str) -> None:
    frameworks = [name for name in LISTED_FRAMEWORKS if any(build.listed_as == package for build in table.builds(name))]
    for _, version in found:
        if frameworks and table.is_newer(frameworks[0], version):
            wheel = next(file for file in files if f"-{version}-" in file["filename"])
            try:
                metadata = BytesParser().parsebytes(_get(urljoin(page, wheel["url"]) + ".metadata"))
                asks = [line for line in metadata.get_all("Requires-Dist", []) if re.match("nvidia|cuda|numpy", line)]
            except OSError as error:
                asks = [f"no metadata: {error}"]
            print(f"{package} {version} needs a row in {frameworks[0]}.csv:", *asks, sep="\n  ")


def refresh_from_index(folder: str, index: str) -> None:
    table = load_table([folder])
    for package, oldest in _followed(table).items():
        page = f"{index.rstrip('/')}/{package}/"
        try:
            files = json.loads(_get(page, "application/vnd.pypi.simple.v1+json"))["files"]
        except (OSError, ValueError, KeyError) as error:
            print(f"{package}: kept as it was ({error})", file=sys.stderr)
            continue
        found = read_listing(package, files, oldest)
        yanked = [key for key, platforms in found.items() if not any(platforms.values())]
        update(folder, "releases", _release_rows(found, "pypi-index", PLATFORMS), {}, yanked)
        _report_uncovered(table, package, found, files, page)


def refresh_from_repodata(folder: str, platform: str, path: str) -> None:
    with open(path, encoding="utf-8") as file:
        repodata = json.load(file)
    table = load_table([folder])
    known = {
        build.listed_as + dotted(build.first): build
        for name in LISTED_FRAMEWORKS
        for build in table.builds(name, "conda")
    }
    builds: list[Row] = []
    releases: Pythons = defaultdict(lambda: defaultdict(set))
    for row, release in read_repodata(platform, repodata):
        for key, pythons in release.items():
            listed = (each for each in table.releases_of(key[0]) if each.version == key[1])
            releases[key][platform] |= pythons[platform].union(*(each.pythons[platform] for each in listed))
        if row:
            earlier = known.get(row["listed_as"] + row["first"])
            builds.append(row | {"platforms": " ".join(sorted({platform, *(earlier.platforms if earlier else ())}))})
    builds.sort(key=lambda row: numbers(row["cudnn"]), reverse=True)  # of several builds, the least demanding stands
    for row in builds:
        if not row["cudnn"]:
            del row["cudnn"]  # the record states no floor, so the row keeps the one that it has
    update(folder, "conda-forge", builds, {"evidence": "primary", "source": "conda-repodata"})
    update(folder, "releases", _release_rows(releases, "conda-repodata", [platform]), {})


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--index", metavar="URL", help="PyPI's simple index, or a mirror's")
    parser.add_argument("--repodata", metavar="PLATFORM=FILE", action="append", default=[])
    parser.add_argument("--folder", default=SHIPPED, help="the table to rewrite (default: the shipped one)")
    options = parser.parse_args(arguments)
    given = [entry.partition("=")[::2] for entry in options.repodata]
    if not (options.index or given) or any(platform not in PLATFORMS for platform, _ in given):
        parser.error(f"give --index, or --repodata with one of {', '.join(PLATFORMS)}")
    if options.index:
        refresh_from_index(options.folder, options.index)
    for platform, path in given:
        refresh_from_repodata(options.folder, platform, path)


if __name__ == "__main__":
    main()
