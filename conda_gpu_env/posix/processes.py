"""Starting a child, and stopping it together with all that it has started."""

from __future__ import annotations

import os
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import IO, NamedTuple

_SECONDS_TO_STOP = 10
_SECONDS_BETWEEN_LOOKS = 0.02
_SECONDS_AFTER_KILL = 2  # A process that is stuck in the driver outlives SIGKILL.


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
