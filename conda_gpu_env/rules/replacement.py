"""The builds that run on this host and could take the place of one that doesn't, the least change first."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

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
from .spelling import companion_spec, companion_version, is_page_of_links, version_spec
from .stack import cudnn_for_gpus, cudnn_range, cuts_into

# How many releases of one kind get a cure of their own. They are few, because trying each may cost a solve.
_MOST_OF_A_KIND = {"pypi": 3, "conda": 1}


def fitting(table: Table, framework: str, origin: Origin, python: Constraint, machine: Machine) -> list[Candidate]:
    """All the candidates that run on this machine and Python, the most wanted first."""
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
    """The cure that installs another variant of the same version if one fits, else the nearest version that does."""
    cures = replacements_for(table, framework, installed_version, origin, python, host, companions)
    return cures[0] if cures else None


def replacements_for(
    table: Table,
    framework: str,
    installed_version: str,
    origin: Origin,
    python: str,
    host: Host,
    companions: Iterable[str] = (),
) -> list[InstallPackages]:
    """Cures that each install a build that fits, the nearest to the installed version first.

    There are a few of each kind, where a kind is a CUDA major, with or without an index of its own.
    """
    if not numbers(installed_version):
        return []
    machine = machine_of(table, host)
    on_this_python = Constraint.from_pip(f"=={python}.*") if python else ANY
    offered = fitting(table, framework, origin, on_this_python, machine)
    # InstallPackages can name an index, but not a page of links.
    offered = [each for each in offered if not is_page_of_links(each.build.index_url)]

    companion_names = list(companions)
    cures: dict[int, InstallPackages] = {}  # by the place in `offered` of the nearest release that each can install
    for kind in _by_kind(offered):
        for candidate, cure in _cures_of_kind(table, kind, installed_version, machine, companion_names):
            cures[offered.index(candidate)] = cure
    with_cures = [offered[place] for place in sorted(cures)]
    return [cures[offered.index(each)] for each in _nearest_first(with_cures, installed_version, len(with_cures))]


def _by_kind(offered: list[Candidate]) -> list[list[Candidate]]:
    kinds: dict[tuple[int, bool], list[Candidate]] = defaultdict(list)
    for candidate in offered:
        has_own_index = bool(candidate.build.index_url)
        kinds[_major(candidate), has_own_index].append(candidate)
    return list(kinds.values())


def _cures_of_kind(
    table: Table, kind: list[Candidate], installed_version: str, machine: Machine, companions: Sequence[str]
) -> Iterator[tuple[Candidate, InstallPackages]]:
    """The cures for one kind, each with the nearest candidate that it can install.

    Every variant of the installed version gets a cure, even where that makes more than _MOST_OF_A_KIND.
    """
    origin = kind[0].build.origin
    variants = [each for each in kind if numbers(each.version) == numbers(installed_version)]
    closest = _nearest_first(kind, installed_version, max(len(variants), _MOST_OF_A_KIND[origin]))
    for candidate in closest:
        yield candidate, _as_cure(table, candidate, machine, companions)
    if origin != "conda":
        return
    rest = [each for each in kind if each not in closest]
    for group in _groups_for_the_solver(table, rest, machine, best=closest[0]):
        candidate = nearest(group, installed_version) or group[0]
        yield candidate, _widened(_as_cure(table, candidate, machine, companions=()), group, companions)


def _groups_for_the_solver(
    table: Table, rest: list[Candidate], machine: Machine, best: Candidate
) -> list[list[Candidate]]:
    """conda's other releases for one CUDA major, in two groups: those older than the best, and the others.

    A mirror may hold very few, and one solve finds them where a solve for each would take minutes. The solver may
    take any variant of the major, so a release is left out unless all of those fit.
    """
    on_conda = candidates(table, best.build.framework, "conda", machine)
    same_major = [each for each in on_conda if _major(each) == _major(best)]
    with_an_unfit_variant = {each.version for each in same_major if host_obstacle(table, each, machine)}
    safe = [each for each in rest if each.version not in with_an_unfit_variant]
    older = [each for each in safe if numbers(each.version) < numbers(best.version)]
    others = [each for each in safe if each not in older]
    return [group for group in (older, others) if group]


def _major(candidate: Candidate) -> int:
    return candidate.build.cuda[0]


def _widened(cure: InstallPackages, group: Sequence[Candidate], companions: Sequence[str]) -> InstallPackages:
    """A conda cure widened to any release in the group. conda's companions name the PyTorch that they need."""
    build = group[0].build
    versions = "|".join(dict.fromkeys(candidate.version for candidate in group))
    framework = FRAMEWORKS[build.framework]
    variant = f" *cuda{cure.cuda}*" if framework.conda_build_names_cuda else ""
    its_companions = [name for name in companions if name in framework.companions]
    _, *other_specs = cure.specs  # The first names the framework's one release.
    return cure._replace(specs=(f"{build.package} {versions}{variant}", *its_companions, *other_specs))


def _nearest_first(offered: Sequence[Candidate], version: str, most: int) -> list[Candidate]:
    """At most this many of the candidates, the nearest to the version first."""
    left = list(offered)
    ordered: list[Candidate] = []
    while len(ordered) < most and (chosen := nearest(left, version)):
        ordered.append(chosen)
        left.remove(chosen)
    return ordered


def _as_cure(table: Table, chosen: Candidate, machine: Machine, companions: Sequence[str]) -> InstallPackages:
    """The cure that installs a candidate with its companions, and with the caps that its metadata lacks."""
    build = chosen.build
    by_conda = build.origin == "conda"
    specs = [build.package + version_spec(chosen)]
    if by_conda and not FRAMEWORKS[build.framework].conda_build_names_cuda:
        specs.append(f"cuda-version={_major(chosen)}")
    for name in companions:
        if version := companion_version(table, chosen, name, ANY):
            specs.append(name + companion_spec(chosen, version))
    specs += [name + cap for name, cap in build.caps.items()]
    cudnn_cap = cudnn_for_gpus(table, machine)
    if build.libraries in ("ranges", "conda") and cuts_into(cudnn_cap, build):
        cudnn = "cudnn" if by_conda else wheel_name("cudnn", _major(chosen))
        specs.append(f"{cudnn}{cudnn_range(build).both(cudnn_cap)}")
    installer: Installer = "conda" if by_conda else "pip"
    return InstallPackages(
        installer, tuple(specs), moves_framework=build.framework, index_url=build.index_url, cuda=_major(chosen)
    )
