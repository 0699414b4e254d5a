"""Running the engine from inside someone else's process, which must not be left a child or a signal that isn't its own.

A signal is blocked for one thread only, so in a program with several a SIGCHLD handler may still run once for nothing.
"""

import _signal  # type: ignore[import-not-found]
import os
import posix
import select


def run_script(arguments: "list[str]", variables: "dict[str, str]", seconds: float) -> "bytes | None":
    """What a shell script prints. None if it prints nothing in time; it then runs on, and keeps its decision."""
    mask = _signal.pthread_sigmask(_signal.SIG_BLOCK, [_signal.SIGCHLD])
    reader, writer = posix.pipe()
    try:
        try:
            child = _spawn(["/bin/sh", *arguments], variables, writer)
        finally:
            posix.close(writer)
        try:
            output = _read_all(reader, seconds)
        except BaseException:  # a signal handler's, or Ctrl-C
            _stop(child)
            raise
        if output is not None:
            _reap(child)
        return output
    finally:
        posix.close(reader)
        _signal.pthread_sigmask(_signal.SIG_SETMASK, mask)


def _read_all(descriptor: int, seconds: float) -> "bytes | None":
    output = b""
    while _wait_for(descriptor, seconds):
        chunk = posix.read(descriptor, 1 << 16)
        output += chunk
        if not chunk or output.endswith(b"\nend\n"):  # a fork by another thread may hold the pipe open
            return output
    return None


def _wait_for(descriptor: int, seconds: float) -> bool:
    if not hasattr(select, "poll"):  # eventlet removes it
        return bool(select.select([descriptor], [], [], seconds)[0])
    waiter = select.poll()
    waiter.register(descriptor)
    return bool(waiter.poll(seconds * 1000))


def _stop(child: int) -> None:
    try:
        posix.kill(child, _signal.SIGKILL)
    except ProcessLookupError:
        return
    _reap(child)


def _reap(child: int) -> None:
    try:
        posix.waitpid(child, 0)
    except ChildProcessError:  # the program ignores SIGCHLD, or another thread of it was first
        return
    # One pending signal can stand for several children, so give it back if one of the program's has ended too.
    if _signal.sigtimedwait([_signal.SIGCHLD], 0) and _has_ended_child():
        posix.kill(posix.getpid(), _signal.SIGCHLD)


def _has_ended_child() -> bool:
    try:
        return posix.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT) is not None
    except ChildProcessError:
        return False


def _spawn(command: "list[str]", variables: "dict[str, str]", output: int) -> int:
    if hasattr(posix, "posix_spawn"):
        actions = [(os.POSIX_SPAWN_DUP2, output, 1), (os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0)]
        return posix.posix_spawn(command[0], command, variables, file_actions=actions, setsigmask=())
    child = posix.fork()  # before Python 3.8
    if not child:
        try:
            posix.dup2(output, 1)
            posix.dup2(posix.open(os.devnull, os.O_WRONLY), 2)
            _signal.pthread_sigmask(_signal.SIG_SETMASK, [])
            posix.execve(command[0], command, variables)
        finally:
            posix._exit(127)
    return child
