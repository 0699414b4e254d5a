"""What neighbours.csv knows of the packages that are installed beside a framework, and that their metadata omits."""

from __future__ import annotations

import functools
from typing import NamedTuple

from ..activation.reading.versions import Version, numbers
from ..errors import InputError
from .lookup import Table
from .rows import LISTED_FRAMEWORKS, Row


class Neighbour(NamedTuple):
    """What is known of a run of one package's releases. An empty field says nothing."""

    package: str
    first: Version  # The run lasts until the package's next row begins.
    built_for: str  # the key of the framework that its binaries are tied to, one release for each of its own
    ended_at: Version  # the last series of that framework that it was built for
    from_source: bool  # PyPI has only its source, which compiles CUDA code against that framework
    cuda: int  # the major of the CUDA libraries that it opens, and does not bring
    cudnn: int  # likewise for cuDNN
    numpy: str  # its specifier for NumPy, where that rules out NumPy 1


def rows_for(table: Table, package: str) -> list[Neighbour]:
    """A package's rows, oldest first."""
    return _by_package(table).get(package, [])


def row_for(table: Table, package: str, version: str) -> Neighbour | None:
    """The row for one release of a package. With no version, it is that of the newest."""
    rows = [row for row in rows_for(table, package) if not version or row.first <= numbers(version)]
    return rows[-1] if rows else None


@functools.lru_cache(maxsize=8)
def _by_package(table: Table) -> dict[str, list[Neighbour]]:
    by_package: dict[str, list[Neighbour]] = {}
    for place, row in table.rows_of("neighbours"):
        try:
            by_package.setdefault(row["package"], []).append(_read(row))
        except ValueError as error:
            raise InputError(f"{place}: {error}") from None
    return {package: sorted(rows) for package, rows in by_package.items()}


def _read(row: Row) -> Neighbour:
    if row["built_for"] not in ("", *LISTED_FRAMEWORKS):
        raise ValueError(f"{row['built_for']!r} is not a framework")
    return Neighbour(
        package=row["package"],
        first=numbers(row["first"]),
        built_for=row["built_for"],
        ended_at=numbers(row["ended_at"]),
        from_source=row["from_source"] == "yes",
        cuda=int(row["cuda"] or 0),
        cudnn=int(row["cudnn"] or 0),
        numpy=row["numpy"],
    )
