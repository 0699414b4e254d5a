"""`list`: check many environments against one host, and show one row for each."""

from __future__ import annotations

import argparse
import os
from typing import TYPE_CHECKING, NamedTuple

from ..errors import InputError
from ..findings import exit_code
from ..native.programs import command_line
from ..report.document import print_document
from ..report.progress import progress_line
from ..report.terminal import warn
from ..target import NamedTarget, environment_names, find_target, known_environments, without_duplicates
from .host_options import PendingHost, add_host_options, begin_host
from .options import host_words, require_supported_system
from .redaction import add_redact_option, redactor_from

if TYPE_CHECKING:
    from ..report.listing import Row


class _Selection(NamedTuple):
    """The environments to list, and a message for each name or path that leads to none."""

    environments: list[NamedTarget]
    not_found: list[str]


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the options of `list`."""
    group = parser.add_argument_group(
        "environments", "By default, all that conda, mamba and micromamba know are listed. Repeat these to choose some."
    )
    group.add_argument("-n", "--name", action="append", default=[], metavar="NAME", help="an environment's name")
    group.add_argument("-p", "--prefix", action="append", default=[], metavar="PATH", help="an environment's folder")
    add_redact_option(parser)
    add_host_options(parser)


def run(options: argparse.Namespace) -> int:
    """List the environments. The exit code is 2 if one that was named is not there, else 1 if any has an error."""
    require_supported_system()
    selection = _select(options)
    if selection.not_found and not selection.environments:
        raise InputError("; ".join(selection.not_found))
    pending_host = begin_host(options)
    # This is imported only now, so that the driver is asked meanwhile.
    from ..report.listing import host_findings_in, print_listing

    rows = _check_each(selection.environments, pending_host, options)
    if options.json:
        keys: dict[str, object] = {"environments": [row.as_json() for row in rows]}
        if selection.not_found:
            keys["error"] = "; ".join(selection.not_found)
        print_document(host_findings_in(rows), **keys)
    else:
        print_listing(rows, pending_host(), quiet=options.quiet)
    for message in selection.not_found:
        warn(f"{options.program}: {message}")
    if selection.not_found:
        return InputError.exit_code
    return max((exit_code(row.findings) for row in rows), default=0)


def _select(options: argparse.Namespace) -> _Selection:
    """The environments that -n and -p name, or else all that are known."""
    if not options.name and not options.prefix:
        return _Selection(known_environments(os.environ, options.program), not_found=[])
    names = environment_names(os.environ)
    wanted = [(name, None) for name in options.name] + [(None, prefix) for prefix in options.prefix]
    environments = []
    not_found = []
    for name, prefix in wanted:
        try:
            target = find_target(name, prefix, os.environ, options.program)
        except InputError as error:
            not_found.append(str(error))
        else:
            environments.append(NamedTarget(target, name or names.get(target.prefix)))
    return _Selection(without_duplicates(environments), not_found)


def _check_each(environments: list[NamedTarget], pending_host: PendingHost, options: argparse.Namespace) -> list[Row]:
    """The row of each environment, redacted if that was asked for. Meanwhile a terminal shows the progress."""
    from ..rules.host import host_findings
    from ..table import load_table
    from .list_rows import Shared, check_environment

    shared = Shared(
        host_for=pending_host,
        host_findings=host_findings(pending_host(), os.environ, options.require_gpu),
        table=load_table(),
        require_gpu=options.require_gpu,
    )
    host_options = command_line(host_words(options))
    rows = []
    with progress_line(quiet=options.quiet) as show:
        for number, (target, name) in enumerate(environments, 1):
            label = f"#{number}" if options.redact else name or target.prefix
            show(f"Checking {number} of {len(environments)}: {label}")
            row = check_environment(NamedTarget(target._replace(host=host_options), name), shared)
            rows.append(row.redacted(redactor_from(options, target), label) if options.redact else row)
    return rows
