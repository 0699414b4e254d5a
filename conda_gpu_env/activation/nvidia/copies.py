"""Every copy of an NVIDIA component in an environment. The files decide what is there; metadata only labels it."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from ..packages.environment import Distribution, Environment
from ..posix.libraries import library_name, processor
from ..reading.files import list_folder
from ..reading.versions import Version, cuda_from_tag, numbers
from .components import COMPONENTS, WHEELS_FROM_13, parse_library

_TARGETS = {"x86_64": ("x86_64-linux",), "aarch64": ("sbsa-linux", "aarch64-linux"), "ppc64le": ("ppc64le-linux",)}
_TOOLS = ("ptxas", "nvlink", "fatbinary", "cuobjdump", "nvdisasm", "bin2c")
_LOOSE_WHEEL_FOLDERS = ("cusparselt", "cutensor")  # not under nvidia/
_BUNDLES = ("torch/lib",)
_UNLISTED_LIBRARY = re.compile(r"lib(cu|nv(?!idia-))(?!da\.so)")


class Copy(NamedTuple):
    """One package's files for one component."""

    component: str
    origin: str  # "conda", "wheel", or "bundled" inside a framework
    root: str  # the toolkit-shaped folder that it lies in, where its headers are too
    folder: str
    names: tuple[str, ...]  # the main file first
    package: str = ""
    version: str = ""
    cuda: Version = ()  # as much of the CUDA version as is known

    @property
    def path(self) -> str:
        return os.path.join(self.folder, self.names[0])

    @property
    def label(self) -> str:
        return f"{self.package} {self.version}".strip() or self.path

    @property
    def abi(self) -> int | None:
        """The number in its soname."""
        library = parse_library(self.names[0])
        return library.version[0] if library and library.version else None

    @property
    def release(self) -> Version:
        """Its own version: from its fullest file name, else from its package's."""
        spelt = max((library.version for library in map(parse_library, self.names) if library), key=len, default=())
        if len(spelt) > 2 and spelt[0] == self.abi:
            return spelt
        return numbers(self.version) if self.origin != "bundled" and self.version else spelt

    def suits(self, major: int) -> bool:
        return self.cuda[:1] in ((), (major,))


def target_folders(root: str) -> list[str]:
    return [f"{root}/targets/{name}" for name in _TARGETS.get(processor(), ())]


def find_copies(environment: Environment) -> list[Copy]:
    copies = list(_conda_copies(environment))
    owners = WheelOwners(environment)
    for site in environment.site_dirs:
        roots = [f"{site}/nvidia/{name}" for name in list_folder(f"{site}/nvidia")]
        for root in (*roots, *(f"{site}/{name}" for name in _LOOSE_WHEEL_FOLDERS)):
            copies += (owners.label(copy, site) for copy in _copies_under(root, "wheel", [f"{root}/lib"]))
        for bundle in _BUNDLES:
            copies += _libraries(f"{site}/{bundle}", "bundled", os.path.dirname(f"{site}/{bundle}"))
    return copies


def _copies_under(root: str, origin: str, library_folders: list[str]) -> Iterator[Copy]:
    seen = set()
    for folder in (*library_folders, f"{root}/nvvm/lib64"):
        for copy in _libraries(folder, origin, root):
            if (copy.component, copy.abi) not in seen:  # conda links targets/*/lib from lib/
                seen.add((copy.component, copy.abi))
                yield copy
    for folder in (f"{root}/nvvm/libdevice", *library_folders):
        names = [name for name in list_folder(folder) if name.startswith("libdevice.") and name.endswith(".bc")]
        if names := _present(folder, names):
            yield Copy("libdevice", origin, root, folder, tuple(names))
            break
    for component, wanted in (("ptxas", _TOOLS), ("nvcc", ("nvcc",))):
        names = _present(f"{root}/bin", list(wanted))
        if component in names:
            yield Copy(component, origin, root, f"{root}/bin", tuple(names))


def _present(folder: str, names: list[str]) -> list[str]:
    return [name for name in names if os.path.isfile(f"{folder}/{name}")]


def _libraries(folder: str, origin: str, root: str) -> Iterator[Copy]:
    families: dict[str, dict[str, Version]] = {}
    for name in list_folder(folder):
        library = parse_library(name)
        if library:
            unlisted = origin == "wheel" and _UNLISTED_LIBRARY.match(name)
            component = library.component or (library.stem if unlisted else "")
            if component and os.path.isfile(f"{folder}/{name}"):
                families.setdefault(component, {})[name] = library.version
    for component, members in families.items():
        lead = library_name(COMPONENTS[component].lead if component in COMPONENTS else component)
        names = sorted(members, key=lambda name: (not name.startswith(lead), not members[name], len(members[name])))
        # CUPTI's real file is numbered by year.
        abis = sorted({members[name][0] for name in names if name.startswith(f"{lead}.") and members[name][0] < 1000})
        for abi in abis if len(abis) > 1 else [None]:  # wheels for two CUDA majors share a folder
            own = tuple(name for name in names if abi is None or members[name][:1] == (abi,))
            copy = Copy(component, origin, root, folder, own)
            tells_cuda = component in COMPONENTS and COMPONENTS[component].numbered_as_cuda
            yield copy._replace(cuda=(copy.abi,)) if tells_cuda and copy.abi and copy.abi < 1000 else copy


def _conda_copies(environment: Environment) -> Iterator[Copy]:
    prefix, packages = environment.conda_prefix, environment.conda_packages
    copies = list(_copies_under(prefix, "conda", [f"{folder}/lib" for folder in (prefix, *target_folders(prefix))]))
    downloaded = f"{prefix}/pkgs/cuda-toolkit"  # where cudatoolkit-dev unpacks NVIDIA's installer
    if "cudatoolkit-dev" in packages:
        copies = [*_copies_under(downloaded, "conda", [f"{downloaded}/lib64"]), *copies]
    stated = (packages[name].version for name in ("cuda-version", "cuda-cudart", "cudatoolkit") if name in packages)
    runtimes = [copy.cuda for copy in copies if copy.component == "cudart"]
    usual = numbers(next(stated, ""))[:2] or (runtimes[0] if len(runtimes) == 1 else ())
    for copy in copies:
        component = COMPONENTS[copy.component]
        names = (*component.conda, *(("cudatoolkit", "cudatoolkit-dev") if component.in_toolkit else ()))
        owners = [packages[name] for name in names if name in packages]
        if len(owners) > 1 and copy.abi:  # cudatoolkit beside a split package of another major
            owners.sort(key=lambda owner: numbers(owner.version)[:1] != (copy.abi,) and owner.name != "cudatoolkit")
        owner = next(iter(owners), None)
        cuda = usual
        if owner and owner.name.startswith("cuda"):
            cuda = numbers(owner.version)[:2]
        elif owner:
            cuda = cuda_from_tag(owner.build)[:1] or usual
        labelled = copy._replace(cuda=_refined(copy.cuda, cuda))
        yield labelled._replace(package=owner.name, version=owner.version) if owner else labelled


def _refined(from_file: Version, from_package: Version) -> Version:
    return from_package if from_package[: len(from_file)] == from_file else from_file


class WheelOwners:
    """Which wheel a file came from. cu11, cu12 and cu13 wheels write the same paths, so the recorded size decides."""

    def __init__(self, environment: Environment) -> None:
        prefixes = ("nvidia-", *_LOOSE_WHEEL_FOLDERS)
        self._wheels = [item for item in environment.all_distributions if item.name.startswith(prefixes)]
        self.claims: dict[str, list[tuple[Distribution, int | None]]] = {}
        for wheel in self._wheels:
            for relative, size in wheel.sizes("/").items():
                if "/include/" not in relative and "__" not in relative and ".dist-info/" not in relative:
                    self.claims.setdefault(f"{wheel.site}/{relative}", []).append((wheel, size))

    def owner(self, path: str) -> Distribution | None:
        claims = self.claims.get(path, [])
        try:
            on_disk = os.path.getsize(path)
        except OSError:
            return None
        return next((wheel for wheel, size in claims if size == on_disk), claims[0][0] if claims else None)

    def _namesake(self, copy: Copy, site: str) -> Distribution | None:
        """For an install that left no RECORD."""
        listed = COMPONENTS.get(copy.component)
        stems = (listed.wheel if listed else copy.component, WHEELS_FROM_13.get(copy.component))
        for wheel in self._wheels:
            stem, _, major = wheel.name.removeprefix("nvidia-").partition("-cu1")
            if wheel.site == site and stem in stems and (not major or copy.suits(10 + sum(numbers(major)))):
                return wheel
        return None

    def label(self, copy: Copy, site: str) -> Copy:
        if re.fullmatch(r"cu\d\d", os.path.basename(copy.root)):
            copy = copy._replace(cuda=copy.cuda or cuda_from_tag(os.path.basename(copy.root)))
        wheel = self.owner(copy.path) or self._namesake(copy, site)
        if not wheel:
            return copy
        cuda = copy.cuda or cuda_from_tag(wheel.name)
        if wheel.name.startswith(("nvidia-cuda-", "nvidia-nvjitlink", "nvidia-nvvm")):  # versioned as CUDA is
            cuda = _refined(cuda, numbers(wheel.version)[:2])
        return copy._replace(package=wheel.name, version=wheel.version, cuda=cuda)
