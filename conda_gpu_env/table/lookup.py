"""The table as a value: every question that the checks and the pins ask of it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TypeVar

from ..activation.frameworks import FRAMEWORKS
from ..activation.reading.versions import Version, numbers
from ..errors import InputError
from . import parsing
from .evidence import amended, is_weak
from .gpu_names import capability_by_name
from .rows import (
    LISTED_FRAMEWORKS,
    BuildRow,
    CudaRelease,
    Edition,
    JaxParts,
    KnownFault,
    Origin,
    PackageFacts,
    Release,
    Row,
    SeveralGpus,
    Soname,
)
from .versions import Pair, at_least, between, pair

PlacedRow = tuple[str, dict[str, str]]  # "file:line", and the cells by column
# The packages that companions.csv has a column for.
COMPANIONS = tuple(name for framework in FRAMEWORKS.values() for name in framework.companions)
_Record = TypeVar("_Record")


class Table:
    """The compatibility table. Each file is parsed when a question first needs it.

    A question that the table can't answer gets None or nothing, never a guess.
    """

    def __init__(self, rows_of: Callable[[str], list[PlacedRow]]) -> None:
        self.rows_of = rows_of
        self._builds: dict[tuple[str, Origin], list[BuildRow]] = {}

    @cached_property
    def confirmed(self) -> Table:
        """This table without its unconfirmed figures: all that an error or an edit may rest on."""
        return _ConfirmedTable(self)

    @property
    def whole(self) -> Table:
        """The table with its unconfirmed figures, which are reason enough to prefer one build to another."""
        return self

    def _read(self, name: str, read: Callable[[Row], _Record]) -> list[_Record]:
        """The record of each row of a file. A bad row raises an InputError that names its file and line."""
        records = []
        for place, row in self.rows_of(name):
            try:
                records.append(read(row))
            except ValueError as error:
                raise InputError(f"{place}: {error}") from None
        return records

    @cached_property
    def cuda_releases(self) -> Mapping[Pair, CudaRelease]:
        """Each release of CUDA by its version, oldest first."""
        return {release.version: release for release in sorted(self._read("cuda", parsing.read_cuda))}

    def cuda(self, version: Pair) -> CudaRelease | None:
        """The release of CUDA that has this version."""
        return self.cuda_releases.get(version)

    def newest_cuda(self, driver: str, windows: bool = False) -> Pair | None:
        """The newest CUDA whose PTX this driver compiles, which is the one that nvidia-smi prints."""
        branch = numbers(driver)[:1]
        newest = None
        for release in self.cuda_releases.values():
            shipped_with = release.shipped_driver_windows if windows else release.shipped_driver
            if numbers(shipped_with)[:1] <= branch:
                newest = release.version
        return newest

    def ptxas_targets(self, cuda: Pair) -> tuple[Pair, ...]:
        """The capabilities that this CUDA compiles for."""
        release = self.cuda(cuda)
        return release.ptxas_targets if release else ()

    def first_cuda_for(self, capability: Pair) -> Pair | None:
        """The oldest CUDA whose ptxas knows the GPU."""
        return next((cuda for cuda in self.cuda_releases if capability in self.ptxas_targets(cuda)), None)

    @cached_property
    def sonames(self) -> list[Soname]:
        """The sonames of CUDA's libraries."""
        return self._read("sonames", parsing.read_soname)

    def soname(self, library: str, cuda: Pair) -> str | None:
        """A library's soname in a CUDA, such as "libcusolver.so.11" for "cusolver" and (11, 2)."""
        named = (row for row in self.sonames if row.library.lower() == library.lower())
        return next((row.soname for row in named if row.covers(cuda)), None)

    def cudas_with(self, soname: str) -> tuple[Pair, ...]:
        """The CUDA versions that have this soname, oldest first."""
        named = [row for row in self.sonames if row.soname == soname]
        return tuple(cuda for cuda in self.cuda_releases if any(row.covers(cuda) for row in named))

    @cached_property
    def cudnn_floors(self) -> list[tuple[Pair, Pair]]:
        """Each cuDNN that dropped GPUs, with the least capability from then on; oldest first."""
        return sorted(self._read("cudnn", lambda row: (pair(row["first_cudnn"]), pair(row["min_capability"]))))

    def cudnn_min_capability(self, cudnn: Version) -> Pair | None:
        """The least capability that this cuDNN serves."""
        return next((floor for first, floor in reversed(self.cudnn_floors) if at_least(cudnn, first)), None)

    def cudnn_cap(self, capability: Pair) -> Pair | None:
        """The first cuDNN that does not serve this GPU."""
        return next((first for first, floor in self.cudnn_floors if capability < floor), None)

    @cached_property
    def gpus(self) -> Mapping[str, Pair]:
        """The capability of each GPU, by its name."""
        return dict(self._read("gpus", lambda row: (row["name"], pair(row["capability"]))))

    def capability(self, gpu_name: str) -> Pair | None:
        """The capability of a GPU, by its name as a person or a driver writes it."""
        return capability_by_name(gpu_name, self.gpus)

    def builds(self, framework: str, origin: Origin = "pypi") -> list[BuildRow]:
        """All of a framework's rows for one origin."""
        if (framework, origin) not in self._builds:
            self._builds[framework, origin] = self._read_builds(framework, origin)
        return self._builds[framework, origin]

    def _read_builds(self, framework: str, origin: Origin) -> list[BuildRow]:
        if framework not in LISTED_FRAMEWORKS:
            return []
        if origin == "pypi":
            return self._read(framework, lambda row: self._read_wheel(row, framework))
        found = self._read("conda-forge", lambda row: parsing.read_build(row, row["framework"], origin))
        return [build for build in found if build.framework == framework]

    def _read_wheel(self, row: Row, framework: str) -> BuildRow:
        """A build on PyPI, with its editions."""
        build = parsing.read_build(row, framework, "pypi")
        editions = {
            edition.name: parsing.read_build(amended(row, edition.cells), framework, "pypi")
            for edition in self._editions
            if edition.is_of(build)
        }
        return build._replace(editions=editions) if editions else build

    @cached_property
    def _editions(self) -> list[Edition]:
        return self._read("editions", parsing.read_edition)

    @cached_property
    def _several_gpus(self) -> list[SeveralGpus]:
        return sorted(self._read("several-gpus", parsing.read_several_gpus), reverse=True)

    def on_several_gpus(self, framework: str, version: str) -> SeveralGpus | None:
        """What more this release asks of cuDNN where it sees several GPUs."""
        ours = (row for row in self._several_gpus if row.framework == framework)
        return next((row for row in ours if at_least(numbers(version), row.first)), None)

    def build(self, framework: str, version: str, cuda: Pair | None = None, origin: Origin = "pypi") -> BuildRow | None:
        """The row for an installed release. With no `cuda`, the build that a plain install gives.

        A `cuda` that no row has exactly gets the nearest row of its major, so (12, 0) will do for "some CUDA 12".
        """
        found = [build for build in self.builds(framework, origin) if build.covers(version)]
        if cuda is None:
            # Builds on the default index sort first, and then those for the oldest CUDA.
            found.sort(key=lambda build: (bool(build.index_url), build.cuda))
        else:
            found = [build for build in found if build.cuda[0] == cuda[0]]
            found.sort(key=lambda build: abs(build.cuda[1] - cuda[1]))
        if not found:
            return None
        return found[0]._replace(
            faults=self.faults(framework, version) if origin == "pypi" else (),
            companions=tuple(self.companions_of(framework, version).items()),
        )

    def is_newer(self, framework: str, version: str) -> bool:
        """Whether the release came after every one that the table knows."""
        return not any(between(numbers(version), (), build.last) for build in self.builds(framework))

    @cached_property
    def _faults(self) -> list[KnownFault]:
        return self._read("faults", parsing.read_fault)

    def faults(self, framework: str, version: str) -> tuple[KnownFault, ...]:
        """The known faults of a release on PyPI. A post-release is there to mend one, and has none."""
        if ".post" in version:
            return ()
        ours = (fault for fault in self._faults if fault.framework == framework)
        return tuple(fault for fault in ours if between(numbers(version), fault.first, fault.last))

    @cached_property
    def _companions(self) -> dict[tuple[str, Version], dict[str, str]]:
        return {pairing.release: pairing.specifiers for pairing in self._read("companions", parsing.read_pairing)}

    def companions_of(self, framework: str, version: str) -> Mapping[str, str]:
        """The companions' releases that go with a release, such as {"torchvision": "==0.22.1"}."""
        if not FRAMEWORKS[framework].companions:
            return {}
        major_minor_patch = (*numbers(version), 0, 0)[:3]
        return self._companions.get((framework, major_minor_patch), {})

    def companions(self, torch_version: str) -> Mapping[str, str]:
        """The released form of `companions_of`, which is for PyTorch alone."""
        return self.companions_of("torch", torch_version)

    @cached_property
    def jax_parts(self) -> Mapping[Version, JaxParts]:
        """Each release of jax, with the oldest jaxlib and plugin that it takes."""
        return dict(self._read("jax-parts", parsing.read_jax_parts))

    @cached_property
    def _package_facts(self) -> list[PackageFacts]:
        return self._read("packages", parsing.read_package_facts)

    def package_facts(self, package: str, version: str) -> PackageFacts:
        """What the table knows of a release of a GPU package that is no framework. Most have no row, and need none."""
        for row in self._package_facts:
            if row.package == package and between(numbers(version), row.first, row.last):
                return row
        return PackageFacts()

    @cached_property
    def _releases(self) -> dict[str, list[Release]]:
        by_package: dict[str, list[Release]] = {}
        for release in self._read("releases", parsing.read_release):
            by_package.setdefault(release.package, []).append(release)
        return by_package

    def releases_of(self, package: str) -> list[Release]:
        """The releases of a package that can be installed today."""
        return self._releases.get(package, [])

    def releases(self, build: BuildRow) -> list[Release]:
        """The releases of this build that can be installed today."""
        return [release for release in self.releases_of(build.listed_as) if build.covers(release.version)]


class _ConfirmedTable(Table):
    """A table without its unconfirmed figures."""

    # A weak row of these files is one figure, so it is left out. A weak build keeps its name and its releases.
    _ONE_FIGURE_TO_A_ROW = (
        *("companions", "cudnn", "faults", "jax-parts"),
        *("neighbours", "packages", "several-gpus", "sonames"),
    )

    def __init__(self, whole: Table) -> None:
        super().__init__(self._confirmed_rows)
        self._whole = whole

    @property
    def whole(self) -> Table:
        return self._whole

    def _confirmed_rows(self, name: str) -> list[PlacedRow]:
        placed = self._whole.rows_of(name)
        if name not in self._ONE_FIGURE_TO_A_ROW:
            return placed
        return [(place, row) for place, row in placed if not is_weak(row)]

    def _read_builds(self, framework: str, origin: Origin) -> list[BuildRow]:
        return [build.confirmed() for build in self._whole.builds(framework, origin)]

    def releases_of(self, package: str) -> list[Release]:
        return self._whole.releases_of(package)
