"""A choice as specs for conda and for pip: who brings NVIDIA's libraries, and what has to be added or capped."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from ..activation.frameworks import FRAMEWORKS
from ..activation.nvidia.components import COMPONENTS
from ..activation.nvidia.supply import wheel_name
from ..activation.reading.versions import dotted, numbers
from ..rules.candidates import Candidate, faults_of, needs_ptx
from ..rules.constraint import ANY, Constraint, all_of
from ..rules.machine import Machine
from ..rules.ptxas import needs_ptxas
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
from ..rules.stack import cudnn_for_gpus, cudnn_range, cuts_into, fixes_libraries
from ..table import Table
from ..table.versions import Pair
from .choose import Choice, choose
from .demands import Demands

_TENSORFLOW_LIBRARIES = [COMPONENTS[name].conda[0] for name in ("cupti", "nvjitlink")]


class Pins(NamedTuple):
    frameworks: dict[str, str]
    python: str
    cuda: str
    cudnn: str | None  # None if nothing chosen needs it
    conda: list[str]
    pip: list[str]
    pip_options: list[str]  # lines of a requirements file: "--extra-index-url URL"
    reasons: list[str]


def pins_for(table: Table, demands: Demands, machine: Machine) -> Pins:
    return _Speller(table, demands, machine, choose(table, demands, machine)).pins()


class _Speller:
    def __init__(self, table: Table, demands: Demands, machine: Machine, choice: Choice) -> None:
        self.table, self.demands, self.machine = table, demands, machine
        self.chosen, self.stack = choice.candidates, choice.stack
        self.reasons = list(choice.reasons)
        self.specs: dict[str, list[str]] = {"conda": [], "pip": []}
        self.major = max(self.stack.cudas)[0]
        self.exact = next((each for each in self.chosen if fixes_libraries(each.build, demands.frameworks)), None)
        self.suppliers = [each for each in self.chosen if self._brings_wheels(each)]
        # Wheels before CUDA 12 are too few to lend, and a wheel that bundles its libraries lends none.
        lent = bool(self.suppliers) and self.major >= FIRST_SPLIT_CUDA
        others = [each for each in self.chosen if each not in self.suppliers and each.build.libraries != "bundled"]
        self.borrowers = [each for each in others if lent and each.build.origin == "pypi"]
        self.on_conda = [each for each in others if each not in self.borrowers]

    def _brings_wheels(self, candidate: Candidate) -> bool:
        """Beside exact pins, only JAX keeps its extra: its ranges are wide, and the extra also brings its plugin."""
        if candidate.build.libraries == "ranges":
            return FRAMEWORKS[candidate.build.framework].keeps_its_wheels or self.exact is None
        return candidate.build.libraries == "pinned" and candidate is self.exact

    def pins(self) -> Pins:
        python = max(self.stack.pythons)
        asked = self.demands.limits.get("python")
        patch = asked.version.pinned if asked and len(numbers(asked.version.pinned or "")) > 2 else None
        self.specs["conda"].append(f"python={patch or dotted(python)}")
        for candidate in self.chosen:
            self._add_framework(candidate)
        cuda = self._add_cuda()
        cudnn = self._add_cudnn(cuda)
        self._add_ptxas()
        self._add_shared()
        self._add_others(cuda)
        conda, pip = self.specs["conda"], self.specs["pip"]
        return Pins(
            frameworks={each.build.framework: each.version for each in self.chosen},
            python=dotted(python),
            cuda=dotted(cuda),
            cudnn=cudnn,
            conda=conda + ["pip"] * (bool(pip) and "pip" not in conda),
            pip=pip,
            pip_options=[index_option(each.build.index_url) for each in self.chosen if each.build.index_url],
            reasons=self.reasons + [note for candidate in self.chosen for note in self._notes(candidate)],
        )

    def _add_framework(self, candidate: Candidate) -> None:
        build = candidate.build
        specs = self.specs["conda" if build.origin == "conda" else "pip"]
        package = build.package if candidate in self.suppliers else build.package.partition("[")[0]
        specs.append(package + version_spec(candidate))
        if (build.framework, build.origin) == ("jax", "conda"):
            specs.append("jax")  # jaxlib limits its version, but does not bring it
        for name, demand in self.demands.companions.items():
            if name in FRAMEWORKS[build.framework].companions:
                version = companion_version(self.table, candidate, name, demand.version)
                specs.append(name + companion_spec(candidate, str(version)))
        if candidate in self.borrowers:
            self.reasons.append(f"{candidate.title} uses the NVIDIA wheels of {self.suppliers[0].title}.")

    def _add_cuda(self) -> Pair:
        if any(each.build.framework != "tensorflow" for each in self.borrowers):
            self.specs["pip"].append(wheel_name("curand", self.major))  # the lenders don't all bring it
        if self.on_conda:
            cuda = toolkit_for(self.table, self.stack.cudas, self.machine)
            self.specs["conda"].append(f"{toolkit_name(cuda)}={dotted(cuda)}")
            unserved = [each.build.framework for each in self.on_conda if each.build.origin == "pypi"]
            if unserved and self.major >= FIRST_SPLIT_CUDA:
                self.specs["conda"] += CONDA_LIBRARIES
                self.specs["conda"] += ["cuda-cudart-dev"] * ("cupy" in unserved)
                self.specs["conda"] += _TENSORFLOW_LIBRARIES * ("tensorflow" in unserved)
            titles = " and ".join(each.title for each in self.on_conda)
            self.reasons.append(f"conda-forge supplies CUDA {dotted(cuda)} for {titles}.")
            return cuda
        cuda = max(self.stack.cudas)
        if self.exact is None and "cuda" in self.demands.limits:
            self.specs["pip"].append(f"{wheel_name('cudart', self.major)}=={dotted(cuda)}.*")
        return cuda

    def _add_cudnn(self, cuda: Pair) -> str | None:
        needing = [each for each in self.chosen if each.build.cudnn]
        allowed, cap = self.stack.limit("cudnn"), cudnn_for_gpus(self.table, self.machine)
        version = dotted(self.exact.build.cudnn) if self.exact else None
        builds = [each.build for each in needing if each in self.on_conda]
        if builds:
            floor = dotted(max(each.build.cudnn for each in needing))
            loose = Constraint.from_pip(f">={floor},<{numbers(floor)[0] + 1}") if version else allowed
            loose = loose.both(cap)
            listed = conda_cudnn(self.table, builds, cuda, loose)
            self.specs["conda"].append("cudnn" + (conda_series(listed, loose) if listed else str(loose)))
            version = listed or floor
        if self.exact not in self.suppliers and any(each in self.suppliers + self.borrowers for each in needing):
            theirs = all_of([cap, *(cudnn_range(each.build) for each in needing if each not in self.on_conda)])
            wheels = cudnn_releases(self.table, "pip", self.major, allowed)
            version = wheels[-1] if wheels else version or theirs.boundary_versions()[0]
            self.specs["pip"].append(wheel_name("cudnn", self.major) + (f"=={version}" if wheels else str(theirs)))
        if self.exact is None and any(cuts_into(cap, each.build) for each in needing):
            self.reasons.append(f"cuDNN is held to {cap}: later releases do not serve {self.machine.gpus[0][0]}.")
        return version

    def _add_ptxas(self) -> None:
        compiling = [each for each in self.chosen if needs_ptxas(each.build.framework, each.build.cuda)]
        served = any(each in self.suppliers for each in compiling)
        lacking = [each for each in compiling if each.build.origin == "pypi" or self.major < FIRST_SPLIT_CUDA]
        if lacking and not served:
            self.specs["pip"].append(ptxas_wheel(self.major))
            self.reasons.append(f"{lacking[0].title} compiles at run time, so it gets a ptxas.")

    def _add_shared(self) -> None:
        caps = {name: (each, cap) for each in self.chosen for name, cap in each.build.caps.items()}
        all_conda = all(each.build.origin == "conda" for each in self.chosen)
        for name, _ in self.stack.shared:
            if name == "cudnn" or name.startswith("nvidia-") or not (name in caps or name in self.demands.limits):
                continue
            asked = self.demands.limits[name].version if name in self.demands.limits else ANY
            if name in caps:
                asked = all_of([asked, *(Constraint.from_pip(each.build.caps.get(name, "")) for each in self.chosen)])
                self.reasons.append(f"{caps[name][0].title} needs {name}{caps[name][1]}, which its metadata omits.")
            self.specs["conda" if all_conda else "pip"].append(f"{name}{asked}")

    def _add_others(self, cuda: Pair) -> None:
        others = {"conda": self.demands.other_conda, "pip": self.demands.other_pip}
        if not self.on_conda and any(re.split(r"[^\w-]", spec)[0] in CONDA_NVIDIA for spec in others["conda"]):
            self.specs["conda"].append(f"cuda-version={dotted(cuda)}")  # or they would be of the newest CUDA
        for installer, specs in others.items():
            self.specs[installer] += specs
            self.reasons += [f"Passed on to {installer} unchecked: {' '.join(specs)}."] * bool(specs)

    def _notes(self, candidate: Candidate) -> Iterator[str]:
        for name in needs_ptx(self.table, candidate.build, self.machine):
            yield f"{candidate.title} has only PTX for {name}: the first start compiles it, which can take minutes."
        for fault in faults_of(self.table, candidate, candidate.extras):
            if fault.hooks_cure:
                yield f"{candidate.title} needs the hooks: without them {fault.summary}."
        if candidate.build.evidence == "unverified":
            yield f"The table's row for {candidate.label} is not verified; check the environment once it is made."
