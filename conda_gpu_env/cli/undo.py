"""`undo`: take the last fix back."""

from __future__ import annotations

import argparse

from ..native import IS_WINDOWS
from ..repair import journal as journals
from ..repair.inventory import read_inventory
from ..repair.revert import Reversal, plan_reversal, revert
from ..repair.steps import APPLIED, PLANNED
from ..report.document import print_document
from ..report.plans import print_reversal, reversal_as_json
from ..report.terminal import say
from .consent import Consent
from .options import add_consent_options, add_target_options, target_from


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's options to the parser."""
    add_target_options(parser)
    add_consent_options(parser)


def run(options: argparse.Namespace) -> int:
    """Take the last fix back, and return the exit code: 1 if any of it stands, unless only because of --dry-run."""
    prefix = target_from(options).prefix
    consent = Consent(options, prefix)
    with consent.locked():
        journal = journals.latest(prefix)
        if journal is None:
            if options.json:
                print_document(actions=[], changed_since=[])
            else:
                say(f"There is no fix to undo in {prefix}.")
            return 0
        reversal = plan_reversal(journal, journal.entries, read_inventory(prefix))
        if not options.json:
            print_reversal(f"These steps of the last fix of {prefix} can be taken back:", reversal)
        agreed = bool(reversal.entries) and consent.given("Take these back?")
        if agreed:
            revert(prefix, journal, reversal)
    if options.json:
        actions = reversal_as_json(reversal, APPLIED if agreed else PLANNED)
        print_document(actions=actions, changed_since=reversal.since)
    else:
        say(_result(reversal, consent, agreed=agreed))
        if reversal.kept:
            say(f"To give up on what stays, and reach an earlier fix, delete {journal.folder}.")
    did_as_asked = agreed or options.dry_run
    return 0 if did_as_asked and not reversal.kept else 1


def _result(reversal: Reversal, consent: Consent, *, agreed: bool) -> str:
    """The sentences that sum up the run."""
    if agreed:
        undone = "Undone in part" if reversal.kept else "Undone"
        if IS_WINDOWS:  # The deactivation scripts there need the files that have just gone.
            return (
                f"{undone}. A prompt in which the environment is active keeps the hooks' variables, so open a new one."
            )
        return (
            f"{undone}. If the environment is active in this shell, activate it again.\n"
            "Any other shell in which it is active keeps the hooks' variables, so close it and open a new one."
        )
    if reversal.entries:
        return f"Nothing was changed. {consent.why_not}"
    return "Nothing was changed."
