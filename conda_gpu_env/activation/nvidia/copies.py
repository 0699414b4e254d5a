"""Finds every copy of an NVIDIA component in an environment. The files decide what is there, and not the metadata."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator

from ..frameworks import FRAMEWORKS
from ..packages.environment import Environment
from ..posix.libraries import is_version_of, library_name, processor
from ..posix.paths import libraries_folder
from ..reading.files import list_folder
from ..reading.versions import Version
from .components import COMPONENTS, parse_library
from .copy import Copy
from .launcher import is_launcher
from .owners import LOOSE_WHEEL_FOLDERS, WheelOwners, label_conda_copies

# The names that NVIDIA's toolkits give their folders under targets/, by processor.
_TARGETS = {"x86_64": ("x86_64-linux",), "aarch64": ("sbsa-linux", "aarch64-linux"), "ppc64le": ("ppc64le-linux",)}
# The components that are programs, each with all the programs that count as a part of it.
_PROGRAMS = {"ptxas": ("ptxas", "nvlink", "fatbinary", "cuobjdump", "nvdisasm", "bin2c"), "nvcc": ("nvcc",)}
# The folders under site-packages in which a framework bundles NVIDIA's libraries.
_BUNDLES = [folder for framework in FRAMEWORKS.values() for folder in framework.bundle_folders]
# In NVIDIA's wheels, such a name is of a component that the catalogue lacks. The driver's libraries don't match.
_UNLISTED_LIBRARY = re.compile(r"lib(cu|nv(?!idia-))(?!da\.so)")
# CUPTI's real file is numbered by year, as in libcupti.so.2023.1.1. No soname has so large a number.
_LEAST_YEAR = 1000


def target_folders(root: str) -> list[str]:
    """The folders in which a toolkit may keep this processor's libraries and headers."""
    return [f"{root}/targets/{name}" for name in _TARGETS.get(processor(), ())]


def find_copies(environment: Environment) -> list[Copy]:
    """Every copy in the environment: first conda's, and then those in each of Python's folders."""
    copies = label_conda_copies(_conda_copies(environment), environment.conda_packages)
    owners = WheelOwners(environment)
    for site in environment.site_dirs:
        copies += (owners.label(copy, site) for copy in _wheel_copies(site))
        for bundle in _BUNDLES:
            folder = f"{site}/{bundle}"
            copies += _library_copies(folder, "bundled", root=os.path.dirname(folder))
    return copies


def _conda_copies(environment: Environment) -> list[Copy]:
    prefix = environment.conda_prefix
    folders = [libraries_folder(root) for root in (prefix, *target_folders(prefix))]
    copies: list[Copy] = []
    if "cudatoolkit-dev" in environment.conda_packages:
        unpacked = f"{prefix}/pkgs/cuda-toolkit"  # That package unpacks NVIDIA's installer here.
        copies += _copies_under(unpacked, "conda", [f"{unpacked}/lib64"])
    copies += _copies_under(prefix, "conda", folders)
    return copies


def _wheel_copies(site: str) -> Iterator[Copy]:
    roots = [f"{site}/nvidia/{name}" for name in list_folder(f"{site}/nvidia")]
    roots += [f"{site}/{name}" for name in LOOSE_WHEEL_FOLDERS]
    for root in roots:
        yield from _copies_under(root, "wheel", [f"{root}/lib"])


def _copies_under(root: str, origin: str, library_folders: list[str]) -> Iterator[Copy]:
    """The libraries, libdevice and programs in a folder that is shaped like a toolkit."""
    seen = set()
    for folder in (*library_folders, f"{root}/nvvm/lib64"):
        for copy in _library_copies(folder, origin, root):
            # conda links the files of targets/*/lib from lib/, so each is met twice.
            if (copy.component, copy.abi) not in seen:
                seen.add((copy.component, copy.abi))
                yield copy
    for folder in (f"{root}/nvvm/libdevice", *library_folders):
        if names := _files_among(folder, filter(_is_libdevice, list_folder(folder))):
            yield Copy("libdevice", origin, root, folder=folder, names=names)
            break
    for component, programs in _PROGRAMS.items():
        names = _files_among(f"{root}/bin", programs)
        if component in names and not is_launcher(f"{root}/bin/{component}"):
            yield Copy(component, origin, root, folder=f"{root}/bin", names=names)


def _is_libdevice(name: str) -> bool:
    return name.startswith("libdevice.") and name.endswith(".bc")


def _files_among(folder: str, names: Iterable[str]) -> tuple[str, ...]:
    """The names that lead to a file in the folder. A dangling link does not."""
    return tuple(name for name in names if os.path.isfile(f"{folder}/{name}"))


def _library_copies(folder: str, origin: str, root: str) -> Iterator[Copy]:
    """The copies whose libraries are in this one folder."""
    for component, versions in _libraries_by_component(folder, origin).items():
        listed = COMPONENTS.get(component)
        for names in _split_by_abi(versions, lead=listed.lead if listed else component):
            copy = Copy(component, origin, root, folder=folder, names=names)
            if listed and listed.numbered_as_cuda and copy.abi and copy.abi < _LEAST_YEAR:
                copy = copy._replace(cuda=(copy.abi,))
            yield copy


def _libraries_by_component(folder: str, origin: str) -> dict[str, dict[str, Version]]:
    """For each component with libraries in the folder, their file names and the version in each name."""
    found: dict[str, dict[str, Version]] = {}
    for name in list_folder(folder):
        library = parse_library(name)
        if not library or name.lower().endswith(".dll"):  # People do unpack the download for Windows here.
            continue
        component = library.component
        if not component and origin == "wheel" and _UNLISTED_LIBRARY.match(name):
            component = library.stem
        if component and os.path.isfile(f"{folder}/{name}"):
            found.setdefault(component, {})[name] = library.version
    return found


def _split_by_abi(versions: dict[str, Version], lead: str) -> list[tuple[str, ...]]:
    """A component's file names as one group for each copy, because wheels for two CUDA majors can share a folder."""

    def soname_first(name: str) -> tuple[bool, bool, int]:
        is_other_part = not name.startswith(library_name(lead))
        is_plain_name = not versions[name]
        return is_other_part, is_plain_name, len(versions[name])

    names = sorted(versions, key=soname_first)
    first_numbers = {versions[name][0] for name in names if is_version_of(name, lead)}
    abis = sorted(number for number in first_numbers if number < _LEAST_YEAR)
    if len(abis) < 2:
        return [tuple(names)]
    return [tuple(name for name in names if versions[name][:1] == (abi,)) for abi in abis]
