"""What `fix` and `undo` share: the right lock for the call, and the question before a change."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from ..errors import GpuEnvError
from ..posix.signals import Terminated, interruptible
from ..repair import lock
from ..report.terminal import warn
from .options import consented


class Consent:
    """Decides, from the options and the user's answers, whether one environment may be changed."""

    def __init__(self, options: argparse.Namespace, prefix: str) -> None:
        self._options = options
        self._prefix = prefix
        self._obstacle = lock.obstacle(prefix)
        self._can_ask = not options.json and sys.stdin is not None and sys.stdin.isatty()

    @contextmanager
    def locked(self) -> Iterator[tuple[int, ...]]:
        """Hold the environment's lock, and yield the descriptors that installers must inherit.

        Meanwhile SIGHUP and SIGTERM end the run in an orderly way. A call that only reads makes no lock file.
        """
        may_change = not self._options.dry_run and not self._obstacle and (self._options.yes or self._can_ask)
        right_lock = lock.changing if may_change else lock.reading
        with interruptible(), right_lock(self._prefix, tell=warn) as held_files:
            yield held_files

    def given(self, question: str) -> bool:
        """Whether the change may be made, after asking the question if need be. A protected environment is an error."""
        if self._options.dry_run:
            if self._obstacle:
                warn(f"This could not be applied: {self._obstacle}")
            return False
        if self._obstacle:
            raise GpuEnvError(f"nothing was changed: {self._obstacle}")
        agreed = consented(self._options, question)
        terminal_hung_up = self._can_ask and not sys.stdin.isatty()
        if not agreed and terminal_hung_up:  # SIGHUP is on its way.
            raise Terminated
        return agreed

    @property
    def why_not(self) -> str:
        """The sentence that says why consent was not given."""
        if self._options.dry_run:
            return "This was a dry run."
        if self._can_ask:
            return "You said no."
        return "There is no terminal to ask at; add --yes to go ahead."
