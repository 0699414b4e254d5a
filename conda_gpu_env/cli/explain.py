"""`explain`: the cause and cure behind an error log, or the page for a finding."""

from __future__ import annotations

import argparse
import os
import sys
import textwrap

from ..coverage import GAP_IDS, Coverage
from ..credentials import without_secrets
from ..errors import InputError
from ..findings import FINDING_IDS, Finding, exit_code
from ..logs import find_hits
from ..logs.advice import reads_environments
from ..logs.decode import read_blocks
from ..logs.facts import platform_of
from ..logs.reason import findings_from
from ..logs.scan import Hit
from ..pages import Page, load_pages
from ..report.document import print_document
from ..report.terminal import say, styled, warn
from ..report.text import print_findings
from ..report.verdict import print_verdict, question_of_running
from .host_options import add_host_options, begin_host
from .options import add_target_options, target_from

_WIDTH = 100


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "subject", nargs="?", default="-", metavar="FILE|-|ID", help="a log, standard input (the default) or a finding"
    )
    add_target_options(parser)
    add_host_options(parser)
    parser.epilog = "Only with -n or -p is an environment or a host read: its diagnosis then chooses among the causes."


def run(options: argparse.Namespace) -> int:
    if options.subject in FINDING_IDS:
        _print_page(load_pages()[options.subject], options)
        return 0
    if options.name is None and options.prefix is None:
        return _explain_alone(options)
    return _explain_with_environment(options)


def _explain_alone(options: argparse.Namespace) -> int:
    if options.driver or options.gpu or options.host:
        raise InputError("--driver, --gpu and --host describe an environment's host; name it with -n or -p")
    hits = _read(options.subject)
    findings = _report(findings_from(hits, options.program), options)
    if not options.json and not options.quiet:
        say(_about_log(findings, options.program))
        if not _shows_fault(findings) and reads_environments(platform_of(hits)):
            say(f"If the program failed or missed the GPU, run: {options.program} check --load")
    return exit_code(findings)


def _explain_with_environment(options: argparse.Namespace) -> int:
    if options.subject == options.host == "-":
        raise InputError("the log and --host can't both come from standard input")
    from ..diagnosis import diagnose_snapshot
    from ..observe.coverage import coverage_of
    from ..observe.snapshot import observe

    target = target_from(options)
    hits = _read(options.subject)
    pending_host = begin_host(options)
    snapshot = observe(target, os.environ)
    host = pending_host(snapshot.variables)
    diagnosis = diagnose_snapshot(snapshot, host, options.require_gpu).findings
    coverage = coverage_of(snapshot, host)
    findings = _report(findings_from(hits, options.program, target, diagnosis, coverage), options, coverage)
    if not options.json and not options.quiet:
        questions = question_of_running(coverage, target)
        if any(finding.id in GAP_IDS for finding in diagnosis):
            questions.append(f"what a check had to skip ({target.command('check')} names it)")
        print_verdict(_about_log(findings, options.program), findings, coverage.leaving_open(*questions))
    return exit_code(findings)


def _report(findings: list[Finding], options: argparse.Namespace, coverage: Coverage | None = None) -> list[Finding]:
    """Prints the findings, and returns them as they were printed."""
    if options.require_gpu:
        findings = [each._replace(severity="error") if _is_absent_driver(each) else each for each in findings]
    if options.json:
        print_document(findings, **(coverage.as_json() if coverage else {}))
    else:
        print_findings(_without_repeated_lines(findings), options.quiet)
    return findings


def _without_repeated_lines(findings: list[Finding]) -> list[Finding]:
    """A less likely cause rests on the line that its finding has already shown."""
    shown = {line for finding in findings if finding.consequence for line in finding.evidence}
    repeats = [
        each.severity == "note" and not each.consequence and shown.issuperset(each.evidence) for each in findings
    ]
    return [each._replace(evidence=()) if repeated else each for each, repeated in zip(findings, repeats)]


def _shows_fault(findings: list[Finding]) -> bool:
    return bool(findings) and findings[0].id != "harmless"


def _about_log(findings: list[Finding], program: str) -> str:
    if _shows_fault(findings):
        return f"More: {program} explain {findings[0].id}"
    known = "Only harmless lines were recognised" if findings else "Nothing in this log was recognised"
    return f"{known}. That does not rule out a fault."


def _is_absent_driver(finding: Finding) -> bool:
    return finding.id == "no-driver" and finding.severity == "warning"


def _read(subject: str) -> list[Hit]:
    if subject != "-":
        if not os.path.lexists(subject):
            raise InputError(_neither_file_nor_id(subject))
        with open(subject, "rb") as log:
            return find_hits(read_blocks(log, subject))
    if sys.stdin is None:
        raise InputError("standard input is closed; name a log file")
    if sys.stdin.isatty():
        warn(f"Paste the log, then press {'Ctrl-Z and Enter' if os.name == 'nt' else 'Ctrl-D'} on a new line.")
    return find_hits(read_blocks(sys.stdin.buffer, "standard input"))


def _neither_file_nor_id(subject: str) -> str:
    import difflib

    subject = without_secrets(subject)
    shown = subject if len(subject) <= _WIDTH else subject[:_WIDTH] + "..."
    close = difflib.get_close_matches(shown.lower(), FINDING_IDS, n=1, cutoff=0.7)
    if close:
        return f"{shown!r} is neither a file nor a finding; did you mean {close[0]}?"
    hint = "give a log's text on standard input" if " " in subject else f"the findings are {', '.join(FINDING_IDS)}"
    return f"{shown!r} is neither a file nor a finding; {hint}"


def _print_page(page: Page, options: argparse.Namespace) -> None:
    if options.json:
        print_document(page=page._asdict())
        return
    print(styled(f"{page.id}: {page.title}", "bold"))
    for heading, text in (("Cause", page.cause), ("Cure", page.cure)):
        print(f"\n{styled(heading, 'bold')}")
        spelt = text.replace("`gpu-env ", f"`{options.program} ")
        lines = textwrap.wrap(spelt, _WIDTH, break_long_words=False, break_on_hyphens=False)
        say("\n".join(f"  {line}" for line in lines))
    if page.examples:
        print(f"\n{styled('In a log', 'bold')}")
        say("\n".join(f"  {line}" for line in page.examples))
