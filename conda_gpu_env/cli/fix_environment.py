"""`fix` on an environment: plan, show, ask, apply, check again, and say what came of it."""

from __future__ import annotations

import argparse
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..coverage import Coverage
from ..diagnosis import BuildDiagnosis, Diagnosis, diagnose_for_build, diagnose_snapshot, objection_to_release, observer
from ..findings import Finding, error_ids, exit_code, root_cause_first
from ..host.model import Host
from ..installers.process import Runner
from ..observe.native import coverage_of
from ..repair.plan import Plan
from ..repair.request import changes_packages
from ..repair.revert import Reversal
from ..repair.rounds import Outcome, Repair
from ..repair.steps import APPLIED, Action
from ..report import plans
from ..report.document import print_document
from ..report.terminal import say, warn
from ..report.text import print_findings
from ..report.verdict import fix_result, listed, print_verdict, question_of_running
from ..target import Target
from .building import report_on
from .consent import Consent
from .host_options import host_from


@dataclass
class _Terminal:
    """The `User` of a repair: it prints what is proposed, and asks for consent."""

    options: argparse.Namespace
    consent: Consent

    def approves_recovery(self, reversal: Reversal) -> bool:
        if not self.options.json:
            say("An earlier run was interrupted.")
            plans.print_reversal("Its unfinished work must be taken back first:", reversal)
        return self.consent.given("Take it back?")

    def approves(self, plan: Plan) -> bool:
        if not self.options.json:
            if not self.options.quiet:
                for finding in plan.cured:
                    say(f"{finding.severity}: {finding.id}: {finding.summary}")
            plans.print_plan(plan)
        return self.consent.given("Apply this plan?")

    def tell(self, progress: str) -> None:
        if not self.options.quiet:
            warn(f"> {progress}")


class _Diagnoser:
    """Diagnoses the environment afresh for each round of a repair, and keeps every diagnosis."""

    def __init__(self, target: Target, host: Host, options: argparse.Namespace) -> None:
        self._observe = observer(target, os.environ)
        self._host = host
        self._require_gpu = options.require_gpu
        self._diagnose = diagnose_for_build if getattr(options, "build", False) else diagnose_snapshot
        self.diagnoses: list[Diagnosis | BuildDiagnosis] = []

    def diagnose(self) -> Diagnosis | BuildDiagnosis:
        self.diagnoses.append(self._diagnose(self._observe(), self._host, self._require_gpu))
        return self.diagnoses[-1]

    def obstacles(self) -> Sequence[Finding]:
        last = self.diagnoses[-1]
        return last.obstacles if isinstance(last, BuildDiagnosis) else ()

    def judge_release(self, folder: str, name: str) -> str:
        return objection_to_release(folder, name, self.diagnoses[-1].snapshot, self._host)


def fix_environment(target: Target, options: argparse.Namespace) -> int:
    """Repair the environment, print the report, and return the exit code."""
    return _fix(target, host_from(options), options, more_keys={})


def equip_new_environment(target: Target, host: Host, options: argparse.Namespace, keys: Mapping[str, object]) -> int:
    """Do `fix --build` on an environment that `create` has just made, and return the exit code.

    The consent to create it covers its toolchain. `keys` are added to the JSON object.
    """
    if not options.json:
        say(f"Created {target.prefix}. Its toolchain comes next.")
    settings = {**vars(options), "build": True, "yes": True, "no_packages": False}
    return _fix(target, host, argparse.Namespace(**settings), more_keys=keys)


def _fix(target: Target, host: Host, options: argparse.Namespace, more_keys: Mapping[str, object]) -> int:
    consent = Consent(options, target.prefix)
    diagnoser = _Diagnoser(target, host, options)
    with consent.locked() as held_files:
        outcome = Repair(
            prefix=target.prefix,
            diagnose=diagnoser.diagnose,
            user=_Terminal(options, consent),
            runner=Runner(os.environ, quiet=options.quiet, held_files=held_files, relay=warn),
            host=host,
            packages=not options.no_packages,
            judge_release=diagnoser.judge_release,
            obstacles=diagnoser.obstacles,
        ).run()
    last = diagnoser.diagnoses[-1]
    is_finished = not (options.dry_run or outcome.pending or outcome.failure)
    built = report_on(last, options, with_proof=is_finished)
    if built:
        outcome.findings = root_cause_first([*outcome.findings, *built.findings])
    coverage = coverage_of(last.snapshot, host)
    if options.json:
        _print_json(outcome, coverage, {**more_keys, **(built.as_json() if built else {})})
    else:
        _print_problems(outcome, options)
        if built:
            coverage = built.widening(coverage)
            if not options.quiet:
                built.show()
        # Every round's findings count, because a cure can uncover the next error.
        errors_seen = error_ids([finding for diagnosis in diagnoser.diagnoses for finding in diagnosis.findings])
        _print_verdict(outcome, _result(outcome, errors_seen, coverage, consent), coverage, target)
        _print_next_step(outcome, target, may_help=bool(coverage.judged or errors_seen), for_build=bool(built))
    if outcome.failure or outcome.half_changed:
        return 1
    return exit_code(outcome.findings)


def _print_json(outcome: Outcome, coverage: Coverage, more_keys: Mapping[str, object]) -> None:
    actions = []
    if outcome.recovery:
        reversal, status = outcome.recovery
        actions += plans.reversal_as_json(reversal, status)
    notes: list[str] = []
    for plan, status in outcome.plans:
        actions += plans.plan_as_json(plan, status)
        notes += plan.notes
    refused = [{"id": finding.id, "reason": reason} for finding, reason in outcome.refused]
    optional = dict(more_keys)
    if outcome.manifest_change:
        optional["manifest_change"] = outcome.manifest_change
    if outcome.failure:
        optional["error"] = outcome.failure
    print_document(outcome.findings, actions=actions, refused=refused, notes=notes, **coverage.as_json(), **optional)


def _print_problems(outcome: Outcome, options: argparse.Namespace) -> None:
    """Print the findings that are left, why cures were refused, and why a plan failed."""
    unapplied = [plan for plan, status in outcome.plans if status != APPLIED]
    shown_with_a_plan = [finding for plan in unapplied for finding in plan.cured]
    refused = [finding for finding, _ in outcome.refused]
    left = [finding for finding in outcome.findings if finding not in shown_with_a_plan]
    # The remedy of a finding with cures is to run fix, which is no advice once fix has refused it.
    to_print = [finding._replace(remedy="") if finding in refused else finding for finding in left]
    print_findings(to_print, quiet=options.quiet)
    ids_by_reason: dict[str, list[str]] = {}
    for finding, reason in outcome.refused:
        ids_by_reason.setdefault(reason, []).append(finding.id)
    for reason, ids in ids_by_reason.items():
        plans.print_refusal(listed(ids), reason)
    if outcome.manifest_change:
        say(f"The packages come from a project's manifest. Make this change:\n\n{outcome.manifest_change}\n")
    if outcome.failure:
        warn(f"{options.program}: {outcome.failure}")


def _print_verdict(outcome: Outcome, result: str, coverage: Coverage, target: Target) -> None:
    """Print the result, with what was changed, what was judged, and what is still open."""
    questions = [f"the interrupted step that had to stay ({step})" for step in _left_standing(outcome)]
    questions += question_of_running(coverage, target)
    print_verdict(result, outcome.findings, coverage.leaving_open(*questions), _changes(outcome))


def _result(outcome: Outcome, errors_seen: Sequence[str], coverage: Coverage, consent: Consent) -> str:
    """The sentence that sums up the run."""
    if outcome.failure:
        earlier = " The plans before it stand." if outcome.applied else ""
        return f"The last plan failed and was rolled back.{earlier}"
    if outcome.half_changed:
        return f"Nothing was changed, so the environment is still half changed. {consent.why_not}"
    if outcome.pending:
        what = "The last plan was not applied" if _changes(outcome) else "Nothing was changed"
        return f"{what}. {consent.why_not}"
    errors = list(errors_seen)
    if outcome.recovery and not _left_standing(outcome):
        errors.insert(0, "fix-unfinished")
    return fix_result(errors, outcome.findings, coverage, changed=bool(_changes(outcome)))


def _left_standing(outcome: Outcome) -> list[str]:
    """The steps of an interrupted run that could not be taken back."""
    if not outcome.recovery:
        return []
    reversal, _ = outcome.recovery
    return reversal.kept_summaries


def _changes(outcome: Outcome) -> list[str]:
    """A name for each thing that this run changed."""
    applied = [plan for plan, status in outcome.plans if status == APPLIED]
    changes = [_changed_by(action) for plan in applied for action in plan.actions]
    changes += outcome.kept
    if outcome.recovery and not outcome.half_changed:
        changes.insert(0, "what the interrupted run had left")
    return changes


def _changed_by(action: Action) -> str:
    """The name of the package or file that an action changes."""
    if action.change:
        return action.change.package.name
    if action.kind == "hooks":
        return "the hooks"
    return action.path or action.summary


def _print_next_step(outcome: Outcome, target: Target, *, may_help: bool, for_build: bool) -> None:
    """Print what the user can do next.

    `may_help` is false where nothing was judged and no error was seen, so that no cure may be hinted at.
    """
    if outcome.applied:
        way_back = f"To take it back: {target.command('undo')}"
        say(f"Activate the environment again for this to take effect. {way_back}" if may_help else way_back)
    elif not outcome.plans and not for_build and any(changes_packages(finding) for finding, _ in outcome.refused):
        say(f"For the hooks and whatever else needs no package: {target.command('fix --no-packages')}")
