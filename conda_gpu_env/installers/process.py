"""Running an installer: its output kept or shown, and its failure turned into a message."""

from __future__ import annotations

import re
import subprocess
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace

from ..credentials import without_secrets
from ..errors import GpuEnvError
from ..native.processes import start_with_pipes, stop
from ..posix.signals import uninterrupted
from .access import Outage, outage_in

_LINES_IN_ERROR = 15
_LINES_SEARCHED = 60  # An outage is looked for in this many last lines of an installer's progress.
# The caller's Python settings must not decide what an installer takes to be installed, or where it installs.
_DROPPED_VARIABLES = (
    "PYTHONPATH",
    "PYTHONHOME",
    "PIP_TARGET",
    "PIP_PREFIX",
    "PIP_ROOT",
    "PIP_PYTHON",
    "UV_SYSTEM_PYTHON",
)
_SETTINGS = {
    "GPU_ENV_FIXING": "1",
    "PYTHONDONTWRITEBYTECODE": "1",
    "PYTHONNOUSERSITE": "1",
    "UV_NO_WRAP": "1",  # A URL that is broken over two lines can't be masked.
}
_PIP_RETRY = "WARNING: Retrying (Retry("
_LONGEST_LINE = 480
_DRAWING = re.compile(r"[\u00d7\u2500-\u25ff]+")  # These characters draw the trees in uv's and mamba's messages.


class InstallerError(GpuEnvError):
    """An installer is missing, or could not do what it was asked."""


class Unreachable(InstallerError):
    """An installer could not use a channel or an index."""

    def __init__(self, tool: str, outage: Outage) -> None:
        super().__init__(without_secrets(f"{tool} can't reach {outage.url}, because {outage.reason}."))
        self.outage = outage


class Unsolvable(InstallerError):
    """A solver found that no set of packages meets what was asked."""

    def __init__(self, tool: str, reason: str) -> None:
        super().__init__(f"{tool} finds no solution: {in_one_line(reason)}")
        self.reason = reason  # It is the solver's whole text.


class TimedOut(InstallerError):
    """A tool had not answered by the deadline, and was stopped."""


def in_one_line(message: str) -> str:
    """A tool's message without its secrets, its drawing and its line breaks. A long one loses its middle."""
    line = " ".join(_DRAWING.sub(" ", without_secrets(message)).split())
    if len(line) <= _LONGEST_LINE:
        return line
    half = _LONGEST_LINE // 2
    return f"{line[:half].rpartition(' ')[0]} ... {line[-half:].partition(' ')[2]}"


def failure(tool: str, code: int, output: str) -> InstallerError:
    """The error for a tool that ended with this exit code: an outage if its output shows one, else its last lines."""
    outage = outage_in(output)
    if outage:
        return Unreachable(tool, outage)
    ending = f"was ended by signal {-code}" if code < 0 else f"failed with exit code {code}"
    lines = [line.rstrip() for line in without_secrets(output).splitlines() if line.strip() and _PIP_RETRY not in line]
    if not lines:
        return InstallerError(f"{tool} {ending}")
    return InstallerError("\n  ".join([f"{tool} {ending}:", *lines[-_LINES_IN_ERROR:]]))


@dataclass(frozen=True)
class Runner:
    """Starts installers with one set of variables."""

    environ: Mapping[str, str]
    quiet: bool = False
    # Each child inherits these descriptors, so that a lock lasts as long as an orphaned installer.
    held_files: tuple[int, ...] = ()
    relay: Callable[[str], None] | None = None  # It is given each line of an installer's progress, unless `quiet`.
    deadline: float | None = None  # At this time of the monotonic clock, `capture` gives up.

    def with_variables(self, **variables: str) -> Runner:
        """A runner that also sets these variables."""
        return replace(self, environ={**self.environ, **variables})

    def capture(self, command: Sequence[str], tool: str = "") -> subprocess.CompletedProcess[str]:
        """Run a command, and return its output and exit code, whatever that is. Raises TimedOut at the deadline."""
        seconds = None if self.deadline is None else max(0.0, self.deadline - time.monotonic())
        with self._started(command, stderr=subprocess.PIPE) as child:
            try:
                output, errors = child.communicate(timeout=seconds)
            except subprocess.TimeoutExpired:
                raise TimedOut(f"{tool or command[0]} did not finish") from None
        return subprocess.CompletedProcess(command, child.returncode, stdout=output, stderr=errors)

    def checked(self, tool: str, command: Sequence[str]) -> subprocess.CompletedProcess[str]:
        """Run a command, and return its output. Raises InstallerError, which names the `tool`, if it fails."""
        result = self.capture(command)
        if result.returncode:
            raise failure(tool, result.returncode, f"{result.stdout}\n{result.stderr}")
        return result

    def show(self, tool: str, command: Sequence[str]) -> None:
        """Run an installer, and pass each line of its progress to `relay`.

        The installer never gets the terminal itself, because it may print a URL with its token.
        """
        last_lines: deque[str] = deque(maxlen=_LINES_SEARCHED)
        with self._started(command, stderr=subprocess.STDOUT) as child:
            for line in child.stdout or ():
                last_lines.append(line)
                if line.strip() and self.relay and not self.quiet:
                    with suppress(OSError):  # The terminal may be gone.
                        self.relay(f"    {without_secrets(line.rstrip())}")
            child.wait()
        if child.returncode:
            raise failure(tool, child.returncode, "".join(last_lines))

    @contextmanager
    def _started(self, command: Sequence[str], stderr: int) -> Iterator[subprocess.Popen[str]]:
        """Yield a running child, and stop it with all that it has started when the block ends."""
        with ExitStack() as stack:
            with uninterrupted():  # Otherwise the child could be started and never stopped.
                child = stack.enter_context(self._start(command, stderr))
                stack.callback(stop, child)
            yield child

    def _start(self, command: Sequence[str], stderr: int) -> subprocess.Popen[str]:
        environ = {name: value for name, value in self.environ.items() if name not in _DROPPED_VARIABLES}
        environ.update(_SETTINGS)
        try:
            return start_with_pipes(command, environ, stderr=stderr, inherited=self.held_files)
        except OSError as error:
            raise InstallerError(f"{command[0]} can't be started: {error.strerror}") from error
