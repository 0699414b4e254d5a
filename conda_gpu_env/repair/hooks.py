"""The last step of every plan: the activation and start-up hooks, built for the packages as they now are."""

from __future__ import annotations

from dataclasses import dataclass

from ..activation.native import installation
from ..activation.reading.files import scratch_name
from ..errors import GpuEnvError
from .backup import files_under
from .inventory import Inventory
from .steps import Action, Footprint, Step

_SUMMARIES = {"absent": "add the activation and start-up hooks", "outdated": "update the activation and start-up hooks"}


@dataclass
class SetUpHooks(Step):
    """Installs or refreshes the hooks. `state` is what `hooks_state` said of them when the plan was made.

    Hooks that are current are refreshed too, but get no line in the plan.
    """

    prefix: str
    state: str

    @property
    def actions(self) -> list[Action]:
        if self.state not in _SUMMARIES:
            return []
        return [Action("hooks", _SUMMARIES[self.state])]

    def footprint(self, inventory: Inventory) -> Footprint:
        owned = installation.owned_paths(self.prefix)
        present = [path for top in owned for path in files_under(self.prefix, top)]
        folders = ["etc/conda/activate.d", "etc/conda/deactivate.d"]
        if inventory.site:
            folders.append(inventory.site)
        # Naming a path in each of these folders has them swept of what a killed run left half written.
        scratch_files = [scratch_name(f"{folder}/") for folder in folders]
        return Footprint(written=[*present, *scratch_files])

    def run(self, folder: str) -> None:
        installation.install_hooks(self.prefix)
        if installation.hooks_state(self.prefix) != "current":  # The engine passes over a file that it can't write.
            raise GpuEnvError("some of the hooks' files could not be written; the disk may be full")
