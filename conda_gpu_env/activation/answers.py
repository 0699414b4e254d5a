"""Decisions, kept with the facts that they rest on, in a form that shell/activate.sh reads as data.

Format 1: a file of lines, each a word, a space and its argument. Facts come first, then actions, then "end".

    prefix PATH        the environment is still here
    var NAME TEXT      the variable has this value; "more TEXT" lines before it hold a value's earlier lines
    unset NAME
    has PATH, lacks PATH
    time STAMP PATH    the path's time equals that of the file STAMP, beside this one
    which NAME PATH    the first NAME on PATH, outside the environment, is this; or there is none
    do ACTION NAME TEXT
    say TEXT
    load MODULE PATH
"""

from __future__ import annotations

import contextlib
import os
import time

from .files import is_within, list_folder, make_folder, read_bytes, write_file
from .witness import Witness

FOLDER = "answers-1"
SLOTS = 16
_COARSE_SECONDS = 2
_KEEP_STAMP_SECONDS = 3600


def _facts(prefix: str, witness: Witness) -> list[str]:
    lines = [f"prefix {prefix}"]
    for name, value in witness.read_variables.items():
        *earlier, last = (value or "").split("\n")
        lines += [f"unset {name}"] if value is None else [*(f"more {line}" for line in earlier), f"var {name} {last}"]
    lines += [f"time t{nanoseconds} {path}" for path, nanoseconds in witness.times.items()]
    lines += [f"{'has' if present else 'lacks'} {path}" for path, present in witness.presence.items()]
    return lines + [f"which {name} {path}" for name, path in witness.programs.items()]


def _too_fresh(nanoseconds: int) -> bool:
    """On a file system that keeps whole seconds, a second change could follow with the same time."""
    return nanoseconds % 10**9 == 0 and abs(time.time() - nanoseconds / 1e9) < _COARSE_SECONDS


def _outdated(answer: str, prefix: str) -> bool:
    """Whether the answer is for an earlier state of the environment, and so of no use to any shell."""
    first, *lines = answer.split("\n")
    spelling = first.removeprefix("prefix ")  # a link can give the environment a second name
    timed = (line.split(" ", 2)[1:] for line in lines if line.startswith("time "))
    try:
        return (
            lines[-2:] != ["end", ""]
            or not os.path.samefile(spelling, prefix)
            or any(stamp != f"t{os.stat(path).st_mtime_ns}" for stamp, path in timed if is_within(path, spelling))
        )
    except (OSError, ValueError):
        return True


def in_force(state: str, prefix: str) -> list[str]:
    """The kept answers that some shell may still find to hold, the newest first."""
    kept = (os.fsdecode(read_bytes(f"{state}/{FOLDER}/{slot}")) for slot in range(SLOTS))
    return [answer for answer in kept if not _outdated(answer, prefix)]


def remember(state: str, prefix: str, witness: Witness, actions: list[str]) -> None:
    """Raises OSError where the folder can't be written."""
    lines = [*_facts(prefix, witness), *actions, "end"]
    if any("\n" in line for line in lines) or any(map(_too_fresh, witness.times.values())):
        return
    folder = f"{state}/{FOLDER}"
    make_folder(folder)
    for nanoseconds in set(witness.times.values()):
        write_file(f"{folder}/t{nanoseconds}", b"")
        if os.stat(f"{folder}/t{nanoseconds}").st_mtime_ns != nanoseconds:
            os.utime(f"{folder}/t{nanoseconds}", ns=(nanoseconds, nanoseconds))
    # The newest answer goes first, where the shell looks first.
    answers = list(dict.fromkeys(["\n".join(lines) + "\n", *in_force(state, prefix)]))[:SLOTS]
    for slot, answer in enumerate(answers):
        write_file(f"{folder}/{slot}", os.fsencode(answer))
    _tidy(folder, answers)


def _tidy(folder: str, answers: list[str]) -> None:
    kept = "".join(answers)
    for name in list_folder(folder):
        with contextlib.suppress(OSError):
            if name.isdigit():
                unused = int(name) >= len(answers)
            else:  # another process may be about to name a young stamp
                old = time.time() - os.stat(f"{folder}/{name}").st_ctime > _KEEP_STAMP_SECONDS
                unused = old and f"time {name} " not in kept
            if unused:
                os.unlink(f"{folder}/{name}")
