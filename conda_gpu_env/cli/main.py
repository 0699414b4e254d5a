"""`gpu-env` and `conda gpu-env`: choose the command, import only that one, and turn failures into exit codes."""

from __future__ import annotations

import argparse
import atexit
import gc
import importlib
import io
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from types import ModuleType
from typing import NoReturn

from .. import __version__
from ..errors import GpuEnvError, InputError
from ..report.document import print_document
from ..report.terminal import warn

COMMANDS = {
    "check": "diagnose an environment, or an environment file (the default)",
    "status": "show what CUDA an environment has, what activation sets, and why",
    "list": "check every environment, and show one row for each",
    "fix": "repair an environment, or an environment file",
    "undo": "take the last fix back",
    "pins": "choose versions that work together on this host",
    "create": "make a new environment from versions that work together, and check it",
    "explain": "name the cause and the cure of an error in a log, or explain a finding",
    "host": "show this host's driver and GPUs",
}
INTERRUPTED = 130  # the exit code with which a shell reports Ctrl-C

_OPTIONS_BEFORE_COMMAND = ("--json", "-q", "--quiet", "-v", "--verbose")  # conda's users put these on either side
_HELP_OPTIONS = ("-h", "--help")
_OVERVIEW_OPTIONS = (*_HELP_OPTIONS, "-V", "--version")
_ANY_WIDTH = 80
_ALLOCATIONS_BETWEEN_COLLECTIONS = 100_000


class _Parser(argparse.ArgumentParser):
    """A parser that raises InputError for a wrong call, so that --json can report it too."""

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see '{self.prog} --help')")


def _overview(program: str) -> _Parser:
    """The parser for a call that names no command. It prints the help or the version, or refuses the call."""
    parser = _Parser(prog=program, description="Find, explain and repair CUDA faults in conda environments.")
    parser.add_argument("-V", "--version", action="version", version=f"conda-gpu-env {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND")
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary)
    return parser


def _split_command(arguments: list[str], program: str) -> tuple[str, list[str]]:
    """The command's name, and the other arguments. A call that has only options means `check`."""
    for position, word in enumerate(arguments):
        if word in COMMANDS:
            return word, arguments[:position] + arguments[position + 1 :]
        if word in _OPTIONS_BEFORE_COMMAND:
            continue
        if word in _OVERVIEW_OPTIONS or not word.startswith("-"):
            _overview(program).parse_args([word])  # This exits, or raises InputError for an unknown command.
        break
    return "check", arguments


def _as_sentence(phrase: str) -> str:
    """The phrase with a capital and a full stop. str.capitalize would also turn CUDA into cuda."""
    return f"{phrase[0].upper()}{phrase[1:]}."


def parse_call(arguments: list[str], program: str) -> tuple[ModuleType, argparse.Namespace]:
    """The command's module and its options."""
    name, rest = _split_command(arguments, program)
    command = importlib.import_module(f"{__package__}.{name}")
    description = _as_sentence(COMMANDS[name])
    parser = _Parser(prog=f"{program} {name}", description=description, allow_abbrev=False, add_help=False)
    if not set(_HELP_OPTIONS) & set(rest):
        # argparse imports shutil, and three compressors with it, to measure a terminal on which it will print nothing.
        parser.formatter_class = partial(argparse.HelpFormatter, width=_ANY_WIDTH)
    parser.add_argument(*_HELP_OPTIONS, action="help", help="show this help message and exit")
    parser.add_argument("--json", action="store_true", help="print one JSON object and nothing else")
    parser.add_argument("-q", "--quiet", action="store_true", help="print less")
    command.configure(parser)
    return command, parser.parse_intermixed_args(rest, argparse.Namespace(program=program))


def main(argv: Sequence[str] | None = None, program: str = "gpu-env") -> int:
    """Run one command, and return its exit code.

    `program` is how the user called this tool. Commands find it in `options.program`, and write their advice with it.
    """
    arguments = list(sys.argv[1:] if argv is None else argv)
    if argv is None:  # The process is ours, and Python need not look through all its objects for cycles as it ends.
        atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with _collecting_seldom():
            command, options = parse_call(arguments, program)
            return int(command.run(options))
    except BrokenPipeError:
        # The reader has gone, as `head` does. Without this, Python would report the broken pipe again when it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except GpuEnvError as error:
        _print_error(str(error), arguments, program)
        return error.exit_code
    except OSError as error:
        _print_error(str(error), arguments, program)
        return InputError.exit_code
    except KeyboardInterrupt:
        _print_error("interrupted", arguments, program)
        return INTERRUPTED


@contextmanager
def _collecting_seldom() -> Iterator[None]:
    """Have the garbage collector run seldom. A command mostly imports and reads, and keeps what it allocates."""
    thresholds = gc.get_threshold()
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    try:
        yield
    finally:
        # These move everything to the oldest generation, or the usual threshold would start a collection at once.
        gc.freeze()
        gc.unfreeze()
        gc.set_threshold(*thresholds)


def _print_error(message: str, arguments: list[str], program: str) -> None:
    """Print the message on standard error, and as JSON too if that was asked for. The arguments may not have parsed."""
    if "--json" in arguments:
        print_document(error=message)
    warn(f"{program}: {message}")
