"""What `fix` and `undo` share: the right lock for the call, and the question before a change."""

from __future__ import annotations

import argparse
import sys
from contextlib import AbstractContextManager

from ..errors import GpuEnvError
from ..repair import lock
from ..report.terminal import warn
from .options import consented


class Consent:
    def __init__(self, options: argparse.Namespace, prefix: str) -> None:
        self._options = options
        self._prefix = prefix
        self._obstacle = lock.obstacle(prefix)
        self._can_ask = not options.json and sys.stdin is not None and sys.stdin.isatty()

    def locked(self) -> AbstractContextManager[tuple[int, ...]]:
        """A call that can't lead to a change doesn't even create the lock."""
        may_change = not self._options.dry_run and not self._obstacle and (self._options.yes or self._can_ask)
        return (lock.changing if may_change else lock.reading)(self._prefix)

    def given(self, question: str) -> bool:
        if self._options.dry_run:
            if self._obstacle:
                warn(f"This could not be applied: {self._obstacle}")
            return False
        if self._obstacle:
            raise GpuEnvError(f"nothing was changed: {self._obstacle}")
        return consented(self._options, question)

    @property
    def why_not(self) -> str:
        if self._options.dry_run:
            return "This was a dry run."
        return "You said no." if self._can_ask else "There is no terminal to ask at; add --yes to go ahead."
