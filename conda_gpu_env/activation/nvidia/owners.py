"""Labels each copy of a component with the package that it came from, and the CUDA version that this implies."""

from __future__ import annotations

import os
import re

from ..packages.environment import CondaPackage, Distribution, Environment
from ..reading.versions import Version, cuda_from_tag, numbers
from .components import COMPONENTS, WHEELS_FROM_13
from .copy import Copy

# These wheels of NVIDIA's have a folder of their own in site-packages. The others are under nvidia/.
LOOSE_WHEEL_FOLDERS = ("cusparselt", "cutensor")
# The wheels whose names start so have CUDA's version as their own.
_WHEELS_VERSIONED_AS_CUDA = ("nvidia-cuda-", "nvidia-nvjitlink", "nvidia-nvvm")
# The first of these conda packages that is installed states the environment's CUDA version.
_PACKAGES_THAT_STATE_CUDA = ("cuda-version", "cuda-cudart", "cudatoolkit")
_WHOLE_TOOLKIT_PACKAGES = ("cudatoolkit", "cudatoolkit-dev")


def label_conda_copies(copies: list[Copy], packages: dict[str, CondaPackage]) -> list[Copy]:
    """The copies in conda's folders, each with its package and its CUDA version as far as those are known."""
    usual_cuda = _usual_cuda(copies, packages)
    labelled = []
    for copy in copies:
        cuda = usual_cuda
        if owner := _conda_owner(copy, packages):
            copy = copy._replace(package=owner.name, version=owner.version)
            if owner.name.startswith("cuda"):
                cuda = numbers(owner.version)[:2]
            else:
                cuda = cuda_from_tag(owner.build)[:1] or usual_cuda
        labelled.append(copy._replace(cuda=_refined(copy.cuda, cuda)))
    return labelled


def _usual_cuda(copies: list[Copy], packages: dict[str, CondaPackage]) -> Version:
    """The CUDA version of conda's packages as a whole: the one that a package states, or else the only runtime's."""
    stated = next((packages[name].version for name in _PACKAGES_THAT_STATE_CUDA if name in packages), "")
    if cuda := numbers(stated)[:2]:
        return cuda
    runtimes = [copy for copy in copies if copy.component == "cudart"]
    return runtimes[0].cuda if len(runtimes) == 1 else ()


def _conda_owner(copy: Copy, packages: dict[str, CondaPackage]) -> CondaPackage | None:
    """The installed conda package that this copy most likely came from."""
    component = COMPONENTS[copy.component]
    names = component.conda
    if component.in_toolkit:
        names += _WHOLE_TOOLKIT_PACKAGES
    candidates = [packages[name] for name in names if name in packages]
    if copy.abi:
        # cudatoolkit can be installed beside a split package of another major. The soname tells them apart.
        for package in candidates:
            if numbers(package.version)[:1] == (copy.abi,) or package.name == "cudatoolkit":
                return package
    return candidates[0] if candidates else None


def _refined(from_file: Version, from_package: Version) -> Version:
    """The package's CUDA version if it agrees with the file's, which is less exact. Otherwise the file's."""
    return from_package if from_package[: len(from_file)] == from_file else from_file


class WheelOwners:
    """Tells which wheel a file came from. Wheels for CUDA 11, 12 and 13 write the same paths, so the size decides."""

    def __init__(self, environment: Environment) -> None:
        prefixes = ("nvidia-", *LOOSE_WHEEL_FOLDERS)
        self._wheels = [item for item in environment.all_distributions if item.name.startswith(prefixes)]
        # For each path, the wheels whose RECORD lists it, with the size that each gives.
        self.claims: dict[str, list[tuple[Distribution, int | None]]] = {}
        for wheel in self._wheels:
            for relative, size in wheel.sizes("/").items():
                if "/include/" not in relative and "__" not in relative and ".dist-info/" not in relative:
                    self.claims.setdefault(f"{wheel.site}/{relative}".replace("/", os.sep), []).append((wheel, size))

    def owner(self, path: str) -> Distribution | None:
        """The wheel that lists this file with its present size, or else the first that lists it at all."""
        try:
            size_on_disk = os.path.getsize(path)
        except OSError:
            return None
        claims = self.claims.get(path.replace("/", os.sep))
        if not claims:
            return None
        for wheel, size in claims:
            if size == size_on_disk:
                return wheel
        first_wheel, _ = claims[0]
        return first_wheel

    def _owner_by_name(self, copy: Copy, site: str) -> Distribution | None:
        """The wheel that is named after this copy's component. An install that left no RECORD offers nothing better."""
        listed = COMPONENTS.get(copy.component)
        stems = (listed.wheel if listed else copy.component, WHEELS_FROM_13.get(copy.component))
        for wheel in self._wheels:
            stem = wheel.name.removeprefix("nvidia-").partition("-cu1")[0]
            cuda = cuda_from_tag(wheel.name)
            if wheel.site == site and stem in stems and (not cuda or copy.suits(cuda[0])):
                return wheel
        return None

    def label(self, copy: Copy, site: str) -> Copy:
        """The copy, with its wheel and its CUDA version as far as those are known."""
        root_name = os.path.basename(copy.root)
        if not copy.cuda and re.fullmatch(r"cu\d\d", root_name):  # The wheels of CUDA 13 share nvidia/cu13.
            copy = copy._replace(cuda=cuda_from_tag(root_name))
        wheel = self.owner(copy.path) or self._owner_by_name(copy, site)
        if not wheel:
            return copy
        cuda = copy.cuda or cuda_from_tag(wheel.name)
        if wheel.name.startswith(_WHEELS_VERSIONED_AS_CUDA):
            cuda = _refined(cuda, numbers(wheel.version)[:2])
        return copy._replace(package=wheel.name, version=wheel.version, cuda=cuda)
