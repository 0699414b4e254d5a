"""`conda gpu-env` and `conda doctor`: the same commands, reached from conda."""

from __future__ import annotations

import argparse
from collections.abc import Sequence

from conda.base.context import context

from ..cli.main import main

PROGRAM = "conda gpu-env"


def subcommand(arguments: Sequence[str]) -> int:
    # `conda --json gpu-env` is read by conda itself.
    return main([*arguments, *["--json"] * bool(context.json and "--json" not in arguments)], PROGRAM)


def doctor(prefix: str, verbose: bool) -> None:
    print("GPU set-up (conda gpu-env check):\n", flush=True)
    main(["check", "-p", str(prefix), *["--verbose"] * bool(verbose)], PROGRAM)
    print()


def doctor_fix(prefix: str, arguments: argparse.Namespace, confirm: object) -> int:
    """`fix` asks by itself. A bare `conda doctor --fix` must not touch an environment with no GPU framework."""
    from ..activation.packages.environment import Environment
    from ..activation.survey import Survey

    if not getattr(arguments, "checks", None) and not Survey(Environment.at(prefix)).builds:
        return 0
    flags = {"--yes": context.always_yes, "--dry-run": context.dry_run}
    return main(["fix", "-p", str(prefix), *(flag for flag, given in flags.items() if given)], PROGRAM)
