"""The builds that run on this host and could take the place of one that doesn't, the least change first."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence

from ..activation.supply import wheel_name
from ..activation.versions import numbers
from ..cures import Installer, InstallPackages
from ..host.model import Host
from ..table import Table
from ..table.rows import Origin
from .candidates import Candidate, candidates, fault_obstacle, host_obstacle, nearest, on_python
from .constraint import ANY, Constraint
from .machine import Machine, machine_of
from .stack import cudnn_for_gpus, cudnn_range, cuts_into
from .wheels import companion_spec, companion_version, version_spec

_MOST_OF_A_KIND = 3  # each may cost a solve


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
    kinds: dict[tuple[int, bool], list[Candidate]] = defaultdict(list)
    for candidate in offered:
        # InstallPackages can name an index, but not a page of links, which is where old jaxlibs are.
        if not candidate.build.index_url.endswith(".html"):
            kinds[candidate.build.cuda[0], bool(candidate.build.index_url)].append(candidate)
    few = [each for kind in kinds.values() for each in _nearest_first(kind, installed_version, _MOST_OF_A_KIND)]
    ordered = _nearest_first([each for each in offered if each in few], installed_version, len(few))
    names = list(companions)
    return [_as_cure(table, candidate, machine, names) for candidate in ordered]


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
    for name in companions:
        version = companion_version(table, chosen, name, ANY) if framework == "torch" else None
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
