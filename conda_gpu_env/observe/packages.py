"""What the package records say that the engine has no use for: damage, duplicates, overwritten files, requirements."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ..activation.frameworks import FRAMEWORKS
from ..activation.frameworks.build import Build
from ..activation.nvidia.components import component_of
from ..activation.nvidia.owners import WheelOwners
from ..activation.packages.environment import Dependency, Distribution, Environment
from ..activation.posix.paths import libraries_folder, programs_folder
from ..activation.reading.files import list_folder, open_regular, read_text
from ..activation.reading.versions import Version, cuda_from_number
from ..activation.survey import Survey
from ..table.lookup import COMPANIONS

# The table limits the versions of these, so their records matter as a framework's do.
_SHARED_DEPENDENCIES = ("numpy", "protobuf", "ml-dtypes")
# The files of the components that are not libraries.
_COMPILER_FILES = {"ptxas": "ptxas", "libdevice.10.bc": "libdevice"}
_RECORD_END_BYTES = 64


class WheelFile(NamedTuple):
    """A library that NVIDIA's wheels claim, and that is either gone or claimed twice."""

    path: str
    component: str
    claimants: tuple[Distribution, ...]
    on_disk: Distribution | None  # the claimant whose file is there


class DamagedRecord(NamedTuple):
    """A conda or pip record that can't be read."""

    path: str
    problem: str


class Duplicate(NamedTuple):
    """Two records of one distribution, with different versions."""

    unused: Distribution
    used: Distribution


class Packages(NamedTuple):
    """The state of the records of the frameworks, of NVIDIA's wheels and of the packages that they share."""

    damaged: tuple[DamagedRecord, ...]
    unreadable: tuple[str, ...]  # folders, each as "path: reason"
    stale: tuple[Duplicate, ...]  # the unused record's files were overwritten by the other's
    hidden: tuple[Duplicate, ...]  # the used one is in a folder that Python searches earlier
    wheel_files: tuple[WheelFile, ...]
    requirements: dict[str, list[Dependency]]  # of the frameworks' packages and their companions
    by_conda: frozenset[str]  # the distributions that conda installed
    companion_cuda: dict[str, Version]  # the CUDA that each was built for; it is empty for a CPU build


def framework_packages(builds: Iterable[Build]) -> list[str]:
    """The packages that these builds consist of, under pip's names and conda's."""
    names: list[str] = []
    for build in builds:
        names += (*build.packages, *FRAMEWORKS[build.key].conda_names)
    return list(dict.fromkeys(names))


def read_packages(survey: Survey) -> Packages:
    """Reads the records that the checks care about."""
    environment = survey.environment
    of_frameworks = {name for build in survey.all_builds for name in build.packages} | set(COMPANIONS)
    relevant = [
        item
        for item in environment.all_distributions
        if item.name in of_frameworks or item.name in _SHARED_DEPENDENCIES or item.name.startswith("nvidia-")
    ]
    in_use = [item for item in relevant if environment.distributions[item.name] == item]
    stale, hidden = _stale_and_hidden(relevant)
    return Packages(
        damaged=tuple(_damaged_records(environment, relevant)),
        unreadable=_unreadable_folders(environment),
        stale=stale,
        hidden=hidden,
        wheel_files=tuple(_wheel_files(environment)),
        requirements={item.name: item.requirements() for item in in_use if item.name in of_frameworks},
        by_conda=frozenset(item.name for item in in_use if item.installed_by_conda()),
        companion_cuda=_cuda_of_companions(in_use),
    )


def _damaged_records(environment: Environment, distributions: list[Distribution]) -> Iterator[DamagedRecord]:
    for package in environment.conda_packages.values():
        if problem := _conda_record_problem(package.path):
            yield DamagedRecord(package.path, problem)
    for distribution in distributions:
        if "Version:" not in distribution.headers():
            yield DamagedRecord(distribution.path, "it has no METADATA with a version")


def _conda_record_problem(path: str) -> str:
    """What is wrong with a conda record. It is empty if the record looks whole.

    Parsing every record would take most of a second, and one that was cut short or zeroed shows that at its ends.
    """
    try:
        with open(open_regular(path), "rb", buffering=0) as file:
            size = os.fstat(file.fileno()).st_size
            head = file.read(_RECORD_END_BYTES)
            file.seek(max(size - _RECORD_END_BYTES, 0))
            tail = file.read(_RECORD_END_BYTES)
    except OSError as error:
        return error.strerror or "it is not a file"
    if re.match(rb'\s*\{\s*["}]', head) and tail.rstrip().endswith(b"}"):
        return ""
    return "it is not a whole JSON object" if size else "it is empty"


def _unreadable_folders(environment: Environment) -> tuple[str, ...]:
    """Each folder that the checks need and can't list, with the reason, unless its parent is already named."""
    problems: list[str] = []
    for folder in _needed_folders(environment):
        try:
            os.scandir(folder).close()
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError as error:
            if not any(problem.startswith(os.path.dirname(folder) + ":") for problem in problems):
                problems.append(f"{folder}: {error.strerror}")
    return tuple(problems)


def _needed_folders(environment: Environment) -> list[str]:
    """The folders that may hold records, frameworks or NVIDIA's files. A parent comes before its children."""
    prefix = environment.conda_prefix
    folders = [f"{prefix}/conda-meta", libraries_folder(prefix), programs_folder(prefix)]
    for site in environment.site_dirs:
        wheels = [f"{site}/nvidia/{name}" for name in list_folder(f"{site}/nvidia") if name != "__init__.py"]
        folders += [site, f"{site}/nvidia", *wheels]
        folders += [f"{wheel}/lib" for wheel in wheels]
        for framework in FRAMEWORKS.values():
            folders += [f"{site}/{module.replace('.', '/')}" for module in framework.modules]
    return folders


def _stale_and_hidden(distributions: list[Distribution]) -> tuple[tuple[Duplicate, ...], tuple[Duplicate, ...]]:
    """The duplicates within one folder, and those in different folders. The records are in Python's search order."""
    by_name: dict[str, list[Distribution]] = {}
    for item in distributions:
        by_name.setdefault(item.name, []).append(item)
    stale: list[Duplicate] = []
    hidden: list[Duplicate] = []
    for records in by_name.values():
        first = records[0]
        stale += _stale_among([item for item in records if item.site == first.site])
        for item in records:
            if item.site != first.site and item.version != first.version:
                hidden.append(Duplicate(unused=item, used=first))
    return tuple(stale), tuple(hidden)


def _stale_among(records: list[Distribution]) -> list[Duplicate]:
    """Of one distribution's records in one folder, those that match the files on disk less well than another."""
    if len({item.version for item in records}) < 2:
        return []
    shares = {item: _share_on_disk(item) for item in records}
    best = max(records, key=lambda item: shares[item])
    return [Duplicate(unused=item, used=best) for item in records if shares[item] < shares[best]]


def _share_on_disk(distribution: Distribution) -> float:
    """The share, from 0 to 1, of the files in its RECORD that are there at the recorded size."""
    every_file = distribution.sizes(",")  # Each line of a RECORD has a comma.
    sizes = {name: size for name, size in every_file.items() if size and ".dist-info/" not in name}
    if not sizes:
        return 0
    present = [name for name, size in sizes.items() if _has_size(f"{distribution.site}/{name}", size)]
    return len(present) / len(sizes)


def _has_size(path: str, size: int) -> bool:
    return os.path.isfile(path) and os.path.getsize(path) == size


def _wheel_files(environment: Environment) -> Iterator[WheelFile]:
    """The files of NVIDIA's components that several wheels claim, or that a wheel claims and that are gone."""
    owners = WheelOwners(environment)
    for path, claims in owners.claims.items():
        name = os.path.basename(path)
        component = component_of(name) or _COMPILER_FILES.get(name)
        if not component:
            continue
        claimants = {wheel.name: wheel for wheel, _ in claims}  # Two releases of one wheel count as one claimant.
        is_contested = len(claimants) > 1 and os.path.lexists(path)
        if is_contested or _is_gone(path):
            yield WheelFile(path, component, claimants=tuple(claimants.values()), on_disk=owners.owner(path))


def _is_gone(path: str) -> bool:
    """Whether the file is missing, and not merely out of this user's reach."""
    try:
        os.lstat(path)
    except (OSError, ValueError) as error:
        return isinstance(error, FileNotFoundError)
    return False


def _cuda_of_companions(distributions: list[Distribution]) -> dict[str, Version]:
    """The CUDA of each companion among these distributions that tells it."""
    found = {}
    for distribution in distributions:
        if distribution.name in COMPANIONS:
            cuda = _companion_cuda(distribution)
            if cuda is not None:
                found[distribution.name] = cuda
    return found


def _companion_cuda(distribution: Distribution) -> Version | None:
    """The CUDA that a package such as torchvision was built for. It is empty for a CPU build, and None if unknown."""
    text = read_text(f"{distribution.site}/{distribution.name}/version.py")
    if found := re.search(r"^cuda *= *(\d{4,5})\b", text, re.MULTILINE):
        return cuda_from_number(int(found[1]))
    if found := re.search(r"\+cu(\d\d)(\d)\b", text or distribution.version):
        return int(found[1]), int(found[2])
    if "+cpu" in text or "+cpu" in distribution.version:
        return ()
    return None
