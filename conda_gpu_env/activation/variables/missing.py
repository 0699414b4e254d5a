"""The one line that activation prints when a framework will miss something."""

from __future__ import annotations

from ..cache.inputs import Inputs
from ..frameworks.build import Build
from ..nvidia.components import COMPONENTS
from ..nvidia.supply import merge, supply
from ..nvidia.system import System
from ..survey import Survey
from . import xla_flags
from .decision import Decision, lacking
from .xla_search import candidate_roots

_CONSEQUENCES = {
    "ptxas": 'it will abort with "Failed to launch ptxas"',
    "libdevice": 'it will stop with "libdevice not found"',
    "cudnn": 'it will use no GPU, or stop with "DNN library is not found"',
}


def line_about_missing(
    survey: Survey, decision: Decision, view_path: str, inputs: Inputs, system: System, has_driver: bool = True
) -> str:
    """The line, or nothing if no piece is missing. With no driver, nothing will go wrong on this machine."""
    for build in survey.builds:
        missing = [name for name in lacking(survey, build) if not _on_system(name, build, decision, system)]
        missing += _missing_for_xla(survey, build, decision, view_path, inputs)
        if missing:
            commands = merge([supply(name, build, survey) for name in missing])
            *others, last = (COMPONENTS[name].title.removeprefix("the ") for name in missing)
            pieces = f"{', '.join(others)} or {last}" if others else last
            consequence = _CONSEQUENCES.get(missing[0], "it can't use the GPU")
            if not has_driver:
                consequence = f"on a machine with a GPU {consequence}"
            cure = " && ".join(item.command for item in commands)
            return f"{build.label} has no {pieces}, so {consequence}. Run: {cure}"
    return ""


def _on_system(name: str, build: Build, decision: Decision, system: System) -> bool:
    component = COMPONENTS[name]
    if name in ("nvvm", "libdevice"):
        return bool(decision.toolkit)
    version = build.cudnn if name == "cudnn" else build.cuda if component.numbered_as_cuda else ()
    return bool(system.find_library(component.lead, next(iter(version), None), list(decision.library_folders)))


def _missing_for_xla(survey: Survey, build: Build, decision: Decision, view_path: str, inputs: Inputs) -> list[str]:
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
    # Before CUDA 11, XLA quietly leaves the work to the driver.
    if build.cuda >= (11,) and "bin/ptxas" not in survey.view.links:
        missing += [] if any(holds(root, "bin/ptxas") for root in roots) or inputs.which("ptxas") else ["ptxas"]
    return missing
