"""A child that reports through a pipe while its parent does other work.

Every `check` starts one, so this module does without `subprocess` and `signal`, which are slow to import.
"""

from __future__ import annotations

import contextlib
import os
import select
import time
from collections.abc import Mapping, Sequence

_STANDARD_STREAMS = (0, 1, 2)
_REPORT_DESCRIPTOR = 3
_PIPE_CAPACITY = 65536  # Linux's default, by pipe(7).
_SIGKILL = 9


class ReportingChild:
    """A child that starts at once. It writes its report to descriptor 3, and its other output is dropped."""

    def __init__(self, command: Sequence[str], environ: Mapping[str, str]) -> None:
        self.closed_its_pipe = False
        self._reader, writer = os.pipe()
        os.set_inheritable(writer, True)
        report = (os.POSIX_SPAWN_DUP2, writer, _REPORT_DESCRIPTOR)
        silence = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_RDWR, 0) for stream in _STANDARD_STREAMS]
        try:
            self._pid = os.posix_spawn(command[0], list(command), environ, file_actions=[report, *silence])
        finally:
            os.close(writer)

    def read_report(self, last_line: bytes, deadline: float) -> bytes:
        """All that the child writes until its `last_line`, its end, or the deadline on the monotonic clock."""
        report = b""
        poller = select.poll()
        poller.register(self._reader)
        while not self.closed_its_pipe and not report.endswith(last_line):
            milliseconds_left = max(0.0, deadline - time.monotonic()) * 1000
            if not poller.poll(milliseconds_left):
                break
            chunk = os.read(self._reader, _PIPE_CAPACITY)
            report += chunk
            self.closed_its_pipe = not chunk
        os.close(self._reader)
        return report

    def wait(self) -> int:
        """Wait for the child's end, and return its exit code. A signal's is negative."""
        try:
            _, status = os.waitpid(self._pid, 0)
        except ChildProcessError:  # Our caller ignores SIGCHLD, so the code is lost.
            return 1
        return os.waitstatus_to_exitcode(status)

    def kill(self) -> None:
        """Send SIGKILL, without waiting for its effect."""
        os.kill(self._pid, _SIGKILL)

    def abandon(self) -> None:
        """Reap the child if it has ended, and otherwise leave it to end by itself."""
        with contextlib.suppress(ChildProcessError):
            os.waitpid(self._pid, os.WNOHANG)
