"""Reading the table's files: the ones we ship, then a site's and a user's, whose rows add to or replace ours."""

from __future__ import annotations

import csv
import functools
import io
import os
import sys
from collections.abc import Iterator, Sequence

from ..activation.frameworks import FRAMEWORKS
from ..errors import InputError
from ..text.encoding import decode_leniently
from .evidence import amended
from .lookup import PlacedRow, Table
from .rows import LISTED_FRAMEWORKS

FORMAT = 1
SHIPPED = os.path.join(os.path.dirname(os.path.dirname(__file__)), "data", "table")
_DELIMITERS = ",;\t"  # A spreadsheet saves with one of these, depending on its locale.
_APPLICATION = "conda-gpu-env"
_XDG_DEFAULTS = ("/etc/xdg", "~/.config")

_BUILD_KEY = ("first", "variant")
# Each file's name, with the columns that tell its rows apart. An override's row amends the row with the same key.
KEYS: dict[str, tuple[str, ...]] = {
    "cuda": ("cuda",),
    "compilers": ("cuda",),
    "sonames": ("soname",),
    "cudnn": ("first_cudnn",),
    "gpus": ("name",),
    "faults": ("framework", "first", "extra"),
    "companions": tuple(key for key, framework in FRAMEWORKS.items() if framework.companions),
    "jax-parts": ("jax",),
    "packages": ("package", "first"),
    "neighbours": ("package", "first"),
    "releases": ("package", "version"),
    "conda-forge": ("framework", *_BUILD_KEY),
    "editions": ("framework", *_BUILD_KEY, "edition"),
    "several-gpus": ("framework", "first"),
    "sources": ("key",),
    **dict.fromkeys(LISTED_FRAMEWORKS, _BUILD_KEY),
}


def load_table(overrides: Sequence[str] | None = None) -> Table:
    """The table, each of whose files is read when it is first needed.

    `overrides` takes the place of the config folders. Of several folders, the last one wins.
    """

    @functools.cache
    def rows_of(name: str) -> list[PlacedRow]:
        if overrides is not None:
            return _merged(name, overrides)
        return _merged(name, [] if _plainly_has_no_config() else config_folders())

    return Table(rows_of)


def _plainly_has_no_config() -> bool:
    """Whether XDG's default folders apply, and hold nothing of ours.

    That is the usual case, and it spares `check` the import of platformdirs, which is a twentieth of its time.
    """
    if sys.platform != "linux" or "XDG_CONFIG_HOME" in os.environ or "XDG_CONFIG_DIRS" in os.environ:
        return False
    return not any(os.path.exists(os.path.expanduser(f"{folder}/{_APPLICATION}")) for folder in _XDG_DEFAULTS)


def config_folders() -> list[str]:
    """The folders in which the site and then the user may keep overrides."""
    import platformdirs

    dirs = platformdirs.PlatformDirs(_APPLICATION, appauthor=False, multipath=True)
    folders = [*reversed(dirs.site_config_dir.split(os.pathsep)), dirs.user_config_dir]
    return [os.path.join(folder, "table") for folder in folders]


def _merged(name: str, overrides: Sequence[str]) -> list[PlacedRow]:
    """The rows of one of our files, amended by the file of that name in each of these folders."""
    columns, shipped = read_rows(os.path.join(SHIPPED, f"{name}.csv"))
    rows = {_key(name, row): (place, row) for place, row in shipped}
    for folder in overrides:
        path = os.path.join(folder, f"{name}.csv")
        if not os.path.isfile(path):
            continue
        given_columns, added = read_rows(path)
        _check_columns(path, given_columns, allowed=columns, required=KEYS[name])
        for place, row in added:
            key = _key(name, row)
            if key in rows:
                _, earlier = rows[key]
            else:
                earlier = dict.fromkeys(columns, "")
            rows[key] = (place, amended(earlier, row))
    return list(rows.values())


def _check_columns(path: str, given: Sequence[str], allowed: Sequence[str], required: Sequence[str]) -> None:
    """Raise InputError if an override has a column that ours lacks, or lacks one of the key's."""
    advice = f"its columns may be {', '.join(allowed)}"
    for column in given:
        if column not in allowed:
            raise InputError(f"{path} has an unknown column, {column!r}; {advice}")
    for column in required:
        if column not in given:
            raise InputError(f"{path} has no {column!r} column; {advice}")


def _key(name: str, row: dict[str, str]) -> tuple[str, ...]:
    return tuple(row[column].lower() for column in KEYS[name])


def read_rows(path: str) -> tuple[list[str], list[PlacedRow]]:
    """A file's columns, and its rows with their places."""
    with open(path, "rb") as file:
        text = decode_leniently(file.read())
    columns: list[str] = []
    rows = []
    for place, cells in _lines(path, text):
        if not columns:
            columns = [cell.lower() for cell in cells if cell]
        elif any(cells[len(columns) :]):
            raise InputError(f"{place}: more cells than columns; quote a cell that holds a comma")
        else:
            padding = [""] * (len(columns) - len(cells))
            rows.append((place, dict(zip(columns, cells + padding))))
    return columns, rows


def _lines(path: str, text: str) -> Iterator[tuple[str, list[str]]]:
    """The cells of each row that is not empty or a comment, with the row's place as "PATH:LINE". The header is one."""
    source = io.StringIO(text, newline=None)
    header = next((line for line in source if line.strip() and not line.startswith("#")), "")
    source.seek(0)
    delimiter = max(_DELIMITERS, key=header.count)
    reader = csv.reader(source, delimiter=delimiter, skipinitialspace=True)
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if not any(cells):
                continue
            if cells[0].startswith("#"):
                _check_format(path, comment=cells[0])
            else:
                yield f"{path}:{reader.line_num}", cells
    except csv.Error as error:
        raise InputError(f"{path}:{reader.line_num}: {error}") from None


def _check_format(path: str, comment: str) -> None:
    """Raise InputError if the comment declares another format than the one that we read."""
    if comment.startswith("# format ") and comment != f"# format {FORMAT}":
        raise InputError(f"{path} is in {comment.removeprefix('# ')}, and this conda-gpu-env reads format {FORMAT}")
