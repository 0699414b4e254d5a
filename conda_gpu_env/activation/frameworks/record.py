"""The record that describes a framework. Every list of frameworks in the project derives from these records."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from types import MappingProxyType
from typing import NamedTuple

from ..packages.environment import CondaPackage, Distribution, Environment
from ..reading.versions import Version, numbers
from .build import Build, conda_owner

# In a package's name, this stands for a CUDA version: 12, 12x or 102. Apart from it, names are exact.
CUDA_TAG = "<cuda>"


class Framework(NamedTuple):
    """What is true of every release of a framework. The table has what differs between releases."""

    key: str  # its name on the command line, in JSON and in the table
    title: str
    precedence: int  # the lowest gets its newest release first when `pins` must choose
    read: Callable[[Environment], Build | None]  # describes the installed build, if there is one
    modules: tuple[str, ...]  # importing one of these needs NVIDIA's libraries

    # Its packages.
    pip_names: tuple[str, ...]  # the main one first
    conda_names: tuple[str, ...] = ()  # the one to ask for, then the one that holds the code if that is another
    conda_switches: tuple[str, ...] = ()  # empty packages that choose a build, such as pytorch-gpu
    plugins: tuple[str, ...] = ()  # packages that add the GPU code to it, and must match its release
    related: tuple[str, ...] = ()  # its other packages, which move with it but which the table does not describe
    front_end: str = ""  # the package that users import, if the table's versions are those of the main one
    own_index: str = ""  # with a variant appended, the index of wheels that have that local tag, as in 2.5.1+cu118
    aliases: tuple[str, ...] = ()  # other words that people type for it
    cpu_twins: Mapping[str, str] = MappingProxyType({})  # a CPU-only wheel, and the GPU wheel with the same files
    # Each of these is built for one release of the framework, and gives this error beside another.
    companions: Mapping[str, str] = MappingProxyType({})
    released_with: tuple[str, ...] = ()  # packages whose version follows its own
    depends_on: tuple[str, ...] = ()  # packages that its wheels limit, in ways that change between releases
    # Finds its installed packages, if each CUDA has its own.
    variants: Callable[[Environment], list[Distribution]] | None = None

    # How it uses CUDA.
    bundle_folders: tuple[str, ...] = ()  # folders under site-packages in which its wheels hold NVIDIA's libraries
    windows_binary: str = ""  # under site-packages, the DLL that imports NVIDIA's, if it has one on Windows
    reading_order: int = 100  # of installed builds, the lowest is listed first and wins a tie over the view
    in_table: bool = True  # data/table has a file of its releases, named for its key
    uses_xla: bool = False  # it compiles with XLA, which needs libdevice and ptxas
    always_compiles_from: Version = ()  # earlier releases use XLA only for the functions that ask for it
    uses_nvrtc: bool = False  # it compiles all its kernels at run time with NVRTC
    builds_extensions: bool = False  # it compiles users' code with $CUDA_HOME/bin/nvcc
    keeps_its_wheels: bool = False  # it can't be installed without NVIDIA's wheels, even beside another framework's
    conda_build_names_cuda: bool = True  # conda-forge's build strings hold the CUDA version, as in cuda126_py312
    needs_curand: bool = True  # it needs cuRAND's wheel added, where it uses another framework's NVIDIA wheels
    extra_conda_libraries: tuple[str, ...] = ()  # what its wheel needs from conda-forge besides the usual libraries
    watched_modules: tuple[str, ...] = ()  # submodules before whose import the start-up hook has more to do

    def is_named(self, package: str) -> bool:
        """Whether a line with this package's name asks for the framework, or for one of its parts."""
        return _is_among(package, (*self.pip_names, *self.conda_names, *self.conda_switches, *self.plugins))

    def owns(self, package: str) -> bool:
        """Whether the package moves with the framework. One that is merely named after it is the user's own."""
        return self.is_named(package) or _is_among(package, self.related)

    def is_plugin(self, package: str) -> bool:
        """Whether the package is one of its plugins."""
        return _is_among(package, self.plugins)

    def always_compiles(self, version: str) -> bool:
        """Whether ordinary programs on this release compile with XLA."""
        return self.uses_xla and numbers(version) >= self.always_compiles_from

    def conda_package(self, environment: Environment, distribution: Distribution | None) -> CondaPackage | None:
        """The conda package that holds the installed framework's code, or None if pip's is what Python imports."""
        return conda_owner(environment, distribution, *reversed(self.conda_names))

    def cpu_build(self, version: str, site: str, packages: tuple[str, ...], by_conda: bool) -> Build:
        """An installed build of which nothing is known yet. `read` adds what it learns of the GPU code."""
        return Build(
            key=self.key,
            title=self.title,
            version=version,
            origin="conda" if by_conda else "pypi",
            site=site,
            packages=packages,
            modules=self.modules,
        )


def _is_among(package: str, names: Iterable[str]) -> bool:
    if "cuda" in package:
        package = re.sub(r"(?<=cuda)\d+x?", CUDA_TAG, package)
    return package in names
