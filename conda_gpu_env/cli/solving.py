"""--solve and --timeout, which `check -f`, `fix -f`, `pins` and `create` share."""

from __future__ import annotations

import argparse
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from ..errors import InputError

if TYPE_CHECKING:
    from ..rules.machine import Machine
    from ..solving.solver import Solver
    from ..table import Table

_DEFAULT_SECONDS = 120
_MOST_SECONDS = 24 * 60 * 60


def add_solve_options(parser: argparse.ArgumentParser, what_it_does: str) -> None:
    """Add --solve, with this as its help, and --timeout."""
    parser.add_argument("--solve", action="store_true", help=what_it_does)
    parser.add_argument(
        "--timeout", type=_seconds, metavar="SECONDS", help=f"the time limit of one solve (default: {_DEFAULT_SECONDS})"
    )


def _seconds(text: str) -> float:
    try:
        seconds = float(text)
    except ValueError:
        seconds = 0
    if not 0 < seconds <= _MOST_SECONDS:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of seconds above 0 and up to {_MOST_SECONDS}")
    return seconds


def require_solve_for_timeout(options: argparse.Namespace) -> None:
    """Raise InputError if --timeout was given and would have no effect."""
    if options.timeout and not options.solve:
        raise InputError("--timeout goes with --solve")


@contextmanager
def solver_for(options: argparse.Namespace, table: Table, machine: Machine) -> Iterator[Solver]:
    """Gives a solver that shows its progress on a terminal. A signal ends it with its children."""
    from ..credentials import without_secrets
    from ..posix.signals import interruptible
    from ..report.progress import progress_line
    from ..solving.solver import Solver

    with interruptible(), progress_line(quiet=options.quiet) as show:
        seconds = options.timeout or _DEFAULT_SECONDS
        yield Solver(table, machine, os.environ, seconds, tell=lambda progress: show(without_secrets(progress)))
