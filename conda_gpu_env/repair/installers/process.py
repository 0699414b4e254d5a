"""Running an installer: its output kept or shown, and its failure turned into a message."""

from __future__ import annotations

import subprocess
import sys
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from ...errors import GpuEnvError
from ...report.terminal import warn

_LINES_KEPT = 15
_SECONDS_TO_STOP = 10
# The caller's Python settings must not decide what an installer takes to be installed, or where it installs.
_DROPPED = ("PYTHONPATH", "PYTHONHOME", "PIP_TARGET", "PIP_PREFIX", "PIP_ROOT", "PIP_PYTHON", "UV_SYSTEM_PYTHON")
_SET = {"GPU_ENV_FIXING": "1", "PYTHONDONTWRITEBYTECODE": "1", "PYTHONNOUSERSITE": "1"}


class InstallerError(GpuEnvError):
    """An installer is missing, or could not do what it was asked."""


def failure(tool: str, code: int, output: str) -> InstallerError:
    lines = [line.rstrip() for line in output.splitlines() if line.strip()][-_LINES_KEPT:]
    ending = f"was ended by signal {-code}" if code < 0 else f"failed with exit code {code}"
    return InstallerError("\n  ".join([f"{tool} {ending}{':' if lines else ''}", *lines]))


@dataclass(frozen=True)
class Runner:
    environ: Mapping[str, str]
    quiet: bool = False
    held_files: tuple[int, ...] = ()  # inherited by the child, so that a lock lasts as long as an orphaned installer

    def with_variables(self, **variables: str) -> Runner:
        return replace(self, environ={**self.environ, **variables})

    def capture(self, command: Sequence[str]) -> subprocess.CompletedProcess[str]:
        with self._started(command, subprocess.PIPE, subprocess.PIPE) as child:
            output, errors = child.communicate()
        return subprocess.CompletedProcess(command, child.returncode, output, errors)

    def checked(self, tool: str, command: Sequence[str]) -> subprocess.CompletedProcess[str]:
        result = self.capture(command)
        if result.returncode:
            raise failure(tool, result.returncode, f"{result.stdout}\n{result.stderr}")
        return result

    def show(self, tool: str, command: Sequence[str]) -> None:
        """Progress goes to standard error, which leaves standard output to --json."""
        last_lines: deque[str] = deque(maxlen=_LINES_KEPT * 4)
        draws_bars = not self.quiet and sys.stderr.isatty()
        with self._started(command, sys.stderr.fileno() if draws_bars else subprocess.PIPE, subprocess.STDOUT) as child:
            for line in child.stdout or ():
                last_lines.append(line)
                if line.strip() and not self.quiet:
                    warn(f"    {line.rstrip()}")
            child.wait()
        if child.returncode:
            raise failure(tool, child.returncode, "".join(last_lines))

    @contextmanager
    def _started(self, command: Sequence[str], output: int, errors: int) -> Iterator[subprocess.Popen[str]]:
        environ = {name: value for name, value in self.environ.items() if name not in _DROPPED} | _SET
        try:
            child = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=errors,
                env=environ,
                pass_fds=self.held_files,
                encoding="utf-8",
                errors="replace",
            )
        except OSError as error:
            raise InstallerError(f"{command[0]} can't be started: {error.strerror}") from error
        with child:
            try:
                yield child
            finally:
                _stop(child)


def _stop(child: subprocess.Popen[str]) -> None:
    """Nothing may be rolled back while the installer still writes."""
    child.terminate()
    try:
        child.wait(_SECONDS_TO_STOP)
    except subprocess.TimeoutExpired:
        child.kill()
        child.wait()
