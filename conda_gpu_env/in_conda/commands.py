"""`conda gpu-env` and `conda doctor`: the same commands, reached from conda."""

from __future__ import annotations

import argparse
import os
from collections.abc import Sequence

from conda.base.context import context

from ..cli.main import main

PROGRAM = "conda gpu-env"


def subcommand(arguments: Sequence[str]) -> int:
    """Run `conda gpu-env` with these arguments, and return its exit code."""
    words = list(arguments)
    # In `conda --json gpu-env`, conda itself takes the option.
    if context.json and "--json" not in words:
        words.append("--json")
    return main(words, PROGRAM)


def doctor(prefix: str, verbose: bool) -> None:
    """Print this tool's section of `conda doctor`."""
    print("GPU set-up (conda gpu-env check):\n", flush=True)
    words = ["check", "-p", str(prefix)]
    if verbose:
        words.append("--verbose")
    main(words, PROGRAM)
    print()


def doctor_fix(prefix: str, arguments: argparse.Namespace, confirm: object) -> int:
    """Run `fix` for `conda doctor --fix`, and return its exit code. `fix` asks by itself, so `confirm` is unused."""
    from ..observe.native import observe
    from ..target import Target

    # Unless the user named the checks to fix, an environment with no GPU framework is left alone.
    if not getattr(arguments, "checks", None) and not observe(Target(prefix), os.environ).survey.builds:
        return 0
    words = ["fix", "-p", str(prefix)]
    if context.always_yes:
        words.append("--yes")
    if context.dry_run:
        words.append("--dry-run")
    return main(words, PROGRAM)
