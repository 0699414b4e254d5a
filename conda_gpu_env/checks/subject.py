"""One GPU build under examination."""

from __future__ import annotations

from functools import cached_property

from .. import table as tables
from ..activation.frameworks.build import Build
from ..activation.nvidia.supply import merge, supply
from ..activation.reading.versions import Version
from ..cures import Cure, InstallHooks, InstallPackages
from ..host.model import Gpu, Host
from ..host.visibility import visible_gpus
from ..observe.snapshot import Snapshot
from ..resolve.libraries import cuda_of
from ..resolve.resolution import Resolution, resolve, version_at
from ..rules.build import GpuBuild
from ..rules.cudnn import cudnn_specifier, first_cudnn_without_gpus, floor_on_several_gpus
from ..rules.machine import Machine, machine_of
from ..table import Architectures
from ..table.fit import is_jetson
from ..table.platforms import this_platform
from ..table.rows import Origin
from ..table.versions import Pair


class Subject:
    def __init__(self, build: Build, snapshot: Snapshot, host: Host, table: tables.Table) -> None:
        self.build, self.snapshot, self.host, self.table = build, snapshot, host, table
        self.survey = snapshot.survey
        self.origin: Origin = "conda" if build.origin == "conda" else "pypi"

    @cached_property
    def cuda(self) -> Pair | None:
        return cuda_of(self.build, self.snapshot, self.table)

    @cached_property
    def whole_row(self) -> tables.BuildRow | None:
        """The build's row in the table, with its unconfirmed figures. Those may only warn."""
        if self.build.key not in tables.LISTED_FRAMEWORKS:
            return None
        cuda = self.cuda if self.build.gpu else None
        row = self.table.build(self.build.key, self.build.version, cuda, self.origin)
        return row and row.edition(this_platform())._replace(faults=row.faults, companions=row.companions)

    @cached_property
    def row(self) -> tables.BuildRow | None:
        """What is confirmed of the build's row."""
        return self.whole_row and self.whole_row.confirmed()

    @cached_property
    def now(self) -> Resolution:
        return resolve(self.build, self.snapshot, self.table, self.snapshot.variables)

    @cached_property
    def hooked(self) -> Resolution:
        """What it would pick with the hooks at work."""
        return (
            self.now
            if self.snapshot.hooks_act
            else resolve(self.build, self.snapshot, self.table, self.snapshot.hooked)
        )

    @cached_property
    def _visible_gpus(self) -> tuple[Gpu, ...]:
        return tuple(visible_gpus(self.host, {} if self.host.declared else self.snapshot.variables))

    @cached_property
    def gpus(self) -> dict[Pair, str]:
        """A name for each capability among the GPUs that it would see."""
        return {gpu.capability: gpu.name for gpu in self._visible_gpus if gpu.capability}

    @cached_property
    def machine(self) -> Machine:
        """The host as the rules see it, with the GPUs that the build would see."""
        return machine_of(self.table, self.host._replace(gpus=self._visible_gpus))

    def gpu_label(self, capability: Pair) -> str:
        """How messages name the GPUs of this capability."""
        return next(name for name, its_capability in self.machine.gpus if its_capability == capability)

    @cached_property
    def gpu_build(self) -> GpuBuild:
        """The build as the rules see it. Its CUDA is (0, 0) if nothing tells it."""
        return GpuBuild(
            framework=self.build.key,
            version=self.build.version,
            label=self.build.label,
            cuda=self.cuda or (0, 0),
            architectures=self._architectures[0],
            cudnn=self.cudnn_floor,
            refused_cudnn=self.row.refused_cudnn if self.row else (),
        )

    @property
    def architectures_are_confirmed(self) -> bool:
        """Whether an error may rest on the architectures of `gpu_build`."""
        return self._architectures[1]

    @cached_property
    def _architectures(self) -> tuple[Architectures, bool]:
        """What the build has kernels for, and whether that is confirmed. Its own files outrank its row."""
        row = self.whole_row
        try:
            own = Architectures.parse(self.build.architectures)
        except ValueError:
            own = Architectures()
        if row is None:
            return own, True
        listed = row.architectures
        confirmed = "architectures" not in row.unconfirmed
        if not own.binary:
            # Jetsons mostly run builds that NVIDIA made for them, under the same names and versions as the row's.
            return listed, confirmed and not any(map(is_jetson, self.gpus))
        # TensorFlow's files state what its compiler was asked for. Some releases then wrote PTX that serves no later
        # GPU, and only the row knows that.
        if self.build.key == "tensorflow" and not listed.ptx and own.ptx == listed.binary[-1:]:
            return own._replace(ptx=()), confirmed
        return own, True

    @property
    def ask_pins(self) -> str:
        """The remedy where another release is needed. `pins` knows only the frameworks that the table has."""
        if self.build.key not in tables.LISTED_FRAMEWORKS:
            return f"Install releases of {self.build.title} and of CUDA that serve this host."
        return f"Run: {self.snapshot.target.command(f'pins {self.build.key}')}     (says which releases fit this host)"

    @cached_property
    def cudnn_floor(self) -> Version:
        """The files give the major; the table may know a higher minor than they do."""
        own, listed = self.build.cudnn, self.row.cudnn[:2] if self.row else ()
        return listed if len(own) == 1 and listed[:1] == own else own

    @cached_property
    def cudnn_floor_on_several_gpus(self) -> Version:
        """The higher floor that a release has where it sees several GPUs beside a recent cuBLAS; else nothing."""
        build = self.build
        return floor_on_several_gpus(
            self.table.confirmed, build.key, build.version, self.machine, self._has_cublas_from
        )

    def _has_cublas_from(self, first: Version) -> bool:
        cublas = next((load for name, load in self.hooked.loads.items() if name.startswith("libcublas.so.")), None)
        return cublas is not None and cublas.ok and version_at(cublas.path, self.snapshot) >= first

    @cached_property
    def cudnn_cap(self) -> Version:
        """The first cuDNN that would not serve: for the build, or for the oldest GPU."""
        cap = first_cudnn_without_gpus(self.table.confirmed, self.machine)
        next_major = (self.cudnn_floor[0] + 1,) if self.cudnn_floor else ()
        return cap if cap and self.cudnn_floor < cap < next_major else next_major

    def install(self, *components: str) -> tuple[Cure, ...]:
        limits = ""
        if self.cudnn_floor:
            floor = max(self.cudnn_floor, self.cudnn_floor_on_several_gpus)
            limits = cudnn_specifier(floor, self.gpu_build.refused_cudnn, self.cudnn_cap)
        supplies = merge([supply(name, self.build, self.survey, limits) for name in components])
        packages = (InstallPackages("conda" if item.installer == "conda" else "pip", item.specs) for item in supplies)
        return (*packages, *self.hooks)

    @property
    def hooks(self) -> tuple[Cure, ...]:
        return () if self.snapshot.hooks_present else (InstallHooks(),)
