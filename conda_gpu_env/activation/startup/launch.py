"""Running the engine from inside someone else's process, which must get neither a signal nor a child from it."""

import _signal  # type: ignore[import-not-found]
import os
import posix
import select

# The shell ends at once, and leaves the engine to finish and keep its decision even if nobody waits for it.
_IN_THE_BACKGROUND = '/bin/sh "$@" </dev/null &'


def run_script(arguments: "list[str]", variables: "dict[str, str]", seconds: float) -> "bytes | None":
    """What a shell script prints; None if it has printed nothing within the time."""
    reader, writer = posix.pipe()
    try:
        try:
            _start(["/bin/sh", "-c", _IN_THE_BACKGROUND, "sh", *arguments], variables, writer)
        finally:
            posix.close(writer)
        waiter = select.poll()
        waiter.register(reader)
        output = b""
        while waiter.poll(seconds * 1000):
            chunk = posix.read(reader, 1 << 16)
            output += chunk
            if not chunk or output.endswith(b"\nend\n"):
                return output
        return None
    finally:
        posix.close(reader)


def _start(command: "list[str]", variables: "dict[str, str]", output: int) -> None:
    mask = _signal.pthread_sigmask(_signal.SIG_BLOCK, [_signal.SIGCHLD])
    try:
        child = _spawn(command, variables, output)
        try:
            posix.waitpid(child, 0)
        except ChildProcessError:  # the program ignores SIGCHLD, or another thread of it was first
            return
        # One pending signal can stand for several children, so give it back if one of the program's has ended too.
        if _signal.sigtimedwait([_signal.SIGCHLD], 0) and _has_ended_child():
            posix.kill(posix.getpid(), _signal.SIGCHLD)
    finally:
        _signal.pthread_sigmask(_signal.SIG_SETMASK, mask)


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
