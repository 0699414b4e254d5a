"""Reading files that may be missing, damaged or not files at all, and replacing files in one step."""

from __future__ import annotations

import contextlib
import os
import stat

from ..posix.ownership import inherit

TEXT_LIMIT = 32 << 20
_BINARY = getattr(os, "O_BINARY", 0)
# These are the paths that this user was not allowed to read. They pass for empty, which is true for this user alone.
denied: set[str] = set()


def list_folder(path: str) -> list[str]:
    """The sorted names in a folder. There are none if it can't be read."""
    try:
        return sorted(os.listdir(path))
    except PermissionError:
        denied.add(path)
        return []
    except (OSError, ValueError):
        return []


def open_regular(path: str) -> int:
    """A descriptor for reading a regular file. Anything else raises OSError, and a named pipe does not hang."""
    try:
        descriptor = os.open(path, os.O_RDONLY | getattr(os, "O_NONBLOCK", 0))
    except PermissionError:
        denied.add(path)
        raise
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise OSError(f"{path} is not a regular file")
    return descriptor


def read_bytes(path: str, limit: int = TEXT_LIMIT) -> bytes:
    """The file's first `limit` bytes. There are none if it can't be read."""
    try:
        with open(open_regular(path), "rb") as file:
            return file.read(min(limit, os.fstat(file.fileno()).st_size))
    except (OSError, ValueError):
        return b""


def read_text(path: str, limit: int = TEXT_LIMIT) -> str:
    """The file as UTF-8 text, with no byte order mark and with Unix line ends. It is empty if it can't be read."""
    text = read_bytes(path, limit).decode("utf-8", "surrogateescape")
    return text.removeprefix("\ufeff").replace("\r\n", "\n")


def is_within(path: str, folder: str) -> bool:
    """Whether the path is the folder or lies under it. Only the text is compared, so links are not followed."""
    return f"{path}/".replace(os.sep, "/").startswith(folder.replace(os.sep, "/").rstrip("/") + "/")


def scratch_name(path: str) -> str:
    """A name beside `path` that no other process, on any node, is using, and that no tool reads."""
    return os.path.join(os.path.dirname(path), f".tmp-{os.urandom(6).hex()}")


def write_file(path: str, content: bytes, mode: int = 0o644, *, durable: bool = False) -> bool:
    """Replace the file unless it is already right, and say whether it was replaced.

    Readers see the old file or the new one, whole. The old one may be a hard link into a cache, so it is not edited.
    A `durable` file is on the disk before it takes the name, so a power cut can't leave it empty.
    """
    if os.path.isfile(path) and read_bytes(path) == content:
        return False
    make_folder(os.path.dirname(path))
    scratch = scratch_name(path)
    try:
        with open(os.open(scratch, os.O_WRONLY | os.O_CREAT | os.O_EXCL | _BINARY, 0o600), "wb") as file:
            file.write(content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        os.chmod(scratch, mode)
        inherit(scratch)
        os.replace(scratch, path)
    finally:
        with contextlib.suppress(OSError):
            os.unlink(scratch)
    return True


def make_folder(path: str) -> None:
    """Make a folder and its missing parents, each with the owner, group and mode of the one above."""
    if os.path.isdir(path):
        return
    make_folder(os.path.dirname(os.path.abspath(path)))
    try:
        os.mkdir(path, 0o755)
    except FileExistsError:
        return
    inherit(path)
