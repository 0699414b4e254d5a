"""What an installed framework was built for, and where it looks."""

from __future__ import annotations

import re
from typing import NamedTuple

from ..nvidia.components import COMPONENTS, parse_library
from ..nvidia.copies import Copy
from ..packages.environment import CondaPackage, Distribution, Environment
from ..reading.versions import Version, cuda_from_tag, numbers


class Xla(NamedTuple):
    """How this build's XLA looks for libdevice and ptxas."""

    always: bool  # ordinary programs compile; otherwise only those that ask to
    path_first: bool  # ptxas on PATH beats the one beside libdevice
    parsers: tuple[str, ...] = ()  # the first of these binaries that exists holds the names of the flags
    own_roots: tuple[str, ...] = ()  # the first of these that exists replaces the flag
    later_roots: tuple[str, ...] = ()  # searched after the system's toolkit
    reads_cuda_root: bool = False
    reads_cuda_home: bool = False


class Build(NamedTuple):
    key: str
    title: str
    version: str
    origin: str  # "conda" or "pypi"
    site: str
    packages: tuple[str, ...]  # its distributions, the main one first
    modules: tuple[str, ...]  # importing one of these needs the libraries
    gpu: bool = False
    cuda: Version = ()
    cudnn: Version = ()  # the major, and the least minor where the files tell it
    needs: tuple[str, ...] = ()  # components that it can't use the GPU without
    may_use: tuple[str, ...] = ()
    binary: str = ""  # the file whose search path finds them
    linked: bool = False  # the binary names them as dependencies; otherwise it opens them as it goes
    finds_wheels: bool = False
    preloads: tuple[str, ...] = ()  # components whose wheels it loads by path, in this order, ahead of any search
    finds_conda_lib: bool = False
    architectures: tuple[str, ...] = ()  # sm_80, compute_90
    xla: Xla | None = None
    front_version: str = ""  # of its pure-Python half, where that is a package of its own: jax beside jaxlib
    other_accelerator: bool = False  # ROCm, TPU or XPU: none of our business
    loads_at_import: bool = False  # without its libraries it can't even be imported, to run on the CPU

    @property
    def label(self) -> str:
        return f"{self.title} {self.version}".strip()

    @property
    def is_plain_numba(self) -> bool:
        """Without numba-cuda, which may be there for the CPU alone."""
        return self.packages == ("numba",)

    def finds(self, copy: Copy) -> bool:
        """Whether it loads this copy with no variable set."""
        if self.cuda and not copy.suits(self.cuda[0]):
            return False
        if copy.origin == "conda":
            return self.origin == "conda" or self.finds_conda_lib
        if copy.origin == "bundled":
            return self.binary.startswith(copy.root + "/")
        return self.finds_wheels and copy.root.startswith(self.site + "/")

    def accepts(self, copy: Copy) -> bool:
        """Whether this copy has the CUDA major, and the soname, that it was built for."""
        if copy.component == "cudnn" and self.cudnn and copy.abi != self.cudnn[0]:
            return False
        return not self.cuda or copy.suits(self.cuda[0])


def first_distribution(environment: Environment, site: str, *names: str) -> Distribution | None:
    found = (environment.distributions.get(name) for name in names)
    return next((item for item in found if item and item.site == site), None)


def conda_owner(environment: Environment, distribution: Distribution | None, *names: str) -> CondaPackage | None:
    """The conda package behind a distribution, unless pip has since replaced its files or hidden them."""
    package = next((environment.conda_packages[name] for name in names if name in environment.conda_packages), None)
    if not package or not distribution or distribution.installed_by_conda():
        return package
    by_pip = distribution.path.endswith(".dist-info") and distribution.record()
    inside = distribution.site.startswith(environment.conda_prefix + "/")
    return package if inside and not by_pip and numbers(distribution.version) == numbers(package.version) else None


def conda_needs(package: CondaPackage | None) -> tuple[Version, Version]:
    """The CUDA and cuDNN of a conda build, from its build string and dependencies."""
    if not package or "cpu" in package.build:
        return (), ()
    depends = package.depends()
    stated = next((depends[name] for name in ("cudatoolkit", "cuda-version", "pytorch-cuda") if name in depends), "")
    cudnn = depends.get("cudnn") or depends.get("libcudnn", "")
    return cuda_from_tag(package.build) or _floor(stated), _floor(cudnn)


def _floor(specifier: str) -> Version:
    found = re.search(r"(?:^|[>=~]=? ?)(\d[\d.]*)", re.sub(r"(<|!)=?[^,]*", "", specifier))
    return numbers(found[1])[:2] if found else ()


def cudnn_floor(distribution: Distribution | None) -> Version:
    """The oldest cuDNN that a distribution's requirements allow."""
    wanted = distribution.requirements() if distribution else []
    return next((_floor(item.specifier) for item in wanted if re.fullmatch(r"nvidia-cudnn-cu\d+", item.name)), ())


def linked_needs(sonames: tuple[str, ...]) -> tuple[tuple[str, ...], Version, Version]:
    """The components, CUDA version and cuDNN major that a binary's dependencies imply."""
    libraries = [library for library in map(parse_library, sonames) if library and library.component]
    tellers = [library for library in libraries if COMPONENTS[library.component].numbered_as_cuda and library.version]
    cuda = max((library.version for library in tellers if library.component != "nvrtc"), default=())
    cudnn = next((library.version[:1] for library in libraries if library.component == "cudnn"), ())
    components = tuple(dict.fromkeys(library.component for library in libraries))
    return components, cuda[:1] if cuda >= (11,) else cuda, cudnn
