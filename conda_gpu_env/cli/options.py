"""Options that several commands share, with conda's spelling."""

from __future__ import annotations

import argparse
import os
import shlex
import sys

from ..errors import InputError
from ..target import Target, find_target


def add_target_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_mutually_exclusive_group()
    group.add_argument("-n", "--name", metavar="NAME", help="the environment's name (default: the active one)")
    group.add_argument("-p", "--prefix", metavar="PATH", help="the environment's folder")


def target_from(options: argparse.Namespace) -> Target:
    require_linux()
    target = find_target(options.name, options.prefix, os.environ, options.program)
    return target._replace(host=shlex.join(host_words(options)))


def host_words(options: argparse.Namespace) -> list[str]:
    """The options that described a host, for a command that we advise: without them it would judge this machine."""
    values = vars(options)
    given = [("--driver", values.get("driver")), *(("--gpu", gpu) for gpu in values.get("gpu") or ())]
    return [word for flag, value in (*given, ("--host", values.get("host"))) if value for word in (flag, value)]


def require_linux() -> None:
    if sys.platform != "linux":
        system = {"win32": "Windows (use WSL2)", "darwin": "macOS (it has no CUDA)"}.get(sys.platform, sys.platform)
        raise InputError(
            f"environments are supported on Linux only, not on {system}; "
            "explain, pins and the -f forms of check and fix work here"
        )


def add_consent_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-d", "--dry-run", action="store_true", help="show what would be done, and change nothing")
    parser.add_argument("-y", "--yes", action="store_true", help="do not ask")


def consented(options: argparse.Namespace, question: str) -> bool:
    """True with --yes or a typed yes. With no terminal to ask at, the answer is no."""
    if options.yes:
        return True
    if options.json or sys.stdin is None or not sys.stdin.isatty():
        return False
    try:
        return input(f"{question} [y/N] ").strip().lower() in ("y", "yes")
    except EOFError:
        return False
