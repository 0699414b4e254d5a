"""One repair at a time in an environment, counting an installer that has outlived a killed one."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from ..activation.native import Environment
from ..errors import GpuEnvError
from ..native.files import is_read_only
from ..native.locks import is_still_at, open_lock_file, try_lock, wait_for_lock
from ..posix.signals import uninterrupted
from .journal import sweep
from .state import LOCK_FILE, STATE_FOLDER

# A repair may write in each of these, and in site-packages.
_WRITTEN_FOLDERS = ("", "conda-meta", "bin", "lib", "etc", "var", STATE_FOLDER)


def obstacle(prefix: str) -> str:
    """Why the environment must not be changed, or "" if it may be."""
    frozen = os.path.join(prefix, "conda-meta", "frozen")
    if os.path.exists(frozen):
        return f"{prefix} is frozen; whoever froze it can lift that by deleting {frozen}"
    for name in (*_WRITTEN_FOLDERS, Environment.at(prefix).site_packages or ""):
        path = os.path.normpath(os.path.join(prefix, name))
        if os.path.islink(path) and not os.path.exists(path):
            return f"{path} is a link that leads nowhere"
        if os.path.isdir(path) and is_read_only(path):
            return f"{path} is read-only; ask its owner to run this, or work on a clone of the environment"
    return ""


def _no_locks(prefix: str, error: OSError) -> GpuEnvError:
    return GpuEnvError(
        f"{prefix} is on a file system that gives no locks ({error.strerror}), so it can't be changed safely; "
        "work on a clone of the environment on another disk"
    )


def _acquire(descriptor: int, prefix: str, tell: Callable[[str], None] | None, *, shared: bool) -> None:
    """Take the lock, and `tell` the user if that means waiting."""
    try:
        is_held = try_lock(descriptor, shared=shared)
    except OSError as error:
        raise _no_locks(prefix, error) from error
    if not is_held:
        if tell:
            tell(f"Waiting for another fix or undo of {prefix} to end ...")
        wait_for_lock(descriptor, shared=shared)


@contextmanager
def reading(prefix: str, tell: Callable[[str], None] | None = None) -> Iterator[tuple[int, ...]]:
    """Wait for a repair in progress, and keep new ones out during the block. No lock file is made.

    It yields no descriptors, so that it can stand in for `changing`. `tell` is called before any wait.
    """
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
    """Yield whether no repair is in progress, without waiting. If none is, none can start until the block ends."""
    with ExitStack() as stack:
        idle = True
        try:
            lock = stack.enter_context(open(os.path.join(prefix, LOCK_FILE), "rb"))
            idle = try_lock(lock.fileno(), shared=True)
        except OSError:  # There is no lock file, or this file system has no locks, so nobody holds one.
            pass
        yield idle


@uninterrupted()
def _tidy_up(prefix: str) -> None:
    """Delete the lock file and its folders, unless there is a journal. The caller still holds the lock."""
    sweep(prefix)
    if os.listdir(os.path.join(prefix, STATE_FOLDER)) == [os.path.basename(LOCK_FILE)]:
        _remove_lock_file(prefix)


def _remove_lock_file(prefix: str) -> None:
    """Delete the lock file, and its folders if nothing else is in them."""
    with suppress(OSError):
        os.unlink(os.path.join(prefix, LOCK_FILE))
    _remove_empty_folders(prefix)


def _remove_empty_folders(prefix: str) -> None:
    folder = os.path.join(prefix, STATE_FOLDER)
    with suppress(OSError):
        if not os.listdir(folder):
            os.rmdir(folder)
            os.rmdir(os.path.dirname(folder))


def _lock_now(descriptor: int, prefix: str, *, is_new: bool) -> bool:
    """Try to take the lock without waiting, and say whether it is now held on the file that others will open.

    On a file system that gives no locks, a file that this run has made is deleted again. An older one stays, because
    another machine may hold a lock on it.
    """
    try:
        is_held = try_lock(descriptor)
    except OSError as error:
        if is_new:
            _remove_lock_file(prefix)
        raise _no_locks(prefix, error) from error
    return is_held and is_still_at(descriptor, os.path.join(prefix, LOCK_FILE))


@contextmanager
def changing(prefix: str, tell: Callable[[str], None] | None = None) -> Iterator[tuple[int, ...]]:
    """Hold the environment's lock alone, and yield the descriptors that installers must inherit.

    `tell` is called before any wait for another repair.
    """
    while True:
        with ExitStack() as stack:
            # The last holder may delete the file and its folder at any moment until we hold it.
            try:
                with uninterrupted():  # Otherwise a lock file could be made and never removed.
                    is_new = not os.path.lexists(os.path.join(prefix, LOCK_FILE))
                    descriptor = open_lock_file(os.path.join(prefix, LOCK_FILE))
                    # On Windows, a deleted file stays in its folder until it is closed.
                    stack.callback(_remove_empty_folders, prefix)
                    stack.callback(os.close, descriptor)
                    held = _lock_now(descriptor, prefix, is_new=is_new)
                    if held:
                        stack.callback(_tidy_up, prefix)
            except FileNotFoundError:
                continue
            if held:
                sweep(prefix)
                yield (descriptor,)
                return
            # This only waits. By the time it returns, the path may name another file, so the loop starts over.
            _acquire(descriptor, prefix, tell, shared=False)
