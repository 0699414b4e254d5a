"""The newest gcc that each release of nvcc accepts. An installed nvcc's own header outranks these rows."""

from __future__ import annotations

from ..errors import InputError
from .lookup import Table
from .versions import Pair, pair


def gcc_limits(table: Table) -> dict[Pair, int]:
    """The major of the newest gcc for each CUDA release that has a row in compilers.csv."""
    limits = {}
    for place, row in table.rows_of("compilers"):
        try:
            limits[pair(row["cuda"])] = int(row["newest_gcc"])
        except ValueError as error:
            raise InputError(f"{place}: {error}") from None
    return limits


def newest_gcc(table: Table, cuda: Pair) -> int | None:
    """The major of the newest gcc that this CUDA's nvcc accepts, or None if the table doesn't know."""
    return gcc_limits(table).get(cuda)
