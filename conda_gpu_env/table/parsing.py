"""How each of the table's records is read from the cells of a row. A bad cell raises ValueError."""

from __future__ import annotations

import functools
import re
from collections.abc import Collection

from ..activation.frameworks import FRAMEWORKS
from ..activation.nvidia.components import COMPONENTS
from ..activation.reading.versions import Version, numbers
from .evidence import FIGURES, unconfirmed_in
from .rows import (
    EDITIONS,
    LIBRARIES,
    LISTED_FRAMEWORKS,
    PLATFORMS,
    Architectures,
    BuildRow,
    CudaRelease,
    Edition,
    JaxParts,
    KnownFault,
    Origin,
    PackageFacts,
    Pairing,
    Release,
    Row,
    SeveralGpus,
    Soname,
)
from .versions import Pair, pair

_REQUIREMENT = re.compile(r"(?P<name>[a-z0-9-]+)(?P<specifier>(?:[<>=!]=?[0-9][0-9.*]*,?)+)")


def read_cuda(row: Row) -> CudaRelease:
    """A row of cuda.csv."""
    _require_versions(row, "min_driver_linux", "shipped_linux", "min_driver_windows", "shipped_windows")
    targets = tuple(map(pair, row["ptxas_targets"].split()))
    if not targets:
        raise ValueError("ptxas_targets is empty")
    return CudaRelease(
        version=pair(row["cuda"]),
        min_driver=row["min_driver_linux"],
        shipped_driver=row["shipped_linux"],
        min_driver_windows=row["min_driver_windows"],
        shipped_driver_windows=row["shipped_windows"],
        ptxas_targets=targets,
        ptx_isa=numbers(row["ptx_isa"]),
    )


def read_soname(row: Row) -> Soname:
    """A row of sonames.csv."""
    return Soname(row["library"], row["soname"], first_cuda=pair(row["first_cuda"]), last_cuda=pair(row["last_cuda"]))


def read_fault(row: Row) -> KnownFault:
    """A row of faults.csv."""
    cured = _one_of(row["hooks_cure"], ("yes", "no")) == "yes"
    framework = _one_of(row["framework"], LISTED_FRAMEWORKS)
    first, last = _span(row)
    return KnownFault(
        framework=framework,
        first=first,
        last=last,
        python=row["python"],
        extra=row["extra"],
        hooks_cure=cured,
        summary=row["summary"],
        beside=row["beside"],
        unless=tuple(row["unless"].split()),
    )


def read_package_facts(row: Row) -> PackageFacts:
    """A row of packages.csv. An empty `first` or `last` leaves that end of the run open."""
    return PackageFacts(
        package=row["package"],
        first=numbers(row["first"]),
        last=numbers(row["last"]),
        needs=tuple(row["needs"].split()),
        optional=tuple(_one_of(name, tuple(COMPONENTS)) for name in row["optional"].split()),
        exact_cuda=_one_of(row["exact_cuda"] or "no", ("yes", "no")) == "yes",
        ended=row["ended"],
    )


def read_jax_parts(row: Row) -> tuple[Version, JaxParts]:
    """A row of jax-parts.csv: a release of jax, with the parts that it takes."""
    _require_versions(row, "jax")
    return numbers(row["jax"]), JaxParts(numbers(row["oldest_jaxlib"]), numbers(row["oldest_plugin"]))


def read_pairing(row: Row) -> Pairing:
    """A row of companions.csv.

    The file has a column for each framework that has companions, and for each companion. A row fills one set.
    """
    for key, framework in FRAMEWORKS.items():
        if framework.companions and row.get(key):
            return Pairing((key, numbers(row[key])), {name: row[name] for name in framework.companions})
    raise ValueError("it names no release of a framework")


def read_release(row: Row) -> Release:
    """A row of releases.csv."""
    _require_versions(row, "version")
    return Release(row["package"], row["version"], {platform: _pythons(row[platform]) for platform in PLATFORMS})


def read_build(row: Row, framework: str, origin: Origin) -> BuildRow:
    """A row of a framework's own file, or of conda-forge.csv."""
    _one_of(framework, LISTED_FRAMEWORKS)
    first, last = _span(row)
    return BuildRow(
        framework=framework,
        origin=origin,
        first=first,
        last=last,
        variant=row["variant"],
        cuda=pair(row["cuda"]),
        min_cuda=pair(row["min_cuda"] or row["cuda"]),
        cudnn=numbers(row["cudnn"]),
        refused_cudnn=tuple(map(numbers, row["refused_cudnn"].split())),
        architectures=Architectures.parse(row["architectures"].split()),
        package=row["package"],
        listed_as=row["listed_as"],
        libraries=_one_of(row["libraries"], LIBRARIES),
        index_url=row["index_url"],
        platforms=tuple(_one_of(platform, PLATFORMS) for platform in row["platforms"].split()),
        requires=_requirements(row["requires"]),
        caps=_requirements(row["caps"]),
        evidence=row["evidence"],
        unconfirmed=frozenset(_one_of(figure, FIGURES) for figure in unconfirmed_in(row)),
    )


def read_edition(row: Row) -> Edition:
    """A row of editions.csv."""
    cells = {column: row[column] for column in ("architectures", "libraries", "index_url") if row[column]}
    # These cells are read again with the build's. They are checked here, so that a mistake names this row.
    Architectures.parse(row["architectures"].split())
    _one_of(row["libraries"] or "none", LIBRARIES)
    if "architectures" in cells:
        cells["evidence"] = row["evidence"]
    framework = _one_of(row["framework"], LISTED_FRAMEWORKS)
    first, last = _span(row)
    name = _one_of(row["edition"], EDITIONS)
    return Edition(framework=framework, first=first, last=last, variant=row["variant"], name=name, cells=cells)


def read_several_gpus(row: Row) -> SeveralGpus:
    """A row of several-gpus.csv."""
    _require_versions(row, "first", "first_cublas", "min_cudnn")
    return SeveralGpus(
        framework=_one_of(row["framework"], LISTED_FRAMEWORKS),
        first=numbers(row["first"]),
        first_cublas=numbers(row["first_cublas"]),
        min_cudnn=numbers(row["min_cudnn"]),
    )


def _require_versions(row: Row, *columns: str) -> None:
    """Raise ValueError unless each of these cells holds a version."""
    for column in columns:
        pair(row[column])


def _span(row: Row) -> tuple[Version, Version]:
    """The first and the last release that a row is about."""
    first, last = numbers(row["first"]), numbers(row["last"])
    if not first or not last:
        raise ValueError("first and last must both be versions")
    return first, last


def _one_of(word: str, allowed: Collection[str]) -> str:
    """The word, if it is one of those allowed."""
    if word not in allowed:
        raise ValueError(f"{word!r} is none of {', '.join(allowed)}")
    return word


@functools.cache
def _pythons(cell: str) -> tuple[Pair, ...]:
    """Each Python in runs such as "3.7 3.9-3.12"."""
    pythons: list[Pair] = []
    for run in cell.split():
        major, first_minor = pair(run)
        _, last_minor = pair(run.rpartition("-")[2])
        pythons += [(major, minor) for minor in range(first_minor, last_minor + 1)]
    return tuple(pythons)


def _requirements(cell: str) -> dict[str, str]:
    """The specifier of each package in a cell such as "numpy<2 protobuf<3.21"."""
    found = {}
    for word in cell.split():
        parts = _REQUIREMENT.fullmatch(word)
        if not parts:
            raise ValueError(f"{word!r} is not a requirement such as numpy<2")
        found[parts["name"]] = parts["specifier"]
    return found
