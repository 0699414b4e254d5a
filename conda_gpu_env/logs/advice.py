"""Writes the remedy for a fault in a log: the step to take, and a gpu-env command if one would run and help."""

from __future__ import annotations

import sys
from typing import NamedTuple

from ..activation.frameworks import FRAMEWORKS
from ..findings import FAMILIES
from ..pages import Page
from ..table import LISTED_FRAMEWORKS, Table
from ..table.platforms import this_platform
from ..target import Target
from . import facts
from .rank import Suspect

_TITLES = [framework.title for framework in FRAMEWORKS.values()]
_REPAIRED_BY_FIX = f"{', '.join(_TITLES[:-1])} or {_TITLES[-1]}"


class Adviser(NamedTuple):
    """Writes the remedies for one log. Its fields are what they depend on, apart from the fault."""

    target: Target  # the environment that the user or the log names, if any
    table: Table
    platform: str  # of the log, as conda names it; empty where the log does not show it
    framework: str  # the first framework that the log names anywhere, if any
    diagnosed: bool  # the environment was checked, and did not confirm the fault, so `fix` has no cure for it

    def remedy(self, suspect: Suspect, page: Page) -> str:
        """The remedy for the suspect, if its cause is the one that `page` describes."""
        signature = suspect.signature
        if signature.remedy and page.id == signature.causes[0]:
            return signature.remedy.replace("gpu-env ", f"{self.target.program} ")
        if signature.unchecked or not page.command:
            return page.remedy
        own_framework = facts.framework_in(hit.line for hit in suspect.hits)
        # `fix` doesn't run on Windows, so the help for a library there is a choice of versions that fit.
        is_library_on_windows = self.platform == "win-64" and page.id in FAMILIES["Libraries"]
        if page.command == "pins" or is_library_on_windows:
            return f"{page.remedy}\n{self._advise_pins(own_framework or self.framework)}".rstrip()
        if not self._check_could_help:
            return page.remedy
        if page.command == "fix":
            return self._advise_fix(suspect, page, own_framework)
        return f"{page.remedy}\nFor the details, run: {self.target.command(page.command)}"

    def _advise_fix(self, suspect: Suspect, page: Page, own_framework: str) -> str:
        """The advice to run `fix`. It stands alone only if the log shows that a framework raised the error."""
        # Any package can ask the loader for a library, so then a framework elsewhere in the log proves nothing.
        from_loader = any("library" in hit.fields for hit in suspect.hits)
        if own_framework or (self.framework and not from_loader):
            return f"Run: {self.target.command('fix')}"
        return f"{page.remedy}\nIf the error comes from {_REPAIRED_BY_FIX}, run: {self.target.command('fix')}"

    @property
    def _check_could_help(self) -> bool:
        """Whether `check` and `fix` would run, and could tell the reader something new."""
        return not self.diagnosed and reads_environments(self.platform)

    @property
    def _platform_for_pins(self) -> str:
        """The reader's own platform, unless the log shows another system. A log does not show the processor."""
        here = this_platform()
        log_is_from_windows = self.platform == "win-64"
        reader_is_on_windows = here == "win-64"
        if self.platform and log_is_from_windows != reader_is_on_windows:
            return self.platform
        return here

    def _advise_pins(self, framework: str) -> str:
        """The advice on finding versions that fit, or "" if no command can give them."""
        platform = self._platform_for_pins
        if framework in LISTED_FRAMEWORKS:
            if not any(platform in build.platforms for build in self.table.builds(framework)):
                return _no_build_for(LISTED_FRAMEWORKS[framework], platform)
            option = "" if platform == this_platform() else f" --platform {platform}"
            return f"For versions that fit, run: {self.target.command(f'pins {framework}{option}')}"
        if self._check_could_help:
            return f"To see what fits, run: {self.target.command('check')}"
        if platform == "win-64":
            return "For versions that fit, give the command pins your framework's name and --platform win-64."
        return ""


def _no_build_for(title: str, platform: str) -> str:
    if platform == "win-64":
        return f"{title} has no GPU build for Windows; use WSL2."
    return f"The compatibility table has no GPU build of {title} for {platform}."


def reads_environments(log_platform: str) -> bool:
    """Whether the commands about an environment would run, both for the reader and where the log was written."""
    return sys.platform == "linux" and log_platform != "win-64"
