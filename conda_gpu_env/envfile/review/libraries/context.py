"""What the rules for NVIDIA's libraries know about the build that they judge."""

from __future__ import annotations

from collections.abc import Sequence

from ....findings import Severity
from ....rules.candidates import serving_cudas
from ....rules.machine import Machine
from ....rules.spelling import toolkit_for
from ....table import Table
from ....table.versions import Pair
from ..listing import Listing
from ..settled import Settled
from ..toolkit import toolkit_allows


class BuildContext:
    """One settled framework, with the file, the machine, and the frameworks whose libraries it could use."""

    def __init__(
        self, table: Table, listing: Listing, own: Settled, everyone: Sequence[Settled], machine: Machine
    ) -> None:
        self.table = table
        self.listing = listing
        self.own = own
        self.machine = machine

        self.build = own.chosen.build
        self.title = own.chosen.title
        self.lines = own.use.lines
        self.major = self.build.cuda[0]
        self.cudas = serving_cudas(table, self.build) or [self.build.cuda]  # those whose libraries serve it

        # These are the frameworks for the same CUDA major, `own` included.
        self.same_major = [settled for settled in everyone if settled.chosen.build.cuda[0] == self.major]
        self.conda_builds = [settled for settled in self.same_major if settled.use.origin == "conda"]
        self.with_wheels = [settled for settled in self.same_major if settled.brings_wheels and settled is not own]
        if own.brings_wheels:
            self.with_wheels.insert(0, own)

        # A requirements file can't name a toolkit, and one may well come from conda or the system.
        self.severity_if_missing: Severity = "error" if listing.has_conda else "warning"

    def best_toolkit(self) -> Pair:
        """The CUDA version to ask conda for: one that serves the build, and that the file allows if possible."""
        allowed = [cuda for cuda in self.cudas if toolkit_allows(self.listing, cuda)]
        return toolkit_for(self.table, allowed or self.cudas, self.machine)
