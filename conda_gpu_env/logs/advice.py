"""The remedy for a fault in a log: the step to take, and a command of ours only where it runs and can help."""

from __future__ import annotations

import sys
from typing import NamedTuple

from ..activation.frameworks import FRAMEWORKS
from ..findings import FAMILIES
from ..pages import Page
from ..table import LISTED_FRAMEWORKS, Table
from ..target import Target
from . import facts
from .rank import Suspect

_TITLES = [framework.title for framework in FRAMEWORKS.values()]
_REPAIRED_BY_FIX = f"{', '.join(_TITLES[:-1])} or {_TITLES[-1]}"


class Adviser(NamedTuple):
    """What the advice depends on, apart from the fault."""

    target: Target  # the environment that the user or the log names, if any
    table: Table
    platform: str  # of the log, as conda names it; empty where the log does not show it
    framework: str  # the first that the whole log names, if any
    diagnosed: bool  # the environment was checked, and did not confirm the fault, so `fix` has no cure for it

    def remedy(self, suspect: Suspect, page: Page) -> str:
        """`page` is that of one of the suspect's causes."""
        signature = suspect.signature
        if signature.remedy and page.id == signature.causes[0]:
            return signature.remedy.replace("gpu-env ", f"{self.target.program} ")
        if signature.unchecked or not page.command:
            return page.remedy
        own_framework = facts.framework_in(hit.line for hit in suspect.hits)
        if page.command == "pins" or (self.platform == "win-64" and page.id in FAMILIES["Libraries"]):
            return f"{page.remedy}\n{self._ask_pins(own_framework or self.framework)}".rstrip()
        if not self._may_name_environment:
            return page.remedy
        if page.command != "fix":
            return f"{page.remedy}\nFor the details, run: {self.target.command(page.command)}"
        # Any package can ask the loader for a library, so then a framework elsewhere in the log proves nothing.
        from_loader = any("library" in hit.fields for hit in suspect.hits)
        if own_framework or (self.framework and not from_loader):
            return f"Run: {self.target.command('fix')}"
        return f"{page.remedy}\nIf the error comes from {_REPAIRED_BY_FIX}, run: {self.target.command('fix')}"

    @property
    def _may_name_environment(self) -> bool:
        """Whether `check` and `fix` would run, and could tell the reader something new."""
        return not self.diagnosed and reads_environments(self.platform)

    def _ask_pins(self, framework: str) -> str:
        here = "win-64" if sys.platform == "win32" else "linux-64"
        platform = self.platform or here
        if framework in LISTED_FRAMEWORKS:
            if not any(platform in build.platforms for build in self.table.builds(framework)):
                return f"{LISTED_FRAMEWORKS[framework]} has no GPU build for Windows; use WSL2."
            option = f" --platform {platform}" if platform != here else ""
            return f"For versions that fit, run: {self.target.command(f'pins {framework}{option}')}"
        if self._may_name_environment:
            return f"To see what fits, run: {self.target.command('check')}"
        if platform == "win-64":
            return "The pins command, given the framework and --platform win-64, names versions that fit."
        return ""


def reads_environments(log_platform: str) -> bool:
    """Whether the commands about an environment would run, both for the reader and where the log was written."""
    return sys.platform == "linux" and log_platform != "win-64"
