"""conda-meta/history, from which later solves learn what the user asked for."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from ..posix.files import replace_file
from .files import is_out_of_space, read_or_empty

HISTORY = os.path.join("conda-meta", "history")


class Mark(NamedTuple):
    """Finds the entries that a command of ours wrote, whatever has been added after them."""

    words: str  # from that command's line
    earlier: int  # how many entries had those words already


def _entries(prefix: str) -> list[bytes]:
    return re.split(rb"(?m)^(?===> )", read_or_empty(os.path.join(prefix, HISTORY)))


def _matching(entries: Sequence[bytes], words: str) -> list[int]:
    command = re.compile(rb"(?m)^# cmd: .*" + re.escape(words.encode()))
    return [position for position, entry in enumerate(entries) if command.search(entry)]


def mark(prefix: str, words: str) -> Mark:
    return Mark(words, len(_matching(_entries(prefix), words)))


def forget(prefix: str, marked: Mark) -> None:
    """Otherwise conda's next solve would bring back what was undone."""
    entries = _entries(prefix)
    ours = _matching(entries, marked.words)[marked.earlier :]
    if ours:
        kept = [entry for position, entry in enumerate(entries) if position not in ours]
        _shorten(os.path.join(prefix, HISTORY), b"".join(kept))


def _shorten(path: str, content: bytes) -> None:
    try:
        replace_file(path, content)
    except OSError as error:
        if not is_out_of_space(error):
            raise
        with open(path, "r+b") as file:  # not safe against a kill, but it needs no room
            file.write(content)
            file.truncate()


def record_specs(prefix: str, words: str, specs: Sequence[str]) -> None:
    """A plan is installed by exact builds. Left in the history, they would hold back every later update."""
    entries = _entries(prefix)
    line = f"# update specs: {json.dumps(list(specs))}\n".encode() if specs else b""
    for position in _matching(entries, words)[-1:]:
        entries[position] = re.sub(rb"(?m)^# (update|install) specs: .*\n", lambda _: line, entries[position])
        replace_file(os.path.join(prefix, HISTORY), b"".join(entries))


def removal_entry(names: Sequence[str]) -> bytes:
    return f"==> 2000-01-01 00:00:00 <==\n# cmd: gpu-env\n# remove specs: {json.dumps(list(names))}\n".encode()
