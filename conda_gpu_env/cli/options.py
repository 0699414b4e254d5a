"""Options that several commands share, with conda's spelling."""

from __future__ import annotations

import argparse
import os
import sys
from typing import Any

from ..errors import InputError
from ..native.programs import command_line
from ..report.terminal import warn
from ..target import Target, find_target

_LINUX_OPTIONS = ("load", "build")
_OTHER_SYSTEMS = {"darwin": "macOS (it has no CUDA)"}


class StoreOnce(argparse.Action):
    """An action that refuses a second, different value. argparse would silently keep only the last one."""

    def __call__(
        self, parser: argparse.ArgumentParser, options: argparse.Namespace, value: Any, flag: str | None = None
    ) -> None:
        earlier = getattr(options, self.dest)
        if earlier not in (None, value):
            raise InputError(f"{flag} was given twice ({earlier} and {value}); run the command once for each")
        setattr(options, self.dest, value)


def add_target_options(parser: argparse.ArgumentParser) -> None:
    """Add -n and -p, which name an environment."""
    group = parser.add_mutually_exclusive_group()
    group.add_argument(
        "-n", "--name", action=StoreOnce, metavar="NAME", help="the environment's name (default: the active one)"
    )
    group.add_argument(
        "-p", "--prefix", action=StoreOnce, metavar="PATH", help="the environment's folder, or its project's"
    )


def target_from(options: argparse.Namespace) -> Target:
    """The environment that the options name, or else the active one or the project's. Raises InputError if none."""
    require_supported_system()
    refuse_linux_options(options)
    target = find_target(options.name, options.prefix, os.environ, options.program)
    is_the_projects = bool(target.selector) and not names_environment(options)
    if is_the_projects and not any(vars(options).get(flag) for flag in ("quiet", "json", "redact")):
        warn(f"Using the project's environment {target.prefix}")
    return target._replace(host=command_line(host_words(options)))


def names_environment(options: argparse.Namespace) -> bool:
    """Whether -n or -p was given."""
    return options.name is not None or options.prefix is not None


def host_words(options: argparse.Namespace) -> list[str]:
    """The options that described a host, as arguments. Advice repeats them, or else it would be about this machine."""
    given = vars(options)  # Some commands have no host options.
    words = []
    if given.get("driver"):
        words += ["--driver", given["driver"]]
    for gpu in given.get("gpu") or ():
        if gpu:
            words += ["--gpu", gpu]
    if given.get("host"):
        words += ["--host", given["host"]]
    return words


def require_supported_system() -> None:
    """Raise InputError on a system other than Linux and Windows."""
    if sys.platform not in ("linux", "win32"):
        system = _OTHER_SYSTEMS.get(sys.platform, sys.platform)
        raise InputError(
            f"environments are supported on Windows and Linux only, not on {system}; "
            "explain, pins and the -f forms of check and fix work here"
        )


def refuse_linux_options(options: argparse.Namespace) -> None:
    """Raise InputError if an option was given that works on Linux alone, and this is not Linux."""
    for option in _LINUX_OPTIONS:
        if vars(options).get(option) and sys.platform != "linux":
            raise InputError(f"--{option} is not supported on Windows; it works on Linux and in WSL2")


def add_consent_options(parser: argparse.ArgumentParser) -> None:
    """Add --dry-run and --yes, for a command that changes something."""
    parser.add_argument("-d", "--dry-run", action="store_true", help="show what would be done, and change nothing")
    parser.add_argument("-y", "--yes", action="store_true", help="do not ask for confirmation")


def consented(options: argparse.Namespace, question: str) -> bool:
    """Whether the user agrees, with --yes or by typing yes. With --json or no terminal, the answer is no."""
    if options.yes:
        return True
    if options.json or sys.stdin is None or not sys.stdin.isatty():
        return False
    try:
        return input(f"{question} [y/N] ").strip().lower() in ("y", "yes")
    except EOFError:
        return False
