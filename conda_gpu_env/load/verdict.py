"""From a trial to findings, and to what it could not prove."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..credentials import without_secrets
from ..findings import Finding
from ..logs import find_hits
from ..logs.reason import findings_from
from ..logs.scan import Hit
from ..target import Target
from .trial import COMPUTING_STEPS, STEPS, Trial, TrialStep

_LAST_LINES = 6
_CONSEQUENCE = "Your own programs will meet the same."
_DISPROVED = ("harmless", "cpu-build")  # the step did fail, and only a GPU build gets this far


def trial_findings(
    trial: Trial, gpu_expected: bool, target: Target, diagnosis: Sequence[Finding], sufficient_driver: str = ""
) -> Iterator[Finding]:
    """`sufficient_driver` is the measured driver's version, if it runs the whole of this build's CUDA."""
    disproved = (*_DISPROVED, "driver-too-old") if sufficient_driver else _DISPROVED
    failed_before = False
    for step in trial.steps:
        if step.outcome == "timed-out":
            yield Finding(
                "check-skipped",
                "warning",
                f"The {STEPS[step.name]} of {trial.title} gave {step.error}.",
                consequence="A slow file system does that, and so does a driver that compiles a build's PTX.",
                remedy="Give it more seconds with GPU_ENV_LOAD_TIMEOUT.",
            )
        elif step.outcome in ("failed", "crashed", "no-gpu") and (gpu_expected or step.name != "devices"):
            hits = find_hits([step.output.encode(errors="replace")])
            causes = [cause for cause in _causes(hits, target, diagnosis) if cause.id not in disproved]
            fact = _fact(trial, step)
            for cause in causes:
                if not any(known.id == cause.id and known.severity != "note" for known in diagnosis):
                    yield cause._replace(evidence=(fact, *cause.evidence), consequence=_CONSEQUENCE)
            if not causes and not failed_before:  # one CUDA error spoils what follows it
                remedy = _remedy(hits, target, sufficient_driver)
                yield Finding(
                    "load-failed", "error", fact, evidence=_last_words(step), consequence=_CONSEQUENCE, remedy=remedy
                )
            failed_before = True


def _causes(hits: list[Hit], target: Target, diagnosis: Sequence[Finding]) -> list[Finding]:
    """What the output shows. A fault of `diagnosis` that it doesn't bear out comes back unchanged, and is left out."""
    shown = findings_from(hits, target.program, target, diagnosis)
    return [finding for finding in shown if finding not in diagnosis]


def _remedy(hits: list[Hit], target: Target, sufficient_driver: str) -> str:
    if sufficient_driver and any("driver-too-old" in hit.signature.causes for hit in hits):
        return (
            f"The message blames the driver's age, but driver {sufficient_driver} is new enough for this build. "
            "See that the libcuda which was loaded is that driver's own, and not a stub, a wrapper or an older copy."
        )
    return f"Its output names no cause that fits. Cure any other error, then run: {target.command('check --load')}"


def _fact(trial: Trial, step: TrialStep) -> str:
    if step.name == "devices":
        return f"{trial.title} lists no GPU, though the driver has one."
    return f"The {STEPS[step.name]} of {trial.title} failed."


def _last_words(step: TrialStep) -> tuple[str, ...]:
    lines = [line[:300] for line in without_secrets(step.output).splitlines() if line.strip()][-_LAST_LINES:]
    headline = without_secrets(step.error).partition("\n")[0][:200]
    return (*lines, headline) if headline and not any(headline in line for line in lines) else tuple(lines)


def unproved(trial: Trial, gpu_expected: bool) -> list[str]:
    last = trial.steps[-1]
    if last.outcome == "cpu-build":
        return ["anything on a GPU: this is a CPU build"]
    if last.name == "devices" and not gpu_expected:
        return ["anything on a GPU: none is known to be usable here"]
    if last.name not in COMPUTING_STEPS:
        return [f"anything on a GPU: it stopped at the {STEPS[last.name]}"]
    outcomes = {step.name: step.outcome for step in trial.steps}
    reasons = {
        None: "it stopped before that",
        "not-offered": "there is no test of that for this release",
        "timed-out": last.error,
        "wrong-value": "it ran, but its result was wrong, which points at the GPU or its driver",
    }
    return [
        f"a {STEPS[name]}: {reasons[outcomes.get(name)]}" for name in COMPUTING_STEPS if outcomes.get(name) in reasons
    ]
