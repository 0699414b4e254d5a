"""`check -f` and `fix -f`: an environment file or a requirements file, before anything is installed."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from ..coverage import Coverage
from ..errors import InputError
from ..findings import Finding, error_ids, exit_code, root_cause_first
from ..report.document import print_document
from ..report.redact import Redactor
from ..report.terminal import plain, say, styled
from ..report.text import print_findings
from ..report.verdict import check_result, fix_result, print_verdict
from ..table import Table, load_table
from ..table.rows import PLATFORMS
from .host_options import begin_host
from .options import StoreOnce, command_line, consented, host_words
from .redaction import file_redactor_from

if TYPE_CHECKING:
    from ..envfile.reading import EnvFile
    from ..envfile.review.listing import Edit
    from ..rules.machine import Machine

_DIFF_STYLES = {"+": "good", "-": "error", "@": "faint"}


class _Review(NamedTuple):
    findings: list[Finding]
    coverage: Coverage


def add_platform_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--platform", choices=PLATFORMS, help="the platform to judge for (default: this one)")


def add_file_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-f", "--file", action=StoreOnce, metavar="FILE", help="an environment.yml or requirements.txt instead"
    )
    add_platform_option(parser)


def refuse_platform(options: argparse.Namespace) -> None:
    """For a call without -f."""
    if options.platform:
        raise InputError("--platform goes with -f; an environment is checked for the platform that it is on")


def check_file(options: argparse.Namespace) -> int:
    redactor = file_redactor_from(options)
    review = _review(options, redactor, *_open(options))
    if options.json:
        _print_json(review, redactor, file=options.file)
        return exit_code(review.findings)
    print_findings(review.findings, options.quiet)
    if not options.quiet:
        print_verdict(check_result(*review), *review)
        if options.file != "-" and any(finding.cures for finding in review.findings):
            say(redactor.text(f"Run: {_fix_command(options)}"))
    return exit_code(review.findings)


def fix_file(options: argparse.Namespace) -> int:
    from ..envfile.correction import correct
    from ..text.documents import STANDARD_INPUT, write_document

    if options.file == STANDARD_INPUT:
        raise InputError("fix needs a file to write; standard input can only be checked")
    redactor = file_redactor_from(options)
    table, contents, machine = _open(options)
    before = after = _review(options, redactor, table, contents, machine)
    corrected, edits = correct(table, contents, machine)
    diff = _diff(options.file, contents.document.text, corrected.document.text)
    if diff and not options.json:
        _print_diff([redactor.text(line) for line in diff])
    applied = bool(edits) and not options.dry_run and consented(options, f"Change {options.file}?")
    if applied:
        write_document(contents.document, corrected.document.text)
        after = _review(options, redactor, table, corrected, machine)

    if options.json:
        actions = [_edit_as_json(edit, applied) for edit in edits]
        _print_json(after, redactor, file=options.file, actions=actions, applied=applied, diff=diff)
        return exit_code(after.findings)
    print_findings(after.findings, options.quiet)
    if applied:
        print_verdict(
            fix_result(error_ids(before.findings), *after, changed=True), *after, [redactor.text(options.file)]
        )
    elif edits:
        reason = "This was a dry run." if options.dry_run else "The option --yes makes the change."
        print_verdict(f"Nothing was changed. {reason}", *after)
    elif not options.quiet:
        print_verdict(fix_result(error_ids(before.findings), *after, changed=False), *after)
    return exit_code(after.findings)


def _open(options: argparse.Namespace) -> tuple[Table, EnvFile, Machine]:
    if getattr(options, "name", None) or getattr(options, "prefix", None):
        raise InputError("-f judges a file, not an environment, so it does not go with -n or -p")
    pending_host = begin_host(options)
    from ..envfile.reading import read_env_file
    from ..rules.machine import machine_of
    from ..text.documents import read_document

    table = load_table()
    machine = machine_of(table, pending_host(), options.platform)
    return table, read_env_file(read_document(options.file), machine.platform), machine


def _diff(path: str, old: str, new: str) -> list[str]:
    import difflib

    return list(difflib.unified_diff(old.splitlines(), new.splitlines(), path, path, lineterm="", n=2))


def _print_diff(diff: Sequence[str]) -> None:
    for line in diff:
        print(styled(line, _DIFF_STYLES[line[0]]) if line[0] in _DIFF_STYLES else plain(line))
    say()


def _edit_as_json(edit: Edit, applied: bool) -> dict[str, object]:
    """`kind` is the older name of `action`."""
    return {
        "action": "edit-file",
        "kind": "edit-file",
        "summary": str(edit),
        "status": "applied" if applied else "planned",
        "line": edit.old.place.line if edit.old and edit.old.place else None,
    }


def _host_gaps(options: argparse.Namespace, machine: Machine) -> list[Finding]:
    missing = [name for name, known in (("driver", machine.driver), ("GPU", machine.gpus)) if not known]
    if not missing:
        return []
    summary = f"No {' or '.join(missing)} was found or given, so the file was not held against one."
    remedy = f"Describe the host with {' and '.join(f'--{name.lower()}' for name in missing)}."
    if options.require_gpu or len(missing) > 1:
        return [Finding("no-driver", "error" if options.require_gpu else "warning", summary, remedy=remedy)]
    return [Finding("check-skipped", "note", summary, remedy=remedy)]


def _fix_command(options: argparse.Namespace) -> str:
    words = [*host_words(options), *(["--platform", options.platform] if options.platform else [])]
    return f"{options.program} fix {command_line(['-f', options.file, *words])}"


def _review(
    options: argparse.Namespace, redactor: Redactor, table: Table, contents: EnvFile, machine: Machine
) -> _Review:
    from ..envfile.correction import findings_in
    from ..envfile.coverage import coverage_of

    findings = root_cause_first([*findings_in(table, contents, machine), *_host_gaps(options, machine)])
    return _Review([redactor.finding(finding) for finding in findings], coverage_of(contents, machine, findings))


def _print_json(review: _Review, redactor: Redactor, **keys: object) -> None:
    print_document(review.findings, **redactor.value(keys), **review.coverage.as_json())
