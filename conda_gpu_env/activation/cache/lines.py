"""The format of a cached decision, which the activation script reads as data and startup/recall.py reads in Python.

Format 2 is a file of lines. Each line has three fields separated by tabs: a kind, a subject and a detail.

First come the inputs, each of which says what was true when the decision was made:

    variable NAME =VALUE     The variable had this value. The third field is empty if it was unset.
    exists PATH PATH         Both paths existed.
    missing PATH PATH        Neither path existed.
    same-file PATH OTHER     Both paths led to one file.
    same-time PATH STAMP     PATH was newer than the file STAMP- in this file's folder, and no newer than STAMP.
    unreadable PATH          The user was not allowed to read PATH.
    first-line PATH TEXT     The file's first line was TEXT.
    program NAME PATH        PATH was the first NAME on $PATH, outside the environment's bin. It is empty for none.
    library NAME PATH        PATH was the first NAME on $LD_LIBRARY_PATH. It is empty for none.
    no-user-site PATH        The user had no such folder under ~/.local, or Python was told to ignore it.

Then come the actions, which say what the shell must do:

    path|prepend|append|set NAME TEXT    Put TEXT at the start or the end of the variable, or in its place.
    say - TEXT               Print a line about a framework.
    fail - TEXT              Print a line about the hooks themselves. The engine prints this, but never caches it.
    end COUNT COPY           COUNT is the number of lines above, and COPY is the actions again. Both reveal damage.

The shell reads no further. The rest is for the start-up hook:

    serve MODULE             Importing the module needs the variables.
    load MODULE NAME FILES   Load the library NAME before the module. FILES are pairs of a soname and a real path.
    load-if-shadowed MODULE NAME FILES    Do so only if the process's library path holds another file of that name.
    load-if-embedded MODULE NAME FILES    Do so then, and also if the program is not the environment's Python, as in R.
    cupy-root MODULE PATH    Tell CuPy of this CUDA root before the module is imported.
    offer NAME FOLDER        Add the folder to the end of $PATH, if no program of this name is on it.
    checksum NUMBER          This reveals damage to any line above.
"""

from __future__ import annotations

import os
from itertools import zip_longest
from typing import NamedTuple

from ..reading.files import is_within
from ..startup import recall
from .inputs import Inputs
from .stamps import is_too_fresh, stamp_name


class Line(NamedTuple):
    """One line of a cached decision. Only the detail may hold further tabs."""

    kind: str
    subject: str
    detail: str = ""

    @property
    def text(self) -> str:
        """The line as it is written, without its newline."""
        return "\t".join(self)

    @property
    def survives_reading(self) -> bool:
        """Whether a shell's `read` gives back these very fields. It merges tabs, and drops those at the end."""
        has_newline = "\n" in self.subject or "\n" in self.detail
        has_stray_tab = "\t" in self.subject or self.detail != self.detail.strip("\t")
        return bool(self.subject) and not has_newline and not has_stray_tab


def printable(text: str) -> str:
    """The text, with "?" in place of each character that could end a line or control a terminal."""
    return "".join(character if character.isprintable() else "?" for character in text)


def message_line(kind: str, text: str) -> Line:
    """A "say" or "fail" line with this text."""
    return Line(kind, "-", printable(text))


def input_lines(prefix: str, inputs: Inputs) -> list[Line]:
    """The inputs as lines. Those that most often differ come first, so that a shell soon gives up on a wrong file."""
    times = [Line("same-time", path, stamp_name(nanoseconds)) for path, nanoseconds in inputs.times.items()]
    lines = [Line("variable", "CONDA_PREFIX", f"={prefix}")]
    lines += [line for line in times if not is_within(line.subject, prefix)]
    for name, value in inputs.read_variables.items():
        lines.append(Line("variable", name, "" if value is None else f"={value}"))
    lines += [Line("unreadable", path) for path in inputs.unreadable]
    lines += [Line("same-file", path, real) for path, real in inputs.real_paths.items()]
    lines += [Line("first-line", path, text) for path, text in inputs.first_lines.items()]
    if inputs.absent_user_site:
        lines.append(Line("no-user-site", inputs.absent_user_site))
    lines += [line for line in times if is_within(line.subject, prefix)]
    known_to_exist = inputs.real_paths.keys() | inputs.times.keys()
    present = [path for path, found in inputs.presence.items() if found and path not in known_to_exist]
    lines += _in_pairs("exists", present)
    lines += _in_pairs("missing", [path for path, found in inputs.presence.items() if not found])
    lines += [Line("program", name, path) for name, path in inputs.programs.items()]
    lines += [Line("library", name, path) for name, path in inputs.libraries.items()]
    return lines


def _in_pairs(kind: str, paths: list[str]) -> list[Line]:
    """Lines of two paths each, because a line costs the shell more than a test does. An odd path is named twice."""
    return [Line(kind, first, second or first) for first, second in zip_longest(paths[::2], paths[1::2])]


def compose(prefix: str, inputs: Inputs, actions: list[Line], startup: list[Line]) -> bytes | None:
    """The content of a decision's file, or None if a shell could not test its inputs and so it can't be cached."""
    for_shell = [*input_lines(prefix, inputs), *actions]
    if not all(line.survives_reading for line in for_shell) or any(map(is_too_fresh, inputs.times.values())):
        return None
    end = Line("end", str(len(for_shell)), "\t".join(action.text for action in actions))
    body = "".join(f"{line.text}\n" for line in (*for_shell, end, *startup))
    return recall.with_checksum(os.fsencode(body))
