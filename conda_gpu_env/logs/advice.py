"""Writes the remedy for a fault in a log: the step to take, and a gpu-env command if one would run and help."""

from __future__ import annotations

import sys
from typing import NamedTuple

from ..findings import FAMILIES
from ..pages import Page
from ..table import LISTED_FRAMEWORKS
from ..table.platforms import this_platform
from ..target import Target
from . import facts
from .rank import Suspect
from .remedies import step_for_cause, step_for_signature
from .remedies.case import Case

_OF_A_BUILD = ("host-compiler", "nvcc-version-mismatch", "cuda-home-wrong", "cuda-home-unset")


class Adviser(NamedTuple):
    """Writes the remedies for one log. Its fields are what they depend on, apart from the fault."""

    target: Target  # the environment that the user or the log names, if any
    case: Case  # the log's system and packages, with the fields of no failure yet
    framework: str  # the first framework that the log names anywhere, if any
    diagnosed: bool  # the environment was checked, and did not confirm the fault, so `fix` has no cure for it
    host: str = ""  # the options that describe the log's machine to `pins`, as shell text

    def case_of(self, suspect: Suspect) -> Case:
        """The facts of the suspect's failure."""
        return self.case._replace(fields=facts.fields_of_failure(suspect))

    def remedy(self, suspect: Suspect, page: Page) -> str:
        """The remedy for the suspect, if its cause is the one that `page` describes."""
        signature = suspect.signature
        case = self.case_of(suspect)
        step = ""
        if page.id == signature.causes[0]:
            step = step_for_signature(signature.name, case)
            if not step and signature.remedy:
                return signature.remedy.replace("gpu-env ", f"{self.target.program} ")
        step = step or step_for_cause(page.id, case)
        if signature.unchecked:
            return step or page.remedy
        return self._with_command(step, suspect, page, case)

    def _with_command(self, step: str, suspect: Suspect, page: Page, case: Case) -> str:
        """The step, or the page's if it is empty, with the command of ours that would help."""
        own_framework = facts.framework_in(hit.line for hit in suspect.hits)
        is_of_add_on = bool(case.package.name) and case.package.role != "framework"
        by_hand = step or page.remedy
        # Where `fix` can't reach the log's Windows, the help for a library is a choice of versions that fit.
        is_library_on_windows = case.on_windows and page.id in FAMILIES["Libraries"] and not self._check_could_help
        # A mild failure shows no GPU software, so no choice of its versions would help.
        is_of_other_software = all(hit.is_mild for hit in suspect.hits) and not own_framework
        if (page.command == "pins" or (is_library_on_windows and not is_of_other_software)) and not is_of_add_on:
            return f"{by_hand}\n{self.advise_pins(own_framework or self.framework)}".rstrip()
        # A compiler's fault is only a warning where the log shows no GPU software, and then we have no help for it.
        is_foreign = page.id == "host-compiler" and suspect.severity != "error"
        if not page.command or is_foreign or not self._check_could_help:
            return by_hand
        if is_about_a_build(suspect, page.id):
            if sys.platform != "linux":  # Only Linux has --build.
                return by_hand
            return f"{by_hand}\nOr, to get all that a build needs, run: {self.target.command('fix --build')}"
        if page.command != "fix":
            return f"{by_hand}\nFor the details, run: {self.target.command('check')}"
        fix = self.target.command("fix")
        if is_of_add_on:
            return f"{by_hand}\nOr, to have a cure looked for, run: {fix}"
        # Any package can ask the loader for a library, so then a framework elsewhere in the log proves nothing.
        if own_framework or case.package.name or (self.framework and not case.field("library")):
            return f"Run: {fix}\nOr do it by hand. {step}" if step else f"Run: {fix}"
        return f"{by_hand}\nIf the error comes from a package in a Python environment, run: {fix}"

    @property
    def _check_could_help(self) -> bool:
        """Whether `check` and `fix` would run, and could tell the reader something new."""
        return not self.diagnosed and reads_environments(self.case.platform)

    @property
    def _platform_for_pins(self) -> str:
        """The reader's own platform, unless the log shows another system. Only a paste shows the processor."""
        here = this_platform()
        if self.case.platform == "linux-aarch64":
            return self.case.platform
        reader_is_on_windows = here == "win-64"
        if self.case.platform and self.case.on_windows != reader_is_on_windows:
            return self.case.platform
        return here

    def advise_pins(self, framework: str) -> str:
        """The advice on finding versions that fit, or "" if no command can give them."""
        platform = self._platform_for_pins
        if framework in LISTED_FRAMEWORKS:
            if not any(platform in build.platforms for build in self.case.table.builds(framework)):
                return _no_build_for(LISTED_FRAMEWORKS[framework], platform)
            option = "" if platform == this_platform() else f" --platform {platform}"
            target = self.target._replace(host=self.target.host or self.host)
            return f"For versions that fit, run: {target.command(f'pins {framework}{option}')}"
        if self._check_could_help:
            return f"To see what fits, run: {self.target.command('check')}"
        if platform == "win-64":
            return "This tool's pins command names versions that fit. Give it your framework and --platform win-64."
        return ""


def _no_build_for(title: str, platform: str) -> str:
    if platform == "win-64":
        return f"{title} has no GPU build for Windows; use WSL2."
    return f"The compatibility table has no GPU build of {title} for {platform}."


def is_about_a_build(suspect: Suspect, cause: str) -> bool:
    """Whether a build for the GPU stopped for this cause. Numba asks for a toolkit too, but only for its libraries."""
    return cause in _OF_A_BUILD and suspect.severity == "error" and not suspect.signature.libraries


def reads_environments(log_platform: str) -> bool:
    """Whether the commands about an environment would run, both for the reader and where the log was written."""
    if sys.platform == "win32":
        return log_platform in ("", "win-64")
    return sys.platform == "linux" and log_platform != "win-64"
