"""One GPU package, with all that its checks ask about it."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from functools import cached_property

from ...activation.frameworks import FRAMEWORKS
from ...activation.frameworks.build import Build, linked_needs
from ...activation.nvidia.components import COMPONENTS, component_of
from ...activation.packages.contents import without_hash
from ...activation.reading.versions import Version, cuda_from_tag, numbers
from ...binaries.kernels import Container
from ...host.model import Host
from ...host.visibility import visible_gpus
from ...observe.package_files import Binary, GpuPackage, main_among
from ...observe.snapshot import Snapshot
from ...resolve.libraries import loader_after, python_loader
from ...resolve.loader import Loader
from ...rules.machine import Machine, machine_of
from ...table import Table
from ...table.rows import PackageFacts

# A CUDA version in a file's path: libbitsandbytes_cuda124.so, or cu12/_core.so.
_CUDA_TAG = re.compile(r"(?<![a-z])cu(?:da)?_?1\d\d?(?!\d)")
_CONDA_RUNTIME = {"__cuda", "cudatoolkit", *(name for component in COMPONENTS.values() for name in component.conda)}

# The loader after the import of a framework, by the framework's key and the process's variables.
Loaders = dict[tuple[str, frozenset[tuple[str, str]]], Loader]


class PackageSubject:
    """The package that is being checked, in its environment and on its host. Each answer is worked out once."""

    def __init__(
        self, package: GpuPackage, snapshot: Snapshot, host: Host, table: Table, loaders: Loaders | None = None
    ) -> None:
        """The subjects of one environment can share `loaders`, so that a framework's import is followed only once."""
        self._loaders = {} if loaders is None else loaders
        self.package = package
        self.snapshot = snapshot
        self.host = host
        self.table = table
        self.label = package.label

    @cached_property
    def facts(self) -> PackageFacts:
        """What the table knows of this release that its binaries don't show."""
        return self.table.confirmed.package_facts(self.package.name, self.package.version)

    @cached_property
    def machine(self) -> Machine:
        """The host as the rules see it, with the GPUs that the package would see."""
        gpus = visible_gpus(self.host, self.snapshot.variables)
        return machine_of(self.table, self.host._replace(gpus=tuple(gpus)))

    @cached_property
    def framework(self) -> Build | None:
        """The installed framework that the package extends or requires, and so is imported after."""
        extends_torch = any(binary.links_torch for binary in self.package.binaries)
        for build in self.snapshot.survey.all_builds:
            record = FRAMEWORKS[build.key]
            required = any(self.package.requires(name) for name in (*build.packages, *record.conda_names))
            if required or (extends_torch and build.key == "torch"):
                return build
        return None

    @cached_property
    def alternatives(self) -> dict[str, dict[Version, Binary]]:
        """The binaries that the package has once for each of several CUDA versions, of which it loads one."""
        groups: dict[str, dict[Version, Binary]] = {}
        for binary in self.package.binaries:
            relative = os.path.relpath(binary.path, self.package.root)
            tag = _CUDA_TAG.search(relative)
            if tag and not binary.is_nvidias:
                groups.setdefault(_CUDA_TAG.sub("", relative), {})[cuda_from_tag(tag[0])] = binary
        return {name: group for name, group in groups.items() if len(group) > 1}

    @cached_property
    def environment_cuda(self) -> Version:
        """The CUDA by which the package chooses among its alternatives: its framework's, else the environment's."""
        return self.framework.cuda if self.framework else self.snapshot.survey.selection.cuda

    def alternative_in_use(self, group: Mapping[Version, Binary]) -> Binary | None:
        """The one for the environment's CUDA. Most packages will do with an earlier one of the same major."""
        cuda = self.environment_cuda
        if cuda in group or self.facts.exact_cuda:
            return group.get(cuda)
        same_major = sorted(tag for tag in group if tag[:1] == cuda[:1])
        earlier = [tag for tag in same_major if tag <= cuda]
        if earlier:
            return group[earlier[-1]]
        return group[same_major[0]] if same_major else None

    @cached_property
    def binaries(self) -> list[Binary]:
        """The readable binaries that it would use here, the largest first."""
        unused: set[Binary] = set()
        for group in self.alternatives.values():
            unused |= set(group.values()) - {self.alternative_in_use(group)}
        has_gpu_torch = any(build.key == "torch" for build in self.snapshot.survey.builds)
        if not has_gpu_torch and not self.package.needs_torch:
            unused |= {binary for binary in self.package.binaries if binary.links_torch}
        return [binary for binary in self.package.binaries if binary not in unused and not binary.problem]

    @cached_property
    def own_binaries(self) -> list[Binary]:
        """Those of `binaries` that are not copies of NVIDIA's libraries."""
        return [binary for binary in self.binaries if not binary.is_nvidias]

    @cached_property
    def main_binary(self) -> Binary | None:
        """The binary without which its GPU path is taken to fail: the largest with kernels, else the largest."""
        return main_among(self.own_binaries)

    @cached_property
    def cuda(self) -> Version:
        """The CUDA that its main binary was built with, as far as that is known: a release, a major, or nothing."""
        main = self.main_binary
        if not main:
            return ()
        linked = linked_needs(tuple(map(without_hash, main.links))).cuda
        compiled = self.snapshot.disk.kernels(main.path).cuda if main.has_kernels else ()
        known = [cuda for cuda in (linked, self.package.stated_cuda, compiled, _major_of_nvrtc(main)) if cuda]
        # The first says the major. Another may add the minor.
        return max((cuda for cuda in known if cuda[0] == known[0][0]), key=len, default=())

    def containers(self, everything: bool) -> list[Container]:
        """Its groups of kernels, or a sample. It is empty if some can't be read, because those may run anywhere."""
        containers: list[Container] = []
        for binary in self.own_binaries:
            if binary.has_kernels:
                kernels = self.snapshot.disk.kernels(binary.path, everything)
                if kernels.problem or any(container.unknown for container in kernels.containers):
                    return []
                containers += kernels.containers
                if everything and (ptx := self.snapshot.disk.relocatable_ptx(binary.path)):
                    containers.append(Container(binaries=frozenset(), ptx=ptx))
        return containers

    @property
    def is_meant_for_the_gpu(self) -> bool:
        """False for a conda package whose GPU code is an option, such as an MPI library. It requires no CUDA."""
        package = self.package
        if package.installer == "pip" or re.search("cuda|gpu", package.conda_build):
            return True
        return any(dependency.name in _CONDA_RUNTIME for dependency in package.dependencies)

    @cached_property
    def loader(self) -> Loader:
        """The loader, with the hooks at work, in a process that has imported the package's framework."""
        return self.loader_with(self.snapshot.hooked)

    def loader_with(self, variables: Mapping[str, str]) -> Loader:
        """The loader in a process that has these variables, and has imported the package's framework."""
        if not self.framework or not self.framework.gpu:
            return python_loader(self.snapshot, variables)
        key = (self.framework.key, frozenset(variables.items()))
        if key not in self._loaders:
            self._loaders[key] = loader_after(self.framework, self.snapshot, self.table, variables)
        return self._loaders[key].fork()


def _major_of_nvrtc(binary: Binary) -> Version:
    """The CUDA major of the NVRTC that the binary links, if it links one."""
    for name in binary.links:
        if component_of(name) == "nvrtc":
            return numbers(name.partition(".so.")[2])[:1]
    return ()
