"""What a choice has to fit: a driver, some GPUs and a platform."""

from __future__ import annotations

from typing import NamedTuple

from ..activation.reading.versions import dotted
from ..host.model import Host
from ..table import Table
from ..table.platforms import this_platform as this_platform
from ..table.versions import Pair

# With no GPU named, the first of these that the driver knows: old enough for old releases, new enough for new ones.
_USUAL_CAPABILITIES = ((8, 0), (7, 5), (7, 0))


class Machine(NamedTuple):
    platform: str = "linux-64"
    driver: str | None = None  # None sets no limit
    driver_cuda: Pair | None = None
    gpus: tuple[tuple[str, Pair], ...] = ()  # a name for messages, and the capability
    several_gpus: bool = False  # `gpus` has one entry for all those of a capability

    @property
    def windows(self) -> bool:
        return self.platform == "win-64"

    @property
    def capabilities(self) -> list[Pair]:
        return [capability for _, capability in self.gpus]


def machine_of(table: Table, host: Host, platform: str | None = None) -> Machine:
    platform = platform or this_platform()
    by_capability = {gpu.capability: gpu.name for gpu in host.gpus if gpu.capability}
    gpus = tuple((_label(name, capability), capability) for capability, name in sorted(by_capability.items()))
    cuda = host.cuda or (table.newest_cuda(host.driver, platform == "win-64") if host.driver else None)
    return Machine(platform, host.driver, cuda, gpus, several_gpus=len(host.gpus) > 1)


def with_assumptions(table: Table, machine: Machine) -> tuple[Machine, list[str]]:
    """Fills in what is not known, and says so."""
    said = []
    if not machine.driver and not machine.driver_cuda:
        said.append("No NVIDIA driver was found or given, so a current one is assumed; give yours with --driver.")
    if not machine.gpus:
        known = table.ptxas_targets(machine.driver_cuda) if machine.driver_cuda else ()
        capability = next((usual for usual in _USUAL_CAPABILITIES if usual in known), _USUAL_CAPABILITIES[0])
        machine = machine._replace(gpus=((_label("", capability), capability),))
        said.append(f"No GPU was found or given, so capability {dotted(capability)} is assumed; give yours with --gpu.")
    return machine, said


def _label(name: str, capability: Pair) -> str:
    if not name or dotted(capability) in name:
        return f"a GPU of capability {dotted(capability)}"
    return f"the {name} (capability {dotted(capability)})"
