"""Decisions, kept with the facts that they rest on, in a form that shell/activate.sh reads as data.

Format 1: a file of lines, each of three fields separated by tabs. Facts come first, then actions, then "end".

    usual PREFIX VALUES   the environment is still here, and the variables in `_USUAL` have these values
    var NAME VALUES       so has this one. Each value stands between bars, after a = unless it is unset
    more - TEXT           an earlier line of the next VALUES
    has PATH PATH, lacks PATH PATH
    time STAMP PATH       the path is newer than the file STAMP-, beside this one, and no newer than STAMP
    which NAME PATH       the first NAME on PATH, outside the environment, is this; or there is none
    path|append|prepend|set NAME TEXT
    say - TEXT
    load MODULE PATH

A line costs the shell more than a test does, which is why facts share lines.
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
LOADER_PATH = "_GPU_ENV_LOADER_PATH"  # set by the start-up hook: the path that its process started with
# Nearly every decision rests on these. The script lists them in the same order.
_USUAL = (
    *("HOME", "PYTHONNOUSERSITE", "PYTHONUSERBASE", "GPU_ENV_SYSTEM_ROOT", LOADER_PATH),
    *("XLA_FLAGS", "CUDA_HOME", "CUDA_PATH"),
)
Fields = tuple[str, str, str]


def line(fields: Fields) -> str:
    return "\t".join(fields)


def _values(word: str, key: str, values: list[str | None]) -> list[Fields]:
    *earlier, last = "|".join(["", *("" if value is None else f"={value}" for value in values), ""]).split("\n")
    return [*(("more", "-", text) for text in earlier), (word, key, last)]


def _facts(prefix: str, witness: Witness) -> list[Fields]:
    facts = _values("usual", prefix, list(map(witness.variable, _USUAL)))
    for name, value in witness.read_variables.items():
        facts += [] if name in _USUAL else _values("var", name, [value])
    facts += [("time", f"t{nanoseconds}", path) for path, nanoseconds in witness.times.items()]
    for word, wanted in (("has", True), ("lacks", False)):
        paths = [path for path, present in witness.presence.items() if present == wanted]
        facts += [(word, first, second) for first, second in zip(paths[::2], [*paths[1::2], *paths[-1:]])]
    return facts + [("which", name, path) for name, path in witness.programs.items()]


def _survives_reading(fields: Fields) -> bool:
    _, key, text = fields
    return bool(key) and "\n" not in key + text and "\t" not in key and text == text.strip("\t")


def _too_fresh(nanoseconds: int) -> bool:
    """On a file system that keeps whole seconds, a second change could follow with the same time."""
    return nanoseconds % 10**9 == 0 and abs(time.time() - nanoseconds / 1e9) < _COARSE_SECONDS


def _outdated(answer: str, prefix: str) -> bool:
    """Whether the answer is for an earlier state of the environment, and so of no use to any shell."""
    lines = [text.split("\t", 2) for text in answer.split("\n")]
    timed = (rest for word, *rest in lines if word == "time")
    try:
        ((spelling, _),) = (rest for word, *rest in lines if word == "usual")  # a link can give it a second name
        return (
            lines[-2:] != [["end"], [""]]
            or not os.path.samefile(spelling, prefix)
            or any(stamp != f"t{os.stat(path).st_mtime_ns}" for stamp, path in timed if is_within(path, spelling))
        )
    except (OSError, ValueError):
        return True


def in_force(state: str, prefix: str) -> list[str]:
    """The kept answers that some shell may still find to hold, the newest first."""
    kept = (os.fsdecode(read_bytes(f"{state}/{FOLDER}/{slot}")) for slot in range(SLOTS))
    return [answer for answer in kept if not _outdated(answer, prefix)]


def remember(state: str, prefix: str, witness: Witness, actions: list[Fields]) -> None:
    """Raises OSError where the folder can't be written."""
    entries = [*_facts(prefix, witness), *actions]
    if not all(map(_survives_reading, entries)) or any(map(_too_fresh, witness.times.values())):
        return
    folder = f"{state}/{FOLDER}"
    make_folder(folder)
    for nanoseconds in set(witness.times.values()):
        _stamp(f"{folder}/t{nanoseconds}", nanoseconds)
        _stamp(f"{folder}/t{nanoseconds}-", nanoseconds - 10**9)  # busybox compares whole seconds
    # The newest answer goes first, where the shell looks first.
    newest = "\n".join([*map(line, entries), "end", ""])
    answers = list(dict.fromkeys([newest, *in_force(state, prefix)]))[:SLOTS]
    for slot, answer in enumerate(answers):
        write_file(f"{folder}/{slot}", os.fsencode(answer))
    _tidy(folder, answers)


def _stamp(path: str, nanoseconds: int) -> None:
    write_file(path, b"")
    if os.stat(path).st_mtime_ns != nanoseconds:
        os.utime(path, ns=(nanoseconds, nanoseconds))


def _tidy(folder: str, answers: list[str]) -> None:
    kept = "".join(answers)
    for name in list_folder(folder):
        with contextlib.suppress(OSError):
            if name.isdigit():
                unused = int(name) >= len(answers)
            else:  # another process may be about to name a young stamp
                old = time.time() - os.stat(f"{folder}/{name}").st_ctime > _KEEP_STAMP_SECONDS
                unused = old and f"time\t{name.rstrip('-')}\t" not in kept
            if unused:
                os.unlink(f"{folder}/{name}")
