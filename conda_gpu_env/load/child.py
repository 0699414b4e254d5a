"""Running the probe in the environment's Python, with a time limit, and reading what it left."""

from __future__ import annotations

import json
import os
import re
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, Any

from ..activation.nvidia.components import component_of
from ..posix.files import read_at
from ..posix.processes import run_in_own_group
from ..posix.signals import signal_description
from .trial import COMPUTING_STEPS, Trial, TrialStep

_PROBE = Path(__file__).with_name("probe.py")
_MOST_OUTPUT = 1 << 20
_SETTINGS = {
    # The GPU may be shared: take no more of its memory than these small steps need.
    "TF_FORCE_GPU_ALLOW_GROWTH": "true",
    "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
    # TensorFlow names a missing library only when asked to.
    "TF_CPP_MIN_LOG_LEVEL": "0",
    "TF_CPP_VMODULE": "dso_loader=3",
    # No look for a cloud's metadata server, and no write into the environment.
    "NO_GCE_CHECK": "true",
    "TPU_SKIP_MDS_QUERY": "1",
    "PYTHONDONTWRITEBYTECODE": "1",
}


def run_trial(python: str, framework: str, variables: Mapping[str, str], seconds: float) -> Trial:
    """A step that kills Python doesn't spare the later ones: they get a new child."""
    trial = _one_child(python, framework, COMPUTING_STEPS, variables, seconds)
    while trial.steps[-1].outcome == "crashed" and trial.steps[-1].name in COMPUTING_STEPS[:-1]:
        rest = COMPUTING_STEPS[COMPUTING_STEPS.index(trial.steps[-1].name) + 1 :]
        again = _one_child(python, framework, rest, variables, seconds)
        later = tuple(step for step in again.steps if step.name in rest)
        if not later:
            break
        trial = trial._replace(steps=trial.steps + later, libraries=tuple(sorted({*trial.libraries, *again.libraries})))
    return trial


def _one_child(
    python: str, framework: str, steps: Sequence[str], variables: Mapping[str, str], seconds: float
) -> Trial:
    with tempfile.TemporaryDirectory(prefix="gpu-env-") as folder, tempfile.TemporaryFile(dir=folder) as log:
        report = Path(folder, "report")
        report.touch()
        # A kernel from an earlier run's cache would prove nothing about the compiler.
        settings = {**variables, **_SETTINGS, "CUPY_CACHE_DIR": folder, "PYTORCH_KERNEL_CACHE_PATH": folder}
        try:
            code = run_in_own_group(
                [python, str(_PROBE), framework, str(report), *steps], settings, folder, log, seconds
            )
        except OSError as error:
            return Trial(framework, (TrialStep("import", "failed", f"{python} can't be run: {error.strerror}"),))
        records = [json.loads(line) for line in report.read_bytes().split(b"\n")[:-1]]
        if not records or records[-1]["outcome"] == "started":
            records.append({"step": records[-1]["step"] if records else "import", **_sudden_end(code, seconds)})
        return _trial(framework, records, log)


def _sudden_end(code: int | None, seconds: float) -> dict[str, str]:
    if code is None:
        return {"outcome": "timed-out", "error": f"no answer in {seconds:g} s"}
    how = f"signal {-code} ({signal_description(-code)})" if code < 0 else f"exit code {code}"
    return {"outcome": "crashed", "error": f"Python ended with {how}"}


def _is_nvidias(name: str) -> bool:
    return name.startswith("libcuda.so") or bool(
        component_of(re.sub(r"-[0-9a-f]{8}\.", ".", name))
    )  # wheels add a hash


def _trial(framework: str, records: list[dict[str, Any]], log: IO[bytes]) -> Trial:
    facts = {key: value for record in records for key, value in record.items()}
    steps, start = [], 0
    for record in (record for record in records if record["outcome"] != "started"):
        end = record.get("log_size", os.fstat(log.fileno()).st_size)
        length = max(0, min(end - start, _MOST_OUTPUT))
        output = read_at(log, end - length, length).decode(errors="replace")
        steps.append(TrialStep(record["step"], record["outcome"], record.get("error", ""), output))
        if record["outcome"] == "failed":
            start = end
    libraries = [path for path in facts.get("libraries", ()) if _is_nvidias(os.path.basename(path))]
    return Trial(framework, tuple(steps), facts.get("version", ""), tuple(facts.get("devices", ())), tuple(libraries))
