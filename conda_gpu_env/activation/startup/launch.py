"""Runs the engine from inside someone else's process, and leaves that process no child or signal of ours.

A signal is blocked for one thread only, so in a program with several a SIGCHLD handler may still run once for nothing.
"""

import _signal  # type: ignore[import-not-found]
import os
import posix
import select

_STDOUT = 1
_STDERR = 2


def run_script(arguments: "list[str]", variables: "dict[str, str]", seconds: float) -> "bytes | None":
    """Run a shell script and return what it prints. Returns None if it prints nothing in time, and lets it run on."""
    mask = _signal.pthread_sigmask(_signal.SIG_BLOCK, [_signal.SIGCHLD])
    reader, writer = posix.pipe()
    try:
        try:
            child = _spawn(["/bin/sh", *arguments], variables, writer)
        finally:
            posix.close(writer)
        try:
            output = _read_all(reader, seconds)
        except BaseException:  # This comes from a signal handler, or from Ctrl-C.
            _stop(child)
            raise
        if output is not None:
            _reap(child)
        return output
    finally:
        posix.close(reader)
        _signal.pthread_sigmask(_signal.SIG_SETMASK, mask)


def _read_all(descriptor: int, seconds: float) -> "bytes | None":
    """Read up to the end of the pipe or the line "end". Returns None if nothing comes for so many seconds."""
    output = b""
    while _wait_for(descriptor, seconds):
        chunk = posix.read(descriptor, 1 << 16)
        output += chunk
        if not chunk or output.endswith(b"\nend\n"):  # A fork by another thread may hold the pipe open.
            return output
    return None


def _wait_for(descriptor: int, seconds: float) -> bool:
    """Wait until there is something to read, and return whether that happened in time."""
    if not hasattr(select, "poll"):  # eventlet removes it.
        readable, _, _ = select.select([descriptor], [], [], seconds)
        return bool(readable)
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
    """Wait for the child to end, and take the SIGCHLD that it caused."""
    try:
        posix.waitpid(child, 0)
    except ChildProcessError:  # The program ignores SIGCHLD, or another of its threads was first.
        return
    # One pending signal can stand for several children, so give it back if one of the program's has ended too.
    if _signal.sigtimedwait([_signal.SIGCHLD], 0) and _has_ended_child():
        posix.kill(posix.getpid(), _signal.SIGCHLD)


def _has_ended_child() -> bool:
    """Whether one of the program's own children has ended. The child is left for the program to wait for."""
    try:
        return posix.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT) is not None
    except ChildProcessError:
        return False


def _spawn(command: "list[str]", variables: "dict[str, str]", output: int) -> int:
    """Start a child that prints to the descriptor `output`, and return its process id."""
    if hasattr(posix, "posix_spawn"):
        actions = [(os.POSIX_SPAWN_DUP2, output, _STDOUT), (os.POSIX_SPAWN_OPEN, _STDERR, os.devnull, os.O_WRONLY, 0)]
        return posix.posix_spawn(command[0], command, variables, file_actions=actions, setsigmask=())
    child = posix.fork()  # Python has no posix_spawn before 3.8.
    if not child:
        try:
            posix.dup2(output, _STDOUT)
            posix.dup2(posix.open(os.devnull, os.O_WRONLY), _STDERR)
            _signal.pthread_sigmask(_signal.SIG_SETMASK, [])
            posix.execve(command[0], command, variables)
        finally:
            posix._exit(127)
    return child
