"""One GPU build under examination."""

from __future__ import annotations

from functools import cached_property

from .. import table as tables
from ..activation.frameworks.build import Build
from ..activation.nvidia.supply import merge, supply
from ..activation.reading.versions import Version, dotted
from ..cures import Cure, InstallHooks, InstallPackages
from ..host.model import Gpu, Host
from ..host.visibility import visible_gpus
from ..observe.snapshot import Snapshot
from ..resolve.libraries import cuda_of
from ..resolve.resolution import Resolution, resolve, version_at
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

    def gpu_label(self, capability: Pair) -> str:
        name, number = self.gpus[capability], f"capability {dotted(capability)}"
        return f"a {name}" if name.endswith(number) else f"{name} ({number})"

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
        if len(self._visible_gpus) < 2:
            return ()
        rule = self.table.confirmed.on_several_gpus(self.build.key, self.build.version)
        cublas = next((load for name, load in self.hooked.loads.items() if name.startswith("libcublas.so.")), None)
        if rule and cublas and cublas.ok and version_at(cublas.path, self.snapshot) >= rule.first_cublas:
            return rule.min_cudnn
        return ()

    @cached_property
    def cudnn_cap(self) -> Version:
        """The first cuDNN that would not serve: for the build, or for the oldest GPU."""
        cap = self.table.confirmed.cudnn_cap(min(self.gpus)) if self.gpus else None
        next_major = (self.cudnn_floor[0] + 1,) if self.cudnn_floor else ()
        return cap if cap and self.cudnn_floor < cap < next_major else next_major

    def install(self, *components: str) -> tuple[Cure, ...]:
        floor = max(self.cudnn_floor, self.cudnn_floor_on_several_gpus)
        limits = f">={dotted(floor)},<{dotted(self.cudnn_cap)}" if self.cudnn_floor else ""
        limits += "".join(
            f",!={dotted(version)}.*" for version in (self.row.refused_cudnn if self.row and limits else ())
        )
        supplies = merge([supply(name, self.build, self.survey, limits) for name in components])
        packages = (InstallPackages("conda" if item.installer == "conda" else "pip", item.specs) for item in supplies)
        return (*packages, *self.hooks)

    @property
    def hooks(self) -> tuple[Cure, ...]:
        return () if self.snapshot.hooks_present else (InstallHooks(),)
