"""Finding a program, and writing commands for a POSIX shell."""

from __future__ import annotations

import shlex
from collections.abc import Iterable


def find_program(name: str, path: str | None) -> str | None:
    """The program at that path, or of that name in one of PATH's folders."""
    import shutil  # This is slow to import, and `check` only writes commands.

    return shutil.which(name, path=path)


def quoted(word: str) -> str:
    """The word as a shell takes it."""
    return shlex.quote(word)


def command_line(words: Iterable[str]) -> str:
    """The words as one command for the reader's shell."""
    return shlex.join(words)


def set_command(name: str, value: str | None) -> str:
    """The command that gives a variable a plain value, or unsets it."""
    return f"unset {name}" if value is None else f"export {name}={value}"
