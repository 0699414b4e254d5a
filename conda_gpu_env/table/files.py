"""Reading the table's files: the ones we ship, then a site's and a user's, whose rows add to or replace ours."""

from __future__ import annotations

import csv
import functools
import io
import os
from collections.abc import Iterator, Sequence

from ..activation.frameworks import FRAMEWORKS
from ..errors import InputError
from ..text.encoding import decode_leniently
from .evidence import amended
from .lookup import PlacedRow, Table
from .rows import LISTED_FRAMEWORKS

FORMAT = 1
SHIPPED = os.path.join(os.path.dirname(os.path.dirname(__file__)), "data", "table")

_BUILD_KEY = ("first", "variant")
KEYS: dict[str, tuple[str, ...]] = {
    "cuda": ("cuda",),
    "sonames": ("soname",),
    "cudnn": ("first_cudnn",),
    "gpus": ("name",),
    "faults": ("framework", "first", "extra"),
    "companions": tuple(key for key, framework in FRAMEWORKS.items() if framework.companions),
    "jax-parts": ("jax",),
    "releases": ("package", "version"),
    "conda-forge": ("framework", *_BUILD_KEY),
    "editions": ("framework", *_BUILD_KEY, "edition"),
    "several-gpus": ("framework", "first"),
    "sources": ("key",),
    **dict.fromkeys(LISTED_FRAMEWORKS, _BUILD_KEY),
}


def load_table(overrides: Sequence[str] | None = None) -> Table:
    """Each file is read when it is first needed. `overrides` stands in for the config folders; the last one wins."""
    return Table(functools.cache(lambda name: _merged(name, config_folders() if overrides is None else overrides)))


def config_folders() -> list[str]:
    import platformdirs

    dirs = platformdirs.PlatformDirs("conda-gpu-env", appauthor=False, multipath=True)
    folders = [*reversed(dirs.site_config_dir.split(os.pathsep)), dirs.user_config_dir]
    return [os.path.join(folder, "table") for folder in folders]


def _merged(name: str, overrides: Sequence[str]) -> list[PlacedRow]:
    columns, shipped = read_rows(os.path.join(SHIPPED, f"{name}.csv"))
    key = functools.partial(_key, name)
    rows = {key(row): (place, row) for place, row in shipped}
    for path in filter(os.path.isfile, (os.path.join(folder, f"{name}.csv") for folder in overrides)):
        given, added = read_rows(path)
        unknown = [column for column in given if column not in columns]
        missing = [column for column in KEYS[name] if column not in given]
        if unknown or missing:
            fault = f"an unknown column, {unknown[0]!r}" if unknown else f"no {missing[0]!r} column"
            raise InputError(f"{path} has {fault}; its columns may be {', '.join(columns)}")
        for place, row in added:
            _, earlier = rows.get(key(row), ("", dict.fromkeys(columns, "")))
            rows[key(row)] = (place, amended(earlier, row))
    return list(rows.values())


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
            rows.append((place, dict(zip(columns, cells + [""] * len(columns)))))
    return columns, rows


def _lines(path: str, text: str) -> Iterator[tuple[str, list[str]]]:
    source = io.StringIO(text, newline=None)
    header = next((line for line in source if line.strip() and not line.startswith("#")), "")
    source.seek(0)
    reader = csv.reader(source, delimiter=max(",;\t", key=header.count), skipinitialspace=True)
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if cells and cells[0].startswith("# format ") and cells[0] != f"# format {FORMAT}":
                raise InputError(f"{path} is in {cells[0][2:]}, and this conda-gpu-env reads format {FORMAT}")
            if any(cells) and not cells[0].startswith("#"):
                yield f"{path}:{reader.line_num}", cells
    except csv.Error as error:
        raise InputError(f"{path}:{reader.line_num}: {error}") from None
