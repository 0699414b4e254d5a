"""What the package records say that the engine has no use for: damage, duplicates, overwritten files, requirements."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from typing import NamedTuple

from ..activation.frameworks import FRAMEWORKS
from ..activation.frameworks.build import Build
from ..activation.nvidia.components import component_of
from ..activation.nvidia.copies import WheelOwners
from ..activation.packages.environment import Dependency, Distribution
from ..activation.reading.files import list_folder, open_regular, read_text
from ..activation.reading.versions import Version
from ..activation.survey import Survey
from ..table.lookup import COMPANIONS

_SHARED = ("numpy", "protobuf", "ml-dtypes")
_FRAMEWORK_FOLDERS = [module.replace(".", "/") for framework in FRAMEWORKS.values() for module in framework.modules]
_END = 64


class WheelFile(NamedTuple):
    """A library that NVIDIA's wheels claim, and that is either gone or claimed twice."""

    path: str
    component: str
    claimants: tuple[Distribution, ...]
    on_disk: Distribution | None


class Packages(NamedTuple):
    damaged: tuple[tuple[str, str], ...]  # a record's path, and what is wrong with it
    unreadable: tuple[str, ...]
    stale: tuple[tuple[Distribution, Distribution], ...]  # a record, and the one whose files are there instead
    hidden: tuple[tuple[Distribution, Distribution], ...]  # a distribution, and one in an earlier folder
    wheel_files: tuple[WheelFile, ...]
    requirements: dict[str, list[Dependency]]
    by_conda: frozenset[str]
    companion_cuda: dict[str, Version]  # empty for a CPU build


def framework_packages(builds: Iterable[Build]) -> list[str]:
    """The packages that these builds consist of, under pip's names and conda's."""
    names = (name for build in builds for name in (*build.packages, *FRAMEWORKS[build.key].conda_names))
    return list(dict.fromkeys(names))


def read_packages(survey: Survey) -> Packages:
    environment = survey.environment
    main = {name for build in survey.all_builds for name in build.packages} | {*COMPANIONS}
    relevant = [
        item
        for item in environment.all_distributions
        if item.name in main or item.name in _SHARED or item.name.startswith("nvidia-")
    ]
    damaged = [(item.path, _conda_damage(item.path)) for item in environment.conda_packages.values()]
    damaged += [
        (item.path, "it has no METADATA with a version") for item in relevant if "Version:" not in item.headers()
    ]
    stale, hidden = _duplicates(relevant)
    chosen = [item for item in relevant if environment.distributions[item.name] == item]
    return Packages(
        tuple((path, problem) for path, problem in damaged if problem),
        _unreadable(survey),
        stale,
        hidden,
        _wheel_files(survey),
        {item.name: item.requirements() for item in chosen if item.name in main},
        frozenset(item.name for item in chosen if item.installed_by_conda()),
        {item.name: cuda for item in chosen if item.name in COMPANIONS and (cuda := _companion_cuda(item)) is not None},
    )


def _conda_damage(path: str) -> str:
    """Parsing every record would take most of a second; one that was cut short or zeroed shows at its ends."""
    try:
        descriptor = open_regular(path)
        try:
            size = os.fstat(descriptor).st_size
            head, tail = os.pread(descriptor, _END, 0), os.pread(descriptor, _END, max(size - _END, 0))
        finally:
            os.close(descriptor)
    except OSError as error:
        return error.strerror or "it is not a file"
    whole = re.match(rb'\s*\{\s*["}]', head) and tail.rstrip().endswith(b"}")
    return "" if whole else "it is not a whole JSON object" if size else "it is empty"


def _unreadable(survey: Survey) -> tuple[str, ...]:
    environment = survey.environment
    folders = [f"{environment.conda_prefix}/{name}" for name in ("conda-meta", "lib", "bin")]
    for site in environment.site_dirs:
        wheels = [f"{site}/nvidia/{name}" for name in list_folder(f"{site}/nvidia")]
        folders += [site, f"{site}/nvidia", *wheels, *(f"{wheel}/lib" for wheel in wheels)]
        folders += [f"{site}/{module}" for module in _FRAMEWORK_FOLDERS]
    problems: list[str] = []
    for folder in folders:
        try:
            os.scandir(folder).close()
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError as error:
            if not any(problem.startswith(os.path.dirname(folder) + ":") for problem in problems):
                problems.append(f"{folder}: {error.strerror}")
    return tuple(problems)


def _share_on_disk(distribution: Distribution) -> float:
    """How much of what its RECORD lists is there, at the recorded size."""
    sizes = {name: size for name, size in distribution.sizes(",").items() if size and ".dist-info/" not in name}
    paths = {f"{distribution.site}/{name}": size for name, size in sizes.items()}
    return sum(os.path.isfile(path) and os.path.getsize(path) == size for path, size in paths.items()) / (
        len(paths) or 1
    )


_Pairs = tuple[tuple[Distribution, Distribution], ...]


def _duplicates(distributions: list[Distribution]) -> tuple[_Pairs, _Pairs]:
    namesakes: dict[str, list[Distribution]] = {}
    for item in distributions:
        namesakes.setdefault(item.name, []).append(item)
    stale, hidden = [], []
    for group in namesakes.values():
        together = [item for item in group if item.site == group[0].site]
        hidden += [(item, group[0]) for item in group if item not in together and item.version != group[0].version]
        if len({item.version for item in together}) > 1:
            shares = {item: _share_on_disk(item) for item in together}
            live = max(together, key=shares.__getitem__)
            stale += [(item, live) for item in together if shares[item] < shares[live]]
    return tuple(stale), tuple(hidden)


def _wheel_files(survey: Survey) -> tuple[WheelFile, ...]:
    owners = WheelOwners(survey.environment)
    files = []
    for path, claims in owners.claims.items():
        name = os.path.basename(path)
        component = component_of(name) or {"ptxas": "ptxas", "libdevice.10.bc": "libdevice"}.get(name)
        claimants = tuple({wheel.name: wheel for wheel, _ in claims}.values())
        if component and (len(claimants) > 1 if os.path.lexists(path) else _is_gone(path)):
            files.append(WheelFile(path, component, claimants, owners.owner(path)))
    return tuple(files)


def _is_gone(path: str) -> bool:
    """As against merely out of this user's reach."""
    try:
        os.lstat(path)
    except (OSError, ValueError) as error:
        return isinstance(error, FileNotFoundError)
    return False


def _companion_cuda(distribution: Distribution) -> Version | None:
    text = read_text(f"{distribution.site}/{distribution.name}/version.py")
    if found := re.search(r"^cuda *= *(\d{4,5})\b", text, re.MULTILINE):
        return int(found[1]) // 1000, int(found[1]) % 1000 // 10
    if found := re.search(r"\+cu(\d\d)(\d)\b", text or distribution.version):
        return int(found[1]), int(found[2])
    return () if "+cpu" in text + distribution.version else None
