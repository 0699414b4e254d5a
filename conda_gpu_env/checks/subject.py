"""One framework's build, with all that its checks ask about it."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

from .. import table as tables
from ..activation.frameworks import FRAMEWORKS
from ..activation.frameworks.build import Build
from ..activation.nvidia.components import parse_library
from ..activation.nvidia.copy import Copy
from ..activation.nvidia.supply import merge, supply
from ..activation.reading.versions import Version, dotted
from ..cures import Cure, InstallPackages
from ..host.model import Gpu, Host
from ..host.visibility import visible_gpus
from ..observe.snapshot import Snapshot
from ..resolve.libraries import cuda_of
from ..resolve.loader import Load
from ..resolve.resolution import Resolution, resolve, version_at
from ..rules.build import GpuBuild
from ..rules.cudnn import cudnn_specifier, first_cudnn_without_gpus, floor_on_several_gpus
from ..rules.machine import Machine, machine_of
from ..table import Architectures
from ..table.fit import is_jetson
from ..table.platforms import this_platform
from ..table.rows import Origin
from ..table.versions import Pair


class _Kernels(NamedTuple):
    """The architectures that a build has code for, and whether an error may rest on them."""

    architectures: Architectures
    confirmed: bool


class Subject:
    """The build that is being checked, in its environment and on its host. Each answer is worked out once.

    `now` is what the build would load as things are, and `hooked` is what it would load with the hooks at work. A
    fault that is gone in `hooked` is cured by the hooks, and one that stays needs a package.
    """

    def __init__(self, build: Build, snapshot: Snapshot, host: Host, table: tables.Table) -> None:
        self.build = build
        self.snapshot = snapshot
        self.host = host
        self.table = table
        self.framework = FRAMEWORKS[build.key]
        self.survey = snapshot.survey
        self.origin: Origin = "conda" if build.origin == "conda" else "pypi"

    @cached_property
    def cuda(self) -> Pair | None:
        """The CUDA release that the build is for, if anything tells it."""
        return cuda_of(self.build, self.snapshot, self.table)

    @property
    def cuda_label(self) -> str:
        """How messages name the CUDA that the build's own files state, such as "CUDA 12.4"."""
        return f"CUDA {dotted(self.build.cuda)}" if self.build.cuda else "CUDA"

    @cached_property
    def whole_row(self) -> tables.BuildRow | None:
        """The build's row in the table, with its unconfirmed figures. Those may only warn."""
        if not self.framework.in_table:
            return None
        cuda = self.cuda if self.build.gpu else None
        row = self.table.build(self.build.key, self.build.version, cuda, self.origin)
        if row is None:
            return None
        return row.edition(this_platform())._replace(faults=row.faults, companions=row.companions)

    @cached_property
    def row(self) -> tables.BuildRow | None:
        """What is confirmed of the build's row."""
        return self.whole_row.confirmed() if self.whole_row else None

    @cached_property
    def now(self) -> Resolution:
        """The files that the build would pick as things are."""
        return resolve(self.build, self.snapshot, self.table, self.snapshot.variables)

    @cached_property
    def hooked(self) -> Resolution:
        """The files that the build would pick with the hooks at work."""
        if self.snapshot.hooks_act:
            return self.now
        return resolve(self.build, self.snapshot, self.table, self.snapshot.hooked)

    def loaded_with_hooks(self, stem: str) -> Load | None:
        """The library with this stem, such as "cudnn", if the build asks for it and it loads with the hooks at work."""
        for name, load in self.hooked.loads.items():
            library = parse_library(name)
            if library and library.stem == stem and library.version:
                return load if load.ok else None
        return None

    def copies_of(self, *components: str) -> list[Copy]:
        """The environment's copies of these components, whether or not they fit the build."""
        return [copy for copy in self.survey.copies if copy.component in components]

    @cached_property
    def _visible_gpus(self) -> tuple[Gpu, ...]:
        """The GPUs that the build would see. This shell's variables hide none on a host that was only described."""
        variables = {} if self.host.declared else self.snapshot.variables
        return tuple(visible_gpus(self.host, variables))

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
            architectures=self._kernels.architectures,
            cudnn=self.cudnn_floor,
            refused_cudnn=self.row.refused_cudnn if self.row else (),
        )

    @property
    def architectures_are_confirmed(self) -> bool:
        """Whether an error may rest on the architectures of `gpu_build`."""
        return self._kernels.confirmed

    @cached_property
    def _kernels(self) -> _Kernels:
        """What the build has kernels for. Its own files outrank its row."""
        row = self.whole_row
        try:
            own = Architectures.parse(self.build.architectures)
        except ValueError:
            own = Architectures()
        if row is None:
            return _Kernels(own, confirmed=True)
        listed = row.architectures
        confirmed = "architectures" not in row.unconfirmed
        if not own.binary:
            # Jetsons mostly run builds that NVIDIA made for them, under the same names and versions as the row's.
            return _Kernels(listed, confirmed=confirmed and not any(map(is_jetson, self.gpus)))
        # TensorFlow's files state what its compiler was asked for. Some releases then wrote PTX that serves no later
        # GPU, and only the row knows that.
        if self.build.key == "tensorflow" and not listed.ptx and own.ptx == listed.binary[-1:]:
            return _Kernels(own._replace(ptx=()), confirmed=confirmed)
        return _Kernels(own, confirmed=True)

    @property
    def ask_pins(self) -> str:
        """The remedy where another release is needed. `pins` knows only the frameworks that the table has."""
        if not self.framework.in_table:
            return f"Install releases of {self.build.title} and of CUDA that serve this host."
        return f"Run: {self.snapshot.target.command(f'pins {self.build.key}')}     (says which releases fit this host)"

    @cached_property
    def cudnn_floor(self) -> Version:
        """The oldest cuDNN that the build takes. Where its files give only the major, the table may add the minor."""
        own = self.build.cudnn
        if len(own) == 1 and self.row and self.row.cudnn[:1] == own:
            return self.row.cudnn[:2]
        return own

    @cached_property
    def cudnn_floor_on_several_gpus(self) -> Version:
        """The higher floor that a release has where it sees several GPUs beside a recent cuBLAS; else nothing."""
        build = self.build
        return floor_on_several_gpus(
            self.table.confirmed, build.key, build.version, self.machine, self._has_cublas_from
        )

    def _has_cublas_from(self, first: Version) -> bool:
        cublas = self.loaded_with_hooks("cublas")
        return cublas is not None and version_at(cublas.path, self.snapshot) >= first

    @cached_property
    def cudnn_cap(self) -> Version:
        """The first cuDNN that would not serve: for the build, or for the oldest GPU."""
        if not self.cudnn_floor:
            return ()
        next_major = (self.cudnn_floor[0] + 1,)
        drops_a_gpu = first_cudnn_without_gpus(self.table.confirmed, self.machine)
        if drops_a_gpu and self.cudnn_floor < drops_a_gpu < next_major:
            return drops_a_gpu
        return next_major

    @property
    def cudnn_limits(self) -> str:
        """The releases of cuDNN that serve the build here, as a range. It is empty if the build needs no cuDNN."""
        if not self.cudnn_floor:
            return ""
        floor = max(self.cudnn_floor, self.cudnn_floor_on_several_gpus)
        return cudnn_specifier(floor, self.gpu_build.refused_cudnn, self.cudnn_cap)

    def install(self, *components: str) -> tuple[Cure, ...]:
        """The cures that install these components of CUDA in versions that fit the build, and the hooks with them."""
        supplies = merge([supply(name, self.build, self.survey, self.cudnn_limits) for name in components])
        packages = (InstallPackages("conda" if item.installer == "conda" else "pip", item.specs) for item in supplies)
        return (*packages, *self.hooks)

    @property
    def hooks(self) -> tuple[Cure, ...]:
        """The cure that installs the hooks, unless they are there."""
        return self.snapshot.hooks_cure
