"""All that the engine learns from an environment's own files."""

from __future__ import annotations

from functools import cached_property

from .consumers import Consumer, dependency_closure, find_consumers
from .environment import Environment
from .frameworks import read_builds
from .inventory import take_inventory
from .selection import select
from .view import View, lay_out


class Survey:
    def __init__(self, environment: Environment) -> None:
        self.environment = environment
        self.copies = take_inventory(environment)
        self.all_builds = read_builds(environment)
        self.builds = [build for build in self.all_builds if build.gpu]
        self.selection = select(self.copies, self.builds, lambda: self.consumers)
        self.view: View = lay_out(self.selection, environment.prefix)

    @cached_property
    def consumers(self) -> list[Consumer]:
        return find_consumers(self.environment, self.builds)

    @cached_property
    def brought(self) -> set[str]:
        """The distributions that came with the frameworks."""
        return dependency_closure(self.environment, (name for build in self.builds for name in build.packages))
