"""Stopping an installer together with the scripts and helpers that it has started."""

from __future__ import annotations

import os
import signal
import subprocess
import time
from contextlib import suppress
from typing import NamedTuple

_SECONDS_TO_STOP = 10
_SECONDS_BETWEEN_LOOKS = 0.02


class _Process(NamedTuple):
    pid: int
    started: str  # tells it from a later process with the same id


def _parents() -> dict[_Process, int]:
    """The id of the parent of each process that has not ended."""
    parents = {}
    for name in filter(str.isdecimal, os.listdir("/proc") if os.path.isdir("/proc") else ()):
        with suppress(OSError, IndexError), open(f"/proc/{name}/stat", errors="replace") as file:
            fields = file.read().rpartition(")")[2].split()  # as in proc_pid_stat(5), from the state on
            if fields[0] != "Z":
                parents[_Process(int(name), started=fields[19])] = int(fields[1])
    return parents


def _with_descendants(family: set[_Process]) -> set[_Process]:
    """Those of the family that still run, and all that they have started."""
    parents = _parents()
    family = family & parents.keys()
    while True:
        ids = {process.pid for process in family}
        children = {process for process, parent in parents.items() if parent in ids} - family
        if not children:
            return family
        family |= children


def _send(number: int, family: set[_Process]) -> None:
    for process in family:
        with suppress(OSError):
            os.kill(process.pid, number)


def stop(child: subprocess.Popen[str]) -> None:
    """Returns once none of them runs, because nothing may be rolled back while one still writes.

    They stay in our process group, so that whatever kills this command outright kills them too.
    """
    if child.poll() is not None:
        return
    family = _with_descendants({process for process in _parents() if process.pid == child.pid})
    _send(signal.SIGTERM, family)
    deadline = time.monotonic() + _SECONDS_TO_STOP
    while family and time.monotonic() < deadline:
        time.sleep(_SECONDS_BETWEEN_LOOKS)
        family = _with_descendants(family)
    _send(signal.SIGKILL, family)
    child.kill()
    child.wait()
