"""The tests that spell out the newest releases read a table that a refresh does not change."""

from conda_gpu_env.activation.reading.versions import dotted, numbers
from conda_gpu_env.pins.demands import read_demands
from conda_gpu_env.pins.specs import pins_for
from conda_gpu_env.table import Table, load_table
from conda_gpu_env.table.files import KEYS
from conda_gpu_env.table.versions import between
from tests.support.dated_table import DATED_TABLE, NEWEST_RELEASES, dated
from tests.support.pins import TABLE, machine


def successor(package):
    """A made-up release that follows the last one that the dated table has of the package."""
    major, minor, *_ = numbers(NEWEST_RELEASES[package])
    return dotted((major, minor + 1, 0))


def covers_newest_release(build):
    return between(numbers(NEWEST_RELEASES[build["listed_as"]]), numbers(build["first"]), numbers(build["last"]))


def refreshed_rows(name):
    """The dated rows, and a successor to each package's newest release and to the builds that cover it."""
    rows = list(DATED_TABLE.rows_of(name))
    for place, row in DATED_TABLE.rows_of(name):
        if name == "releases" and row["version"] == NEWEST_RELEASES[row["package"]]:
            rows.append((place, row | {"version": successor(row["package"])}))
        elif "listed_as" in row and covers_newest_release(row):
            version = successor(row["listed_as"])
            rows.append((place, row | {"first": version, "last": version}))
    return rows


def cells(table):
    return {name: [row for _, row in table.rows_of(name)] for name in KEYS}


def test_newer_releases_change_the_answer_and_leave_the_dated_table_as_it_was():
    refreshed = Table(refreshed_rows)
    demands = read_demands(["tensorflow"])
    assert pins_for(refreshed, demands, machine()).frameworks == {"tensorflow": "2.23.0"}
    assert pins_for(dated(refreshed), demands, machine()).frameworks == {"tensorflow": "2.22.0"}
    assert cells(dated(refreshed)) == cells(DATED_TABLE)


def test_commands_read_the_dated_table_and_other_tests_still_read_the_shipped_one(dated_table):
    assert cells(load_table()) == cells(DATED_TABLE)
    assert "dated-table" in load_table().rows_of("releases")[0][0]
    assert "data/table" in TABLE.rows_of("releases")[0][0]
