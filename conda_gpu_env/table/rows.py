"""The table's records, and how each is read from the cells of a row."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import Literal, NamedTuple

from ..activation.frameworks import FRAMEWORKS
from ..activation.reading.versions import Version, numbers
from .evidence import FIGURES, unconfirmed_in
from .versions import Pair, between, pair

Row = Mapping[str, str]
Origin = Literal["pypi", "conda"]

# The frameworks that the table has rows for, each with its title.
LISTED_FRAMEWORKS = {key: framework.title for key, framework in FRAMEWORKS.items() if framework.in_table}
PLATFORMS = ("linux-64", "linux-aarch64", "win-64")
# How a build gets NVIDIA's libraries: from the user, inside its wheel, or as wheels or conda packages that it asks for.
LIBRARIES = ("none", "bundled", "pinned", "ranges", "conda")
# A build's row describes its wheel for linux-64. Other platforms, and the framework's own index, may have another.
OWN_INDEX = "index"
EDITIONS = (*PLATFORMS, OWN_INDEX)

_ARCHITECTURE = re.compile(r"(?:(sm|compute)_([0-9]+)([0-9])|([0-9]+)\.([0-9]))([af]?)(\+PTX)?")
_REQUIREMENT = re.compile(r"([a-z0-9-]+)((?:[<>=!]=?[0-9][0-9.*]*,?)+)")


class Architectures(NamedTuple):
    binary: tuple[Pair, ...] = ()
    ptx: tuple[Pair, ...] = ()

    @classmethod
    def parse(cls, words: Iterable[str]) -> Architectures:
        """From "8.6", "9.0+PTX", "sm_86" or "compute_90". A PTX target comes with its binary, as these builds do.

        PTX for a target with a suffix, such as 9.0a, does not carry over to later generations, so it is not listed.
        """
        binary, ptx = set(), set()
        for word in words:
            found = _ARCHITECTURE.fullmatch(word)
            if not found:
                raise ValueError(f"{word!r} is not a GPU architecture")
            capability = (int(found[2] or found[4]), int(found[3] or found[5]))
            binary.add(capability)
            if (found[1] == "compute" or found[7]) and not found[6]:
                ptx.add(capability)
        return cls(tuple(sorted(binary)), tuple(sorted(ptx)))


class CudaRelease(NamedTuple):
    version: Pair
    min_driver: str  # on Linux, with minor-version compatibility
    shipped_driver: str  # the first that compiles this release's PTX
    min_driver_windows: str
    shipped_driver_windows: str
    ptxas_targets: tuple[Pair, ...]


class Soname(NamedTuple):
    library: str
    soname: str
    first_cuda: Pair
    last_cuda: Pair


class KnownFault(NamedTuple):
    framework: str
    first: Version
    last: Version
    python: str  # the only Python that it happens on, if any
    extra: str  # the only extra that it happens with, if any
    hooks_cure: bool
    summary: str  # a clause: "it fails on import where ..."
    beside: str = ""  # a wheel without which it does not happen, if any
    unless: tuple[str, ...] = ()  # what averts it: a variable, as $NAME, or a file's path in site-packages


class JaxParts(NamedTuple):
    """The oldest jaxlib and the oldest CUDA plugin that a release of jax takes. Either is empty if it is not known."""

    oldest_jaxlib: Version = ()
    oldest_plugin: Version = ()


class SeveralGpus(NamedTuple):
    """What a framework asks of cuDNN where it sees more than one GPU."""

    framework: str
    first: Version
    first_cublas: Version  # it asks this only beside such a cuBLAS, or a later one
    min_cudnn: Version


class Release(NamedTuple):
    package: str
    version: str
    pythons: Mapping[str, tuple[Pair, ...]]  # by platform


class BuildRow(NamedTuple):
    """One way in which a run of a framework's releases was built. JAX's versions are jaxlib's."""

    framework: str
    origin: Origin
    first: Version
    last: Version
    variant: str  # "cu126", "cuda12", "cuda129"
    cuda: Pair  # what it was built with
    min_cuda: Pair  # the oldest libraries that serve it
    cudnn: Version  # the oldest that serves it, in the only major that does; () if it needs none
    refused_cudnn: tuple[Version, ...]
    architectures: Architectures  # empty where unknown, or where all kernels are compiled at run time
    package: str  # what to ask the installer for: "jax[cuda12]"
    listed_as: str  # the package whose releases are this build's
    libraries: str  # one of LIBRARIES
    index_url: str  # where it is, if not on PyPI or conda-forge
    platforms: tuple[str, ...]
    requires: Mapping[str, str]  # what its metadata asks of packages that frameworks share
    caps: Mapping[str, str]  # what its metadata should have asked: {"numpy": "<2"}
    evidence: str
    # These two belong to one release, so only Table.build fills them in.
    faults: tuple[KnownFault, ...] = ()
    companions: tuple[tuple[str, str], ...] = ()  # (("torchvision", "==0.22.1"), ...)
    unconfirmed: frozenset[str] = frozenset()  # names from FIGURES
    editions: Mapping[str, BuildRow] = MappingProxyType({})  # those of EDITIONS that differ from it

    def covers(self, version: str) -> bool:
        return between(numbers(version), self.first, self.last)

    def edition(self, name: str) -> BuildRow:
        return self.editions.get(name, self)

    def confirmed(self) -> BuildRow:
        """The build without its unconfirmed figures. cuDNN's major stays, because the build's age settles it."""
        doubts = self.unconfirmed
        return self._replace(
            cudnn=self.cudnn[:1] if "cudnn" in doubts else self.cudnn,
            architectures=Architectures() if "architectures" in doubts else self.architectures,
            requires={} if "requires" in doubts else self.requires,
            caps={} if "caps" in doubts else self.caps,
            editions={name: edition.confirmed() for name, edition in self.editions.items()},
        )


def read_cuda(row: Row) -> CudaRelease:
    drivers = [row[name] for name in ("min_driver_linux", "shipped_linux", "min_driver_windows", "shipped_windows")]
    for driver in drivers:
        pair(driver)
    targets = tuple(map(pair, row["ptxas_targets"].split()))
    if not targets:
        raise ValueError("ptxas_targets is empty")
    return CudaRelease(pair(row["cuda"]), drivers[0], drivers[1], drivers[2], drivers[3], targets)


def read_soname(row: Row) -> Soname:
    return Soname(row["library"], row["soname"], pair(row["first_cuda"]), pair(row["last_cuda"]))


def read_fault(row: Row) -> KnownFault:
    cured = _one_of(row["hooks_cure"], ("yes", "no")) == "yes"
    framework = _one_of(row["framework"], tuple(LISTED_FRAMEWORKS))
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


def read_jax_parts(row: Row) -> tuple[Version, JaxParts]:
    """A release of jax, with the parts that it takes."""
    pair(row["jax"])
    return numbers(row["jax"]), JaxParts(numbers(row["oldest_jaxlib"]), numbers(row["oldest_plugin"]))


class Pairing(NamedTuple):
    """The releases of a framework's companions that were built for one of its own."""

    release: tuple[str, Version]  # the framework's key and version
    specifiers: dict[str, str]


def read_pairing(row: Row) -> Pairing:
    """The file has a column for each framework that has companions, and for each companion. A row fills one set."""
    for key, framework in FRAMEWORKS.items():
        if framework.companions and row.get(key):
            return Pairing((key, numbers(row[key])), {name: row[name] for name in framework.companions})
    raise ValueError("it names no release of a framework")


def read_release(row: Row) -> Release:
    pair(row["version"])
    return Release(row["package"], row["version"], {platform: _pythons(row[platform]) for platform in PLATFORMS})


def read_build(row: Row, framework: str, origin: Origin) -> BuildRow:
    return BuildRow(
        _one_of(framework, tuple(LISTED_FRAMEWORKS)),
        origin,
        *_span(row),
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


class Edition(NamedTuple):
    """The cells in which one edition of some builds differs from their rows."""

    framework: str
    first: Version
    last: Version
    variant: str
    name: str  # one of EDITIONS
    cells: Row

    def is_of(self, build: BuildRow) -> bool:
        same = (self.framework, self.variant) == (build.framework, build.variant)
        return same and between(build.first, self.first, self.last)


def read_edition(row: Row) -> Edition:
    cells = {column: row[column] for column in ("architectures", "libraries", "index_url") if row[column]}
    # Read here as well, so that a mistake is reported with this row's place.
    Architectures.parse(row["architectures"].split())
    _one_of(row["libraries"] or "none", LIBRARIES)
    if "architectures" in cells:
        cells["evidence"] = row["evidence"]
    framework = _one_of(row["framework"], tuple(LISTED_FRAMEWORKS))
    return Edition(framework, *_span(row), row["variant"], _one_of(row["edition"], EDITIONS), cells)


def read_several_gpus(row: Row) -> SeveralGpus:
    versions = [row[column] for column in ("first", "first_cublas", "min_cudnn")]
    for version in versions:
        pair(version)
    return SeveralGpus(_one_of(row["framework"], tuple(LISTED_FRAMEWORKS)), *map(numbers, versions))


def _span(row: Row) -> tuple[Version, Version]:
    first, last = numbers(row["first"]), numbers(row["last"])
    if not first or not last:
        raise ValueError("first and last must both be versions")
    return first, last


def _one_of(word: str, allowed: tuple[str, ...]) -> str:
    if word not in allowed:
        raise ValueError(f"{word!r} is none of {', '.join(allowed)}")
    return word


@functools.cache
def _pythons(cell: str) -> tuple[Pair, ...]:
    """From runs such as "3.7 3.9-3.12"."""
    runs = [(pair(run), pair(run.rpartition("-")[2])) for run in cell.split()]
    return tuple((first[0], minor) for first, last in runs for minor in range(first[1], last[1] + 1))


def _requirements(cell: str) -> dict[str, str]:
    found = {}
    for word in cell.split():
        parts = _REQUIREMENT.fullmatch(word)
        if not parts:
            raise ValueError(f"{word!r} is not a requirement such as numpy<2")
        found[parts[1]] = parts[2]
    return found
