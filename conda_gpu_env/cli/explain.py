"""`explain`: give the cause and cure behind an error log, or the page for a finding."""

from __future__ import annotations

import argparse
import os
import sys
import textwrap

from ..coverage import GAP_IDS
from ..credentials import without_secrets
from ..errors import InputError
from ..findings import FINDING_IDS, Finding, exit_code
from ..logs.advice import reads_environments
from ..logs.decode import read_blocks
from ..logs.reading import Reading, read_log
from ..logs.reason import findings_in_environment, findings_in_text, shows_a_build
from ..pages import Page, load_pages
from ..report.document import print_document
from ..report.terminal import say, styled, warn
from ..report.text import print_findings
from ..report.verdict import print_verdict, question_of_running
from ..text.sources import STANDARD_INPUT
from .diagnosing import diagnose_target
from .explain_paste import describe_host, judge_paste, note_on_environment, with_host
from .host_options import add_host_options
from .options import add_target_options, names_environment, target_from

_WIDTH = 100  # the columns to which a page is wrapped, and at which a quoted argument is cut
_LEAST_LIKENESS = 0.7  # by difflib's measure, for a finding's id to be offered as what a wrong argument meant


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the options of `explain`."""
    parser.add_argument(
        "subject",
        nargs="?",
        default=STANDARD_INPUT,
        metavar="FILE|-|ID",
        help="a log or a pasted report, - for standard input (the default), or the id of a finding",
    )
    add_target_options(parser)
    add_host_options(parser)
    parser.epilog = (
        "With -n or -p, that environment is checked too, which can confirm one of a message's possible causes. "
        "Without them, only the text is read, with any list of packages or output of nvidia-smi in it. "
        "This machine is then not measured, and the host options add to what the text shows."
    )


def run(options: argparse.Namespace) -> int:
    """Print a finding's page, or explain a log. The exit code is 1 if the log shows an error."""
    if options.subject in FINDING_IDS:
        _print_page(load_pages()[options.subject], options)
        return 0
    if options.subject == options.host == STANDARD_INPUT:
        raise InputError("the log and --host can't both come from standard input")
    if names_environment(options):
        return _explain_with_environment(options)
    return _explain_alone(options)


def _explain_alone(options: argparse.Namespace) -> int:
    """Explain the log from its own text, and from the host that the options describe."""
    reading = with_host(_read(options.subject), options)
    paste = reading.paste
    judgement = judge_paste(paste, options.require_gpu)
    findings = findings_in_text(reading, options.program, judgement.findings)
    if options.require_gpu:
        findings = _with_driver_required(findings)
    environment = note_on_environment(reading, options)
    _print(findings, options, **judgement.as_json(), **({"notes": [environment]} if environment else {}))
    if options.json or options.quiet:
        return exit_code(findings)
    if paste.host:
        say(describe_host(paste.host))
    if environment:
        say(environment)
    if judgement.coverage:
        result = _closing_sentence(findings, options.program) if _shows_fault(findings) else judgement.all_clear
        print_verdict(result, findings, judgement.coverage)
    elif paste.host and not findings:
        say("The text shows no fault. To have packages judged for this host, add the output of pip list or conda list.")
    else:
        say(_closing_sentence(findings, options.program))
        if not _shows_fault(findings) and not environment and reads_environments(paste.platform):
            say(f"If the program failed or missed the GPU, run: {options.program} check --load")
    return exit_code(findings)


def _explain_with_environment(options: argparse.Namespace) -> int:
    """Explain the log, and let the named environment choose among its causes."""
    target = target_from(options)
    reading = _read(options.subject)
    options.build = shows_a_build(reading)
    diagnosis, _, coverage = diagnose_target(target, options)
    findings = findings_in_environment(reading, target, diagnosis.findings, coverage, diagnosis.snapshot)
    if options.require_gpu:
        findings = _with_driver_required(findings)
    _print(findings, options, **coverage.as_json())
    if not options.json and not options.quiet:
        questions = question_of_running(coverage, target)
        if any(finding.id in GAP_IDS for finding in diagnosis.findings):
            questions.append(f"what a check had to skip ({target.command('check')} names it)")
        print_verdict(_closing_sentence(findings, options.program), findings, coverage.leaving_open(*questions))
    return exit_code(findings)


def _with_driver_required(findings: list[Finding]) -> list[Finding]:
    """The findings, with the warning about a missing driver made an error."""
    result = []
    for finding in findings:
        is_missing_driver = finding.id == "no-driver" and finding.severity == "warning"
        result.append(finding._replace(severity="error") if is_missing_driver else finding)
    return result


def _print(findings: list[Finding], options: argparse.Namespace, **keys: object) -> None:
    """Print the findings, as text, or as JSON with these further keys."""
    if options.json:
        print_document(findings, **keys)
    else:
        print_findings(_without_repeated_lines(findings), options.quiet)


def _without_repeated_lines(findings: list[Finding]) -> list[Finding]:
    """The findings, without the evidence of each less likely cause whose line is shown with the likeliest cause."""
    # The likeliest of a line's causes has a consequence, which lists the others. Those follow as notes, with none.
    shown: set[str] = set()
    for finding in findings:
        if finding.consequence:
            shown.update(finding.evidence)
    result = []
    for finding in findings:
        is_repeat = finding.severity == "note" and not finding.consequence and shown.issuperset(finding.evidence)
        result.append(finding._replace(evidence=()) if is_repeat else finding)
    return result


def _shows_fault(findings: list[Finding]) -> bool:
    """Whether the log has more than harmless lines. Their finding always comes last."""
    return bool(findings) and findings[0].id != "harmless"


def _closing_sentence(findings: list[Finding], program: str) -> str:
    """The sentence after the findings: where to read more, or that the log showed no fault."""
    if _shows_fault(findings):
        return f"More: {program} explain {findings[0].id}"
    known = "Only harmless lines were recognised" if findings else "Nothing in this log was recognised"
    return f"{known}. That does not rule out a fault."


def _read(subject: str) -> Reading:
    """What the file of this name holds, or standard input for "-"."""
    if subject != STANDARD_INPUT:
        if not os.path.lexists(subject):
            raise InputError(_neither_file_nor_id(subject))
        with open(subject, "rb") as log:
            return read_log(read_blocks(log, subject))
    if sys.stdin is None:
        raise InputError("standard input is closed; name a log file")
    if sys.stdin.isatty():
        end_of_file = "Ctrl-Z and Enter" if os.name == "nt" else "Ctrl-D"
        warn(f"Paste the log, then press {end_of_file} on a new line.")
    return read_log(read_blocks(sys.stdin.buffer, "standard input"))


def _neither_file_nor_id(subject: str) -> str:
    """The error message for an argument that names nothing, with a guess at what was meant."""
    import difflib

    subject = without_secrets(subject)
    shown = subject if len(subject) <= _WIDTH else subject[:_WIDTH] + "..."
    close = difflib.get_close_matches(shown.lower(), FINDING_IDS, n=1, cutoff=_LEAST_LIKENESS)
    if close:
        return f"{shown!r} is neither a file nor a finding; did you mean {close[0]}?"
    hint = "give a log's text on standard input" if " " in subject else f"the findings are {', '.join(FINDING_IDS)}"
    return f"{shown!r} is neither a file nor a finding; {hint}"


def _print_page(page: Page, options: argparse.Namespace) -> None:
    """Print a finding's page, with its commands spelt as the user called this tool."""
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
