"""Starting the NVML child, and waiting no longer for it than the time limit."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Mapping
from importlib.machinery import PathFinder
from typing import NamedTuple

from ..posix.spawn import ReportingChild

_CHILD = os.path.join(os.path.dirname(__file__), "nvml_child.py")
_LAST_LINE = b"done\n"
_SPARE_SECONDS = 2  # The child's own time limit is this much later than ours.


class Answer(NamedTuple):
    """What the child reported, as a list of fields for each line, and how it ended."""

    records: list[list[str]]
    timed_out: bool = False
    exit_code: int | None = None  # Set for a child that died before it had finished. A signal's is negative.


class NvmlQuery(ReportingChild):
    """A question to the driver. The child that asks it starts at once, and works until `answer` is called."""

    def __init__(self, library: str, environ: Mapping[str, str], seconds: float) -> None:
        own_limit = int(seconds) + _SPARE_SECONDS
        command = [sys.executable, "-I", "-S", _CHILD, folder_with_pynvml(), library, str(own_limit)]
        self._deadline = time.monotonic() + seconds
        super().__init__(command, environ)

    def answer(self) -> Answer:
        """Wait for the child's report, at most until the time limit."""
        report = self.read_report(_LAST_LINE, self._deadline)
        records = records_in(report)
        if self.closed_its_pipe:
            return Answer(records, exit_code=self.wait())
        timed_out = not report.endswith(_LAST_LINE)
        if timed_out:
            self.kill()
        # Never wait here: closing the GPUs can take a second, and a child stuck in the kernel outlives SIGKILL.
        self.abandon()
        return Answer(records, timed_out=timed_out)


def records_in(report: bytes) -> list[list[str]]:
    """The fields of each whole line that the child wrote."""
    *whole_lines, _unfinished = os.fsdecode(report).split("\n")
    return [line.rstrip("\r").split("\t") for line in whole_lines]


def folder_with_pynvml() -> str:
    """The entry of sys.path from which pynvml is imported, or "" if it is not installed."""
    spec = PathFinder.find_spec("pynvml")
    if spec is None or not spec.origin:
        return ""
    folder = os.path.dirname(spec.origin)
    is_package = bool(spec.submodule_search_locations)
    return os.path.dirname(folder) if is_package else folder
