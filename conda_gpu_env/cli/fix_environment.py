"""`fix` on an environment: plan, show, ask, apply, check again, and say what came of it."""

from __future__ import annotations

import argparse
import os
from collections.abc import Sequence
from dataclasses import dataclass

from ..coverage import Coverage
from ..diagnosis import Diagnosis, rediagnoser
from ..findings import Finding, error_ids, exit_code
from ..installers.process import Runner
from ..observe.coverage import coverage_of
from ..repair.plan import Plan
from ..repair.request import changes_packages
from ..repair.revert import Reversal
from ..repair.rounds import Outcome, Repair
from ..repair.steps import Action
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
    host = host_from(options)
    consent = Consent(options, target.prefix)
    diagnose_again = rediagnoser(target, host, os.environ, options.require_gpu)
    diagnoses: list[Diagnosis] = []

    def diagnose() -> Diagnosis:
        diagnoses.append(diagnose_again())
        return diagnoses[-1]

    with consent.locked() as held_files:
        outcome = Repair(
            prefix=target.prefix,
            diagnose=diagnose,
            user=_Terminal(options, consent),
            runner=Runner(os.environ, quiet=options.quiet, held_files=held_files, relay=warn),
            host=host,
            packages=not options.no_packages,
        ).run()
        coverage = coverage_of(diagnoses[-1].snapshot, host)
    seen = [finding for diagnosis in diagnoses for finding in diagnosis.findings]
    if options.json:
        _print_json(outcome, coverage)
    else:
        _print_problems(outcome, options)
        result = _result(outcome, seen, coverage, consent)
        questions = [f"the interrupted step that had to stay ({step})" for step in _left_standing(outcome)]
        coverage = coverage.leaving_open(*questions, *question_of_running(coverage, target))
        print_verdict(result, outcome.findings, coverage, _changes(outcome))
        _print_next_step(outcome, target, may_help=bool(coverage.judged or error_ids(seen)))
    return 1 if outcome.failure or outcome.half_changed else exit_code(outcome.findings)


def _print_json(outcome: Outcome, coverage: Coverage) -> None:
    actions = plans.reversal_as_json(*outcome.recovery) if outcome.recovery else []
    actions += [row for plan, status in outcome.plans for row in plans.plan_as_json(plan, status)]
    refused = [{"id": finding.id, "reason": reason} for finding, reason in outcome.refused]
    notes = [note for plan, _ in outcome.plans for note in plan.notes]
    optional = {"manifest_change": outcome.manifest_change, "error": outcome.failure}
    given = {key: value for key, value in optional.items() if value}
    print_document(outcome.findings, actions=actions, refused=refused, notes=notes, **coverage.as_json(), **given)


def _print_problems(outcome: Outcome, options: argparse.Namespace) -> None:
    shown = [finding for plan, status in outcome.plans if status != "applied" for finding in plan.cured]
    refused = [finding for finding, _ in outcome.refused]
    left = [finding for finding in outcome.findings if finding not in shown]
    # The remedy of a finding with cures is to run fix, which is no advice once fix has refused it.
    print_findings([finding._replace(remedy="") if finding in refused else finding for finding in left], options.quiet)
    for finding, reason in outcome.refused:
        plans.print_refusal(finding.id, reason)
    if outcome.manifest_change:
        say(f"pixi manages this environment's packages. Make this change:\n\n{outcome.manifest_change}\n")
    if outcome.failure:
        warn(f"{options.program}: {outcome.failure}")


def _result(outcome: Outcome, seen: Sequence[Finding], coverage: Coverage, consent: Consent) -> str:
    """The sentence that sums up the run."""
    if outcome.failure:
        earlier = " The plans before it stand." if outcome.applied else ""
        return f"The last plan failed and was rolled back.{earlier}"
    if outcome.half_changed:
        return f"Nothing was changed, so the environment is still half changed. {consent.why_not}"
    if outcome.pending:
        what = "The last plan was not applied" if _changes(outcome) else "Nothing was changed"
        return f"{what}. {consent.why_not}"
    errors = error_ids(seen)
    if outcome.recovery and not _left_standing(outcome):
        errors.insert(0, "fix-unfinished")
    return fix_result(errors, outcome.findings, coverage, changed=bool(_changes(outcome)))


def _left_standing(outcome: Outcome) -> list[str]:
    """The steps of an interrupted run that could not be taken back."""
    if not outcome.recovery:
        return []
    reversal, _ = outcome.recovery
    return [summary for entry, _ in reversal.kept for summary in entry.summaries]


def _changes(outcome: Outcome) -> list[str]:
    """A name for each thing that this run changed."""
    actions = [action for plan, status in outcome.plans if status == "applied" for action in plan.actions]
    changes = [*map(_changed_by, actions), *outcome.kept]
    if outcome.recovery and not outcome.half_changed:
        changes.insert(0, "what the interrupted run had left")
    return changes


def _changed_by(action: Action) -> str:
    if action.change:
        return action.change.package.name
    return "the hooks" if action.kind == "hooks" else action.path or action.summary


def _print_next_step(outcome: Outcome, target: Target, may_help: bool) -> None:
    """`may_help` is false where nothing was judged and no error was seen, so that no cure may be hinted at."""
    if outcome.applied:
        way_back = f"To take it back: {target.command('undo')}"
        say(f"Activate the environment again for this to take effect. {way_back}" if may_help else way_back)
    elif not outcome.plans and any(changes_packages(finding) for finding, _ in outcome.refused):
        say(f"For the hooks and whatever else needs no package: {target.command('fix --no-packages')}")
