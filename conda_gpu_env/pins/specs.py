"""A choice as specs for conda and for pip, with all that the frameworks' own metadata leaves out."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from ..activation.frameworks import FRAMEWORKS
from ..activation.nvidia.supply import wheel_name
from ..activation.reading.versions import dotted, numbers
from ..rules.candidates import Candidate, faults_of, needs_ptx
from ..rules.constraint import ANY, Constraint, all_of
from ..rules.cudnn import cudnn_specifier
from ..rules.machine import Machine
from ..rules.ptxas import needs_ptxas
from ..rules.pythons import by_preference, newest_listed_python
from ..rules.spelling import (
    CONDA_LIBRARIES,
    CONDA_NVIDIA,
    FIRST_SPLIT_CUDA,
    companion_spec,
    companion_version,
    conda_cudnn,
    conda_series,
    cudnn_releases,
    index_option,
    ptxas_wheel,
    toolkit_for,
    toolkit_name,
    version_spec,
)
from ..rules.stack import cudnn_for_gpus, cudnn_range, cuts_into
from ..table import Table
from ..table.versions import Pair
from .choose import Choice, choose
from .demands import Demands
from .supply import plan_supply

PASSED_ON = "Passed on to"  # This begins the reason that names the packages which the table does not know.


class Pins(NamedTuple):
    """The answer of `pins`. Its fields are the keys of the command's JSON."""

    frameworks: dict[str, str]  # the version of each, by its key
    python: str
    cuda: str
    cudnn: str | None  # None if nothing chosen needs it
    conda: list[str]
    pip: list[str]
    pip_options: list[str]  # lines of a requirements file: "--extra-index-url URL"
    reasons: list[str]


def pins_for(table: Table, demands: Demands, machine: Machine) -> Pins:
    """The specs that meet the demands on the machine. Raises NoPins if there are none."""
    return _SpecWriter(table, demands, machine, choose(table, demands, machine)).write()


class _SpecWriter:
    """Collects the specs and the reasons for one choice. supply.py explains suppliers, borrowers and `on_conda`."""

    def __init__(self, table: Table, demands: Demands, machine: Machine, choice: Choice) -> None:
        self.table = table
        self.demands = demands
        self.machine = machine
        self.chosen = choice.candidates
        self.stack = choice.stack
        self.cuda_major = max(choice.stack.cudas)[0]
        self.supply = plan_supply(choice.candidates, self.cuda_major)
        self.cudnn_cap = cudnn_for_gpus(table, machine)
        self.conda: list[str] = []
        self.pip: list[str] = []
        self.reasons = list(choice.reasons)

    def write(self) -> Pins:
        """Add the specs, in the order in which they are printed, and return them."""
        python = self._add_python()
        for candidate in self.chosen:
            self._add_framework(candidate)
        cuda = self._add_cuda()
        cudnn = self._add_cudnn(cuda)
        self._add_ptxas()
        self._add_shared_packages()
        self._add_other_packages(cuda)
        if self.pip and "pip" not in self.conda:
            self.conda.append("pip")
        for candidate in self.chosen:
            self.reasons += self._caveats(candidate)
        return Pins(
            frameworks={each.build.framework: each.version for each in self.chosen},
            python=dotted(python),
            cuda=dotted(cuda),
            cudnn=cudnn,
            conda=self.conda,
            pip=self.pip,
            pip_options=[index_option(each.build.index_url) for each in self.chosen if each.build.index_url],
            reasons=self.reasons,
        )

    def _add_python(self) -> Pair:
        """Add the preferred series of Python that fits, or the very release that was asked for. Returns the series."""
        newest = newest_listed_python(self.table)
        series = by_preference(self.stack.pythons, newest)[0]
        if series < max(self.stack.pythons):
            self.reasons.append(
                f"Python {dotted(series)} is taken because it has been out for a year, "
                f"and many packages have no wheels yet for {dotted(newest)}."
            )
        asked = self._asked("python").pinned
        if asked and len(numbers(asked)) > len(series):
            self.conda.append(f"python={asked}")
        else:
            self.conda.append(f"python={dotted(series)}")
        return series

    def _asked(self, name: str) -> Constraint:
        """The limit that was asked for under this name."""
        demand = self.demands.limits.get(name)
        return demand.version if demand else ANY

    def _add_framework(self, candidate: Candidate) -> None:
        """Add the framework and its companions. Only a supplier keeps the extra that installs NVIDIA's wheels."""
        build = candidate.build
        framework = FRAMEWORKS[build.framework]
        specs = self.conda if build.origin == "conda" else self.pip
        package = build.package if candidate in self.supply.suppliers else build.package.partition("[")[0]
        specs.append(package + version_spec(candidate))
        if build.origin == "conda" and framework.front_end:
            specs.append(framework.front_end)  # The main package limits its version, but does not install it.
        for name, demand in self.demands.companions.items():
            if name in framework.companions:
                version = companion_version(self.table, candidate, name, demand.version)
                specs.append(name + companion_spec(candidate, str(version)))
        if candidate in self.supply.borrowers:
            self.reasons.append(f"{candidate.title} uses the NVIDIA wheels of {self.supply.suppliers[0].title}.")

    def _add_cuda(self) -> Pair:
        """Add the CUDA libraries that no supplier installs. Returns the version of CUDA."""
        if any(FRAMEWORKS[each.build.framework].needs_curand for each in self.supply.borrowers):
            self.pip.append(wheel_name("curand", self.cuda_major))  # Not every supplier installs it.
        if self.supply.on_conda:
            return self._add_conda_cuda()
        cuda = max(self.stack.cudas)
        if self.supply.exact is None and "cuda" in self.demands.limits:
            self.pip.append(f"{wheel_name('cudart', self.cuda_major)}=={dotted(cuda)}.*")
        return cuda

    def _add_conda_cuda(self) -> Pair:
        """Add conda-forge's CUDA, and return its version."""
        cuda = toolkit_for(self.table, self.stack.cudas, self.machine)
        self.conda.append(f"{toolkit_name(cuda)}={dotted(cuda)}")
        # cuda-version installs no library. A conda build depends on those that it needs, but a wheel can't.
        wheels = [each.build.framework for each in self.supply.on_conda if each.build.origin == "pypi"]
        if wheels and self.cuda_major >= FIRST_SPLIT_CUDA:
            self.conda += CONDA_LIBRARIES
            for key in sorted(wheels):
                self.conda += FRAMEWORKS[key].extra_conda_libraries
        titles = " and ".join(each.title for each in self.supply.on_conda)
        self.reasons.append(f"conda-forge supplies CUDA {dotted(cuda)} for {titles}.")
        return cuda

    def _add_cudnn(self, cuda: Pair) -> str | None:
        """Add cuDNN from conda-forge, as a wheel, or both. Returns its version, or None if nothing needs it."""
        supply = self.supply
        users = [each for each in self.chosen if each.build.cudnn]
        version = dotted(supply.exact.build.cudnn) if supply.exact else None
        if any(each in supply.on_conda for each in users):
            version = self._add_conda_cudnn(users, cuda, beside_exact_copy=bool(version))
        wheel_is_pinned = supply.exact in supply.suppliers
        if not wheel_is_pinned and any(each in supply.suppliers or each in supply.borrowers for each in users):
            version = self._add_cudnn_wheel(users, version)
        if supply.exact is None and any(cuts_into(self.cudnn_cap, each.build) for each in users):
            oldest_gpu, _ = self.machine.gpus[0]
            self.reasons.append(f"cuDNN must be {self.cudnn_cap}, because later releases have dropped {oldest_gpu}.")
        return version

    def _add_conda_cudnn(self, users: list[Candidate], cuda: Pair, beside_exact_copy: bool) -> str:
        """Add conda-forge's cuDNN, and return its version, or its floor if the table lists no release."""
        floor = max(each.build.cudnn for each in users)
        allowed = self.stack.limit("cudnn")
        if beside_exact_copy:
            # The stack names the very release that one framework brings, which conda-forge may not have.
            allowed = Constraint.from_pip(cudnn_specifier(floor))
        allowed = allowed.both(self.cudnn_cap)
        builds = [each.build for each in users if each in self.supply.on_conda]
        release = conda_cudnn(self.table, builds, cuda, allowed)
        if release is None:
            self.conda.append(f"cudnn{allowed}")
            return dotted(floor)
        self.conda.append(f"cudnn{conda_series(release, allowed)}")
        return release

    def _add_cudnn_wheel(self, users: list[Candidate], version_so_far: str | None) -> str:
        """Add the newest cuDNN wheel that fits, or a range if the table lists none. Returns the version to report."""
        wheel = wheel_name("cudnn", self.cuda_major)
        if releases := cudnn_releases(self.table, "pip", self.cuda_major, self.stack.limit("cudnn")):
            self.pip.append(f"{wheel}=={releases[-1]}")
            return releases[-1]
        ranges = [cudnn_range(each.build) for each in users if each not in self.supply.on_conda]
        allowed = all_of([self.cudnn_cap, *ranges])
        self.pip.append(f"{wheel}{allowed}")
        return version_so_far or allowed.boundary_versions()[0]

    def _add_ptxas(self) -> None:
        """Add the wheel that holds ptxas, if a framework needs it and nothing else installs it."""
        compiling = [each for each in self.chosen if needs_ptxas(each.build.framework, each.build.cuda)]
        if any(each in self.supply.suppliers for each in compiling):
            return
        # From CUDA 12 on, conda-forge's builds depend on a ptxas.
        lacking = [each for each in compiling if each.build.origin == "pypi" or self.cuda_major < FIRST_SPLIT_CUDA]
        if lacking:
            self.pip.append(ptxas_wheel(self.cuda_major))
            self.reasons.append(f"{lacking[0].title} compiles GPU code at run time, so the compiler ptxas is added.")

    def _add_shared_packages(self) -> None:
        """Add each package, such as NumPy, that the user limited or that a framework's metadata fails to cap."""
        all_from_conda = all(each.build.origin == "conda" for each in self.chosen)
        specs = self.conda if all_from_conda else self.pip
        for name, _ in self.stack.shared:
            if name == "cudnn" or name.startswith("nvidia-"):
                continue
            capping = [each for each in self.chosen if name in each.build.caps]
            if capping or name in self.demands.limits:
                caps = [Constraint.from_pip(each.build.caps[name]) for each in capping]
                allowed = all_of([self._asked(name), *caps]) if caps else self._asked(name)
                specs.append(f"{name}{allowed}")
            if capping:
                last = capping[-1]
                self.reasons.append(f"{last.title} needs {name}{last.build.caps[name]}, which its metadata omits.")

    def _add_other_packages(self, cuda: Pair) -> None:
        """Add the packages that the table knows nothing about, as they were typed."""
        other_conda = self.demands.other_conda
        other_pip = self.demands.other_pip
        asks_for_nvidia = any(re.split(r"[^\w-]", spec)[0] in CONDA_NVIDIA for spec in other_conda)
        if asks_for_nvidia and not self.supply.on_conda:
            self.conda.append(f"cuda-version={dotted(cuda)}")  # Without it, conda would take the newest CUDA's.
        self.conda += other_conda
        self.pip += other_pip
        for installer, specs in (("conda", other_conda), ("pip", other_pip)):
            if specs:
                self.reasons.append(f"{PASSED_ON} {installer} unchecked: {' '.join(specs)}.")

    def _caveats(self, candidate: Candidate) -> Iterator[str]:
        """Sentences on what may still trouble the user of a chosen candidate."""
        for gpu in needs_ptx(self.table, candidate.build, self.machine):
            yield (
                f"{candidate.title} has no compiled kernels for {gpu}, "
                "so the driver will compile its PTX at the first start, which can take minutes."
            )
        for fault in faults_of(self.table, candidate, candidate.extras):
            if fault.hooks_cure:
                yield f"{candidate.title} needs the activation hooks. Without them, {fault.summary}."
        if candidate.build.evidence == "unverified":
            yield f"The table's row for {candidate.label} is not verified; check the environment once it is made."
