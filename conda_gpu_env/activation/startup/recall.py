"""Finds a cached decision that still holds, as the activation script does. cache/lines.py describes the files."""

import os
import posix

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence
    from typing import Any

FOLDER = "decisions-2"
# The checksum is the content, as one number, modulo this prime. It needs no import.
_PRIME = 2**61 - 1
_LARGEST_FILE = 32 << 20
_CHUNK_SIZE = 1 << 18
# These are S_IFMT and S_IFREG of the module `stat`.
_FILE_TYPE_BITS = 0o170000
_REGULAR_FILE = 0o100000


def attempt(function: "Callable[..., Any]", *arguments: object) -> "Any":
    """Call a built-in function, and return None if it fails. What a signal handler raises meanwhile is let through."""
    try:
        return function(*arguments)
    except (OSError, ValueError) as error:
        # A built-in function adds no frame, so a second frame is that of a signal handler.
        if error.__traceback__ and error.__traceback__.tb_next:
            raise
        return None


def read(path: str) -> bytes:
    """The file's content. It is empty if the file can't be read."""
    descriptor = attempt(posix.open, path, os.O_RDONLY | os.O_NONBLOCK)
    if descriptor is None:
        return b""
    content = b""
    try:
        while len(content) < _LARGEST_FILE:
            chunk = attempt(posix.read, descriptor, _CHUNK_SIZE)
            if not chunk:
                break
            content += chunk
    finally:
        posix.close(descriptor)
    return content


def same_file(first: str, second: str) -> bool:
    """Whether both paths exist and lead to one file."""
    one = attempt(posix.stat, first)
    other = attempt(posix.stat, second)
    return bool(one and other and (one.st_dev, one.st_ino) == (other.st_dev, other.st_ino))


def _exists(path: str) -> bool:
    return attempt(posix.stat, path) is not None


def search(folders: str, name: str, skipped: str = "") -> str:
    """The first file of this name in the folders of a search path. It is empty if there is none."""
    for folder in folders.split(":"):
        if not folder or folder == skipped:
            continue
        found = attempt(posix.stat, folder + "/" + name)
        if found and found.st_mode & _FILE_TYPE_BITS == _REGULAR_FILE:
            return folder + "/" + name
    return ""


def with_checksum(body: bytes) -> bytes:
    """The text of a decision, followed by the line with its checksum."""
    return body + b"checksum\t%d\t\n" % (int.from_bytes(body, "big") % _PRIME)


def split_lines(content: bytes) -> "list[list[str]]":
    """Each line as its three fields. A field that is missing is empty."""
    lines = []
    for line in filter(None, os.fsdecode(content).split("\n")):
        kind, _, rest = line.partition("\t")
        subject, _, detail = rest.partition("\t")
        lines.append([kind, subject, detail])
    return lines


def read_decision(path: str) -> "list[list[str]]":
    """The lines of a cached decision. There are none if the file is missing, cut or damaged."""
    content = read(path)
    body = content.rpartition(b"checksum\t")[0]
    return split_lines(body) if with_checksum(body) == content else []


def _has_time_of_stamp(path: str, stamp: str) -> bool:
    """Whether the path's time lies between those of the two stamps. cache/stamps.py describes them."""
    earlier = attempt(posix.stat, stamp + "-")
    found = attempt(posix.stat, path)
    latest = attempt(posix.stat, stamp)
    return bool(earlier and found and latest and earlier.st_mtime_ns < found.st_mtime_ns <= latest.st_mtime_ns)


def holds(fields: "Sequence[str]", variables: "Mapping[str, str]", folder: str) -> bool:
    """Whether a line's input is as it was. `folder` holds the stamps. A line that is no input always holds."""
    kind, subject, detail = fields
    if kind == "exists":
        return _exists(subject) and _exists(detail)
    if kind == "missing":
        return not _exists(subject) and not _exists(detail)
    if kind == "same-file":
        return same_file(subject, detail)
    if kind == "same-time":
        return _has_time_of_stamp(subject, f"{folder}/{detail}")
    if kind == "unreadable":
        return not posix.access(subject, os.R_OK)
    if kind == "first-line":
        return read(subject).partition(b"\n")[0] == os.fsencode(detail)
    if kind == "variable":
        return detail == ("=" + variables[subject] if subject in variables else "")
    if kind in ("program", "library"):
        folders = variables.get("PATH" if kind == "program" else "LD_LIBRARY_PATH", "")
        return detail == search(folders, subject, skipped=variables["CONDA_PREFIX"] + "/bin")
    if kind == "no-user-site":
        base = variables.get("PYTHONUSERBASE") or variables.get("HOME", "") + "/.local"
        return bool(variables.get("PYTHONNOUSERSITE")) or not _exists(base + "/" + subject)
    return True


def _state_folders(variables: "Mapping[str, str]") -> "list[str]":
    """The environment's state folder, and then this user's private one if the cache folder really is theirs."""
    prefix = variables["CONDA_PREFIX"]
    base = variables.get("XDG_CACHE_HOME", "")
    if not base.startswith("/"):
        base = variables.get("HOME", "") + "/.cache"
    user_cache = base + "/conda-gpu-env"
    states = [prefix + "/var/gpu-env"]
    found = attempt(posix.stat, user_cache)
    if found and found.st_uid == posix.geteuid():
        states.append(user_cache + "/prefixes" + prefix + "/@")
    return states


def recall(variables: "Mapping[str, str]") -> "list[list[str]] | None":
    """The lines of the first cached decision for CONDA_PREFIX whose inputs all hold, or None if there is none."""
    for state in _state_folders(variables):
        folder = state + "/" + FOLDER
        number = 0
        while _exists(f"{folder}/{number}"):
            lines = read_decision(f"{folder}/{number}")
            if lines and all(holds(fields, variables, folder) for fields in lines):
                return lines
            number += 1
    return None
