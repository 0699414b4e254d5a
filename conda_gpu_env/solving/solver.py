"""Solves a file as its own tools would: conda's lines first, and then pip's."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from ..activation.reading.versions import dotted, numbers
from ..envfile.correction import listing_of
from ..envfile.model import EnvFile
from ..envfile.review.listing import Listing, allowed_by
from ..envfile.review.offers import offered
from ..envfile.review.recognition import uses_in
from ..host.model import Host
from ..installers.process import Runner, TimedOut, Unsolvable
from ..installers.uv_output import Locked
from ..installers.uv_resolver import find_resolver
from ..rules.constraint import ANY, Constraint
from ..rules.machine import Machine
from ..rules.package_list import ListedPackage
from ..rules.pythons import pythons_within
from ..rules.requirement import Requirement
from ..table import Table
from ..table.versions import Pair
from .requests import local_glibc
from .solution import Refusal, Solution
from .sources import Sources
from .wheels import WheelSolve

_RECENT_GLIBC = "2.39"  # Ubuntu 24.04's, which is assumed for a Linux that is not this machine
_NO_DEFAULTS = "nodefaults"


class Solver:
    """Solves files for one machine. A solve raises InstallerError if an index is out of reach, or at the time limit."""

    def __init__(
        self,
        table: Table,
        machine: Machine,
        environ: Mapping[str, str],
        seconds: float,
        tell: Callable[[str], None] = lambda progress: None,
    ) -> None:
        self.table = table
        self.machine = machine
        self._environ = environ
        self._seconds = seconds
        self._tell = tell
        self._solves = 0
        self._by_conda: dict[tuple[object, ...], list[ListedPackage] | Refusal] = {}
        self._uv_answers: dict[str, dict[str, Locked] | Unsolvable] = {}
        self._sources = Sources()

    def solve(self, contents: EnvFile, doing: str = "", wheels_only: Sequence[str] = ()) -> Solution | Refusal:
        """What the file would install. `doing` is shown as progress, and `wheels_only` may not come from source."""
        self._solves += 1
        self._sources.deadline = time.monotonic() + self._seconds
        runner = Runner(self._environ, deadline=self._sources.deadline)
        doing = f"Solve {self._solves}: {doing or contents.selection or contents.document.path}"
        try:
            self._tell(f"{doing}, for conda" if contents.installer == "conda" else doing)
            by_conda = self._conda_part(contents, runner)
            if isinstance(by_conda, Refusal):
                return by_conda
            pythons = self._pythons(contents, by_conda)
            if not any(line.installer == "pip" and line.installs for line in contents.requirements):
                return Solution(tuple(by_conda), pythons[0])
            self._tell(f"{doing}, for pip")
            uv = replace(find_resolver(runner), answers=self._uv_answers)
            return WheelSolve(uv, contents, pythons, by_conda, self._sources, wheels_only).run()
        except TimedOut as error:
            raise TimedOut(f"{error} within the time limit of {self._seconds:g} s; --timeout gives it longer") from None

    def _pythons(self, contents: EnvFile, by_conda: Sequence[ListedPackage]) -> list[str]:
        """The Python that conda chose, or else those that the file allows, with any that its frameworks suit first."""
        for package in by_conda:
            if package.name == "python":
                return [dotted(numbers(package.version))]
        listing = listing_of(contents)
        if listing.python.pinned and listing.assumed_python == listing.python.pinned:
            return [listing.assumed_python]
        pythons = pythons_within(listing.python) or pythons_within(ANY)
        listing = listing.on(self.machine)
        likely = list(self._pythons_with_wheels(listing))
        pythons.sort(key=lambda python: sum(python not in each for each in likely))
        return [dotted(python) for python in pythons]

    def _pythons_with_wheels(self, listing: Listing) -> Iterator[Collection[Pair]]:
        """Yields the Pythons that the table lists for each of the file's frameworks and companions, and for NumPy."""
        for use in uses_in(listing):
            if options := offered(self.table, listing, use, self.machine):
                yield options[0].pythons
                for name, paired in self.table.companions_of(use.framework, options[0].version).items():
                    if listing.installed("pip", name):
                        yield self._pythons_of(name, Constraint.from_pip(paired))
        yield self._pythons_of("numpy", allowed_by(listing.named("pip", "numpy")))

    def _pythons_of(self, package: str, allowed: Constraint) -> set[Pair]:
        releases = [each for each in self.table.releases_of(package) if allowed.allows(each.version)]
        return {python for release in releases for python in release.pythons[self.machine.platform]}

    def conda_forge(self) -> list[str]:
        """The channels that give conda-forge alone, through the user's mirror of it if there is one."""
        from ..installers.conda import find_conda

        channel = find_conda(Runner(self._environ), Host()).channel_settings().argument_for_conda_forge()
        return [channel] if channel else []

    def _conda_part(self, contents: EnvFile, runner: Runner) -> list[ListedPackage] | Refusal:
        """The packages that conda would install. An explicit list of their addresses needs no solver."""
        lines = [line for line in contents.requirements if line.installer == "conda" and line.installs and line.name]
        if all(line.url for line in lines):
            return list(map(_as_listed, lines))
        key = (tuple(line.text for line in lines), tuple(contents.channels), contents.system_cuda)
        if key not in self._by_conda:
            try:
                self._by_conda[key] = self._ask_conda(contents, [line.text for line in lines], runner)
            except Unsolvable as error:
                self._by_conda[key] = Refusal.of(error, "conda")
        return self._by_conda[key]

    def _ask_conda(self, contents: EnvFile, specs: Sequence[str], runner: Runner) -> list[ListedPackage]:
        """Solve with the file's channels alone. Only if those can't do are the user's added, as conda adds them."""
        from ..installers.conda import find_conda
        from ..installers.conda_resolver import solve_new_environment

        conda = find_conda(replace(runner, environ={**runner.environ, **self._conda_variables(contents)}), Host())
        channels = [channel for channel in contents.channels if channel != _NO_DEFAULTS]
        if not channels:
            return solve_new_environment(conda, specs, channels)
        flags = ["--override-channels"]
        if contents.tool == "pixi":
            flags.append("--strict-channel-priority")
        try:
            return solve_new_environment(conda, specs, channels, flags)
        except Unsolvable as error:
            is_whole = contents.tool == "pixi" or any(map(_stands_alone, contents.channels))
            if is_whole or not Refusal.of(error, "conda").lacks_a_release:
                raise
        return solve_new_environment(conda, specs, channels)

    def _conda_variables(self, contents: EnvFile) -> dict[str, str]:
        """The variables that have conda solve for the machine, and not for the one that it runs on."""
        cuda = contents.system_cuda
        if cuda is None:
            cuda = dotted(self.machine.driver_cuda or max(self.table.cuda_releases))
        variables = {"CONDA_OVERRIDE_CUDA": cuda, "CONDA_SUBDIR": self.machine.platform}
        if not self.machine.windows and not local_glibc(self.machine.platform):
            variables["CONDA_OVERRIDE_GLIBC"] = self._environ.get("CONDA_OVERRIDE_GLIBC", _RECENT_GLIBC)
        return variables


def _stands_alone(channel: str) -> bool:
    """Whether a file that lists this channel needs none of the user's own, as for conda-forge or an address."""
    return channel in (_NO_DEFAULTS, "defaults", "conda-forge") or "/" in channel.replace("/label/", "")


def _as_listed(line: Requirement) -> ListedPackage:
    return ListedPackage("conda", line.name, line.version.pinned or "", build=line.build, channel=line.channel)
