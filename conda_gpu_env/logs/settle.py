"""Lets a paste choose among the causes of a log's messages."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Sequence

from ..activation.frameworks import framework_owning
from ..activation.nvidia.components import COMPONENTS, wheel_stem
from ..activation.reading.versions import dotted, numbers
from ..findings import Finding
from ..rules.dependencies import allows
from ..rules.package_list import ListedPackage
from ..table import Table
from . import facts
from .pastes import Paste
from .rank import Suspect
from .scan import Hit

_WITHOUT_THE_GPU = ("carries-on-without-gpu", "jax-on-cpu")


def fields_of_paste(paste: Paste) -> dict[str, str]:
    """The field "capability", for the oldest GPU that the paste shows."""
    capabilities = [gpu.capability for gpu in paste.host.gpus if gpu.capability] if paste.host else []
    return {"capability": dotted(min(capabilities))} if capabilities else {}


def clues_of_paste(paste: Paste, hits: Sequence[Hit], table: Table) -> dict[str, str]:
    """The name of each clue that the paste gives, with its sentence."""
    clues = {}
    if paste.host and paste.host.driver:
        clues["driver-present"] = f"The same text shows driver {paste.host.driver}."
    wanted = [hit.fields["library"] for hit in hits if hit.signature.libraries and "library" in hit.fields]
    holders = [_holder(library, paste, table) for library in wanted]
    if holders and all(holders):
        clues["library-listed"] = f"The list of packages has {', '.join(dict.fromkeys(holders))}."
    return clues


def ruled_out(paste: Paste, hits: Sequence[Hit], paste_findings: Sequence[Finding] | None) -> set[str]:
    """The causes that the paste speaks against. `paste_findings` is None if its packages were not judged."""
    causes = set()
    has_driver = bool(paste.host and paste.host.driver)
    if has_driver:
        causes.add("no-driver")
    builds = [package for package in paste.packages.packages if is_gpu_build(package)]
    if builds:
        causes.add("cpu-build")
    if has_driver and builds and paste_findings is not None:
        causes.add("driver-too-old")
    for hit in hits:
        name, _, release = hit.signature.only_in.partition("==")
        if not allows(f"=={release}", paste.versions.get(name, "")):
            causes.add(hit.signature.causes[0])
    return causes - {finding.id for finding in paste_findings or ()}


def with_unused_gpu(suspects: Sequence[Suspect]) -> list[Suspect]:
    """The suspects for a machine that has a GPU, on which it is an error if a program carries on without it."""
    return [dataclasses.replace(suspect, severity="error") if _carries_on(suspect) else suspect for suspect in suspects]


def _carries_on(suspect: Suspect) -> bool:
    return suspect.signature.name in _WITHOUT_THE_GPU and suspect.id != "harmless"


def is_gpu_build(package: ListedPackage) -> bool:
    """Whether the package is a framework's, and its name, local tag or build string shows that it is for CUDA."""
    return bool(framework_owning(package.name) and re.search(r"\+cu\d|cuda", package.label))


def _holder(library: str, paste: Paste, table: Table) -> str:
    """The label of the listed package that holds a library of this name, or "" if there is none."""
    wanted = facts.nvidia_library(library)
    if not wanted or not wanted.version:
        return ""
    component = COMPONENTS[wanted.component]
    for package in paste.packages.packages:
        # A component's packages have the major version of its soname, and cudatoolkit has that of its CUDA.
        if package.name in component.conda or (component.wheel and wheel_stem(package.name) == component.wheel):
            if numbers(package.version)[:1] == wanted.version[:1]:
                return package.label
        elif package.name == "cudatoolkit" and numbers(package.version)[:2] in facts.cudas_with(library, table):
            return package.label
    return ""
