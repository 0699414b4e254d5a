"""The record of an installed framework's build, and the helpers with which each framework's `read` fills it in."""

from __future__ import annotations

import re
from typing import NamedTuple

from ..nvidia.components import COMPONENTS, parse_library
from ..nvidia.copy import Copy
from ..packages.environment import CondaPackage, Distribution, Environment
from ..reading.files import is_within
from ..reading.versions import Version, cuda_from_tag, numbers

# The dependencies by which a conda package states its CUDA. The first that it has counts.
_CUDA_DEPENDENCIES = ("cudatoolkit", "cuda-version", "pytorch-cuda")


class Xla(NamedTuple):
    """How a build's XLA compiler looks for libdevice and ptxas. A root is a folder laid out like a CUDA toolkit."""

    always: bool  # ordinary programs compile; otherwise only those that ask to
    path_first: bool  # a ptxas on PATH beats the one beside libdevice
    parsers: tuple[str, ...] = ()  # the first of these binaries that exists holds the names that XLA_FLAGS may have
    own_roots: tuple[str, ...] = ()  # the first of these that exists replaces the root that XLA_FLAGS names
    later_roots: tuple[str, ...] = ()  # these are searched after the system's toolkit
    reads_cuda_root: bool = False  # it takes a root from the variable CUDA_ROOT
    reads_cuda_home: bool = False  # it takes a root from the variable CUDA_HOME


class Build(NamedTuple):
    """An installed framework: what it was built for, which of NVIDIA's components it needs, and where it looks.

    A component is named by its key in nvidia/components.py, such as "cublas".
    """

    # These are known of every build. `Framework.cpu_build` fills them in.
    key: str
    title: str
    version: str
    origin: str  # "conda" or "pypi"
    site: str  # the site-packages folder that it is in
    packages: tuple[str, ...]  # its distributions, the main one first
    modules: tuple[str, ...]  # importing one of these needs the libraries

    # The framework's `read` adds the rest.
    gpu: bool = False  # it was built for CUDA
    cuda: Version = ()  # the major, and the minor where the files tell it
    cudnn: Version = ()  # the major, and the least minor where the files tell it
    needs: tuple[str, ...] = ()  # components that it can't use the GPU without
    may_use: tuple[str, ...] = ()  # components that only some programs make it load
    binary: str = ""  # the file whose search path finds the components
    linked: bool = False  # the binary names them as dependencies; otherwise it opens them as it goes
    finds_wheels: bool = False  # it finds NVIDIA's wheels in its own site folder, with no variable set
    preloads: tuple[str, ...] = ()  # components whose wheels it loads by path, in this order, ahead of any search
    finds_conda_lib: bool = False  # it finds the libraries in conda's lib/, even if it came from PyPI
    architectures: tuple[str, ...] = ()  # the GPUs that it has code for, as in sm_80 and compute_90
    xla: Xla | None = None
    front_version: str = ""  # the version of its Python half, if that is a package of its own, as jax is beside jaxlib
    other_accelerator: bool = False  # it was built for ROCm, TPU or XPU, and so is not judged
    loads_at_import: bool = False  # without its libraries it can't even be imported, to run on the CPU

    @property
    def label(self) -> str:
        """Its name in a report, such as "TensorFlow 2.11.1"."""
        return f"{self.title} {self.version}".strip()

    @property
    def is_plain_numba(self) -> bool:
        """Whether this is Numba without numba-cuda, which may be there for the CPU alone."""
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


class CondaNeeds(NamedTuple):
    """The least CUDA and cuDNN that a conda package asks for. Each is empty if it asks for none."""

    cuda: Version = ()
    cudnn: Version = ()


class LinkedNeeds(NamedTuple):
    """What the names of a binary's dependencies tell. A version is empty if no name tells it."""

    components: tuple[str, ...]
    cuda: Version
    cudnn: Version  # only the major


def first_distribution(environment: Environment, site: str, *names: str) -> Distribution | None:
    """The first of the named distributions that is installed in this site folder."""
    for name in names:
        distribution = environment.distributions.get(name)
        if distribution and distribution.site == site:
            return distribution
    return None


def conda_owner(environment: Environment, distribution: Distribution | None, *names: str) -> CondaPackage | None:
    """The first of the named conda packages that is installed, unless pip has replaced or hidden its files."""
    installed = [environment.conda_packages[name] for name in names if name in environment.conda_packages]
    if not installed:
        return None
    package = installed[0]
    if not distribution or distribution.installed_by_conda():
        return package

    # Some conda packages don't name conda as their installer, so look for signs that these files are another's.
    written_by_pip = distribution.path.endswith(".dist-info") and bool(distribution.record())
    is_outside = not is_within(distribution.site, environment.conda_prefix)
    is_another_release = numbers(distribution.version) != numbers(package.version)
    if written_by_pip or is_outside or is_another_release:
        return None
    return package


def installed_version(distribution: Distribution | None, package: CondaPackage | None) -> str:
    """The version in the distribution's record, else in conda's. It is empty if there is neither."""
    if distribution:
        return distribution.version
    return package.version if package else ""


def conda_needs(package: CondaPackage | None) -> CondaNeeds:
    """The CUDA and cuDNN of a conda build, from its build string and dependencies."""
    if not package or "cpu" in package.build:
        return CondaNeeds()
    depends = package.depends()
    cuda_specifier = next((depends[name] for name in _CUDA_DEPENDENCIES if name in depends), "")
    cudnn_specifier = depends.get("cudnn") or depends.get("libcudnn", "")
    return CondaNeeds(cuda=cuda_from_tag(package.build) or _floor(cuda_specifier), cudnn=_floor(cudnn_specifier))


def cudnn_floor(distribution: Distribution | None) -> Version:
    """The oldest cuDNN that a distribution's requirements allow. It is empty if they don't name cuDNN's wheel."""
    if not distribution:
        return ()
    for requirement in distribution.requirements():
        if re.fullmatch(r"nvidia-cudnn-cu\d+", requirement.name):
            return _floor(requirement.specifier)
    return ()


def least_cudnn(major: Version, floor: Version) -> Version:
    """The oldest cuDNN that serves a build, given the major that its files name and the floor in its metadata.

    The floor says more, but the files are believed where the two disagree.
    """
    if major and floor[:1] != major:
        return major
    return floor


def linked_needs(sonames: tuple[str, ...]) -> LinkedNeeds:
    """The components, CUDA version and cuDNN major that a binary's dependencies imply."""
    libraries = [library for library in map(parse_library, sonames) if library and library.component]
    cuda: Version = ()
    for library in libraries:
        # NVRTC is left out because its soname is libnvrtc.so.11.2 in every later CUDA 11.
        if COMPONENTS[library.component].numbered_as_cuda and library.component != "nvrtc":
            cuda = max(cuda, library.version)
    if cuda >= (11,):  # From CUDA 11 on, a soname tells only the major.
        cuda = cuda[:1]
    return LinkedNeeds(
        components=tuple(dict.fromkeys(library.component for library in libraries)),
        cuda=cuda,
        cudnn=next((library.version[:1] for library in libraries if library.component == "cudnn"), ()),
    )


def _floor(specifier: str) -> Version:
    """The major and minor of the oldest version that a specifier allows: (9, 2) for ">=9.2.1,<10"."""
    without_caps = re.sub(r"(<|!)=?[^,]*", "", specifier)
    found = re.search(r"(?:^|[>=~]=? ?)(\d[\d.]*)", without_caps)
    return numbers(found[1])[:2] if found else ()
