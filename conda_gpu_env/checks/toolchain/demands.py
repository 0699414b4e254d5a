"""What an environment's framework asks of a toolchain. PyTorch states nearly all of it in its own files."""

from __future__ import annotations

import re
from typing import NamedTuple

from ...activation.frameworks import FRAMEWORKS
from ...activation.frameworks.build import Build
from ...activation.reading.versions import Version, dotted
from ...observe.snapshot import Snapshot
from ...rules.toolchain import Limit
from ...table.versions import Pair, pair
from .headers import outside_includes, stated_limits


class Part(NamedTuple):
    """A piece of the toolkit that is packaged apart from nvcc."""

    headers: str  # a pattern for the names of its headers
    conda: str
    extra: str  # the extra of the wheel cuda-toolkit that brings it; empty if none does


# Any other header of CUDA's comes with nvcc.
PARTS = (
    Part(r"cublas\w*\.h", "libcublas-dev", "cublas"),
    Part(r"cusparse(_v2)?\.h", "libcusparse-dev", "cusparse"),
    Part(r"cusolver\w*\.h", "libcusolver-dev", "cusolver"),
    Part(r"cufft\w*\.h", "libcufft-dev", "cufft"),
    Part(r"curand\w*\.h", "libcurand-dev", "curand"),
    Part(r"cupti\w*\.h", "cuda-cupti-dev", "cupti"),
    Part(r"nvrtc\.h", "cuda-nvrtc-dev", "nvrtc"),
    Part(r"nvml\.h", "cuda-nvml-dev", "nvml"),
    Part(r"cuda_profiler_api\.h", "cuda-profiler-api", "profiler"),
)
# nvcc includes the first two in every file, and CUDA's own headers and most kernels include Thrust and CUB.
_BASIC_HEADERS = ("cuda_runtime.h", "crt/host_config.h", "thrust/complex.h", "cub/cub.cuh")
# The configuration of jaxlib's build looks for these (find_cuda_config.py and cuda_configure.bzl, in XLA).
JAX_HEADERS = ("cublas_v2.h", "cusparse.h", "cusolverDn.h", "cufft.h", "curand.h", "cupti.h", "nvml.h")
# Nearly every extension includes these. CUDA's headers are reached only through the folders that they are in.
_TORCH_ENTRIES = ("ATen/cuda/CUDAContext.h", "c10/cuda/CUDAGuard.h")
_TORCH_CUDA_FOLDERS = ("ATen/cuda/", "c10/cuda/")
_TORCH_HEADERS_WITH_LIMITS = ("c10/util/C++17.h", "ATen/ATen.h", "torch/csrc/api/include/torch/all.h")
_TORCH_BUILDER = "utils/cpp_extension.py"


class Demands(NamedTuple):
    """What a toolchain must have. A version is empty where nothing in the environment asks for one."""

    build: Build | None  # the framework that is built for
    cuda: Version
    headers: tuple[str, ...] = _BASIC_HEADERS
    limits: tuple[Limit, ...] = ()
    targets: tuple[Pair, ...] = ()  # the only capabilities that the framework's builder takes, if it has a list
    builder: str = ""  # the text of PyTorch's builder
    builder_path: str = ""

    @property
    def owner(self) -> str:
        """Who makes the demands, for messages."""
        return self.build.label if self.build else "the environment"

    @property
    def is_for_extensions(self) -> bool:
        """Whether the framework builds Python extensions, with ninja and setuptools."""
        return bool(self.build and FRAMEWORKS[self.build.key].builds_extensions)

    def limits_beside(self, nvcc: Version) -> list[Limit]:
        """The framework's limits on the compiler, with those that its builder has for this release of nvcc."""
        limits = list(self.limits)
        owner = f"{self.owner} with nvcc {dotted(nvcc)}"
        for family in ("gcc", "clang"):
            table = self.builder.partition(f"\nCUDA_{family.upper()}_VERSIONS")[2].partition("}")[0]
            # A row is like '12.4': ((6, 0, 0), (14, 0)), and its second version is the first that is refused.
            row = re.search(rf"""["']{re.escape(dotted(nvcc))}["']: *\(.*\((\d+), *0\)\)""", table)
            if row:
                limits.append(Limit(family, int(row[1]) - 1, is_floor=False, owner=owner, source=self.builder_path))
        return limits


def part_with(header: str) -> Part | None:
    """The part that has this header, or None if it comes with nvcc."""
    return next((part for part in PARTS if re.fullmatch(part.headers, header)), None)


def read_demands(snapshot: Snapshot) -> Demands:
    """The demands of the framework that builds extensions, or else of the one that the view is for."""
    survey = snapshot.survey
    builds = [build for build in survey.builds if build.cuda]
    for build in builds:
        if FRAMEWORKS[build.key].builds_extensions:
            return _torch_demands(build, snapshot)
    leading = next((build for build in builds if build.cuda == survey.selection.cuda), None)
    if leading and leading.key == "jax":
        return Demands(leading, leading.cuda, headers=(*_BASIC_HEADERS, *JAX_HEADERS))
    return Demands(leading, survey.selection.cuda)


def _torch_demands(build: Build, snapshot: Snapshot) -> Demands:
    disk = snapshot.disk
    include = f"{build.site}/torch/include"
    if build.origin == "conda" and not disk.exists(f"{include}/ATen"):  # conda-forge's libtorch has the headers.
        include = f"{snapshot.survey.environment.conda_prefix}/include"
    included = outside_includes(
        _TORCH_ENTRIES,
        read=lambda name: disk.text(f"{include}/{name}"),
        is_followed=lambda name: name.startswith(_TORCH_CUDA_FOLDERS),
    )
    of_cuda = [name for name in included if part_with(name) or re.fullmatch(r"cuda\w*\.h", name)]
    limits: list[Limit] = []
    for name in _TORCH_HEADERS_WITH_LIMITS:
        limits += stated_limits(disk.text(f"{include}/{name}"), owner=build.label, source=f"{include}/{name}")
    builder_path = f"{build.site}/torch/{_TORCH_BUILDER}"
    builder = disk.text(builder_path)
    return Demands(
        build,
        build.cuda,
        headers=tuple(dict.fromkeys([*_BASIC_HEADERS, *of_cuda])),
        limits=tuple(limits),
        targets=_builders_targets(builder),
        builder=builder,
        builder_path=builder_path,
    )


def _builders_targets(builder: str) -> tuple[Pair, ...]:
    """The capabilities that PyTorch's builder allows in TORCH_CUDA_ARCH_LIST."""
    listed = builder.partition("supported_arches = [")[2].partition("]")[0]
    return tuple(map(pair, re.findall(r"""["'](\d+\.\d)["']""", listed)))
