"""All that the engine learns from an environment's own files."""

from __future__ import annotations

from functools import cached_property

from .cache.packages import PackageCache
from .frameworks import read_builds
from .frameworks.build import Build
from .nvidia.copies import find_copies
from .nvidia.copy import Copy
from .nvidia.driver import Driver
from .packages.consumers import Consumer, dependency_closure, find_add_ons, find_consumers
from .packages.contents import Contents
from .packages.environment import Distribution, Environment
from .views.layout import View, lay_out
from .views.selection import select
from .views.store import environment_state


class Survey:
    """An environment's frameworks, its copies of NVIDIA's components, and the view that they make.

    If a `driver` is given, the builds that it can't run are left out, and so are their libraries.
    """

    def __init__(
        self, environment: Environment, cache: PackageCache | None = None, driver: Driver | None = None
    ) -> None:
        self.environment = environment
        self.cache = cache or PackageCache(environment, [environment_state(environment.prefix)])
        self.copies = find_copies(environment)
        self.all_builds = read_builds(environment)
        self.builds = [build for build in self.all_builds if build.gpu]
        offered = self.copies
        if driver:
            self.builds = [build for build in self.builds if driver.runs(build.cuda) or build.loads_at_import]
            offered = [copy for copy in self.copies if _is_offered(copy, self.builds, driver)]
        self.selection = select(offered, self.builds, lambda: [*self.consumers, *self.add_ons])
        self.view: View = lay_out(self.selection, environment.prefix, environment.conda_prefix)

    @property
    def has_cuda(self) -> bool:
        """Whether there is anything here for the hooks to serve: NVIDIA's files, or a GPU build."""
        return bool(self.view.links or self.builds)

    @cached_property
    def consumers(self) -> list[Consumer]:
        """The other programs that want NVIDIA's libraries, and require no framework."""
        return find_consumers(self.environment, self.all_builds, self.cache)

    @cached_property
    def add_ons(self) -> list[Consumer]:
        """The other programs that want NVIDIA's libraries, and require a framework."""
        return find_add_ons(self.environment, self.all_builds, self.cache)

    @cached_property
    def brought(self) -> set[str]:
        """The distributions that came with the frameworks."""
        names = (name for build in self.builds for name in build.packages)
        return dependency_closure(self.environment, names, self.cache)

    def contents(self, distribution: Distribution) -> Contents:
        """What a distribution holds. It is read only if it has changed since activation last read it."""
        return self.cache.contents(distribution)


def _is_offered(copy: Copy, builds: list[Build], driver: Driver) -> bool:
    """Whether the driver runs this copy, or a build needs it just to be imported."""
    if not copy.cuda:
        return any(driver.runs(build.cuda) and build.accepts(copy) for build in builds)
    if driver.runs(copy.cuda):
        return True
    users = (build for build in builds if copy.component in (*build.needs, *build.may_use, "nvjitlink"))
    return copy.origin == "wheel" and any(build.loads_at_import and build.finds(copy) for build in users)
