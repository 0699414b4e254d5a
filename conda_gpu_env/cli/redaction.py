"""The --redact option."""

from __future__ import annotations

import argparse
import os

from ..report.redact import Redactor, rules_for
from ..target import Target


def add_redact_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--redact", action="store_true", help="leave out names and places, for a bug report")


def redactor_from(options: argparse.Namespace, target: Target) -> Redactor:
    if not options.redact:
        return Redactor([])
    user = os.environ.get("USER") or os.environ.get("LOGNAME", "")
    from ..activation.environment import Environment

    base = Environment.at(target.prefix).conda_prefix
    return Redactor(rules_for(target, base, os.environ.get("HOME", ""), user, os.uname().nodename))
