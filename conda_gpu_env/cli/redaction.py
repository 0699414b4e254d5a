"""The option --redact, which hides names and paths so that a report can be shared."""

from __future__ import annotations

import argparse
import os
from typing import NamedTuple

from ..report.redact import Redactor, rules_for, rules_for_file
from ..target import Target


class _Identity(NamedTuple):
    """What would tell a report's reader who ran it, and where."""

    home: str
    user: str
    hostname: str


def add_redact_option(parser: argparse.ArgumentParser) -> None:
    """Add --redact."""
    parser.add_argument(
        "--redact", action="store_true", help="hide your name, the machine's name and private paths, for a bug report"
    )


def redactor_from(options: argparse.Namespace, target: Target) -> Redactor:
    """The redactor for a report on this environment. Without --redact, it changes nothing."""
    if not options.redact:
        return Redactor([])

    from ..activation.native import Environment

    base = Environment.at(target.prefix).conda_prefix
    return Redactor(rules_for(target, base, *_identity()))


def file_redactor_from(options: argparse.Namespace) -> Redactor:
    """The redactor for a report on the file that -f names. Without --redact, it changes nothing."""
    if not options.redact:
        return Redactor([])
    folders = (os.path.dirname(os.path.abspath(options.file)), os.path.dirname(options.file))
    return Redactor(rules_for_file(folders, *_identity()))


def _identity() -> _Identity:
    """The user's home, the user's name and the host's name, on Windows too."""
    import platform

    user = os.environ.get("USER") or os.environ.get("LOGNAME") or os.environ.get("USERNAME", "")
    return _Identity(home=os.path.expanduser("~"), user=user, hostname=platform.node())
