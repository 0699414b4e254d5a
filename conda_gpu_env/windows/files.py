"""Files as Windows has them: one that a program has open or loaded can't be replaced, and links take a privilege."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from . import win32


def files_in_use(paths: Iterable[str]) -> list[str]:
    """Those of the files that a program has loaded, or holds open in a way that forbids replacing them."""
    return [path for path in paths if _is_in_use(path)]


def _is_in_use(path: str) -> bool:
    sharing = win32.FILE_SHARE_READ_WRITE | win32.FILE_SHARE_DELETE
    try:
        win32.close(win32.create_file(path, win32.GENERIC_WRITE | win32.DELETE, sharing, win32.OPEN_EXISTING))
    except OSError as error:
        return error.winerror == win32.ERROR_SHARING_VIOLATION
    return False


def is_read_only(folder: str) -> bool:
    """Whether this user may not add a file there. A folder's read-only attribute does not say that."""
    sharing = win32.FILE_SHARE_READ_WRITE | win32.FILE_SHARE_DELETE
    try:
        win32.close(win32.create_file(folder, win32.FILE_ADD_FILE, sharing, win32.OPEN_EXISTING, win32.OF_A_FOLDER))
    except OSError as error:
        return error.winerror == win32.ERROR_ACCESS_DENIED
    return False


@contextmanager
def anonymous_file() -> Iterator[str]:
    """Yield a path for a child to write to. It is in this user's own temporary folder, because it may get tokens."""
    with tempfile.TemporaryDirectory(prefix="gpu-env-") as folder:
        path = os.path.join(folder, "output")
        open(path, "xb").close()
        yield path


def stand_for(source: str, destination: str) -> None:
    """Make a file or folder appear at another path, for reading. It is copied, because a link takes a privilege."""
    if os.path.isdir(source):
        shutil.copytree(source, destination, copy_function=shutil.copyfile)
    else:
        shutil.copyfile(source, destination)


def folder_states(prefix: str, paths: Iterable[str]) -> dict[str, os.stat_result]:
    """Nothing, because `share_installed` needs nothing."""
    return {}


def share_installed(prefix: str, files: Iterable[str], earlier: dict[str, os.stat_result]) -> None:
    """Do nothing, because on Windows a new file inherits who may use it from its folder."""


def stand_for_python(python: str, prefix: str) -> None:
    """Make this Python run when the one in an otherwise empty prefix is started, as a venv's launcher does."""
    home = os.path.dirname(python)
    launchers = (os.path.join(home, r"Lib\venv\scripts\nt", name) for name in ("python.exe", "venvlauncher.exe"))
    for launcher in filter(os.path.isfile, launchers):
        shutil.copyfile(launcher, os.path.join(prefix, "python.exe"))
        with open(os.path.join(prefix, "pyvenv.cfg"), "w", encoding="utf-8") as settings:
            settings.write(f"home = {home}\ninclude-system-site-packages = true\n")
