"""The step that adds a small script of ours to the environment's programs."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass

from ..activation.posix.paths import programs_folder
from ..activation.reading.files import write_file
from ..cures import AddProgram
from ..errors import GpuEnvError
from .inventory import Inventory
from .steps import Action, Footprint, Step


@dataclass
class WriteProgram(Step):
    """Writes a script where there is no file yet."""

    prefix: str
    program: AddProgram

    @property
    def _path(self) -> str:
        return os.path.join(programs_folder(self.prefix), self.program.name)

    @property
    def actions(self) -> list[Action]:
        relative = os.path.relpath(self._path, self.prefix)
        return [Action("add-program", f"add {relative}, {self.program.purpose}", path=relative)]

    def footprint(self, inventory: Inventory) -> Footprint:
        if os.path.lexists(self._path):
            raise GpuEnvError(f"{self._path} has appeared since the plan was made")
        return Footprint(written=[os.path.relpath(self._path, self.prefix)])

    def run(self, folder: str) -> None:
        write_file(self._path, self.program.script, mode=0o755)


def program_steps(prefix: str, cures: Sequence[AddProgram]) -> list[Step]:
    """A step for each of these programs."""
    return [WriteProgram(prefix, cure) for cure in cures]
