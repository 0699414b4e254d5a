"""Reads a host from the text that nvidia-smi prints: its table, or its output with -L, -q or --query-gpu."""

from __future__ import annotations

import re

from ..table import Table
from ..table.versions import pair
from .model import Capability, DriverState, Gpu, Host

_DRIVER_VERSION = r"[1-9]\d{2,3}\.\d{1,3}(?:\.\d{1,3})?"
_BRAND = r"(?:NVIDIA|GeForce|Tesla|Quadro|TITAN|GRID)"
# The number after "NVIDIA-SMI" is the program's own version, which differs from the driver's in WSL2.
_DRIVER = re.compile(rf"(?:Driver|KMD) +Version *: *({_DRIVER_VERSION})\b", re.IGNORECASE)
_CUDA = re.compile(rf"(?:Driver|KMD) +Version *: *{_DRIVER_VERSION}\s+CUDA(?: UMD)? +Version *: *(\d\d?\.\d)\b")
_TABLE_ROW = re.compile(
    r"""
    \| [ ]+ \d{1,3} [ ]+ (?P<name> [A-Z][^|\n]{1,48}? ) [ ]+
    (?: On | Off | N/A | WDDM | TCC | MCDM ) [ ]* \| [ ]*     # the persistence mode, or Windows' driver model
    (?: [0-9A-Fa-f]{4,8}: | N/A )                             # the start of the address on the bus
    """,
    re.VERBOSE,
)
_LIST_ROW = re.compile(r"\bGPU \d{1,3} *: +(?P<name>[A-Z][^\n(]{1,60}?) *(?:\(UUID|$)", re.MULTILINE)
_QUERY_ROW = re.compile(r"Product Name *: +(?P<name>[^\n]{1,60})")
_CSV_ROW = re.compile(rf"^(?:[^,\n]{{1,48}}, ){{0,9}}?(?P<name>{_BRAND} [^,\n]{{1,48}})(?:, .*)?$", re.MULTILINE)
_DRIVER_CELL = re.compile(rf"(?:^|, )({_DRIVER_VERSION})(?=,|$)")
_CAPABILITY_CELL = re.compile(r", (\d\d?\.\d)(?=,|$)")
_CUT_SHORT = "..."
_NOT_OF_THE_MODEL = re.compile(r"nvidia|tesla|[^a-z0-9]")

# What nvidia-smi prints in place of its table, and the state that each message shows.
_FAILURES: dict[str, DriverState] = {
    "Driver/library version mismatch": "mismatch",
    "couldn't communicate with the NVIDIA driver": "not-loaded",
    "Failed to initialize NVML: Insufficient Permissions": "no-permission",
    "GPU access blocked by the operating system": "no-permission",
    "Failed to initialize NVML: Unknown Error": "stuck",
    "Unable to determine the device handle for": "stuck",
    "No devices were found": "unknown",
    "nvidia-smi: command not found": "absent",
}


def host_in_smi(text: str, table: Table) -> Host | None:
    """The host that the text shows, or None if it names neither a driver nor a GPU."""
    text = text.replace("\r", "").replace("\xa0", " ")
    driver = _DRIVER.search(text)
    gpus = _gpus(text, table)
    if not driver and not gpus:
        return _host_in_csv(text, table)
    cuda = _CUDA.search(text)
    return Host(
        state="ok",
        driver=driver[1] if driver else None,
        cuda=pair(cuda[1]) if cuda else None,
        gpus=gpus,
        declared=True,
    )


def failure_in_smi(text: str) -> Host | None:
    """The host on which nvidia-smi failed with this text, or None if the text is no such failure."""
    for message, state in _FAILURES.items():
        if message in text:
            return Host(state=state, detail=f"nvidia-smi: {message.removeprefix('nvidia-smi: ')}", declared=True)
    return None


def named_gpu(name: str, table: Table) -> Gpu:
    """The GPU of this name, which nvidia-smi may have cut short. Its capability is None unless the name settles it."""
    name = " ".join(name.split())
    if name.endswith(_CUT_SHORT):
        return Gpu(name, _capability_by_start(name.removesuffix(_CUT_SHORT), table))
    return Gpu(name, table.capability(name))


def _gpus(text: str, table: Table) -> tuple[Gpu, ...]:
    """The GPUs of the first form that lists any. The forms that never cut a name short come first."""
    for row in (_LIST_ROW, _QUERY_ROW, _TABLE_ROW):
        gpus = [named_gpu(found["name"], table) for found in row.finditer(text)]
        # Other programs also print lines that start with "GPU 0:".
        gpus = [gpu for gpu in gpus if row is _TABLE_ROW or gpu.capability or re.match(_BRAND, gpu.name)]
        if gpus:
            return tuple(gpus)
    return ()


def _host_in_csv(text: str, table: Table) -> Host | None:
    """The host in the output of --query-gpu with --format=csv, whose columns may come in any order."""
    driver = None
    gpus = []
    for row in _CSV_ROW.finditer(text):
        gpu = named_gpu(row["name"], table)
        if capability := _CAPABILITY_CELL.search(row[0]):
            gpu = gpu._replace(capability=pair(capability[1]))
        if gpu.capability:
            gpus.append(gpu)
        if version := _DRIVER_CELL.search(row[0]):
            driver = version[1]
    if not gpus and not driver:
        return None
    return Host(state="ok", driver=driver, gpus=tuple(gpus), declared=True)


def _capability_by_start(start: str, table: Table) -> Capability | None:
    """The capability of every known GPU whose name starts like this, or None if they differ."""
    model = _NOT_OF_THE_MODEL.sub("", start.lower())
    capabilities = set()
    for name, capability in table.gpus.items():
        if _NOT_OF_THE_MODEL.sub("", name.lower()).startswith(model):
            capabilities.add(capability)
    if not capabilities:  # The cut fell after the model, as in "A100-SXM...".
        return table.capability(start)
    return capabilities.pop() if len(capabilities) == 1 else None
