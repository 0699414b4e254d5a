"""Finding a program on Windows, and writing commands for its shells."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable

from ..activation.windows.paths import split_path

_PLAIN_WORD = r"[\w.:/\\+=@-]+"


def find_program(name: str, path: str | None) -> str | None:
    """The .exe at that path, or of that name in one of PATH's folders.

    A .bat is never taken, because cmd.exe would read the < and | in a package's spec as its own. The working folder,
    which Windows would search first, is left out. conda's and mamba's .bat in condabin/ stand for the .exe in Scripts/.
    """
    folder, name = os.path.split(name)
    stem, extension = os.path.splitext(name)
    program = f"{stem if extension.lower() in ('.exe', '.bat') else name}.exe"
    for place in [folder] if folder else split_path(path):
        if os.path.basename(os.path.normpath(place)).lower() == "condabin":
            place = os.path.join(os.path.dirname(os.path.normpath(place)), "Scripts")
        if os.path.isfile(os.path.join(place, program)):
            return os.path.join(place, program)
    return None


def quoted(word: str) -> str:
    """The word as cmd.exe and PowerShell take it. cmd.exe takes single quotes for a part of the word."""
    if re.fullmatch(_PLAIN_WORD, word):
        return word
    # A backslash before a quote must be doubled. Quotes don't stop %NAME%, so a caret outside them breaks that up.
    escaped = re.sub(r'(\\*)("|$|(?=%))', r"\1\1\2", word).replace('"', '""').replace("%", '"^%"')
    return f'"{escaped}"'


def command_line(words: Iterable[str]) -> str:
    """The words as one command for the reader's shell."""
    return " ".join(map(quoted, words))


def set_command(name: str, value: str | None) -> str:
    """The command of cmd.exe, which the Anaconda Prompt is, that gives a variable a plain value, or unsets it."""
    return f'set "{name}={value or ""}"'
