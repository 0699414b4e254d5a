"""The compatibility table as it stood at fixed releases, for tests that spell out which release is the newest.

Only what came later is left out, so a correction to an older row still reaches those tests.
A test asks `DATED_TABLE`. If it calls a command in its own process, it also uses the fixture `dated_table`.
"""

import csv
import functools
from pathlib import Path

from conda_gpu_env.activation.reading.versions import numbers
from conda_gpu_env.table import Table, files
from tests.support.pins import TABLE


def _read_newest_releases():
    lines = Path(__file__).with_name("newest-releases.txt").read_text().splitlines()
    return dict(line.split() for line in lines if not line.startswith("#"))


NEWEST_RELEASES = _read_newest_releases()


def _came_later(row):
    """Whether the row is a release, or a build, that is newer than the cut-off for its package."""
    if "listed_as" in row:
        package, version = row["listed_as"], row["first"]
    elif "package" in row and "version" in row:
        package, version = row["package"], row["version"]
    else:
        return False
    return package not in NEWEST_RELEASES or numbers(version) > numbers(NEWEST_RELEASES[package])


def dated(table):
    """The table without its later releases and builds."""

    @functools.cache
    def rows_of(name):
        return [(place, row) for place, row in table.rows_of(name) if not _came_later(row)]

    return Table(rows_of)


DATED_TABLE = dated(TABLE)


def write_table(table, folder):
    """Write each of the table's files into the folder."""
    for name in files.KEYS:
        rows = [row for _, row in table.rows_of(name)]
        with open(folder / f"{name}.csv", "w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, rows[0])
            writer.writeheader()
            writer.writerows(rows)
