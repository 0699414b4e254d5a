"""Starting a child, and stopping it together with all that it has started."""

from __future__ import annotations

import os
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import IO, NamedTuple

from .signals import uninterrupted

_SECONDS_TO_STOP = 10
_SECONDS_BETWEEN_LOOKS = 0.02
_SECONDS_AFTER_KILL = 2  # A process that is stuck in the driver outlives SIGKILL.
# These are positions in /proc/PID/stat after the program's name. proc_pid_stat(5) numbers them 3, 4 and 22.
_STATE_FIELD = 0
_PARENT_FIELD = 1
_START_TIME_FIELD = 19
_ZOMBIE = "Z"


class _Process(NamedTuple):
    """A process. Its start time tells it from a later one with the same id."""

    pid: int
    start_time: str


def _parent_ids() -> dict[_Process, int]:
    """The id of the parent of each process that has not ended."""
    if not os.path.isdir("/proc"):
        return {}
    parents = {}
    for name in filter(str.isdecimal, os.listdir("/proc")):
        with suppress(OSError, IndexError), open(f"/proc/{name}/stat", errors="replace") as file:
            fields = file.read().rpartition(")")[2].split()
            if fields[_STATE_FIELD] != _ZOMBIE:
                parents[_Process(int(name), fields[_START_TIME_FIELD])] = int(fields[_PARENT_FIELD])
    return parents


def _with_descendants(family: set[_Process]) -> set[_Process]:
    """Those of the family that still run, and all that they have started."""
    parents = _parent_ids()
    running = family & parents.keys()
    while True:
        ids = {process.pid for process in running}
        children = {process for process, parent in parents.items() if parent in ids} - running
        if not children:
            return running
        running |= children


def _send_signal(number: int, family: set[_Process]) -> None:
    for process in family:
        with suppress(OSError):
            os.kill(process.pid, number)


def start_with_pipes(
    command: Sequence[str], environ: Mapping[str, str], *, stderr: int, inherited: Sequence[int]
) -> subprocess.Popen[str]:
    """Start a child whose output is read as text. It shares the `inherited` descriptors, and so their locks."""
    return subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=stderr,
        env=environ,
        pass_fds=inherited,
        encoding="utf-8",
        errors="replace",
    )


@uninterrupted()
def stop(child: subprocess.Popen[str]) -> None:
    """End the child and its descendants, and return once none of them runs.

    Nothing may be rolled back while one still writes. They are not given a process group of their own, so that
    whatever kills this command outright kills them too.
    """
    if child.poll() is not None:
        return
    family = _with_descendants({process for process in _parent_ids() if process.pid == child.pid})
    _send_signal(signal.SIGTERM, family)
    deadline = time.monotonic() + _SECONDS_TO_STOP
    while family and time.monotonic() < deadline:
        time.sleep(_SECONDS_BETWEEN_LOOKS)
        family = _with_descendants(family)
    _send_signal(signal.SIGKILL, family)
    child.kill()
    child.wait()


def run_in_own_group(
    command: Sequence[str], environ: Mapping[str, str], folder: str, log: IO[bytes], seconds: float
) -> int | None:
    """Run a child in `folder`, and return its exit code, or None at the time limit.

    Whatever the child has started, such as a compiler, ends with it.
    """
    child = subprocess.Popen(
        command, env=environ, cwd=folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
    )
    try:
        return child.wait(seconds)
    except subprocess.TimeoutExpired:
        return None
    finally:
        with suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(child.pid, signal.SIGKILL)
            child.wait(_SECONDS_AFTER_KILL)
