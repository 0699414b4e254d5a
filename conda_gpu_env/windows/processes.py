"""Starting a child, and stopping it together with all that it has started."""

from __future__ import annotations

import codecs
import subprocess
import time
from collections.abc import Mapping, Sequence

from ..posix.signals import uninterrupted
from . import win32

_SECONDS_TO_STOP = 10
_SECONDS_BETWEEN_LOOKS = 0.02
_jobs: dict[int, win32.Job] = {}  # by the child's id
_IN_CODE_PAGE = "gpu-env-code-page"


def _read_in_code_page(error: UnicodeError) -> tuple[str, int]:
    """Read the rest of a line in the system's code page. pip writes that, because `python -I` ignores variables."""
    assert isinstance(error, UnicodeDecodeError)
    rest = error.object[error.start :].partition(b"\n")[0]
    return rest.decode("mbcs", "replace"), error.start + len(rest)


codecs.register_error(_IN_CODE_PAGE, _read_in_code_page)


def start_with_pipes(
    command: Sequence[str], environ: Mapping[str, str], *, stderr: int, inherited: Sequence[int], cwd: str | None = None
) -> subprocess.Popen[str]:
    """Start a child whose output is read as text. It ends with this process, and so needs none of its locks."""
    child = subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=stderr,
        env={**environ, "PYTHONIOENCODING": "utf-8"},
        cwd=cwd,
        encoding="utf-8",
        errors=_IN_CODE_PAGE,
    )
    _jobs[child.pid] = win32.Job()
    _jobs[child.pid].add(child.pid)
    return child


@uninterrupted()
def stop(child: subprocess.Popen[str]) -> None:
    """End the child and its descendants, and return once none of them runs, because they may still be writing."""
    job = _jobs.pop(child.pid, None)
    if job is None:
        return
    job.terminate()
    child.kill()
    child.wait()
    deadline = time.monotonic() + _SECONDS_TO_STOP
    while not job.is_empty() and time.monotonic() < deadline:
        time.sleep(_SECONDS_BETWEEN_LOOKS)
    job.close()
