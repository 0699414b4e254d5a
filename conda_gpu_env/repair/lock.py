"""One repair at a time in an environment, counting an installer that has outlived a killed one."""

from __future__ import annotations

import fcntl
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from ..activation.packages.environment import Environment
from ..activation.posix.ownership import inherit
from ..activation.reading.files import make_folder
from ..errors import GpuEnvError
from ..posix.signals import uninterrupted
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
        if os.path.islink(path) and not os.path.exists(path):
            return f"{path} is a link that leads nowhere"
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


def _open_lock_file(path: str) -> int:
    """Whoever can write the folder must be able to open it for writing, which a lock on NFS requires."""
    make_folder(os.path.dirname(path))
    try:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600)
    except FileExistsError:
        return os.open(path, os.O_RDWR if os.access(path, os.W_OK) else os.O_RDONLY)
    inherit(path)
    with suppress(OSError):
        os.fchmod(descriptor, os.stat(os.path.dirname(path)).st_mode & 0o666)
    return descriptor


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
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        return False
    return os.path.samestat(os.fstat(descriptor), os.stat(os.path.join(prefix, LOCK_FILE)))


@contextmanager
def changing(prefix: str) -> Iterator[tuple[int, ...]]:
    """Yields the descriptors that installers must inherit, which is why this is flock and not a library."""
    while True:
        with ExitStack() as stack:
            # The last holder may delete the file and its folder at any moment until we hold it.
            try:
                with uninterrupted():  # or a lock file could be made and never removed
                    descriptor = _open_lock_file(os.path.join(prefix, LOCK_FILE))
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
            _acquire(descriptor, fcntl.LOCK_EX, prefix)  # only to wait: by then the file may be another
