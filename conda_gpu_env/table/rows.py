"""The table's records. parsing.py makes them from the cells of the files' rows."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import Literal, NamedTuple

from ..activation.frameworks import FRAMEWORKS
from ..activation.reading.versions import Version
from .versions import Pair, between, release_numbers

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

# Either nvcc's notation, such as sm_86, or PyTorch's, such as 8.6. The last digit is the minor.
_ARCHITECTURE = re.compile(r"(?P<target>(?:sm|compute)_[0-9]{2,}|[0-9]+\.[0-9])(?P<suffix>[af]?)(?P<ptx>\+PTX)?")


class Architectures(NamedTuple):
    """The compute capabilities that a build has machine code for, and those that it has PTX for."""

    binary: tuple[Pair, ...] = ()
    ptx: tuple[Pair, ...] = ()
    exclusive: tuple[Pair, ...] = ()  # machine code for a target such as sm_90a, which runs on that capability alone

    @property
    def machine_code(self) -> tuple[Pair, ...]:
        """Every capability that it has machine code for, the lowest first."""
        return tuple(sorted({*self.binary, *self.exclusive}))

    @classmethod
    def parse(cls, words: Iterable[str]) -> Architectures:
        """The architectures in words such as "8.6", "9.0+PTX", "sm_86" and "compute_90".

        A PTX target comes with its binary, as it does in these builds. PTX for a target with a suffix, such as 9.0a,
        does not carry over to later generations, so it is not listed.
        """
        binary = set()
        ptx = set()
        for word in words:
            found = _ARCHITECTURE.fullmatch(word)
            if not found:
                raise ValueError(f"{word!r} is not a GPU architecture")
            digits = found["target"].rpartition("_")[2].replace(".", "")
            capability = (int(digits[:-1]), int(digits[-1]))
            binary.add(capability)
            has_ptx = word.startswith("compute") or found["ptx"]
            if has_ptx and not found["suffix"]:
                ptx.add(capability)
        return cls(tuple(sorted(binary)), tuple(sorted(ptx)))


class CudaRelease(NamedTuple):
    """A minor release of CUDA, with the drivers that it needs and the GPUs that it compiles for."""

    version: Pair
    min_driver: str  # on Linux, with minor-version compatibility
    shipped_driver: str  # the first that compiles this release's PTX
    min_driver_windows: str
    shipped_driver_windows: str
    ptxas_targets: tuple[Pair, ...]
    ptx_isa: Version = ()  # the version of the PTX that it writes; empty if it is not known


class PackageFacts(NamedTuple):
    """What is known of a run of a GPU package's releases that their binaries don't show."""

    package: str = ""
    first: Version = ()
    last: Version = ()
    needs: tuple[str, ...] = ()  # sonames that it can't do without, though no binary names them
    optional: tuple[str, ...] = ()  # components that its binaries name, and that it can do without
    exact_cuda: bool = False  # of its binaries for several CUDA versions, it takes only the one for the very release
    ended: str = ""  # a clause that says how the project ended, if it has


class Soname(NamedTuple):
    """The name under which a run of CUDA releases ships one library."""

    library: str
    soname: str
    first_cuda: Pair
    last_cuda: Pair

    def covers(self, cuda: Pair) -> bool:
        """Whether this CUDA ships the library under this name."""
        return self.first_cuda <= cuda <= self.last_cuda


class KnownFault(NamedTuple):
    """A fault in a run of a framework's releases on PyPI."""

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
    """A release of a package that can be installed today."""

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
        """Whether the release is one of this row's."""
        return between(release_numbers(version), self.first, self.last)

    def edition(self, name: str) -> BuildRow:
        """The build as it is on a platform, or on the framework's own index. `name` is one of EDITIONS."""
        return self.editions.get(name, self)

    def confirmed(self) -> BuildRow:
        """The build without its unconfirmed figures. cuDNN's major stays, because the build's age settles it."""
        return self._replace(
            cudnn=self.cudnn[:1] if "cudnn" in self.unconfirmed else self.cudnn,
            architectures=Architectures() if "architectures" in self.unconfirmed else self.architectures,
            requires={} if "requires" in self.unconfirmed else self.requires,
            caps={} if "caps" in self.unconfirmed else self.caps,
            editions={name: edition.confirmed() for name, edition in self.editions.items()},
        )


class Pairing(NamedTuple):
    """The releases of a framework's companions that were built for one of its own."""

    release: tuple[str, Version]  # the framework's key and version
    specifiers: dict[str, str]


class Edition(NamedTuple):
    """The cells in which one edition of some builds differs from their rows."""

    framework: str
    first: Version
    last: Version
    variant: str
    name: str  # one of EDITIONS
    cells: Row

    def is_of(self, build: BuildRow) -> bool:
        """Whether this is an edition of the build."""
        same = (self.framework, self.variant) == (build.framework, build.variant)
        return same and between(build.first, self.first, self.last)
