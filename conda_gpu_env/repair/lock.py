"""One repair at a time in an environment, counting an installer that has outlived a killed one."""

from __future__ import annotations

import fcntl
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from ..activation.environment import Environment
from ..errors import GpuEnvError
from ..report.terminal import warn
from .journal import sweep
from .state import LOCK_FILE, STATE_FOLDER


def obstacle(prefix: str) -> str:
    """Why the environment must not be changed; empty if it may be."""
    frozen = os.path.join(prefix, "conda-meta", "frozen")
    if os.path.exists(frozen):
        return f"{prefix} is frozen; whoever froze it can lift that by deleting {frozen}"
    for name in (
        "",
        "conda-meta",
        "bin",
        "lib",
        "etc",
        "var",
        STATE_FOLDER,
        Environment.at(prefix).site_packages or "",
    ):
        path = os.path.normpath(os.path.join(prefix, name))
        if os.path.isdir(path) and not (os.access(path, os.W_OK) and os.stat(path).st_mode & 0o222):
            return f"{path} is read-only; ask its owner to run this, or work on a clone of the environment"
    return ""


def _acquire(descriptor: int, mode: int, prefix: str) -> None:
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        warn(f"Waiting for another fix or undo of {prefix} to end ...")
        fcntl.flock(descriptor, mode)
    except OSError as error:
        raise GpuEnvError(f"{prefix} is on a file system that gives no locks ({error.strerror})") from error


@contextmanager
def reading(prefix: str) -> Iterator[tuple[int, ...]]:
    """Waits for a repair in progress, and creates nothing."""
    try:
        descriptor = os.open(os.path.join(prefix, LOCK_FILE), os.O_RDONLY)
    except OSError:
        yield ()
        return
    try:
        _acquire(descriptor, fcntl.LOCK_SH, prefix)
        yield ()
    finally:
        os.close(descriptor)


@contextmanager
def if_idle(prefix: str) -> Iterator[bool]:
    """Yields whether no repair is in progress, without waiting. If none is, none can start until the block ends."""
    with ExitStack() as stack:
        idle = True
        try:
            lock = stack.enter_context(open(os.path.join(prefix, LOCK_FILE), "rb"))
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            idle = False
        except OSError:  # there is no lock file, or this file system has no locks, so nobody holds one
            pass
        yield idle


def _open_locked(prefix: str) -> int:
    path = os.path.join(prefix, LOCK_FILE)
    while True:
        # The last holder may delete the file and its folder at any moment until we hold it.
        with suppress(FileNotFoundError):
            os.makedirs(os.path.dirname(path), exist_ok=True)
            descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
            _acquire(descriptor, fcntl.LOCK_EX, prefix)
            with suppress(FileNotFoundError):
                if os.path.samestat(os.fstat(descriptor), os.stat(path)):
                    return descriptor
            os.close(descriptor)


@contextmanager
def changing(prefix: str) -> Iterator[tuple[int, ...]]:
    """Yields the descriptors that installers must inherit, which is why this is flock and not a library."""
    folder, path = os.path.join(prefix, STATE_FOLDER), os.path.join(prefix, LOCK_FILE)
    descriptor = _open_locked(prefix)
    try:
        sweep(prefix)
        yield (descriptor,)
    finally:
        sweep(prefix)
        unused = os.listdir(folder) == [os.path.basename(path)]
        if unused:
            os.unlink(path)
        os.close(descriptor)
        if unused:
            with suppress(OSError):
                os.rmdir(folder)
                os.rmdir(os.path.dirname(folder))
