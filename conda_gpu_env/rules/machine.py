"""What a choice has to fit: a driver, some GPUs and a platform."""

from __future__ import annotations

from typing import NamedTuple

from ..activation.reading.versions import dotted
from ..host.model import Host
from ..table import Table
from ..table.platforms import this_platform
from ..table.versions import Pair

# With no GPU named, the first of these that the driver knows: old enough for old releases, new enough for new ones.
_USUAL_CAPABILITIES = ((8, 0), (7, 5), (7, 0))


class Machine(NamedTuple):
    """A host as the rules see it. It is hashable, so that answers about it can be cached."""

    platform: str = "linux-64"
    driver: str | None = None  # None sets no limit
    driver_cuda: Pair | None = None  # the newest CUDA whose PTX the driver compiles
    gpus: tuple[tuple[str, Pair], ...] = ()  # a name for messages, and the capability; the oldest first
    several_gpus: bool = False  # `gpus` has one entry for all those of a capability

    @property
    def windows(self) -> bool:
        """Whether the platform is Windows."""
        return self.platform == "win-64"

    @property
    def capabilities(self) -> list[Pair]:
        """The compute capability of each entry in `gpus`."""
        return [capability for _, capability in self.gpus]


def machine_of(table: Table, host: Host, platform: str | None = None) -> Machine:
    """The machine for a host, on this process's platform unless another is given."""
    platform = platform or this_platform()
    names = {gpu.capability: gpu.name for gpu in host.gpus if gpu.capability}
    driver_cuda = host.cuda
    if not driver_cuda and host.driver:
        driver_cuda = table.newest_cuda(host.driver, windows=platform == "win-64")
    return Machine(
        platform=platform,
        driver=host.driver,
        driver_cuda=driver_cuda,
        gpus=tuple((_label(name, capability), capability) for capability, name in sorted(names.items())),
        several_gpus=len(host.gpus) > 1,
    )


def with_assumptions(table: Table, machine: Machine) -> tuple[Machine, list[str]]:
    """The machine with a usual GPU if it has none, and a sentence for each thing that is assumed."""
    notes = []
    if not machine.driver and not machine.driver_cuda:
        notes.append("No NVIDIA driver was found or given, so a current one is assumed; give yours with --driver.")
    if not machine.gpus:
        known = table.ptxas_targets(machine.driver_cuda) if machine.driver_cuda else ()
        capability = next((usual for usual in _USUAL_CAPABILITIES if usual in known), _USUAL_CAPABILITIES[0])
        machine = machine._replace(gpus=((_label("", capability), capability),))
        notes.append(
            f"No GPU was found or given, so capability {dotted(capability)} is assumed; give yours with --gpu."
        )
    return machine, notes


def _label(name: str, capability: Pair) -> str:
    """How messages name a GPU."""
    if not name or dotted(capability) in name:
        return f"a GPU of capability {dotted(capability)}"
    return f"the {name} (capability {dotted(capability)})"
