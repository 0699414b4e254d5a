"""`fix` on an environment: plan, show, ask, apply, check again, and say what came of it."""

from __future__ import annotations

import argparse
import os
from collections.abc import Sequence
from dataclasses import dataclass

from ..coverage import Coverage
from ..diagnosis import Diagnosis, objection_to_release, rediagnoser
from ..findings import error_ids, exit_code
from ..installers.process import Runner
from ..observe.coverage import coverage_of
from ..repair.plan import Plan
from ..repair.request import changes_packages
from ..repair.revert import Reversal
from ..repair.rounds import Outcome, Repair
from ..repair.steps import APPLIED, Action
from ..report import plans
from ..report.document import print_document
from ..report.terminal import say, warn
from ..report.text import print_findings
from ..report.verdict import fix_result, print_verdict, question_of_running
from ..target import Target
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


def fix_environment(target: Target, options: argparse.Namespace) -> int:
    """Repair the environment, print the report, and return the exit code."""
    host = host_from(options)
    consent = Consent(options, target.prefix)
    diagnose_again = rediagnoser(target, host, os.environ, require_gpu=options.require_gpu)
    diagnoses: list[Diagnosis] = []

    def diagnose() -> Diagnosis:
        diagnoses.append(diagnose_again())
        return diagnoses[-1]

    def judge_release(folder: str, name: str) -> str:
        return objection_to_release(folder, name, diagnoses[-1].snapshot, host)

    with consent.locked() as held_files:
        outcome = Repair(
            prefix=target.prefix,
            diagnose=diagnose,
            user=_Terminal(options, consent),
            runner=Runner(os.environ, quiet=options.quiet, held_files=held_files, relay=warn),
            host=host,
            packages=not options.no_packages,
            judge_release=judge_release,
        ).run()
    coverage = coverage_of(diagnoses[-1].snapshot, host)
    if options.json:
        _print_json(outcome, coverage)
    else:
        _print_problems(outcome, options)
        # Every round's findings count, because a cure can uncover the next error.
        errors_seen = error_ids([finding for diagnosis in diagnoses for finding in diagnosis.findings])
        _print_verdict(outcome, _result(outcome, errors_seen, coverage, consent), coverage, target)
        _print_next_step(outcome, target, may_help=bool(coverage.judged or errors_seen))
    if outcome.failure or outcome.half_changed:
        return 1
    return exit_code(outcome.findings)


def _print_json(outcome: Outcome, coverage: Coverage) -> None:
    actions = []
    if outcome.recovery:
        reversal, status = outcome.recovery
        actions += plans.reversal_as_json(reversal, status)
    notes: list[str] = []
    for plan, status in outcome.plans:
        actions += plans.plan_as_json(plan, status)
        notes += plan.notes
    refused = [{"id": finding.id, "reason": reason} for finding, reason in outcome.refused]
    optional = {}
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
    for finding, reason in outcome.refused:
        plans.print_refusal(finding.id, reason)
    if outcome.manifest_change:
        say(f"pixi manages this environment's packages. Make this change:\n\n{outcome.manifest_change}\n")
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


def _print_next_step(outcome: Outcome, target: Target, *, may_help: bool) -> None:
    """Print what the user can do next.

    `may_help` is false where nothing was judged and no error was seen, so that no cure may be hinted at.
    """
    if outcome.applied:
        way_back = f"To take it back: {target.command('undo')}"
        say(f"Activate the environment again for this to take effect. {way_back}" if may_help else way_back)
    elif not outcome.plans and any(changes_packages(finding) for finding, _ in outcome.refused):
        say(f"For the hooks and whatever else needs no package: {target.command('fix --no-packages')}")
