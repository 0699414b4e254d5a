"""Running the probe in the environment's Python, with a time limit, and reading what it left."""

from __future__ import annotations

import json
import os
import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, Any

from ..activation.nvidia.components import component_of
from ..posix.files import read_at
from ..posix.processes import run_in_own_group
from ..posix.signals import signal_description
from .package_import import ModuleImport
from .probe import IMPORT_OPTION
from .trial import COMPUTING_STEPS, Trial, TrialStep

_PROBE = Path(__file__).with_name("probe.py")
_MOST_OUTPUT = 1 << 20
_HASH_IN_NAME = re.compile(r"-[0-9a-f]{8}\.")  # A wheel adds one to the name of each library that it bundles.
_SETTINGS = {
    # The GPU may be shared: take no more of its memory than these small steps need.
    "TF_FORCE_GPU_ALLOW_GROWTH": "true",
    "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
    # TensorFlow names a missing library only when asked to.
    "TF_CPP_MIN_LOG_LEVEL": "0",
    "TF_CPP_VMODULE": "dso_loader=3",
    # Nothing may look for a cloud's metadata server, or write into the environment.
    "NO_GCE_CHECK": "true",
    "TPU_SKIP_MDS_QUERY": "1",
    "PYTHONDONTWRITEBYTECODE": "1",
}


def run_trial(python: str, framework: str, variables: Mapping[str, str], seconds: float) -> Trial:
    """Take the framework through every step. If one step kills Python, the later ones get a new child."""
    trial = _one_child(python, framework, COMPUTING_STEPS, variables, seconds)
    while remaining := _steps_after_crash(trial):
        retrial = _one_child(python, framework, remaining, variables, seconds)
        later_steps = tuple(step for step in retrial.steps if step.name in remaining)
        if not later_steps:
            break
        libraries = tuple(sorted({*trial.libraries, *retrial.libraries}))
        trial = trial._replace(steps=trial.steps + later_steps, libraries=libraries)
    return trial


def _steps_after_crash(trial: Trial) -> Sequence[str]:
    """The computing steps that were not reached because an earlier one crashed."""
    last = trial.steps[-1]
    if last.outcome != "crashed" or last.name not in COMPUTING_STEPS:
        return ()
    return COMPUTING_STEPS[COMPUTING_STEPS.index(last.name) + 1 :]


def run_imports(
    python: str, modules: Sequence[str], variables: Mapping[str, str], seconds: float
) -> tuple[tuple[ModuleImport, ...], set[str]]:
    """Import the modules in one child, up to the first failure. Return the outcomes, and every library it loaded."""
    records = _run_probe(python, IMPORT_OPTION, modules, variables, seconds)
    imports = tuple(
        ModuleImport(
            module=module,
            outcome=record["outcome"],
            error=record.get("error", ""),
            output=record["output"],
            missing_module=record.get("missing_module", ""),
        )
        for module, record in zip(modules, records)
    )
    return imports, set(records[-1].get("libraries", ()))


def _one_child(
    python: str, framework: str, steps: Sequence[str], variables: Mapping[str, str], seconds: float
) -> Trial:
    """Run the probe once. It imports the framework and lists the GPUs, and then takes these steps."""
    return _trial(framework, _run_probe(python, framework, steps, variables, seconds))


def _run_probe(
    python: str, subject: str, steps: Sequence[str], variables: Mapping[str, str], seconds: float
) -> list[dict[str, Any]]:
    """The record of each step that the probe began, of which there is at least one. `subject` is its first argument."""
    with tempfile.TemporaryDirectory(prefix="gpu-env-") as folder, tempfile.TemporaryFile(dir=folder) as log:
        report = Path(folder, "report")
        report.touch()
        # A kernel from an earlier run's cache would prove nothing about the compiler.
        environ = {**variables, **_SETTINGS, "CUPY_CACHE_DIR": folder, "PYTORCH_KERNEL_CACHE_PATH": folder}
        command = [python, str(_PROBE), subject, str(report), *steps]
        try:
            code = run_in_own_group(command, environ, folder=folder, log=log, seconds=seconds)
        except OSError as error:
            why = f"{python} can't be run: {error.strerror}"
            return [{"step": "import", "outcome": "failed", "error": why, "output": ""}]
        *whole_lines, _unfinished = report.read_bytes().split(b"\n")
        records = [json.loads(line) for line in whole_lines]
        if not records:
            records.append(_sudden_end("import", code, seconds))
        elif records[-1]["outcome"] == "started":
            libraries = records[-1]["libraries"]
            records.append({**_sudden_end(records[-1]["step"], code, seconds), "libraries": libraries})
        return list(_ended_steps(records, log))


def _ended_steps(records: list[dict[str, Any]], log: IO[bytes]) -> Iterator[dict[str, Any]]:
    """The record of each step's end, with what was printed since the step before it as "output"."""
    start = 0
    for record in records:
        if record["outcome"] == "started":
            continue
        end = record.get("log_size", os.fstat(log.fileno()).st_size)
        length = max(0, min(end - start, _MOST_OUTPUT))
        yield {**record, "output": read_at(log, end - length, length).decode(errors="replace")}
        start = end


def _sudden_end(step: str, code: int | None, seconds: float) -> dict[str, str]:
    """The record for a step that the child did not live to report. A `code` of None means the time limit."""
    if code is None:
        return {"step": step, "outcome": "timed-out", "error": f"no answer in {seconds:g} s"}
    how = f"signal {-code} ({signal_description(-code)})" if code < 0 else f"exit code {code}"
    return {"step": step, "outcome": "crashed", "error": f"Python ended with {how}"}


def _is_nvidia_library(path: str) -> bool:
    name = os.path.basename(path)
    return name.startswith("libcuda.so") or bool(component_of(_HASH_IN_NAME.sub(".", name)))


def _trial(framework: str, records: list[dict[str, Any]]) -> Trial:
    """The trial that the probe's records describe. Of each fact, the last record that has it counts."""
    facts: dict[str, Any] = {}
    for record in records:
        facts.update(record)
    return Trial(
        framework=framework,
        steps=tuple(_steps(records)),
        version=facts.get("version", ""),
        devices=tuple(facts.get("devices", ())),
        libraries=tuple(path for path in facts.get("libraries", ()) if _is_nvidia_library(path)),
    )


def _steps(records: list[dict[str, Any]]) -> Iterator[TrialStep]:
    """Each step, with what was printed between the last failure and the step's end."""
    output = ""
    for record in records:
        output = (output + record["output"])[-_MOST_OUTPUT:]
        yield TrialStep(name=record["step"], outcome=record["outcome"], error=record.get("error", ""), output=output)
        if record["outcome"] == "failed":
            output = ""
