"""Which extras and groups a venv was synced with. uv does not record that, so it is told from the packages."""

from __future__ import annotations

from collections.abc import Collection

from ...envfile.projects.selection import Selection
from ...envfile.projects.uv_lock import Locked, LockGraph
from ...installers.packages import Package, wheel_package
from ...table.platforms import this_platform


def synced_selection(graph: LockGraph, installed: Collection[Package], python: str) -> Selection:
    """The selection of each extra and group whose own packages are installed.

    Their versions need not be the locked ones, because a broken venv has often been changed by hand. But of two that
    give one package different builds, as cpu and cu128 do, only the one with the installed build is taken.
    """
    names = {package.name for package in installed}

    def packages_of(selection: Selection) -> set[Locked]:
        return {package for package in graph.installed(selection, this_platform(), python) if not package.folder}

    def is_installed(package: Locked) -> bool:
        return wheel_package(package.name, package.version) in installed

    def likeness(selection: Selection) -> int:
        return sum(map(is_installed, packages_of(selection)))

    candidates = [Selection(extras=(extra,)) for extra in graph.extras]
    candidates += [Selection(groups=(group,)) for group in graph.groups]
    chosen = Selection()
    for candidate in sorted(candidates, key=likeness, reverse=True):
        wider = Selection(extras=chosen.extras + candidate.extras, groups=chosen.groups + candidate.groups)
        had = packages_of(chosen)
        added = packages_of(wider) - had
        added_names = {package.name for package in added}
        own_names = added_names & graph.names_in(candidate) or added_names
        rivals = [package for package in added if any(package.name == other.name for other in had)]
        if own_names and own_names <= names and all(map(is_installed, rivals)):
            chosen = wider
    return chosen
