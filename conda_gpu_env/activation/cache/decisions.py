"""Decisions, kept with the inputs that they rest on, in a form that the activation script reads as data.

Format 2: a file of lines, each of three fields separated by tabs. First come the inputs, as they were:

    variable NAME =VALUE     the third field is empty if it was unset
    exists PATH PATH
    missing PATH PATH
    same-file PATH OTHER     both led to one file
    same-time PATH STAMP     it was newer than the file STAMP-, beside this one, and no newer than STAMP
    unreadable PATH
    first-line PATH TEXT
    program NAME PATH        the first NAME on PATH, the environment's bin aside, was this; empty for none
    library NAME PATH        likewise on LD_LIBRARY_PATH
    no-user-site PATH        the user had no such folder under ~/.local, or Python was told to ignore it

Then what the shell must do:

    path|prepend|append|set NAME TEXT
    say - TEXT               a line about a framework
    fail - TEXT              a line about the hooks themselves, which is never kept
    end COUNT COPY           the number of lines above, and the actions once more, which show a shell any damage

The shell reads no further. The rest is for the start-up hook:

    serve MODULE             importing it needs the variables
    load|load-if-shadowed MODULE NAME FILES    FILES are pairs of a soname and a real path, all separated by tabs
    cupy-root MODULE PATH    before that module is imported, tell CuPy of this CUDA root
    checksum NUMBER

`startup/recall.py` reads these files in Python.
"""

from __future__ import annotations

import contextlib
import os
import time
from itertools import zip_longest

from ..reading.files import is_within, list_folder, make_folder, read_bytes, scratch_name, write_file
from ..reading.ldcache import CACHE_FILE
from ..startup import recall
from .inputs import Inputs

FOLDER = recall.FOLDER
# Every activation reads the environment's answers first, so those are few. Half of the room is kept for shells that
# set nothing of their own. A user's own may be one for each node of a cluster.
SLOTS, SLOTS_FOR_ANY_SHELL, PRIVATE_SLOTS = 16, 8, 256
_SECOND = 10**9
_COARSE_SECONDS = 2
_KEEP_STAMP_SECONDS = 3600
Fields = tuple[str, str, str]


def line(fields: Fields) -> str:
    return "\t".join(fields)


def _input_lines(prefix: str, inputs: Inputs) -> list[Fields]:
    """Those that most often tell two decisions apart come first, so that a shell soon gives up on the wrong one."""
    times = [("same-time", path, f"t{nanoseconds}") for path, nanoseconds in inputs.times.items()]
    outside = [fields for fields in times if not is_within(fields[1], prefix)]
    lines = [("variable", "CONDA_PREFIX", f"={prefix}"), *outside]
    lines += [("variable", name, "" if text is None else f"={text}") for name, text in inputs.read_variables.items()]
    lines += [("unreadable", path, "") for path in inputs.unreadable]
    lines += [("same-file", path, real) for path, real in inputs.real_paths.items()]
    lines += [("first-line", path, text) for path, text in inputs.first_lines.items()]
    if inputs.absent_user_site:
        lines.append(("no-user-site", inputs.absent_user_site, ""))
    lines += [fields for fields in times if fields not in outside]
    implied = inputs.real_paths.keys() | inputs.times.keys()
    lines += _in_pairs("exists", [path for path, found in inputs.presence.items() if found and path not in implied])
    lines += _in_pairs("missing", [path for path, found in inputs.presence.items() if not found])
    lines += [("program", name, path) for name, path in inputs.programs.items()]
    return lines + [("library", name, path) for name, path in inputs.libraries.items()]


def _in_pairs(kind: str, paths: list[str]) -> list[Fields]:
    """Two paths to a line, because a line costs the shell more than a test does. An odd one is named twice."""
    return [(kind, first, second or first) for first, second in zip_longest(paths[::2], paths[1::2])]


def compose(prefix: str, inputs: Inputs, actions: list[Fields], startup: list[Fields]) -> bytes | None:
    """The file's content; None where a shell could not test the inputs, and so must run the engine every time."""
    for_shell = [*_input_lines(prefix, inputs), *actions]
    if not all(map(_survives_reading, for_shell)) or any(map(_too_fresh, inputs.times.values())):
        return None
    end = ("end", str(len(for_shell)), "\t".join(map(line, actions)))
    return recall.sealed(os.fsencode("".join(line(fields) + "\n" for fields in (*for_shell, end, *startup))))


def _survives_reading(fields: Fields) -> bool:
    _, subject, detail = fields
    return bool(subject) and "\n" not in subject + detail and "\t" not in subject and detail == detail.strip("\t")


def _too_fresh(nanoseconds: int) -> bool:
    """On a file system that keeps whole seconds, a second change could follow with the same time."""
    return nanoseconds % _SECOND == 0 and abs(time.time() - nanoseconds / 1e9) < _COARSE_SECONDS


def is_personal(prefix: str, inputs: Inputs, actions: list[Fields]) -> bool:
    """Whether the decision is of no use to anyone else, because it names this user's files or this node's times."""
    if inputs.read_variables.keys() & {"HOME", "XDG_CACHE_HOME"} or inputs.system(CACHE_FILE) in inputs.times:
        return True
    text = "\n".join(map(line, (*_input_lines(prefix, inputs), *actions))).replace(prefix, "")
    home = (inputs.variables.get("HOME") or "").rstrip("/")
    return bool(home) and f"{home}/" in text


def _is_outdated(path: str, prefix: str) -> bool:
    """Whether the file is damaged, or for an earlier state of the environment, and so of no use to any shell."""
    lines = recall.read_decision(path)
    if not lines:
        return True
    spelling = lines[0][2].removeprefix("=")  # a link can give the environment a second name
    timed = (fields for fields in lines if fields[0] == "same-time" and is_within(fields[1], spelling))
    folder = os.path.dirname(path)
    return not recall.same_file(spelling, prefix) or not all(recall.holds(fields, {}, folder) for fields in timed)


def in_force(state: str, prefix: str) -> list[str]:
    """The kept answers that some shell may still find to hold."""
    folder = f"{state}/{FOLDER}"
    paths = (f"{folder}/{name}" for name in list_folder(folder) if name.isdigit())
    return [os.fsdecode(read_bytes(path)) for path in paths if not _is_outdated(path, prefix)]


def has_room(state: str, prefix: str, inputs: Inputs) -> bool:
    """Whether the environment's own state folder should take this decision."""
    own_variables = [name for name, text in inputs.read_variables.items() if text and name != "GPU_ENV_SYSTEM_ROOT"]
    return len(in_force(state, prefix)) < (SLOTS_FOR_ANY_SHELL if own_variables else SLOTS)


def keep(answer: bytes, inputs: Inputs, state: str, prefix: str, slots: int) -> None:
    """Put it in the first slot that is free or outdated, or else in place of the oldest answer."""
    folder = f"{state}/{FOLDER}"
    paths = [f"{folder}/{number}" for number in range(slots)]
    with contextlib.suppress(OSError):  # the next activation runs the engine again
        make_folder(folder)
        if all(_stamp_both(f"{folder}/t{nanoseconds}", nanoseconds) for nanoseconds in set(inputs.times.values())):
            free = (path for path in paths if _is_outdated(path, prefix) or read_bytes(path) == answer)
            write_file(next(free, None) or min(paths, key=os.path.getmtime), answer)
        _remove_unused_stamps(folder)


def _stamp_both(path: str, nanoseconds: int) -> bool:
    """Make the two files whose times enclose this one. False if a later change could still fall between them."""
    _stamp(f"{path}-", nanoseconds - _SECOND)  # busybox compares whole seconds
    if _stamp(path, nanoseconds) == nanoseconds:
        return True
    return _stamp(path, nanoseconds + _SECOND) < time.time_ns()  # this file system keeps coarser times


def _stamp(path: str, nanoseconds: int) -> int:
    """Make an empty file with this time, and return the time that it got."""
    if not os.path.exists(path) or os.stat(path).st_mtime_ns != nanoseconds:
        scratch = scratch_name(path)  # only a file's owner can set its time
        write_file(scratch, b"")
        os.utime(scratch, ns=(nanoseconds, nanoseconds))
        os.replace(scratch, path)
    return os.stat(path).st_mtime_ns


def _remove_unused_stamps(folder: str) -> None:
    names = list_folder(folder)
    kept = b"".join(read_bytes(f"{folder}/{name}") for name in names if name.isdigit())
    for name in names:
        if not name.isdigit() and os.fsencode(f"\t{name.rstrip('-')}\n") not in kept:
            with contextlib.suppress(OSError):
                # Another process may be about to name a young one.
                if time.time() - os.stat(f"{folder}/{name}").st_ctime > _KEEP_STAMP_SECONDS:
                    os.unlink(f"{folder}/{name}")
