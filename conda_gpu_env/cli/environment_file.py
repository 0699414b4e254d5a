"""`check -f` and `fix -f`: check or correct a file that asks for packages, before anything is installed."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from ..coverage import Coverage, unknown_host_parts
from ..errors import InputError
from ..findings import Finding, error_ids, exit_code, root_cause_first
from ..native.programs import command_line
from ..report.document import print_document
from ..report.redact import Redactor
from ..report.terminal import plain, say, styled
from ..report.text import print_findings
from ..report.verdict import check_result, fix_result, print_verdict
from ..table import Table, load_table
from ..table.rows import PLATFORMS
from ..text.sources import STANDARD_INPUT
from .host_options import begin_host
from .options import StoreOnce, consented, host_words
from .redaction import file_redactor_from
from .solving import add_solve_options, require_solve_for_timeout, solver_for

if TYPE_CHECKING:
    from ..envfile.reading import EnvFile
    from ..envfile.review.listing import Edit
    from ..rules.machine import Machine

_DIFF_STYLES = {"+": "good", "-": "error", "@": "faint"}  # by the first character of a line


class _Subject(NamedTuple):
    """A file, with what it is checked against."""

    table: Table
    contents: EnvFile
    machine: Machine


class _Review(NamedTuple):
    """A file's findings, redacted and root cause first, and what was judged to find them."""

    findings: list[Finding]
    coverage: Coverage


class _Correction(NamedTuple):
    """A file as it should be, the edits that make it so, and the review of the file before and after them."""

    contents: EnvFile
    edits: list[Edit]
    before: _Review
    after: Callable[[], _Review]  # It is called only if the edits are written.


def add_platform_option(parser: argparse.ArgumentParser) -> None:
    """Add --platform, for a command that needs no installed environment."""
    parser.add_argument(
        "--platform", choices=PLATFORMS, help="the platform that the packages are for (default: this one)"
    )


def add_file_options(parser: argparse.ArgumentParser) -> None:
    """Add -f, --platform, --solve and --timeout."""
    parser.add_argument(
        "-f",
        "--file",
        action=StoreOnce,
        metavar="FILE",
        help="work on this environment.yml, requirements.txt, project manifest or lock file, not on an environment",
    )
    add_platform_option(parser)
    add_solve_options(parser, "with -f, have the real solver say what would be installed (needs the network)")


def refuse_platform(options: argparse.Namespace) -> None:
    """Raise InputError if an option was given that goes only with -f. Call this when -f was not."""
    if options.solve or options.timeout:
        raise InputError("--solve and --timeout go with -f; an environment's packages are installed already")
    if options.platform:
        raise InputError("--platform goes with -f; an environment is checked for the platform that it is on")


def check_file(options: argparse.Namespace) -> int:
    """Run `check -f`, and return its exit code."""
    redactor = file_redactor_from(options)
    subject = _read_subject(options)
    review = _solved_review(subject, options, redactor) if options.solve else _review(subject, options, redactor)
    if options.json:
        _print_json(review, redactor, file=options.file)
        return exit_code(review.findings)
    print_findings(review.findings, options.quiet)
    if not options.quiet:
        print_verdict(check_result(review.findings, review.coverage), review.findings, review.coverage)
        if options.file != STANDARD_INPUT and any(finding.cures for finding in review.findings):
            say(redactor.text(f"Run: {_fix_command(options, solve=options.solve)}"))
    return exit_code(review.findings)


def fix_file(options: argparse.Namespace) -> int:
    """Run `fix -f`: show the corrections as a diff, and write them if the user agrees. Returns the exit code."""
    from ..text.documents import write_document

    if options.file == STANDARD_INPUT:
        raise InputError("fix needs a file to write; standard input can only be checked")
    redactor = file_redactor_from(options)
    subject = _read_subject(options)
    corrected, edits, review, review_after = _correction(subject, options, redactor)
    errors_before = error_ids(review.findings)
    diff = _diff(options.file, subject.contents.document.text, corrected.document.text)
    if diff and not options.json:
        _print_diff([redactor.text(line) for line in diff])
    applied = bool(edits) and not options.dry_run and consented(options, f"Change {options.file}?")
    if applied:
        write_document(subject.contents.document, corrected.document.text)
        review = review_after()

    if options.json:
        actions = [_edit_as_json(edit, applied) for edit in edits]
        _print_json(review, redactor, file=options.file, actions=actions, applied=applied, diff=diff)
        return exit_code(review.findings)
    print_findings(review.findings, options.quiet)
    if edits and not applied:
        reason = "This was a dry run." if options.dry_run else "To make the change, add --yes."
        print_verdict(f"Nothing was changed. {reason}", review.findings, review.coverage)
    elif applied or not options.quiet:
        result = fix_result(errors_before, review.findings, review.coverage, changed=applied)
        changes = [redactor.text(options.file)] if applied else []
        print_verdict(result, review.findings, review.coverage, changes)
    return exit_code(review.findings)


def _correction(subject: _Subject, options: argparse.Namespace, redactor: Redactor) -> _Correction:
    """Work out the edits, by the real solver if --solve was given."""
    if options.solve:
        from ..solving.mending import mend_solved

        with solver_for(options, subject.table, subject.machine) as solver:
            mended = mend_solved(solver, subject.contents)
        before = _for_report(*mended.before, subject, options, redactor)
        after = _for_report(*mended.after, subject, options, redactor)
        return _Correction(mended.contents, mended.edits, before, lambda: after)

    from ..envfile.correction import correct

    before = _review(subject, options, redactor)
    contents, edits = correct(subject.table, subject.contents, subject.machine)
    return _Correction(contents, edits, before, lambda: _review(subject._replace(contents=contents), options, redactor))


def _read_subject(options: argparse.Namespace) -> _Subject:
    """Read the file that -f names, and measure or read the host."""
    if getattr(options, "name", None) or getattr(options, "prefix", None):
        raise InputError("-f judges a file, not an environment, so it does not go with -n or -p")
    require_solve_for_timeout(options)
    pending_host = begin_host(options)
    # These are imported only now, so that the driver is asked meanwhile.
    from ..envfile.reading import read_env_file
    from ..rules.machine import machine_of
    from ..text.documents import read_document

    table = load_table()
    machine = machine_of(table, pending_host(), options.platform)
    contents = read_env_file(read_document(options.file), machine.platform)
    return _Subject(table, contents, machine)


def _diff(path: str, old: str, new: str) -> list[str]:
    import difflib

    return list(difflib.unified_diff(old.splitlines(), new.splitlines(), path, path, lineterm="", n=2))


def _print_diff(diff: Sequence[str]) -> None:
    for line in diff:
        style = _DIFF_STYLES.get(line[0])
        print(styled(line, style) if style else plain(line))
    say()


def _edit_as_json(edit: Edit, applied: bool) -> dict[str, object]:
    """One item of the JSON list "actions". "kind" is the older name of "action", and is kept for scripts."""
    return {
        "action": "edit-file",
        "kind": "edit-file",
        "summary": str(edit),
        "status": "applied" if applied else "planned",
        "line": edit.old.place.line if edit.old and edit.old.place else None,
    }


def _host_gaps(options: argparse.Namespace, machine: Machine) -> list[Finding]:
    """The finding which says that the driver, the GPU or both are unknown, if they are."""
    missing = unknown_host_parts(has_driver=bool(machine.driver), has_gpu=bool(machine.gpus))
    if not missing:
        return []
    summary = f"No {' or '.join(missing)} was found or given, so the file was not checked against one."
    flags = [f"--{name.lower()}" for name in missing]
    remedy = f"Describe the host with {' and '.join(flags)}."
    if options.require_gpu:
        return [Finding("no-driver", "error", summary, remedy=remedy)]
    if not machine.driver and not machine.gpus:
        return [Finding("no-driver", "warning", summary, remedy=remedy)]
    return [Finding("check-skipped", "note", summary, remedy=remedy)]


def _fix_command(options: argparse.Namespace, solve: bool) -> str:
    """The command that would correct the file for the same host and platform."""
    words = ["-f", options.file, *host_words(options)]
    if options.platform:
        words += ["--platform", options.platform]
    if solve:
        words.append("--solve")
    return f"{options.program} fix {command_line(words)}"


def _review(subject: _Subject, options: argparse.Namespace, redactor: Redactor) -> _Review:
    """Check the file by its own lines."""
    from ..envfile.correction import findings_in
    from ..envfile.coverage import coverage_of

    table, contents, machine = subject
    findings = findings_in(table, contents, machine)
    return _for_report(findings, coverage_of(contents, machine, findings, table), subject, options, redactor)


def _solved_review(subject: _Subject, options: argparse.Namespace, redactor: Redactor) -> _Review:
    """Check the file by what the real solver makes of it."""
    from ..solving.mending import check_solved

    with solver_for(options, subject.table, subject.machine) as solver:
        report = check_solved(solver, subject.contents)
    return _for_report(*report, subject, options, redactor)


def _for_report(
    findings: Sequence[Finding], coverage: Coverage, subject: _Subject, options: argparse.Namespace, redactor: Redactor
) -> _Review:
    """The review with these findings and those about the host. A remedy that needs the solver gets its command."""
    from ..envfile.review.safety import ASK_THE_SOLVER

    shown = []
    for finding in root_cause_first([*findings, *_host_gaps(options, subject.machine)]):
        if finding.remedy.endswith(ASK_THE_SOLVER) and not finding.cures and options.file != STANDARD_INPUT:
            finding = finding._replace(remedy=f"{finding.remedy}\nRun: {_fix_command(options, solve=True)}")
        shown.append(redactor.finding(finding))
    return _Review(shown, coverage)


def _print_json(review: _Review, redactor: Redactor, **keys: object) -> None:
    print_document(review.findings, **redactor.value(keys), **review.coverage.as_json())
