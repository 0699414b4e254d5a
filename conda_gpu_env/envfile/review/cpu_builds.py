"""Builds for the CPU among exact packages. A file's own line for one is taken to be meant, but a result is not."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ...rules.machine import Machine
from ...table import Table
from .listing import FileFinding, Listing, file_finding
from .moves import move_to_nearest
from .recognition import every_use_in, is_for_another_device, uses_in
from .uses import Use

_OTHER_ACCELERATOR = re.compile(r"tpu|rocm|xpu|metal")


def cpu_builds(table: Table, listing: Listing, machine: Machine) -> Iterator[FileFinding]:
    """Yields a finding for each framework of an exact listing that has its CPU build, unless that is meant."""
    for use in every_use_in(listing):
        if use.framework not in listing.meant_for_cpu and _is_for_the_cpu(listing, use):
            yield _cpu_build(table, listing, use, machine)


def _is_for_the_cpu(listing: Listing, use: Use) -> bool:
    if any(_OTHER_ACCELERATOR.search(f"{line.name} {line.build}") for line in use.lines):
        return False
    is_compiled_here = all(line.name == "cupy" for line in use.lines)
    return is_for_another_device(listing, use) and not is_compiled_here


def _cpu_build(table: Table, listing: Listing, use: Use, machine: Machine) -> FileFinding:
    """The finding for one CPU build.

    It is a note if the host has no GPU, if another framework is there for it, or if the wheel's name says that it is
    for the CPU, because someone then chose it.
    """
    version = use.releases.pinned or ""
    title = f"{use.record.title} {version}".rstrip()
    is_by_name = use.installer == "pip" and all(line.name in use.record.cpu_twins for line in use.lines)
    is_error = bool(machine.gpus) and not is_by_name and not any(uses_in(listing))
    return file_finding(
        "cpu-build",
        f"{title} is a CPU build.",
        use.lines,
        consequence="It will use no GPU, whatever else is installed.",
        edits=move_to_nearest(table, listing, use, version, machine) if is_error and version else (),
        remedy="If you meant to install the CPU build, do nothing. Otherwise, the pins command names a GPU build.",
        severity="error" if is_error else "note",
    )
