"""Finds another release of a package that fits the environment, and proves it by reading its wheel.

A wheel's metadata rarely says which CUDA, GPU or C++ ABI it was built for, so the solver's word is not enough.
"""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Collection

from ..activation.reading.versions import dotted, numbers
from ..cures import InstallPackages
from ..installers.packages import Package
from ..installers.process import InstallerError, Unreachable
from ..installers.wheel_installer import WheelInstaller, exactly
from .guard import NoFittingRelease, Refused
from .inventory import Inventory
from .pip_steps import solve_request
from .request import Request

# Takes the folder that a wheel was unpacked into, and its package's name. Returns why it does not fit, or "".
JudgeRelease = Callable[[str, str], str]


def cannot_judge(folder: str, name: str) -> str:
    """The judge for a caller that gives none. It objects to every release."""
    return f"Nothing was given to judge {name} by."


class ReleaseSearch:
    """The search for fitting releases in one state of an environment. No package is searched for twice."""

    def __init__(
        self,
        find_pip: Callable[[], WheelInstaller],
        inventory: Inventory,
        frameworks: Collection[str],
        judge: JudgeRelease,
        tell: Callable[[str], None],
    ) -> None:
        self._find_pip = find_pip  # Most plans need no pip, and looking for one takes time.
        self._inventory = inventory
        self._frameworks = frameworks
        self._judge = judge
        self._tell = tell
        self._found: dict[str, Package] = {}
        self._refusals: dict[str, NoFittingRelease] = {}

    def with_releases(self, request: Request) -> Request:
        """The request, in which each package that must fit is asked for in a release that does."""
        cures = []
        for cure in request.cures:
            if isinstance(cure, InstallPackages) and cure.must_fit:
                cure = self._proven(cure)
            cures.append(cure)
        return Request(tuple(cures))

    def _proven(self, cure: InstallPackages) -> InstallPackages:
        """The cure, narrowed to one release that fits. Raises NoFittingRelease if none of those tried does."""
        name = cure.must_fit
        if name in self._refusals:
            raise self._refusals[name]
        if name not in self._found:
            try:
                self._found[name] = self._search(cure)
            except NoFittingRelease as refusal:
                self._refusals[name] = refusal
                raise
        return InstallPackages("pip", tuple(exactly([self._found[name]])))

    def _search(self, cure: InstallPackages) -> Package:
        """The first that fits of three: the newest release, the series before it, and the one before the installed."""
        name = cure.must_fit
        objections: dict[Package, str] = {}

        def attempt(limit: str) -> Package | None:
            """The release that the solver picks within this limit, if it has not been read before and it fits."""
            release = self._solved(cure, limit)
            if release is None or release in objections:
                return None
            objections[release] = self._objection_to(release)
            return None if objections[release] else release

        found = attempt("")
        if not found and objections:
            newest = next(iter(objections))
            installed = self._inventory.named("pip", {name})[0].package
            found = attempt(f"<{_series_of(newest)}") or attempt(f"<{installed.version}")
        if found:
            return found
        if objections:
            reasons = [f"No release of {name} that was read fits.", *objections.values()]
        else:
            reasons = [f"No other release of {name} has a wheel that can be installed beside the other packages."]
        raise NoFittingRelease("\n".join([*reasons, cure.otherwise]))

    def _solved(self, cure: InstallPackages, limit: str) -> Package | None:
        """The newest release within the limit that has a wheel and leaves the frameworks alone, if there is one."""
        name = cure.must_fit
        request = Request((InstallPackages("pip", (*cure.specs, name + limit)),))
        try:
            # To read a source package's metadata, pip would build it, which can take an hour for GPU code.
            incoming = solve_request(self._find_pip(), self._inventory, request, self._frameworks, wheels_only=[name])
        except Unreachable:
            raise
        except (InstallerError, Refused):
            return None
        return next((new.package for new in incoming if new.package.name == name), None)

    def _objection_to(self, release: Package) -> str:
        """Why the release does not fit, from its own files. It is empty if the release fits."""
        self._tell(f"Reading {release}")
        with tempfile.TemporaryDirectory(prefix="gpu-env-") as folder:
            self._find_pip().unpack(release, folder)
            return self._judge(folder, release.name)


def _series_of(release: Package) -> str:
    """The start of the release's series: 4.9 for 4.9.4, and 0.0.30 for 0.0.30.post1. A patch seldom changes a build."""
    version = numbers(release.version)
    return dotted(version[:3] if version[:2] == (0, 0) else version[:2])
