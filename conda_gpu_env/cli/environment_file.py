"""`check -f` and `fix -f`: an environment file or a requirements file, before anything is installed."""

from __future__ import annotations

import argparse
import shlex
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..errors import InputError
from ..findings import Finding, exit_code, root_cause_first
from ..report.document import print_document
from ..report.terminal import plain, say, styled
from ..report.text import print_findings, tally
from ..table import Table, load_table
from ..table.rows import PLATFORMS
from .host_options import begin_host
from .options import consented, host_words

if TYPE_CHECKING:
    from ..pins.files.reading import Contents
    from ..pins.machine import Machine

_DIFF_STYLES = {"+": "good", "-": "error", "@": "faint"}


def add_platform_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--platform", choices=PLATFORMS, help="the platform to judge for (default: this one)")


def add_file_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-f", "--file", metavar="FILE", help="an environment.yml or requirements.txt instead")
    add_platform_option(parser)


def check_file(options: argparse.Namespace) -> int:
    return _report(options, *_open(options))


def fix_file(options: argparse.Namespace) -> int:
    from ..pins.files.correction import correct
    from ..pins.files.text import STANDARD_INPUT, write_document

    if options.file == STANDARD_INPUT:
        raise InputError("fix needs a file to write; standard input can only be checked")
    table, contents, machine = _open(options)
    result, edits = correct(table, contents, machine)
    diff = _diff(options.file, contents.document.text, result.document.text)
    if not options.json:
        for line in diff:
            print(styled(line, _DIFF_STYLES[line[0]]) if line[0] in _DIFF_STYLES else plain(line))
    applied = bool(edits) and not options.dry_run and consented(options, f"Change {options.file}?")
    if applied:
        write_document(contents.document, result.document.text)
    if edits and not options.json:
        unchanged = "Nothing was changed." if options.dry_run else "Nothing was changed; --yes makes the change."
        say(f"\nChanged {options.file}." if applied else f"\n{unchanged}\n")
    actions = [
        {"kind": "edit-file", "summary": str(edit), "line": edit.old and edit.old.place and edit.old.place.line}
        for edit in edits
    ]
    return _report(
        options, table, result if applied else contents, machine, actions=actions, applied=applied, diff=diff
    )


def _open(options: argparse.Namespace) -> tuple[Table, Contents, Machine]:
    if getattr(options, "name", None) or getattr(options, "prefix", None):
        raise InputError("-f judges a file, not an environment, so it does not go with -n or -p")
    pending_host = begin_host(options)
    from ..pins.files.reading import read_contents
    from ..pins.files.text import read_document
    from ..pins.machine import machine_of

    table = load_table()
    machine = machine_of(table, pending_host(), options.platform)
    return table, read_contents(read_document(options.file), machine.platform), machine


def _diff(path: str, old: str, new: str) -> list[str]:
    import difflib

    return list(difflib.unified_diff(old.splitlines(), new.splitlines(), path, path, lineterm="", n=2))


def _host_gaps(options: argparse.Namespace, machine: Machine) -> list[Finding]:
    missing = ["driver"] * (not machine.driver) + ["GPU"] * (not machine.gpus)
    if not missing:
        return []
    summary = f"No {' or '.join(missing)} was found or given, so the file was not held against one."
    remedy = f"Describe the host with {' and '.join(f'--{name.lower()}' for name in missing)}."
    if options.require_gpu or len(missing) > 1:
        return [Finding("no-driver", "error" if options.require_gpu else "warning", summary, remedy=remedy)]
    return [Finding("check-skipped", "note", summary, remedy=remedy)]


def _fix_command(options: argparse.Namespace) -> str:
    words = [*host_words(options), *(["--platform", options.platform] if options.platform else [])]
    return f"{options.program} fix {shlex.join(['-f', options.file, *words])}"


def _report(options: argparse.Namespace, table: Table, contents: Contents, machine: Machine, **keys: object) -> int:
    from ..pins.files.correction import findings_in

    findings = root_cause_first([*findings_in(table, contents, machine), *_host_gaps(options, machine)])
    if options.json:
        print_document(findings, file=options.file, **keys)
    else:
        print_findings(findings, options.quiet)
        _conclude(options, findings, advise=not keys and any(finding.cures for finding in findings))
    return exit_code(findings)


def _conclude(options: argparse.Namespace, findings: Sequence[Finding], advise: bool) -> None:
    if not options.quiet:
        say(f"{options.file}: {tally(findings) or 'no GPU fault found'}")
    if advise and options.file != "-" and not options.quiet:
        say(f"Run: {_fix_command(options)}")
