"""Runs the real command line on given cures instead of a diagnosis, and can break it at its Nth change to a file.

python -m tests.support.repair_driver SCRIPT ARGUMENT...     SCRIPT holds a pickled `Script`.
"""

import errno
import os
import pickle
import signal
import sys
import types
from pathlib import Path
from typing import NamedTuple

from conda_gpu_env.activation.cache import decisions
from conda_gpu_env.cli.main import main
from conda_gpu_env.findings import Finding
from conda_gpu_env.observe.snapshot import observe

SIGNALS = {"kill": signal.SIGKILL, "interrupt": signal.SIGINT, "hangup": signal.SIGHUP, "terminate": signal.SIGTERM}
_CHANGES = {"os.link", "os.symlink", "os.remove", "os.rename", "os.mkdir", "os.rmdir", "subprocess.Popen"}


class Fault(NamedTuple):
    """A finding that is reported until the file `path` holds `text`."""

    finding: Finding
    path: Path
    text: str = ""
    hidden_by: "Fault | None" = None

    def present(self):
        """Whether the fault is still uncured."""
        return not (self.path.exists() and self.text in self.path.read_text(errors="replace"))

    def hidden(self):
        """Whether another fault, still uncured, keeps this one from being reported."""
        return self.hidden_by is not None and self.hidden_by.present()


class Script(NamedTuple):
    """What one run is told, and what is done to it."""

    faults: list
    prefix: Path
    log: Path  # This file gets a line for each change.
    breakage: str = ""  # It is "disk-full", or one of SIGNALS.
    at: int = 0  # The breakage comes at the change with this number, counted from 1.


def _watch(script):
    """Log each change that this process makes to the environment, and cause the script's breakage at the right one."""
    log = os.open(script.log, os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
    count = 0

    def hook(event, arguments):
        nonlocal count
        writing = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        if not (writing or event in _CHANGES) or str(script.prefix) not in str(arguments[:2]):
            return
        # The cache has a stamp for each distinct time, so the number of its files varies between runs.
        if decisions.FOLDER in str(arguments[:2]):
            return
        count += 1
        os.write(log, f"{event} {arguments[:2]}\n".encode())
        if count == script.at and script.breakage == "disk-full":
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        if count == script.at:
            signal.raise_signal(SIGNALS[script.breakage])

    sys.addaudithook(hook)


class ScriptedDiagnosis:
    """Stands in for a diagnosis: the script's faults that are present and not hidden, and the real snapshot."""

    frameworks = frozenset({"torch", "pytorch"})

    def __init__(self, faults, target):
        self._target = target
        self.findings = [fault.finding for fault in faults if fault.present() and not fault.hidden()]

    @property
    def snapshot(self):
        return observe(self._target, os.environ)


def drive(script, arguments):
    """Run the command with the script's faults as its diagnosis, and return its exit code."""

    # The scripted diagnosis takes its own snapshot, so the observer only hands the target on.
    sys.modules["conda_gpu_env.diagnosis"] = types.SimpleNamespace(
        observer=lambda target, environ: lambda: target,
        diagnose_snapshot=lambda target, host, require_gpu: ScriptedDiagnosis(script.faults, target),
        Diagnosis=ScriptedDiagnosis,
        BuildDiagnosis=type("BuildDiagnosis", (), {}),
        diagnose_for_build=None,
        objection_to_release=None,
    )
    signal.signal(signal.SIGINT, signal.default_int_handler)
    _watch(script)
    return main(arguments)


if __name__ == "__main__":
    sys.exit(drive(pickle.loads(Path(sys.argv[1]).read_bytes()), sys.argv[2:]))
