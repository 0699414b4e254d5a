"""Where `fix` keeps its state in an environment, and whether a run was cut off. It is light enough for `check`."""

from __future__ import annotations

import os

from ..errors import InputError

STATE_FOLDER = os.path.join("var", "gpu-env-fix")
LOCK_FILE = os.path.join(STATE_FOLDER, "lock")


def unfinished(prefix: str) -> tuple[str, ...]:
    """The plan's lines for the steps that a `fix` or `undo` began and that nobody has finished or taken back.

    It is empty while such a run is still at work, and where the journal can't be read. It never writes or waits.
    """
    if not os.path.isdir(os.path.join(prefix, STATE_FOLDER)):
        return ()
    from . import journal, lock

    with lock.if_idle(prefix) as idle:
        try:
            latest = journal.latest(prefix) if idle else None
        except (InputError, OSError):
            return ()
    if latest is None:
        return ()
    lines: list[str] = []
    for entry in latest.unsettled:
        # A step that only refreshes the hooks has no line of its own.
        lines += entry.summaries or ["refresh the hooks"]
    return tuple(lines)
