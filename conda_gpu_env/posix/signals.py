"""Signals that end a run in an orderly way, and stretches of work that no signal may cut."""

from __future__ import annotations

import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from types import FrameType


class Terminated(KeyboardInterrupt):
    """SIGHUP or SIGTERM arrived, as when an ssh session drops or a scheduler's time limit is reached."""


def signal_description(number: int) -> str | None:
    """The system's words for a signal, such as "Segmentation fault"."""
    return signal.strsignal(number)


def _ending_signals() -> tuple[int, ...]:
    """The signals that ask a command to end. Windows has SIGBREAK in the place of SIGHUP."""
    return tuple(getattr(signal, name) for name in ("SIGHUP", "SIGBREAK", "SIGTERM") if hasattr(signal, name))


@contextmanager
def _handled(numbers: Iterable[int], handler: Callable[[int, FrameType | None], None]) -> Iterator[None]:
    """Give these signals a handler during the block. Only the main thread may, and no other is ever interrupted."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    earlier = {number: signal.signal(number, handler) for number in numbers}
    try:
        yield
    finally:
        for number, previous in earlier.items():
            signal.signal(number, previous)


@contextmanager
def interruptible() -> Iterator[None]:
    """Turn the first SIGHUP or SIGTERM into `Terminated`. A signal that the caller ignores, as nohup does, stays so.

    Later ones are dropped, because a dropped session sends two, and the second would cut the clean-up short.
    """
    ended = False

    def end(number: int, frame: FrameType | None) -> None:
        nonlocal ended
        if not ended:
            ended = True
            raise Terminated

    unhandled = [number for number in _ending_signals() if signal.getsignal(number) == signal.SIG_DFL]
    with _handled(unhandled, end):
        yield


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold Ctrl-C, SIGHUP and SIGTERM back until the block has ended."""
    arrived: list[int] = []
    # A handler of None was set outside Python, and could not be put back.
    heeded = [
        number
        for number in (signal.SIGINT, *_ending_signals())
        if signal.getsignal(number) not in (signal.SIG_IGN, None)
    ]
    try:
        with _handled(heeded, lambda number, frame: arrived.append(number)):
            yield
    finally:
        for number in arrived:
            signal.raise_signal(number)
