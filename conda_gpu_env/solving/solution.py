"""The records of a solve."""

from __future__ import annotations

import re
from typing import NamedTuple

from ..activation.packages.environment import canonical
from ..cures import Installer
from ..installers.process import Unsolvable
from ..rules.package_list import ListedPackage, PackageList
from ..table.versions import Pair

# The ways in which uv, conda and mamba say that they have no such release, or none for this Python and platform.
_LACKS_A_RELEASE = re.compile(
    r"not found in the|there (?:is|are) no versions? of|no wheels with|no usable wheels"
    r"|nothing provides requested|not available from|does not exist"
)


class SourceOnly(NamedTuple):
    """A release that has no wheel here. It is set aside, because only its own code could build it."""

    name: str
    version: str
    are_needs_known: bool  # whether its archive could be read for a list of them
    pythons_with_wheels: tuple[Pair, ...] = ()


class Solution(NamedTuple):
    """What would be installed."""

    packages: tuple[ListedPackage, ...]  # conda's come first
    python: str
    source_only: tuple[SourceOnly, ...] = ()
    unsolved: tuple[str, ...] = ()  # packages that a line takes from a repository, a folder or an archive

    def as_list(self) -> PackageList:
        """The packages in the form that the rules take."""
        return PackageList(self.packages, python=self.python)

    def find(self, name: str) -> ListedPackage | None:
        """The package of this name that Python would import."""
        return next((package for package in reversed(self.packages) if package.name == name), None)

    def dependents(self, *names: str) -> list[ListedPackage]:
        """The other packages that depend directly on one of these."""
        return [each for each in self.packages if each.name not in names and not set(names).isdisjoint(each.needs)]


class Refusal(NamedTuple):
    """A solver's answer that there is no solution."""

    line: str  # its reason, in one line
    words: tuple[str, ...]  # all that could be names of packages in its whole reason, in order
    lacks_a_release: bool  # the reason is a release that is not to be had, and not two that clash
    installer: Installer
    python: str = ""

    @property
    def finding_id(self) -> str:
        """The id of the finding that reports it."""
        return "no-wheel" if self.lacks_a_release and self.installer == "pip" else "requirements-conflict"

    @classmethod
    def of(cls, error: Unsolvable, installer: Installer, python: str = "") -> Refusal:
        """The record of a solver's error."""
        words = dict.fromkeys(canonical(word.rstrip(".")) for word in re.findall(r"[A-Za-z][\w.-]*", error.reason))
        # libsolv writes a package as NAME-VERSION-BUILD.
        words |= dict.fromkeys(re.sub(r"-\d.*", "", word) for word in words)
        return cls(str(error), tuple(words), bool(_LACKS_A_RELEASE.search(error.reason)), installer, python)
