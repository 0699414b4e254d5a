"""The one line that activation prints when a framework will miss something."""

from __future__ import annotations

from ..cache.inputs import Inputs
from ..frameworks import xla
from ..frameworks.build import Build
from ..nvidia.components import COMPONENTS
from ..nvidia.supply import merge, supply
from ..nvidia.system import System
from ..survey import Survey
from . import xla_flags
from .decision import Decision
from .library_path import lacking
from .xla_search import candidate_roots


def line_about_missing(
    survey: Survey, decision: Decision, view_path: str, inputs: Inputs, system: System, has_driver: bool = True
) -> str:
    """The line about the first build that lacks something, or nothing if none does."""
    for build in survey.builds:
        missing = [name for name in lacking(survey, build) if not _on_system(name, build, decision, system)]
        missing += _missing_for_xla(survey, build, decision, view_path, inputs)
        if not missing:
            continue
        consequence = _consequence(missing[0], build)
        if not has_driver:  # nothing will go wrong on this machine
            consequence = f"on a machine with a GPU {consequence}"
        supplies = merge([supply(name, build, survey) for name in missing])
        commands = " && ".join(item.command for item in supplies)
        return f"{build.label} has no {_titles(missing)}, so {consequence}. Run: {commands}"
    return ""


def _titles(components: list[str]) -> str:
    """The components in words, such as "cuDNN, libdevice or ptxas"."""
    *others, last = (COMPONENTS[name].title.removeprefix("the ") for name in components)
    return f"{', '.join(others)} or {last}" if others else last


def _consequence(component: str, build: Build) -> str:
    """A clause that says what the build will do without the component."""
    if component in xla.PARTS:
        return xla.failure_without(component, always_compiles=not build.xla or build.xla.always, program="it")
    if component == "cudnn":
        return 'it will use no GPU, or stop with "DNN library is not found"'
    return "it can't use the GPU"


def _on_system(name: str, build: Build, decision: Decision, system: System) -> bool:
    """Whether the build will get this component from outside the environment."""
    component = COMPONENTS[name]
    if name in ("nvvm", "libdevice"):
        return bool(decision.toolkit)
    major = None  # any soname will do
    if name == "cudnn" and build.cudnn:
        major = build.cudnn[0]
    elif component.numbered_as_cuda and build.cuda:
        major = build.cuda[0]
    return bool(system.find_library(component.lead, major, list(decision.library_folders)))


def _missing_for_xla(survey: Survey, build: Build, decision: Decision, view_path: str, inputs: Inputs) -> list[str]:
    """Those of libdevice and ptxas that the build's XLA will not find, even with the decision's variables."""
    if not build.xla:
        return []

    def variable(name: str) -> str | None:
        return decision.value(name) or inputs.variable(name)

    def holds(root: str, path: str) -> bool:
        return path in survey.view.links if root == view_path else inputs.exists(f"{root}/{path}")

    flag = xla_flags.parse(variable("XLA_FLAGS") or "").data_dir
    roots = [root for root, _ in candidate_roots(build, flag, variable, inputs.exists, inputs.system)]
    missing = []
    if not survey.view.has_libdevice and not any(holds(root, "nvvm/libdevice/libdevice.10.bc") for root in roots):
        missing.append("libdevice")
    if xla.needs_ptxas(build.cuda) and "bin/ptxas" not in survey.view.links:
        found = any(holds(root, "bin/ptxas") for root in roots) or inputs.which("ptxas")
        if not found:
            missing.append("ptxas")
    return missing
