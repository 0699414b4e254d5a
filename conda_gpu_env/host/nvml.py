"""Starting the NVML child, and waiting no longer for it than the time limit."""

from __future__ import annotations

import contextlib
import os
import select
import sys
import time
from collections.abc import Mapping
from importlib.machinery import PathFinder
from typing import NamedTuple

_CHILD = os.path.join(os.path.dirname(__file__), "nvml_child.py")
_REPORT = 3
_SIGKILL = 9  # the signal module costs a millisecond to import


class Answer(NamedTuple):
    records: list[list[str]]
    timed_out: bool = False
    exit_code: int | None = None  # of a child that died before it had finished; a signal is negative


class NvmlQuery:
    def __init__(self, library: str, environ: Mapping[str, str], seconds: float) -> None:
        spec = PathFinder.find_spec("pynvml")
        folder = os.path.dirname(spec.origin) if spec and spec.origin else ""
        if spec and spec.submodule_search_locations:
            folder = os.path.dirname(folder)
        self._deadline = time.monotonic() + seconds
        self._reader, writer = os.pipe()
        os.set_inheritable(writer, True)
        command = [sys.executable, "-I", "-S", _CHILD, folder, library, str(int(seconds) + 2)]
        silence = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_RDWR, 0) for stream in (0, 1, 2)]
        try:
            self._pid = os.posix_spawn(
                sys.executable, command, environ, file_actions=[(os.POSIX_SPAWN_DUP2, writer, _REPORT), *silence]
            )
        finally:
            os.close(writer)

    def answer(self) -> Answer:
        output, closed = b"", False
        waiting = select.poll()
        waiting.register(self._reader)
        while not closed and not output.endswith(b"done\n"):
            if not waiting.poll(max(0.0, self._deadline - time.monotonic()) * 1000):
                break
            chunk = os.read(self._reader, 65536)
            output, closed = output + chunk, not chunk
        os.close(self._reader)
        records = [line.split("\t") for line in os.fsdecode(output).split("\n")[:-1]]
        if closed:
            return Answer(records, exit_code=self._reap(0))
        finished = output.endswith(b"done\n")
        if not finished:
            os.kill(self._pid, _SIGKILL)
        # Never wait here: closing the GPUs can take a second, and a child stuck in the kernel outlives SIGKILL.
        self._reap(os.WNOHANG)
        return Answer(records, timed_out=not finished)

    def _reap(self, flags: int) -> int:
        with contextlib.suppress(ChildProcessError):  # our caller ignores SIGCHLD
            return os.waitstatus_to_exitcode(os.waitpid(self._pid, flags)[1])
        return 1
