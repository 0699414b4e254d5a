"""conda-meta/history, from which later solves learn what the user asked for."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from ..posix.files import replace_file
from .files import read_or_empty, write_back

HISTORY = os.path.join("conda-meta", "history")
_BEFORE_ENTRY = re.compile(rb"^(?===> )", re.MULTILINE)  # Each entry starts with "==> DATE <==".
_SPECS_LINE = re.compile(rb"^# (update|install) specs: .*\n", re.MULTILINE)


class Mark(NamedTuple):
    """What is needed to find the entries that a command of ours wrote, whatever has been added after them."""

    words: str  # These are from that command's line.
    earlier: int  # This many entries had those words before the command ran.


def _entries(prefix: str) -> list[bytes]:
    return _BEFORE_ENTRY.split(read_or_empty(os.path.join(prefix, HISTORY)))


def _matching(entries: Sequence[bytes], words: str) -> list[int]:
    """The positions of the entries whose command line has these words."""
    command = re.compile(rb"(?m)^# cmd: .*" + re.escape(words.encode()))
    return [position for position, entry in enumerate(entries) if command.search(entry)]


def mark(prefix: str, words: str) -> Mark:
    """The mark for a command that is about to run with these words."""
    return Mark(words, len(_matching(_entries(prefix), words)))


def forget(prefix: str, marked: Mark) -> None:
    """Delete the marked entries, because conda's next solve would otherwise bring back what was undone."""
    entries = _entries(prefix)
    ours = _matching(entries, marked.words)[marked.earlier :]
    if ours:
        kept = [entry for position, entry in enumerate(entries) if position not in ours]
        write_back(os.path.join(prefix, HISTORY), b"".join(kept))


def record_specs(prefix: str, words: str, specs: Sequence[str]) -> None:
    """Make the latest entry with these words say that `specs` were asked for.

    A plan is installed by exact builds. Left in the history, they would hold back every later update.
    """
    entries = _entries(prefix)
    matching = _matching(entries, words)
    if not matching:
        return
    latest = matching[-1]
    line = f"# update specs: {json.dumps(list(specs))}\n".encode() if specs else b""
    entries[latest] = _SPECS_LINE.sub(lambda _: line, entries[latest])  # A function keeps backslashes as they are.
    replace_file(os.path.join(prefix, HISTORY), b"".join(entries))


def removal_entry(names: Sequence[str]) -> bytes:
    """An entry which says that the user removed these packages. Its date means nothing."""
    return f"==> 2000-01-01 00:00:00 <==\n# cmd: gpu-env\n# remove specs: {json.dumps(list(names))}\n".encode()
