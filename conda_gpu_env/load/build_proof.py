"""Proves a toolchain by building a small kernel with it, in a child, and names the cause if that fails."""

from __future__ import annotations

import json
import re
import shlex
import shutil
import sys
import tempfile
from collections.abc import Mapping
from typing import NamedTuple

from ..activation.reading.versions import dotted
from ..checks.toolchain.demands import part_with
from ..checks.toolchain.faults import driver_name_faults
from ..checks.toolchain.run import Judgement
from ..findings import Finding
from ..logs import diagnose_text
from ..posix.processes import run_in_own_group
from ..resolve.programs import with_condas_compilers
from ..rules.toolchain import GccRange
from . import build_child

_SECONDS = 900
_MOST_OUTPUT_BYTES = 1 << 22
_MOST_LINES = 6
_LONGEST_LINE = 300
_USUAL_TARGET = (8, 0)
# conda's compilers are set up by scripts that only running them can follow. The scripts of the hooks are among these.
_ACTIVATE = 'for script in "$CONDA_PREFIX"/etc/conda/activate.d/*.sh; do [ ! -r "$script" ] || . "$script"; done'
_SETTINGS = {"PYTHONDONTWRITEBYTECODE": "1", "MAX_JOBS": "1", "LC_MESSAGES": "C"}
# The linker must find the driver's name, but the library must load on a machine that has no driver.
_LINK_DRIVER = ("-Wl,--as-needed", "-lcuda")
_ERROR_LINE = re.compile(r"\berror\b ?:|\bfatal\b|cannot find|undefined (symbol|reference)|not found|^\w+Error: ")
# These lines repeat a command or say only that an earlier step failed.
_ECHO = re.compile(r"^(FAILED: |\[\d+/\d+\] |ninja: |subprocess\.|collect2: |RuntimeError: Error compiling objects)")
# From glibc 2.41 on, this header declares functions such as cospi, which older CUDA headers declare otherwise.
_CLASH_WITH_GLIBC = "mathcalls.h"


class Proof(NamedTuple):
    """What came of the trial build."""

    architecture: str  # the capability that it was for; empty for nvcc's default
    builder: str  # "torch" or "nvcc"
    failure: Finding | None = None


def prove(judgement: Judgement, variables: Mapping[str, str]) -> Proof:
    """Compile, link and load a kernel as the activated environment would. Nothing is left behind."""
    subject = judgement.subject
    known = subject.targets_of(subject.now.version)
    targets = judgement.targets or ((_USUAL_TARGET,) if _USUAL_TARGET in known else known)
    proof = Proof(
        architecture=dotted(targets[-1]) if targets else "",
        builder="torch" if subject.demands.is_for_extensions else "nvcc",
    )
    request = {
        "builder": proof.builder,
        "architecture": proof.architecture,
        "headers": [name for name in subject.demands.headers if part_with(name)],
        "link_flags": () if driver_name_faults(subject, subject.now) else _LINK_DRIVER,
        "nvcc": subject.now.nvcc,
    }
    environ = with_condas_compilers(subject.snapshot, variables)  # This drops another environment's compilers.
    code, output = _run_child(subject.environment.python or sys.executable, request, environ)
    if code == 0 and build_child.LOADED in output:
        return proof
    return proof._replace(failure=_failure(judgement, code, output))


def _run_child(python: str, request: Mapping[str, object], variables: Mapping[str, str]) -> tuple[int | None, str]:
    """The child's exit code, which is None at the time limit, and all that it printed."""
    shell = shutil.which("bash") or "/bin/sh"
    with tempfile.TemporaryDirectory(prefix="gpu-env-") as folder, tempfile.TemporaryFile() as log:
        # Python puts a script's folder on its path, and ours holds modules that would hide others.
        script = shutil.copy(build_child.__file__, f"{folder}/trial.py")
        start = shlex.join(["exec", python, script, json.dumps(request)])
        environ = {**variables, **_SETTINGS, "TMPDIR": folder}
        code = run_in_own_group([shell, "-c", f"{_ACTIVATE}; {start}"], environ, folder, log=log, seconds=_SECONDS)
        log.seek(0)
        return code, log.read(_MOST_OUTPUT_BYTES).decode(errors="replace")


def _failure(judgement: Judgement, code: int | None, output: str) -> Finding:
    """The finding for a trial that failed. A message that `explain` knows gives it its id and its cause."""
    what = "was built, but could not be loaded" if build_child.LINKED in output else "could not be built"
    if code is None:
        what = f"was not built and loaded within {_SECONDS} s"
    again = judgement.subject.snapshot.target.command("check --build --load")
    finding = Finding(
        id="load-failed",
        severity="error",
        summary=f"A small trial kernel {what}.",
        evidence=_telling_lines(output),
        consequence="Other CUDA code will fail in the same way.",
        remedy=f"Correct what those lines name, and try again. Run: {again}",
    )
    if any(_CLASH_WITH_GLIBC in line for line in finding.evidence):
        return _clash_with_glibc(finding, judgement)
    # The rest of the output can mislead. For one, PyTorch warns there of a driver that the build doesn't need.
    for cause in diagnose_text("\n".join(finding.evidence)):
        if cause.severity == "error":
            return finding._replace(id=cause.id, summary=f"{finding.summary} {cause.summary}")
    return finding


def _clash_with_glibc(finding: Finding, judgement: Judgement) -> Finding:
    """The finding for CUDA headers that are older than the system's C library. conda's gcc brings older headers."""
    subject = judgement.subject
    summary = f"{finding.summary} The headers of this CUDA clash with those of the system's C library, which is newer."
    finding = finding._replace(id="host-compiler", summary=summary)
    if not subject.has_conda:
        return finding
    wanted = GccRange.within(subject.limits_with(subject.now.version, subject.now))
    command = ["conda", "install", "-p", subject.environment.prefix, "-c", "conda-forge", f"gxx{wanted.specifier}"]
    return finding._replace(remedy=f"Run: {shlex.join(command)}")


def _telling_lines(output: str) -> tuple[str, ...]:
    """The first lines that state an error, or else the last lines."""
    lines = [line.strip() for line in output.splitlines() if line.strip() and line.strip() != build_child.LINKED]
    errors = [line for line in dict.fromkeys(lines) if _ERROR_LINE.search(line) and not _ECHO.match(line)]
    return tuple(line[:_LONGEST_LINE] for line in errors[:_MOST_LINES] or lines[-_MOST_LINES:])
