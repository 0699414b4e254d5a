"""The folder of cached decisions: which decisions may be shared, and which slot each one gets.

A slot is a file named by a number, counting from 0. lines.py describes what it holds.
"""

from __future__ import annotations

import contextlib
import os

from ..reading.files import is_within, list_folder, make_folder, read_bytes, write_file
from ..reading.ldcache import CACHE_FILE
from ..startup import recall
from .inputs import Inputs
from .lines import Line, input_lines
from .stamps import make_stamps, remove_unused_stamps

FOLDER = recall.FOLDER
# Every activation reads the decisions in the environment first, so it holds few.
SLOTS = 16
# A shell with CUDA variables of its own may fill only so many, which leaves room for the shells that have none.
SLOTS_FOR_ANY_SHELL = 8
# A user's own cache may need a decision for each node of a cluster.
PRIVATE_SLOTS = 256


def is_personal(prefix: str, inputs: Inputs, actions: list[Line]) -> bool:
    """Whether the decision is of no use to anyone else, because it names this user's files or this node's times."""
    if inputs.read_variables.keys() & {"HOME", "XDG_CACHE_HOME"} or inputs.system(CACHE_FILE) in inputs.times:
        return True
    home = (inputs.variables.get("HOME") or "").rstrip("/")
    text = "\n".join(line.text for line in (*input_lines(prefix, inputs), *actions))
    # The environment itself may be under the home folder.
    return bool(home) and f"{home}/" in text.replace(prefix, "")


def _is_stale(path: str, prefix: str) -> bool:
    """Whether a slot is of no use to any shell: it is empty, damaged, or for an earlier state of the environment."""
    lines = [Line(*fields) for fields in recall.read_decision(path)]
    if not lines:
        return True
    # The first line is CONDA_PREFIX as that shell spelt it. A link can give the environment a second name.
    spelling = lines[0].detail.removeprefix("=")
    if not recall.same_file(spelling, prefix):
        return True
    own_times = (line for line in lines if line.kind == "same-time" and is_within(line.subject, spelling))
    return not all(recall.holds(line, {}, os.path.dirname(path)) for line in own_times)


def in_force(state: str, prefix: str) -> list[str]:
    """The text of each decision in a state folder that some shell may still use."""
    folder = f"{state}/{FOLDER}"
    paths = (f"{folder}/{name}" for name in list_folder(folder) if name.isdigit())
    return [os.fsdecode(read_bytes(path)) for path in paths if not _is_stale(path, prefix)]


def has_room(state: str, prefix: str, inputs: Inputs) -> bool:
    """Whether the environment's own state folder should take a decision with these inputs."""
    has_own_variables = any(value and name != "GPU_ENV_SYSTEM_ROOT" for name, value in inputs.read_variables.items())
    return len(in_force(state, prefix)) < (SLOTS_FOR_ANY_SHELL if has_own_variables else SLOTS)


def save(content: bytes, inputs: Inputs, state: str, prefix: str, slots: int) -> None:
    """Cache a decision in a state folder. If that fails, the next activation simply runs the engine again."""
    folder = f"{state}/{FOLDER}"
    with contextlib.suppress(OSError):
        make_folder(folder)
        if all(make_stamps(folder, nanoseconds) for nanoseconds in set(inputs.times.values())):
            write_file(_choose_slot(content, folder, prefix, slots), content)
        remove_unused_stamps(folder)


def _choose_slot(content: bytes, folder: str, prefix: str, slots: int) -> str:
    """The path of the first slot that is stale or already holds this decision, or else of the oldest."""
    paths = [f"{folder}/{number}" for number in range(slots)]
    for path in paths:
        if _is_stale(path, prefix) or read_bytes(path) == content:
            return path
    return min(paths, key=os.path.getmtime)
