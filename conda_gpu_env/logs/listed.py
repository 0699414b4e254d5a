"""Fits the rules' findings for a list of packages to what a paste can show, and gives each a command."""

from __future__ import annotations

from collections.abc import Sequence

from ..activation.frameworks import FRAMEWORKS, framework_owning
from ..activation.nvidia.components import wheel_stem
from ..activation.packages.environment import spec_name
from ..cures import InstallPackages
from ..findings import Finding
from ..pages import load_pages
from ..rules.spelling import index_option
from . import facts
from .advice import Adviser
from .pastes import Paste
from .remedies.case import Case
from .settle import is_gpu_build

_OF_MISSING_FILES = ("library-missing", "cudnn-missing", "libdevice-not-found", "ptxas-missing")
_OF_THE_BUILD = ("cpu-build", "gpu-too-new", "gpu-too-old", "driver-too-old", "ptx-newer-than-driver")


def as_pasted(findings: Sequence[Finding], paste: Paste, adviser: Adviser) -> list[Finding]:
    """The findings as far as the paste bears them out. They have no cures, because `fix` can't act on a text."""
    pasted = []
    moved_by: dict[str, str] = {}  # each package that an earlier command replaces, with the id of that finding
    for finding in findings:
        if _rests_on_what_is_left_out(finding, paste):
            continue
        cures = [cure for cure in finding.cures if isinstance(cure, InstallPackages)]
        names = [spec_name(spec) for cure in cures for spec in cure.specs]
        if names and all(name in moved_by for name in names):
            remedy = f"The command for {moved_by[names[0]]} cures this too."
        else:
            remedy = _remedy(finding, cures, adviser)
            moved_by.update(dict.fromkeys(names, finding.id))
        pasted.append(_weighed(finding, paste)._replace(remedy=remedy, cures=()))
    return pasted


def _rests_on_what_is_left_out(finding: Finding, paste: Paste) -> bool:
    """Whether the finding is that a package is missing, and the paste would not show that package anyway."""
    if finding.id in _OF_MISSING_FILES:
        return not paste.is_whole
    lacks_plugin = any(each.plugins and each.title in finding.summary for each in FRAMEWORKS.values())
    return finding.id == "cpu-build" and lacks_plugin and not paste.packages.is_complete


def _weighed(finding: Finding, paste: Paste) -> Finding:
    """The finding with the severity that a paste can support."""
    if finding.id in _OF_MISSING_FILES:
        return _with_doubt(finding, "A list of packages can't show the machine's own CUDA toolkit.")
    if finding.id in _OF_THE_BUILD and paste.build_is_assumed and FRAMEWORKS["torch"].title in finding.summary:
        return _with_doubt(finding, "That holds for the wheel on PyPI, and the text doesn't show which build it is.")
    if finding.id == "cpu-build" and finding.severity == "note" and not _shows_gpu_work(paste):
        return finding._replace(severity="warning")  # Whoever pastes a list here expects a GPU to be used.
    return finding


def _with_doubt(finding: Finding, doubt: str) -> Finding:
    """The finding as a warning at most, with a sentence that says why."""
    if finding.severity == "error":
        finding = finding._replace(severity="warning")
    return finding._replace(consequence=f"{finding.consequence} {doubt}".strip())


def _shows_gpu_work(paste: Paste) -> bool:
    """Whether a framework is a GPU build, beside which another's CPU build may well be meant."""
    return any(is_gpu_build(each) or wheel_stem(each.name) == "cublas" for each in paste.packages.packages)


def _remedy(finding: Finding, cures: Sequence[InstallPackages], adviser: Adviser) -> str:
    """The commands that cure a finding. With none, it is the finding's own remedy, and the advice on `pins`."""
    case = adviser.case
    framework = facts.framework_in([*finding.evidence[:1], finding.summary])
    if finding.id == "duplicate-distributions" and (remedy := _keep_one(finding, case)):
        return remedy
    if cures:
        steps = [step for cure in cures for step in _commands(cure, case)]
        remedy = "Run: " + "\nThen run: ".join(steps)
        if finding.id == "cpu-build" and not case.platform and framework == "torch":
            on_windows = adviser._replace(case=case._replace(platform="win-64")).advise_pins(framework)
            return f"{remedy}\nThat is for Linux. On Windows, PyPI has only CPU builds. {on_windows}"
        return remedy
    page = load_pages()[finding.id]
    if page.command == "pins" and framework:
        step = page.remedy if "pins" in finding.remedy else finding.remedy or page.remedy
        return f"{step}\n{adviser.advise_pins(framework)}".rstrip()
    return finding.remedy or page.remedy


def _commands(cure: InstallPackages, case: Case) -> list[str]:
    """The commands that install the packages of a cure."""
    if cure.installer == "conda":
        return [case.conda_install(*cure.specs)]
    install = case.pip_install(*cure.specs, options=index_option(cure.index_url) if cure.index_url else "")
    # pip takes 2.8.0+cpu to meet the requirement ==2.8.0, and would leave it in place.
    met = [name for name, version in case.versions.items() if f"{name}=={version.partition('+')[0]}" in cure.specs]
    other_builds = [name for name in met if "+" in case.versions[name]]
    return [f"pip uninstall {' '.join(other_builds)}", install] if other_builds else [install]


def _keep_one(finding: Finding, case: Case) -> str:
    """The commands for wheels that write the same files, or "" if the finding cites no two such wheels."""
    names = [item.partition(" ")[0] for item in finding.evidence if item.count(" ") == 1]
    frameworks = [framework_owning(name) for name in names]
    if len(names) < 2 or not frameworks[0] or not all(name in case.versions for name in names):
        return ""
    removal = f"Removing one deletes the files of all. Run: pip uninstall {' '.join(names)}"
    for_gpu = [name for name in names if name in frameworks[0].cpu_twins.values()]
    if len(for_gpu) != 1:
        return f"{removal}\nThen install the one for your CUDA."
    return f"{removal}\nThen run: {case.pip_install(f'{for_gpu[0]}=={case.versions[for_gpu[0]]}')}"
