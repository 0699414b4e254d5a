"""Which Python to take where nobody has named one."""

from __future__ import annotations

from collections.abc import Iterable

from ..activation.reading.versions import dotted
from ..table import Table
from ..table.platforms import newest_python
from ..table.versions import Pair
from .constraint import Constraint

_OLDEST_MINOR = 6  # No framework in the table has a wheel for an older one.


def listed_pythons(table: Table) -> set[Pair]:
    """The Pythons that the table knows. It has no list of them, so NumPy's wheels stand in for one."""
    return {python for release in table.releases_of("numpy") for python in release.pythons["linux-64"]}


def newest_listed_python(table: Table) -> Pair:
    """The newest Python that is out, and that the table knows. Wheels for a series appear before it is out."""
    return min(newest_python(), max(listed_pythons(table), default=newest_python()))


def by_preference(pythons: Iterable[Pair], newest: Pair | None = None) -> list[Pair]:
    """The Pythons, beginning with the newest that has been out for a year, because many packages lack later wheels.

    The older ones follow, and the later ones come last. `newest` is the last series that is out, if not today's.
    """
    newest = newest or newest_python()
    ordered = sorted(pythons)
    seasoned = [python for python in ordered if python < newest]
    return [*reversed(seasoned), *(python for python in ordered if python >= newest)]


def pythons_within(allowed: Constraint) -> list[Pair]:
    """The series of Python that a constraint allows, in the order of `by_preference`."""
    next_minor = newest_python()[1] + 1
    series = [(2, 7), *((3, minor) for minor in range(next_minor + 1))]
    within = by_preference(python for python in series if allowed.touches(dotted(python)))
    return [python for python in within if (3, _OLDEST_MINOR) <= python <= newest_python()] or within
