"""Finding a kept decision that still holds, as the activation script does. cache/decisions.py describes the files."""

import os
import posix

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence
    from typing import Any

FOLDER = "decisions-2"
_PRIME = 2**61 - 1
_LARGEST_FILE = 32 << 20


def attempt(function: "Callable[..., Any]", *arguments: object) -> "Any":
    """What a built-in function returns, or None if it fails. A signal handler's TimeoutError is not its failure."""
    try:
        return function(*arguments)
    except (OSError, ValueError) as error:
        if error.__traceback__ and error.__traceback__.tb_next:
            raise
        return None


def read(path: str) -> bytes:
    """Empty where the file can't be read."""
    descriptor = attempt(posix.open, path, os.O_RDONLY | os.O_NONBLOCK)
    if descriptor is None:
        return b""
    content = b""
    try:
        while len(content) < _LARGEST_FILE:
            chunk = attempt(posix.read, descriptor, 1 << 18)
            if not chunk:
                break
            content += chunk
    finally:
        posix.close(descriptor)
    return content


def same_file(first: str, second: str) -> bool:
    one, other = attempt(posix.stat, first), attempt(posix.stat, second)
    return bool(one and other and (one.st_dev, one.st_ino) == (other.st_dev, other.st_ino))


def _exists(path: str) -> bool:
    return attempt(posix.stat, path) is not None


def search(folders: str, name: str, skipped: str = "") -> str:
    """The first file of this name in the folders of a search path; empty for none."""
    for folder in folders.split(":"):
        found = attempt(posix.stat, folder + "/" + name) if folder and folder != skipped else None
        if found and found.st_mode & 0o170000 == 0o100000:  # a regular file
            return folder + "/" + name
    return ""


def with_checksum(body: bytes) -> bytes:
    """The lines, followed by their checksum."""
    return body + b"checksum\t%d\t\n" % (int.from_bytes(body, "big") % _PRIME)


def split_lines(content: bytes) -> "list[list[str]]":
    """Each line as its three fields."""
    return [[*line.split("\t", 2), "", ""][:3] for line in os.fsdecode(content).split("\n") if line]


def read_decision(path: str) -> "list[list[str]]":
    """No lines at all where the file is missing, cut or damaged."""
    content = read(path)
    body = content.rpartition(b"checksum\t")[0]
    return split_lines(body) if with_checksum(body) == content else []


def holds(fields: "Sequence[str]", variables: "Mapping[str, str]", folder: str) -> bool:
    """Whether an input is as it was. A line that is no input always holds."""
    kind, subject, detail = fields
    if kind == "exists":
        return _exists(subject) and _exists(detail)
    if kind == "missing":
        return not _exists(subject) and not _exists(detail)
    if kind == "same-file":
        return same_file(subject, detail)
    if kind == "same-time":
        paths = (f"{folder}/{detail}-", subject, f"{folder}/{detail}")
        earlier, found, latest = (attempt(posix.stat, path) for path in paths)
        return bool(earlier and found and latest and earlier.st_mtime_ns < found.st_mtime_ns <= latest.st_mtime_ns)
    if kind == "unreadable":
        return not posix.access(subject, os.R_OK)
    if kind == "first-line":
        return read(subject).partition(b"\n")[0] == os.fsencode(detail)
    if kind == "variable":
        return detail == ("=" + variables[subject] if subject in variables else "")
    if kind in ("program", "library"):
        folders = variables.get("PATH" if kind == "program" else "LD_LIBRARY_PATH", "")
        return detail == search(folders, subject, variables["CONDA_PREFIX"] + "/bin")
    if kind == "no-user-site":
        base = variables.get("PYTHONUSERBASE") or variables.get("HOME", "") + "/.local"
        return bool(variables.get("PYTHONNOUSERSITE")) or not _exists(base + "/" + subject)
    return True


def recall(variables: "Mapping[str, str]") -> "list[list[str]] | None":
    """The lines of a decision for CONDA_PREFIX that holds: from the environment's cache, else from the user's own."""
    prefix, base = variables["CONDA_PREFIX"], variables.get("XDG_CACHE_HOME", "")
    own = (base if base.startswith("/") else variables.get("HOME", "") + "/.cache") + "/conda-gpu-env"
    states = [prefix + "/var/gpu-env"]
    found = attempt(posix.stat, own)
    if found and found.st_uid == posix.geteuid():
        states.append(own + "/prefixes" + prefix + "/@")
    for state in states:
        folder, number = state + "/" + FOLDER, 0
        while _exists(f"{folder}/{number}"):
            lines = read_decision(f"{folder}/{number}")
            if lines and all(holds(fields, variables, folder) for fields in lines):
                return lines
            number += 1
    return None
