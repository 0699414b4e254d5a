"""`status`: what CUDA an environment has, what activation sets, and why."""

from __future__ import annotations

import argparse
import os

from ..checks.records import unreadable
from ..observe.native import observe
from ..observe.snapshot import Snapshot
from ..report.document import print_document
from ..report.redact import Redactor
from ..report.status import status_as_json
from ..report.status_text import status_sections
from ..report.terminal import say, styled
from ..report.text import print_findings
from ..table import load_table
from .options import add_target_options, target_from
from .redaction import add_redact_option, redactor_from


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the options of `status`."""
    add_target_options(parser)
    parser.add_argument("-v", "--verbose", action="store_true", help="also show which file is loaded for each library")
    add_redact_option(parser)


def run(options: argparse.Namespace) -> int:
    """Show the environment. Files that can't be read are reported, but the exit code is always 0."""
    snapshot = observe(target_from(options), os.environ)
    redactor = redactor_from(options, snapshot.target)
    findings = [redactor.finding(finding) for finding in unreadable(snapshot)]
    if options.json:
        status = status_as_json(snapshot, load_table(), options.verbose)
        print_document(findings, **redactor.value(status))
    else:
        print_status(snapshot, redactor, options.verbose)
        print_findings(findings, options.quiet)
    return 0


def print_status(snapshot: Snapshot, redactor: Redactor, verbose: bool) -> None:
    """Print the status as text. With `verbose`, it has the file that is loaded for each library."""
    status = status_as_json(snapshot, load_table(), verbose)
    for heading, lines in status_sections(status, snapshot):
        print(styled(redactor.text(heading), "bold"))
        say(redactor.text("\n".join(lines)) + "\n")
