"""Measures the driver and the GPUs on Windows. A child process asks NVML while the caller does other work."""

from __future__ import annotations

import os
import subprocess
import sys
import time
from collections.abc import Mapping

from .interpret import with_answer
from .measure import DEFAULT_SECONDS, TIMEOUT_VARIABLE, seconds_from
from .model import Host
from .nvml import Answer, folder_with_pynvml, records_in

_CHILD = os.path.join(os.path.dirname(__file__), "windows_child.py")


class Measurement:
    """A measurement of this machine. It starts when it is made, and calling it waits for the host."""

    def __init__(self, environ: Mapping[str, str]) -> None:
        self._seconds = seconds_from(environ, TIMEOUT_VARIABLE, DEFAULT_SECONDS)
        self._deadline = time.monotonic() + self._seconds
        self._pending: subprocess.Popen[bytes] | Answer
        command = [sys.executable, "-I", "-S", _CHILD, folder_with_pynvml(), str(self._seconds)]
        try:
            self._pending = subprocess.Popen(
                command, env=environ, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
            )
        except OSError as error:
            self._pending = Answer([["failed", str(error)]])

    def __call__(self, variables: Mapping[str, str] | None = None) -> Host:
        """The host. No variable matters to it, because every program gets the driver from System32."""
        if not isinstance(self._pending, Answer):
            self._pending = self._answer(self._pending)
        host = with_answer(Host(), self._pending, self._seconds)
        return host._replace(kernel_module=host.driver)

    def _answer(self, child: subprocess.Popen[bytes]) -> Answer:
        try:
            report, _ = child.communicate(timeout=max(self._deadline - time.monotonic(), 0.1))
        except subprocess.TimeoutExpired:
            child.kill()
            return Answer([], timed_out=True)
        records = records_in(report)
        return Answer(records, exit_code=None if ["done"] in records else child.returncode)
