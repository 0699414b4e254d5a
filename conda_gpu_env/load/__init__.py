"""`check --load`: the environment's own Python runs each framework, to see whether it really works.

packages.py then adds the imports of the other GPU packages to the report.
"""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from ..activation.frameworks import FRAMEWORKS
from ..activation.posix.paths import python_program
from ..activation.reading.versions import Version
from ..findings import Finding
from ..host.measure import seconds_from
from ..host.model import Host
from ..host.visibility import visible_gpus
from ..target import Target
from .child import run_trial
from .package_import import PackageImport
from .probe import MODULE_VARIABLE
from .trial import STEPS, Trial, TrialStep
from .verdict import trial_findings, unproved

TIMEOUT_VARIABLE = "GPU_ENV_LOAD_TIMEOUT"
DEFAULT_SECONDS = 180


class LoadReport(NamedTuple):
    """The result of running each framework, and of importing each other GPU package."""

    trials: tuple[Trial, ...]
    gpu_expected: bool  # this machine's driver offers a GPU that the variables leave visible
    findings: list[Finding]
    imports: tuple[PackageImport, ...] = ()

    def as_json(self) -> list[dict[str, object]]:
        """The value of the JSON key "load"."""
        return [
            {
                "framework": trial.framework,
                "version": trial.version or None,
                "devices": list(trial.devices),
                "steps": [{"name": step.name, "outcome": step.outcome, "error": step.error} for step in trial.steps],
                "libraries": list(trial.libraries),
                "unproved": unproved(trial, self.gpu_expected),
            }
            for trial in self.trials
        ]

    def lines(self) -> list[str]:
        """The report as text. It quotes the environment's output, so print it through `report.terminal`."""
        if not self.trials and not self.imports:
            return ["There is no framework or GPU package to load."]
        lines = []
        for trial in self.trials:
            lines.append(f"Loading {trial.title}")
            lines += [f"  {STEPS[step.name]}: {_outcome_text(trial, step)}" for step in trial.steps]
            lines += [f"  loaded {path}" for path in trial.libraries]
            lines += [f"  not proved: {text}" for text in unproved(trial, self.gpu_expected)]
        for result in self.imports:
            lines += result.lines()
        return lines

    def open_questions(self) -> list[str]:
        """What the verdict lists as not judged, for each package and each framework that did not pass every step."""
        questions = [
            f"how {trial.title} runs on the GPU, beyond the steps that passed above"
            for trial in self.trials
            if not trial.passed_every_step
        ]
        if imported := [result.package.label for result in self.imports if result.passed]:
            questions.append(f"what {', '.join(imported)} can do on the GPU, because only the import was tried")
        if others := [result.package.label for result in self.imports if not result.passed]:
            questions.append(f"whether {', '.join(others)} can run, because the import failed or was not tried")
        return questions


def _outcome_text(trial: Trial, step: TrialStep) -> str:
    if step.name == "devices" and trial.devices:
        return ", ".join(trial.devices)
    return step.outcome.replace("-", " ")


def load_findings(
    prefix: str,
    frameworks: Iterable[str],
    variables: Mapping[str, str],
    host: Host,
    diagnosis: Sequence[Finding] = (),
    target: Target | None = None,
    built_for: Mapping[str, Version] | None = None,
) -> LoadReport:
    """Run each framework in a child process of its own, one after another, and report what happened.

    `variables` is the child's whole environment, as activated.
    `diagnosis` holds the findings from files. A failure that it already explains is not reported a second time.
    `built_for` has the CUDA version of each framework's build, where it is known.
    """
    seconds = time_limit(variables)
    target = target or Target(prefix, f"-p {shlex.quote(prefix)}")
    built_for = built_for or {}
    python = python_program(os.path.abspath(prefix))
    trials = tuple(run_trial(python, key, _with_module(variables, key), seconds) for key in dict.fromkeys(frameworks))
    gpu_expected = not host.declared and bool(visible_gpus(host, variables))
    # Several steps or frameworks may fail for one reason, which is reported once.
    findings: dict[tuple[str, str], Finding] = {}
    for trial in trials:
        driver = sufficient_driver(host, built_for.get(trial.framework, ()), diagnosis)
        for finding in trial_findings(trial, gpu_expected, target, diagnosis, driver):
            findings.setdefault((finding.id, finding.summary), finding)
    return LoadReport(trials, gpu_expected, list(findings.values()))


def time_limit(variables: Mapping[str, str]) -> float:
    """The seconds that each child gets."""
    return seconds_from(variables, TIMEOUT_VARIABLE, DEFAULT_SECONDS)


def _with_module(variables: Mapping[str, str], framework: str) -> Mapping[str, str]:
    """The variables, with the one that tells the probe which module to import if it has no steps for the framework."""
    if framework not in FRAMEWORKS:
        return variables
    return {**variables, MODULE_VARIABLE: FRAMEWORKS[framework].modules[0]}


def sufficient_driver(host: Host, cuda: Version, diagnosis: Sequence[Finding]) -> str:
    """The version of the measured driver, or "" if it may be too old for a build of this CUDA.

    A driver of an earlier minor release runs the build, but may lack a call that the build makes.
    """
    if host.declared or host.state != "ok" or not host.driver or not host.cuda:
        return ""
    too_old = host.cuda < cuda[:2] or any(finding.id == "driver-too-old" for finding in diagnosis)
    return "" if too_old else host.driver
