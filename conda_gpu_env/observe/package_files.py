"""What one GPU package's files say of it: its binaries, what those ask for, and how it was installed."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from ..activation.nvidia.components import component_of
from ..activation.packages.contents import TORCH_LIBRARIES, Contents, binaries_among, libraries_named_by, without_hash
from ..activation.packages.environment import CondaPackage, Dependency, Distribution, Environment, canonical, spec_name
from ..activation.reading.elf import has_kernels, read_elf
from ..activation.reading.files import read_text
from ..activation.reading.versions import Version, numbers
from ..cures import Installer

# A project's folder can hold anything, such as a data set, so the search for its binaries ends after this many files.
_MOST_PROJECT_FILES = 20_000
_NOT_IMPORTED = ("build", "dist", "node_modules", "site-packages", "__pycache__")
_VERSION_FILES = ("version.py", "_version.py", "version/__init__.py")


class Binary(NamedTuple):
    """A library or program of a package that has to do with the GPU, or that can't be read."""

    path: str
    size: int
    links: tuple[str, ...]  # every library that it is linked to
    opens: tuple[str, ...]  # NVIDIA's libraries that it names without linking them, and that its package lacks
    has_kernels: bool
    problem: str = ""  # why it can't be loaded, or judged

    @property
    def name(self) -> str:
        """Its file's name."""
        return os.path.basename(self.path)

    @property
    def is_nvidias(self) -> bool:
        """Whether it is a copy of one of NVIDIA's libraries, which the package only carries."""
        return bool(component_of(without_hash(self.name)))

    @property
    def links_torch(self) -> bool:
        """Whether it is an extension of PyTorch."""
        return any(name.startswith(TORCH_LIBRARIES) for name in self.links)


class Source(NamedTuple):
    """Where a wheel came from, which decides whether another release of its name is the same project."""

    is_from_an_index: bool  # it is a portable wheel, installed by its name
    url: str = ""  # the folder, archive or repository that it was installed from, as pip takes it
    editable: bool = False


class GpuPackage(NamedTuple):
    """An installed package, other than a framework, that can use the GPU or that extends PyTorch."""

    name: str
    version: str
    installer: Installer
    root: str  # the folder that its files' names are relative to
    modules: tuple[str, ...]  # the names by which Python imports it
    binaries: tuple[Binary, ...]  # the largest first
    dependencies: tuple[Dependency, ...]
    source: Source = Source(is_from_an_index=False)
    conda_build: str = ""
    stated_cuda: Version = ()  # what a version file beside its code says that it was built with
    stated_cudnn: Version = ()

    @property
    def label(self) -> str:
        """How messages name it."""
        return f"{self.name} {self.version}".strip()

    def requires(self, name: str) -> bool:
        """Whether installing it always brings this package."""
        return any(dependency.name == name and not dependency.optional for dependency in self.dependencies)

    @property
    def needs_torch(self) -> bool:
        """Whether it extends PyTorch and can't do without that, unlike a library with an optional plug-in."""
        own = [binary for binary in self.binaries if not binary.is_nvidias]
        extensions = [binary for binary in own if binary.links_torch]
        main = main_among(own)
        if not main or not extensions:
            return False
        if main.links_torch or self.requires("torch") or self.requires("pytorch"):
            return True
        return any(main.name.startswith(name) for extension in extensions for name in extension.links)


def main_among(binaries: Sequence[Binary]) -> Binary | None:
    """The largest of these binaries that has kernels, or else the largest. They must be sorted by falling size."""
    with_kernels = [binary for binary in binaries if binary.has_kernels]
    return next(iter(with_kernels or binaries), None)


def read_wheel(distribution: Distribution, contents: Contents, dependencies: Iterable[Dependency]) -> GpuPackage:
    """A package that pip installed. `contents` has what the engine has read of it already."""
    source = _source_of(distribution)
    root = distribution.site
    modules = contents.modules
    wanted = dict(contents.wanted)
    names = list(contents.binaries)
    if project := editable_project(distribution):
        root = project
        names = binaries_among(_project_files(project))
        wanted = _wanted_by(root, names)
        modules = tuple(read_text(f"{distribution.path}/top_level.txt").split())
    cuda, cudnn = _stated_versions(root, modules)
    return GpuPackage(
        name=distribution.name,
        version=distribution.version,
        installer="pip",
        root=root,
        modules=modules,
        binaries=_read_binaries(root, names, wanted),
        dependencies=tuple(dependencies),
        source=source,
        stated_cuda=cuda,
        stated_cudnn=cudnn,
    )


def read_conda_package(package: CondaPackage, environment: Environment) -> GpuPackage:
    """A package that conda installed."""
    record = package.record() or {}
    root = environment.conda_prefix
    files = _texts_in(record.get("files"))
    names = [name for name in binaries_among(files) if not os.path.islink(f"{root}/{name}")]
    in_site = (re.search(r"site-packages/(\w+)(?:/__init__\.py|\.[^/]*so)$", name) for name in files)
    return GpuPackage(
        name=canonical(package.name),
        version=package.version,
        installer="conda",
        root=root,
        modules=tuple(sorted({found[1] for found in in_site if found})),
        binaries=_read_binaries(root, names, _wanted_by(root, names)),
        dependencies=tuple(
            Dependency(spec_name(spec), "", optional=False) for spec in _texts_in(record.get("depends"))
        ),
        conda_build=package.build,
    )


def _texts_in(value: object) -> list[str]:
    """The strings in a list from a record, which may be damaged."""
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []


def _wanted_by(root: str, names: list[str]) -> dict[str, tuple[str, ...]]:
    """NVIDIA's libraries that each binary links or names, apart from those that are among the binaries."""
    bundled = {os.path.basename(name) for name in names}
    wanted = {}
    for name in names:
        libraries = libraries_named_by(f"{root}/{name}") - bundled
        wanted[name] = tuple(sorted(filter(component_of, libraries)))
    return wanted


def _read_binaries(root: str, names: list[str], wanted: Mapping[str, tuple[str, ...]]) -> tuple[Binary, ...]:
    """Those of the files that have kernels, want NVIDIA's libraries, link PyTorch or are damaged."""
    binaries = []
    for name in names:
        path = os.path.normpath(f"{root}/{name}")
        elf = read_elf(path)
        if elf.problem:
            if ".so" in os.path.basename(name):  # A program in bin/ may well be a script.
                binaries.append(Binary(path, size=0, links=(), opens=(), has_kernels=False, problem=elf.problem))
            continue
        opens = tuple(library for library in wanted.get(name, ()) if library not in elf.needed)
        binary = Binary(path, size=os.path.getsize(path), links=elf.needed, opens=opens, has_kernels=has_kernels(path))
        wants_nvidias = bool(wanted.get(name)) or any(component_of(without_hash(link)) for link in binary.links)
        if binary.has_kernels or binary.links_torch or binary.is_nvidias or wants_nvidias:
            binaries.append(binary)
    return tuple(sorted(binaries, key=lambda binary: binary.size, reverse=True))


def _direct_url(distribution: Distribution) -> dict[str, object]:
    """What pip noted of a package that was installed from a folder, a repository or an address (PEP 610)."""
    try:
        noted = json.loads(read_text(f"{distribution.path}/direct_url.json") or "{}")
    except (ValueError, RecursionError):
        return {}
    return noted if isinstance(noted, dict) else {}


def _source_of(distribution: Distribution) -> Source:
    """Where the distribution came from."""
    noted = _direct_url(distribution)
    url = noted.get("url")
    if not isinstance(url, str):
        tags = read_text(f"{distribution.path}/WHEEL")
        return Source(is_from_an_index="manylinux" in tags and "+" not in distribution.version)
    repository, folder = noted.get("vcs_info"), noted.get("dir_info")
    if isinstance(repository, dict):
        url = f"{repository.get('vcs', 'git')}+{url}@{repository.get('commit_id', 'HEAD')}"
    elif isinstance(folder, dict) and url.startswith("file://"):
        from urllib.parse import unquote  # This is slow to import, and few packages need it.

        path = unquote(re.sub(r"^file://[^/]*", "", url))
        return Source(is_from_an_index=False, url=path, editable=bool(folder.get("editable")))
    elif url.endswith(".whl"):  # A wheel can't be built again.
        return Source(is_from_an_index=False)
    if isinstance(noted.get("subdirectory"), str):
        url += f"#subdirectory={noted['subdirectory']}"
    return Source(is_from_an_index=False, url=url)


def editable_project(distribution: Distribution) -> str:
    """The folder of a package that was installed with `pip install -e`, where its binaries are built. Else empty."""
    if not os.path.exists(f"{distribution.path}/direct_url.json"):
        return ""
    source = _source_of(distribution)
    return source.url if source.editable else ""


def _project_files(project: str) -> list[str]:
    """The files that Python could import from a project's folder."""
    files: list[str] = []
    for folder, subfolders, names in os.walk(project):
        if "pyvenv.cfg" in names or "conda-meta" in subfolders:  # An environment may lie inside the project.
            subfolders.clear()
            continue
        subfolders[:] = sorted(name for name in subfolders if name.isidentifier() and name not in _NOT_IMPORTED)
        relative = os.path.relpath(folder, project)
        files += (os.path.normpath(f"{relative}/{name}") for name in names)
        if len(files) > _MOST_PROJECT_FILES:
            break
    return files


def _stated_versions(root: str, modules: Iterable[str]) -> tuple[Version, Version]:
    """The CUDA and cuDNN that the build wrote into its version file, as PaddlePaddle's does."""
    texts = (read_text(f"{root}/{module}/{name}", 1 << 16) for module in modules for name in _VERSION_FILES)
    stated = dict(re.findall(r"""^(cuda|cudnn)_version *= *['"]([\d.]+)['"]""", "\n".join(texts), re.MULTILINE))
    return numbers(stated.get("cuda", ""))[:2], numbers(stated.get("cudnn", ""))[:2]
