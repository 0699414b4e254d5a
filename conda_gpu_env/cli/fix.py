"""`fix`: plan, show, ask, apply, check again."""

from __future__ import annotations

import argparse
import os
from dataclasses import dataclass

from ..errors import InputError
from ..findings import exit_code
from ..repair import display
from ..repair.installers.process import Runner
from ..repair.plan import Plan
from ..repair.request import changes_packages
from ..repair.revert import Reversal
from ..repair.rounds import Outcome, Repair
from ..report.document import print_document
from ..report.terminal import say, warn
from ..report.text import print_findings, tally
from ..target import Target
from .consent import Consent
from .environment_file import add_file_options, fix_file
from .host_options import add_host_options, host_from
from .options import add_consent_options, add_target_options, target_from


def configure(parser: argparse.ArgumentParser) -> None:
    add_target_options(parser)
    add_file_options(parser)
    add_consent_options(parser)
    parser.add_argument("--no-packages", action="store_true", help="apply only the cures that change no package")
    add_host_options(parser)


@dataclass
class _Terminal:
    options: argparse.Namespace
    consent: Consent

    def approves_recovery(self, reversal: Reversal) -> bool:
        if not self.options.json:
            say("An earlier run was interrupted.")
            display.print_reversal("Its unfinished work must be taken back first:", reversal)
        return self.consent.given("Take it back?")

    def approves(self, plan: Plan) -> bool:
        if not self.options.json:
            if not self.options.quiet:
                for finding in plan.cured:
                    say(f"{finding.severity}: {finding.id}: {finding.summary}")
            display.print_plan(plan)
        return self.consent.given("Apply this plan?")

    def tell(self, progress: str) -> None:
        if not self.options.quiet:
            warn(f"> {progress}")


def _print_json(outcome: Outcome) -> None:
    actions = display.reversal_as_json(*outcome.recovery) if outcome.recovery else []
    actions += [row for plan, status in outcome.plans for row in display.plan_as_json(plan, status)]
    refused = [{"id": finding.id, "reason": reason} for finding, reason in outcome.refused]
    optional = {"manifest_change": outcome.manifest_change, "error": outcome.failure}
    print_document(outcome.findings, actions=actions, refused=refused, **{k: v for k, v in optional.items() if v})


def _verdict(outcome: Outcome, consent: Consent) -> str:
    left = tally([finding for finding in outcome.findings if finding.severity != "note"])
    if outcome.failure:
        return "The last plan failed and was rolled back." + " The plans before it stand." * outcome.applied
    if outcome.pending:
        return f"{'The last plan was not applied' if outcome.applied else 'Nothing was changed'}. {consent.why_not}"
    if not outcome.applied:
        return f"Nothing was changed; left: {left}." if left else "Nothing to fix."
    if exit_code(outcome.findings):
        return f"Applied, but NOT repaired: a second check finds {left}."
    return f"Repaired: a second check finds no error{f', and {left}' if left else ''}."


def _print_text(outcome: Outcome, target: Target, options: argparse.Namespace, consent: Consent) -> None:
    shown = [finding for plan, status in outcome.plans if status != "applied" for finding in plan.cured]
    print_findings([finding for finding in outcome.findings if finding not in shown], options.quiet)
    for finding, reason in outcome.refused:
        display.print_refusal(finding.id, reason)
    if outcome.manifest_change:
        say(f"pixi manages this environment's packages. Make this change:\n\n{outcome.manifest_change}\n")
    if outcome.failure:
        warn(f"{options.program}: {outcome.failure}")
    say(_verdict(outcome, consent))
    if outcome.applied:
        say(f"Activate the environment again for this to take effect. To take it back: {target.command('undo')}")
    elif not outcome.plans and any(changes_packages(finding) for finding, _ in outcome.refused):
        say(f"For the hooks and whatever else needs no package: {target.command('fix --no-packages')}")


def run(options: argparse.Namespace) -> int:
    if options.file is not None:
        if options.name is not None or options.prefix is not None or options.no_packages:
            raise InputError("-f corrects a file; it can't be combined with -n, -p or --no-packages")
        return fix_file(options)
    from ..diagnosis import rediagnoser

    target, host = target_from(options), host_from(options)
    consent = Consent(options, target.prefix)
    with consent.locked() as held_files:
        outcome = Repair(
            prefix=target.prefix,
            diagnose=rediagnoser(target, host, os.environ, options.require_gpu),
            user=_Terminal(options, consent),
            runner=Runner(os.environ, options.quiet, held_files),
            host=host,
            packages=not options.no_packages,
        ).run()
    if options.json:
        _print_json(outcome)
    else:
        _print_text(outcome, target, options, consent)
    return 1 if outcome.failure or outcome.half_changed else exit_code(outcome.findings)
