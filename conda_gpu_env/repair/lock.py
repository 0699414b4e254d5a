"""One repair at a time in an environment, counting an installer that has outlived a killed one."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from ..activation.packages.environment import Environment
from ..errors import GpuEnvError
from ..posix.locks import is_still_at, open_lock_file, try_lock, wait_for_lock
from ..posix.signals import uninterrupted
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
        if os.path.islink(path) and not os.path.exists(path):
            return f"{path} is a link that leads nowhere"
        if os.path.isdir(path) and not (os.access(path, os.W_OK) and os.stat(path).st_mode & 0o222):
            return f"{path} is read-only; ask its owner to run this, or work on a clone of the environment"
    return ""


def _acquire(descriptor: int, prefix: str, tell: Callable[[str], None] | None, *, shared: bool) -> None:
    try:
        is_held = try_lock(descriptor, shared=shared)
    except OSError as error:
        raise GpuEnvError(f"{prefix} is on a file system that gives no locks ({error.strerror})") from error
    if not is_held:
        if tell:
            tell(f"Waiting for another fix or undo of {prefix} to end ...")
        wait_for_lock(descriptor, shared=shared)


@contextmanager
def reading(prefix: str, tell: Callable[[str], None] | None = None) -> Iterator[tuple[int, ...]]:
    """Waits for a repair in progress, and creates nothing."""
    try:
        descriptor = os.open(os.path.join(prefix, LOCK_FILE), os.O_RDONLY)
    except OSError:
        yield ()
        return
    try:
        _acquire(descriptor, prefix, tell, shared=True)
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
            idle = try_lock(lock.fileno(), shared=True)
        except OSError:  # there is no lock file, or this file system has no locks, so nobody holds one
            pass
        yield idle


def _release(prefix: str) -> None:
    """Leaves nothing behind unless there is a journal. The caller still holds the lock."""
    folder, path = os.path.join(prefix, STATE_FOLDER), os.path.join(prefix, LOCK_FILE)
    sweep(prefix)
    if os.listdir(folder) == [os.path.basename(path)]:
        os.unlink(path)
        with suppress(OSError):
            os.rmdir(folder)
            os.rmdir(os.path.dirname(folder))


def _lock_now(descriptor: int, prefix: str) -> bool:
    try:
        is_held = try_lock(descriptor)
    except OSError:
        return False
    return is_held and is_still_at(descriptor, os.path.join(prefix, LOCK_FILE))


@contextmanager
def changing(prefix: str, tell: Callable[[str], None] | None = None) -> Iterator[tuple[int, ...]]:
    """Yields the descriptors that installers must inherit, which is why this is flock and not a library."""
    while True:
        with ExitStack() as stack:
            # The last holder may delete the file and its folder at any moment until we hold it.
            try:
                with uninterrupted():  # or a lock file could be made and never removed
                    descriptor = open_lock_file(os.path.join(prefix, LOCK_FILE))
                    stack.callback(os.close, descriptor)
                    held = _lock_now(descriptor, prefix)
                    if held:
                        stack.callback(uninterrupted()(_release), prefix)
            except FileNotFoundError:
                continue
            if held:
                sweep(prefix)
                yield (descriptor,)
                return
            _acquire(descriptor, prefix, tell, shared=False)  # only to wait: by then the file may be another
