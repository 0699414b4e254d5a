"""Turns a framework's trial into findings, and into a list of what it could not prove."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..credentials import without_secrets
from ..findings import Finding
from ..logs import find_hits
from ..logs.reason import findings_from
from ..logs.scan import Hit
from ..target import Target
from .trial import COMPUTING_STEPS, STEPS, Trial, TrialStep

_MOST_LINES = 6  # of a failed step's output that are quoted
_LONGEST_LINE = 300
_LONGEST_HEADLINE = 200
CONSEQUENCE = "Your own programs will fail in the same way."
TIMEOUT_REMEDY = "To allow more time, set GPU_ENV_LOAD_TIMEOUT to a larger number of seconds."
# A message may suggest these causes, but the step did fail, and only a GPU build gets as far as a failure.
_RULED_OUT = ("harmless", "cpu-build")


def trial_findings(
    trial: Trial, gpu_expected: bool, target: Target, diagnosis: Sequence[Finding], sufficient_driver: str = ""
) -> Iterator[Finding]:
    """The findings for the steps that failed or timed out, apart from those that `diagnosis` already has.

    `sufficient_driver` is the measured driver's version, if it runs the whole of this build's CUDA.
    """
    ruled_out = (*_RULED_OUT, "driver-too-old") if sufficient_driver else _RULED_OUT
    already_reported = {finding.id for finding in diagnosis if finding.severity != "note"}
    failed_before = False
    for step in trial.steps:
        if step.outcome == "timed-out":
            yield _timed_out(trial, step)
        elif _is_failure(step, gpu_expected):
            hits = hits_in(step.output)
            causes = [cause for cause in causes_in(hits, target, diagnosis) if cause.id not in ruled_out]
            for cause in causes:
                if cause.id not in already_reported:
                    yield cause._replace(evidence=(_summary(trial, step), *cause.evidence), consequence=CONSEQUENCE)
            # One CUDA error spoils the steps after it, so only the first unexplained failure is reported.
            if not causes and not failed_before:
                yield _load_failed(trial, step, unknown_cause_remedy(hits, target, sufficient_driver))
            failed_before = True


def hits_in(output: str) -> list[Hit]:
    """The known messages in what a child printed."""
    return find_hits([output.encode(errors="replace")])


def _is_failure(step: TrialStep, gpu_expected: bool) -> bool:
    """Whether the step shows a fault. Listing no GPU is no fault on a host that has none to offer."""
    if step.name == "devices" and not gpu_expected:
        return False
    return step.outcome in ("failed", "crashed", "no-gpu")


def _timed_out(trial: Trial, step: TrialStep) -> Finding:
    return Finding(
        "check-skipped",
        "warning",
        f"The {STEPS[step.name]} of {trial.title} gave {step.error}.",
        consequence="A slow file system can cause this, and so can a driver that must first compile "
        "the build's portable GPU code (PTX).",
        remedy=TIMEOUT_REMEDY,
    )


def _load_failed(trial: Trial, step: TrialStep, remedy: str) -> Finding:
    summary = _summary(trial, step)
    evidence = last_lines(step.output, step.error)
    return Finding("load-failed", "error", summary, evidence=evidence, consequence=CONSEQUENCE, remedy=remedy)


def causes_in(hits: list[Hit], target: Target, diagnosis: Sequence[Finding]) -> list[Finding]:
    """The findings that a step's output shows."""
    findings = findings_from(hits, target.program, target, diagnosis)
    # A fault of the diagnosis comes back unchanged if the output does not show it.
    return [finding for finding in findings if finding not in diagnosis]


def unknown_cause_remedy(hits: list[Hit], target: Target, sufficient_driver: str) -> str:
    """The advice for a failure whose output names no cause that can be true."""
    if sufficient_driver and any("driver-too-old" in hit.signature.causes for hit in hits):
        return (
            f"The message blames the driver's age, but driver {sufficient_driver} is new enough for this build. "
            "Check that the libcuda which was loaded is that driver's own, and not a stub, a wrapper or an older copy."
        )
    return f"Its output names no known cause. Cure any other errors first, then run: {target.command('check --load')}"


def _summary(trial: Trial, step: TrialStep) -> str:
    """The sentence that says which step failed."""
    if step.name == "devices":
        return f"{trial.title} lists no GPU, though the driver has one."
    return f"The {STEPS[step.name]} of {trial.title} failed."


def last_lines(output: str, error: str) -> tuple[str, ...]:
    """The end of a step's output, and the first line of its error if the output does not show that."""
    printed = [line for line in without_secrets(output).splitlines() if line.strip()]
    lines = [line[:_LONGEST_LINE] for line in printed[-_MOST_LINES:]]
    first_line = headline(error)
    if first_line and not any(first_line in line for line in lines):
        lines.append(first_line)
    return tuple(lines)


def headline(error: str) -> str:
    """The first line of an error, shortened and with secrets masked."""
    return without_secrets(error).partition("\n")[0][:_LONGEST_HEADLINE]


def unproved(trial: Trial, gpu_expected: bool) -> list[str]:
    """What the trial could not prove, each as "WHAT: WHY". A step that failed is a finding, and is not listed."""
    last = trial.steps[-1]
    if last.name not in COMPUTING_STEPS:
        return [f"anything on a GPU: {_why_nothing_was_computed(last, gpu_expected)}"]
    steps = {step.name: step for step in trial.steps}
    reasons = {name: _why_unproved(steps.get(name)) for name in COMPUTING_STEPS}
    return [f"a {STEPS[name]}: {reason}" for name, reason in reasons.items() if reason]


def _why_nothing_was_computed(last: TrialStep, gpu_expected: bool) -> str:
    if last.outcome == "cpu-build":
        return "this is a CPU build"
    if last.outcome == "not-offered":
        return "it was only imported, because --load has no other test for this framework"
    if last.name == "devices" and not gpu_expected:
        return "no GPU is known to be usable here"
    return f"it stopped at the {STEPS[last.name]}"


def _why_unproved(step: TrialStep | None) -> str:
    """Why a computing step proved nothing, or "" if it passed or failed. None is a step that was never reached."""
    if step is None:
        return "the framework stopped before this step"
    if step.outcome == "not-offered":
        return "--load has no such test for this release"
    if step.outcome == "timed-out":
        return step.error
    if step.outcome == "wrong-value":
        return "it ran, but its result was wrong, which points at the GPU or its driver"
    return ""
