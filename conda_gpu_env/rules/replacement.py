"""The builds that run on this host and could take the place of one that doesn't, the least change first."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence

from ..activation.frameworks import FRAMEWORKS
from ..activation.nvidia.supply import wheel_name
from ..activation.reading.versions import numbers
from ..cures import Installer, InstallPackages
from ..host.model import Host
from ..table import Table
from ..table.rows import Origin
from .candidates import Candidate, candidates, fault_obstacle, host_obstacle, nearest, on_python
from .constraint import ANY, Constraint
from .machine import Machine, machine_of
from .spelling import companion_spec, companion_version, version_spec
from .stack import cudnn_for_gpus, cudnn_range, cuts_into

_MOST_OF_A_KIND = {"pypi": 3, "conda": 1}  # each may cost a solve


def fitting(table: Table, framework: str, origin: Origin, python: Constraint, machine: Machine) -> list[Candidate]:
    """All that run on this machine and Python, the most wanted first."""
    offered = (on_python(candidate, python) for candidate in candidates(table, framework, origin, machine))
    return [
        candidate
        for candidate in offered
        if candidate.pythons
        and not host_obstacle(table, candidate, machine)
        and not fault_obstacle(table, candidate, candidate.extras)
    ]


def replacement_for(
    table: Table,
    framework: str,
    installed_version: str,
    origin: Origin,
    python: str,
    host: Host,
    companions: Iterable[str] = (),
) -> InstallPackages | None:
    """Another variant of the same version if one fits, else the nearest version that does."""
    return next(iter(replacements_for(table, framework, installed_version, origin, python, host, companions)), None)


def replacements_for(
    table: Table,
    framework: str,
    installed_version: str,
    origin: Origin,
    python: str,
    host: Host,
    companions: Iterable[str] = (),
) -> list[InstallPackages]:
    """The nearest few for each CUDA major, with and without an index of their own, the nearest of all first."""
    if not numbers(installed_version):
        return []
    machine = machine_of(table, host)
    on_this_python = Constraint.from_pip(f"=={python}.*") if python else ANY
    offered = fitting(table, framework, origin, on_this_python, machine)
    # InstallPackages can name an index, but not a page of links, which is where old jaxlibs are.
    offered = [each for each in offered if not each.build.index_url.endswith(".html")]
    kinds: dict[tuple[int, bool], list[Candidate]] = defaultdict(list)
    for candidate in offered:
        kinds[_major(candidate), bool(candidate.build.index_url)].append(candidate)
    names = list(companions)
    cures: dict[int, InstallPackages] = {}  # by the position of the nearest release that each can install
    for kind in kinds.values():
        variants = sum(numbers(each.version) == numbers(installed_version) for each in kind)
        singles = _nearest_first(kind, installed_version, max(variants, _MOST_OF_A_KIND[origin]))
        cures |= {offered.index(each): _as_cure(table, each, machine, names) for each in singles}
        for group in _left_to_the_solver(table, [each for each in kind if each not in singles], machine, singles[0]):
            first = nearest(group, installed_version) or group[0]
            cures[offered.index(first)] = _any_of(_as_cure(table, first, machine, ()), group, names)
    ordered = _nearest_first([offered[position] for position in sorted(cures)], installed_version, len(cures))
    return [cures[offered.index(candidate)] for candidate in ordered]


def _left_to_the_solver(
    table: Table, rest: list[Candidate], machine: Machine, best: Candidate
) -> list[list[Candidate]]:
    """conda's other releases for one CUDA major, in two groups: those older than the best, and the others.

    A mirror may hold very few, and one solve finds them where a solve for each would take minutes. The solver may
    take any variant of the major, so a release is left out unless all of those fit.
    """
    build = best.build
    if build.origin != "conda":
        return []
    same_major = [each for each in candidates(table, build.framework, "conda", machine) if _major(each) == _major(best)]
    doubtful = {each.version for each in same_major if host_obstacle(table, each, machine)}
    sound = [each for each in rest if each.version not in doubtful]
    older = [each for each in sound if numbers(each.version) < numbers(best.version)]
    return [group for group in (older, [each for each in sound if each not in older]) if group]


def _major(candidate: Candidate) -> int:
    return candidate.build.cuda[0]


def _any_of(cure: InstallPackages, group: Sequence[Candidate], companions: Sequence[str]) -> InstallPackages:
    """A conda cure widened to any release in the group. conda's companions name the PyTorch that they need."""
    build = group[0].build
    versions = "|".join(dict.fromkeys(candidate.version for candidate in group))
    framework = FRAMEWORKS[build.framework]
    variant = f" *cuda{cure.cuda}*" if framework.conda_build_names_cuda else ""
    specs = [f"{build.package} {versions}{variant}", *(name for name in companions if name in framework.companions)]
    return cure._replace(specs=(*specs, *cure.specs[1:]))


def _nearest_first(offered: Sequence[Candidate], version: str, most: int) -> list[Candidate]:
    left = list(offered)
    ordered: list[Candidate] = []
    while len(ordered) < most and (chosen := nearest(left, version)):
        ordered.append(chosen)
        left.remove(chosen)
    return ordered


def _as_cure(table: Table, chosen: Candidate, machine: Machine, companions: Sequence[str]) -> InstallPackages:
    build = chosen.build
    framework, origin = build.framework, build.origin
    specs = [build.package + version_spec(chosen)]
    if origin == "conda" and not FRAMEWORKS[framework].conda_build_names_cuda:
        specs.append(f"cuda-version={_major(chosen)}")
    for name in companions:
        version = companion_version(table, chosen, name, ANY)
        specs += [name + companion_spec(chosen, version)] if version else []
    specs += [name + cap for name, cap in build.caps.items()]
    cap = cudnn_for_gpus(table, machine)
    if build.libraries in ("ranges", "conda") and cuts_into(cap, build):
        name = "cudnn" if origin == "conda" else wheel_name("cudnn", build.cuda[0])
        specs.append(f"{name}{cudnn_range(build).both(cap)}")
    installer: Installer = "conda" if origin == "conda" else "pip"
    return InstallPackages(
        installer, tuple(specs), moves_framework=framework, index_url=build.index_url, cuda=build.cuda[0]
    )
