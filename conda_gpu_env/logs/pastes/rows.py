"""Finds the rows of package lists in a log: those of `pip list`, `pip freeze`, `conda list` and conda's exports."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from urllib.parse import unquote

from ...activation.packages.environment import canonical
from ...rules.package_list import ListedPackage
from ..packages import package_named
from ..window import Window

_ROW = re.compile(
    rb"""
    \n [ \t>|*`+-]{0,12} (?:\xe2\x94\x82[ ])?                      # an indent, a quoted reply, a list's dash or a box
    (?: (?P<header> (?:Package|(?:\#[ ])?Name) [ \t|]+ Version\b ) [^\n]{0,120}
      | (?P<name> [A-Za-z_][\w.-]{0,80} )
        (?: (?: ===? | (?P<export> = ) | [ \t|]+ )
            (?P<version> \d+(?:\.\d|\d{3})[\w.+!]{0,60} )
            (?: [= \t|]+ (?P<build> (?=[\w.+]*\d)[\w.+]{1,80} ) (?: [ \t|]+ (?P<channel> [\w./:-]{1,200} ) )?
              | [ \t]+ (?:/|[A-Za-z]:\\) [^\n]{0,300}              # the folder of an editable install
            )?
          | [ ]@[ ] (?P<address> \S{1,600} )
        )
        [ \t|`]* (?:\xe2\x94\x82)?
    ) (?=\n|\Z)
    """,
    re.VERBOSE,
)
# Every list has a row that starts like this. The search for one is far quicker than that for whole rows.
_START_OF_A_ROW = re.compile(rb"\n[ \t>|*`+\xe2\x94\x82-]*[A-Za-z_][\w.-]*[ \t|=]+\d+\.\d")
_WHEEL = re.compile(r"/[\w.]+-(?P<version>\d[\w.+]*)-[\w.-]+\.whl")
_LONGEST_GAP = 300  # bytes between two rows of one list, such as a rule under its header or a row that can't be read
_MOST_ROWS = 20_000
_MOST_LISTS = 8
_ROWS_OF_A_WHOLE_LIST = 15  # Fewer rows with no header were probably picked out with grep.


@dataclass
class Rows:
    """The rows of one list, by installer and name."""

    has_header: bool = False
    shows_conda: bool = False  # pip lists packages that conda built, whose builds are not those on PyPI
    packages: dict[tuple[str, str], ListedPackage] = field(default_factory=dict)

    @property
    def is_whole(self) -> bool:
        """Whether it seems to list every package of an environment."""
        return self.has_header or len(self.packages) >= _ROWS_OF_A_WHOLE_LIST

    @property
    def is_by_conda(self) -> bool:
        """Whether conda printed it."""
        return any(installer == "conda" for installer, _ in self.packages)

    def is_of_packages(self) -> bool:
        """Whether it lists packages, and is not some other table of names and numbers."""
        if self.has_header:
            return bool(self.packages)
        return any(package_named(name).role not in ("other", "gpu") for _, name in self.packages)


class RowFinder:
    """Reads a log's windows, in their order, and gathers the last few lists."""

    def __init__(self) -> None:
        self._lists: deque[Rows] = deque(maxlen=_MOST_LISTS)
        self._current = Rows()
        self._end_of_last_row = 0  # counted from the start of the next window's own part, so it may be negative

    def read(self, window: Window) -> None:
        """Read the next window."""
        end = self._end_of_last_row + window.start
        rows = _ROW.finditer(window.text, window.start) if _START_OF_A_ROW.search(window.text) else iter(())
        for row in rows:
            if row.start() >= window.limit:
                break
            if row["header"] or row.start() - end > _LONGEST_GAP:
                self._finish_list()
                self._current.has_header = bool(row["header"])
            if row["name"] and len(self._current.packages) < _MOST_ROWS:
                self._add(row)
            end = row.end()
        self._end_of_last_row = end - window.limit

    def lists(self) -> Iterator[Rows]:
        """The lists that were found, in the log's order."""
        self._finish_list()
        return iter(self._lists)

    def _finish_list(self) -> None:
        if self._current.is_of_packages():
            self._lists.append(self._current)
        self._current = Rows()

    def _add(self, row: re.Match[bytes]) -> None:
        cells = {key: value.decode(errors="ignore") for key, value in row.groupdict(b"").items()}
        if cells["address"].startswith("file://") and ".whl" not in cells["address"]:
            self._current.shows_conda = True
        if package := _package(cells):
            self._current.packages[package.installer, package.name] = package


def _package(cells: dict[str, str]) -> ListedPackage | None:
    """The package in a row's cells, or None if the row does not settle its release."""
    name = canonical(cells["name"])
    if cells["address"]:
        wheel = _WHEEL.search(unquote(cells["address"]))
        return ListedPackage("pip", name, wheel["version"]) if wheel else None
    build = cells["build"]
    if cells["export"] and not build:  # In an environment file, "python=3.11" allows many releases.
        return None
    # pip's own third column is a wheel's build number, and conda always gives a channel or a longer string.
    if not build or build == "pypi_0" or (build.isdigit() and not cells["channel"] and not cells["export"]):
        return ListedPackage("pip", name, cells["version"])
    return ListedPackage("conda", name, cells["version"], build=build, channel=cells["channel"])
