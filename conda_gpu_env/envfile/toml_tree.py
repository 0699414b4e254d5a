"""TOML as tables whose strings know where they stand."""

from __future__ import annotations

import bisect
import re
import sys
from collections.abc import Iterator
from typing import Any, NamedTuple, Union

from ..errors import InputError
from ..rules.requirement import Location
from ..text.documents import LINE_END, Document
from .limits import MAX_DEPTH, MAX_LINES
from .mistakes import first_mistake
from .toml_scan import Scan, scan, too_deep

# The keys, and the positions in arrays, that lead from the top of a file to a value.
KeyPath = tuple[Union[str, int], ...]

_POSITION_IN_ERROR = re.compile(r" \(?at (?:line (?P<line>\d+),? col\w* \d+|end of document)\)?")
_KINDS = {dict: "a table", list: "a list", bool: "true or false"}


class Text(NamedTuple):
    """A string of the file. Its place takes in its quotes."""

    value: str
    place: Location
    path: KeyPath


def dotted_path(path: KeyPath) -> str:
    """The path as TOML spells it, without the positions in arrays."""
    keys = [key for key in path if isinstance(key, str)]
    return ".".join(key if re.fullmatch(r"[\w-]+", key) else f'"{key}"' for key in keys)


class Table:
    """A table. Each method raises InputError for a value of another type, and takes a missing one for empty."""

    def __init__(self, file: str, path: KeyPath, values: dict[str, Any]) -> None:
        self.file = file
        self.path = path
        self._values = values

    def __contains__(self, key: str) -> bool:
        return key in self._values

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def is_table(self, key: str) -> bool:
        """Whether the key holds a table."""
        return isinstance(self._values.get(key), dict)

    def is_text(self, key: str) -> bool:
        """Whether the key holds a string."""
        return isinstance(self._values.get(key), Text)

    def table(self, *keys: str) -> Table:
        """The table to which these keys lead."""
        table = self
        for key in keys:
            table = Table(self.file, (*table.path, key), table._get(key, dict) or {})
        return table

    def text(self, key: str) -> Text | None:
        """The string under the key."""
        found: Text | None = self._get(key, Text)
        return found

    def string(self, key: str) -> str:
        """The value of the string under the key, without the spaces around it."""
        found = self.text(key)
        return found.value.strip() if found else ""

    def scalar(self, key: str) -> str:
        """A string, a number or a date, as text."""
        return self.string(key) if self.is_text(key) else str(self._values.get(key, ""))

    def flag(self, key: str) -> bool:
        """Whether the key is set to true."""
        return bool(self._get(key, bool))

    def entries(self, key: str) -> list[Text | Table]:
        """The strings and tables in the list under the key. A lone string or table counts as a list of one."""
        value = self._values.get(key, [])
        if isinstance(value, Text):
            return [value]
        if isinstance(value, dict):
            return [self.table(key)]
        entries: list[Text | Table] = []
        for position, item in enumerate(self._get(key, list) or ()):
            if isinstance(item, dict):
                entries.append(Table(self.file, (*self.path, key, position), item))
            elif isinstance(item, Text):
                entries.append(item)
            else:
                raise self.error(key, "must hold only text in quotes, or tables")
        return entries

    def texts(self, key: str) -> list[Text]:
        """The strings in the list under the key."""
        entries = self.entries(key)
        if any(isinstance(entry, Table) for entry in entries):
            raise self.error(key, "must be a list of text in quotes")
        return [entry for entry in entries if isinstance(entry, Text)]

    def strings(self, key: str) -> list[str]:
        """The values of `texts`."""
        return [text.value.strip() for text in self.texts(key)]

    def tables(self, key: str) -> list[Table]:
        """The tables in the list under the key."""
        entries = self.entries(key)
        if any(isinstance(entry, Text) for entry in entries):
            raise self.error(key, "must be a list of tables")
        return [entry for entry in entries if isinstance(entry, Table)]

    def lists_of_tables(self, key: str) -> list[list[Table]]:
        """The tables in each of the lists that the list under the key holds."""
        return [Table(self.file, self.path, {key: inner}).tables(key) for inner in self._get(key, list) or ()]

    @property
    def place(self) -> Location:
        """The place of the table's first string, or the top of the file if it has none."""
        return _first_place(self._values) or Location(self.file, line=1, start=0, end=0)

    def error(self, key: str, problem: str) -> InputError:
        """The error for the value under the key. The problem is a clause that can follow the key's name."""
        place = _first_place(self._values.get(key))
        where = f"{self.file}:{place.line}" if place else self.file
        return InputError(f"{where}: {dotted_path((*self.path, key))} {problem}")

    def _get(self, key: str, kind: type) -> Any:
        value = self._values.get(key)
        if value is not None and not isinstance(value, kind):
            raise self.error(key, f"must be {_KINDS.get(kind, 'text in quotes')}")
        return value


def _first_place(value: object) -> Location | None:
    if isinstance(value, Text):
        return value.place
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return next(filter(None, map(_first_place, value)), None)
    return None


def read_toml(document: Document, *, is_lock_file: bool = False) -> Table:
    """The top table of a file. Raises InputError if the file is malformed, or past a limit."""
    found = scan(document, most_values=sys.maxsize if is_lock_file else MAX_LINES)
    line_ends = [line_end.end() for line_end in LINE_END.finditer(document.text)]
    try:
        values = plain_values(found.text, may_be_slow=not is_lock_file)
    except ValueError as error:
        raise InputError(_describe(document, found, line_ends, str(error))) from None

    def located(value: Any, path: KeyPath) -> Any:
        if len(path) > MAX_DEPTH:
            raise too_deep(document.path)
        if isinstance(value, dict):
            return {key: located(item, (*path, key)) for key, item in value.items()}
        if isinstance(value, list):
            return [located(item, (*path, position)) for position, item in enumerate(value)]
        if not isinstance(value, str):
            return value
        number, _, own_value = value.partition(":")
        start, end = found.strings[int(number)]
        place = Location(document.path, line=bisect.bisect_right(line_ends, start) + 1, start=start, end=end)
        # The string may be taken for a path, and the system refuses one with this character.
        return Text(own_value.replace("\0", "\N{REPLACEMENT CHARACTER}"), place, path)

    return Table(document.path, (), located(values, ()))


def plain_values(text: str, *, may_be_slow: bool = True) -> dict[str, Any]:
    """The values in a TOML text, as Python's own types. Raises ValueError if the text is malformed.

    Python's own parser is ten times as fast as tomlkit, but Python 3.9 has none, and it does not know TOML 1.1.
    """
    if sys.version_info >= (3, 11):
        import tomllib

        try:
            return tomllib.loads(text)
        except ValueError:
            if not may_be_slow:
                raise
    import tomlkit
    from tomlkit.exceptions import TOMLKitError

    try:
        return tomlkit.parse(text).unwrap()
    except TOMLKitError as error:
        raise ValueError(str(error)) from None


def _describe(document: Document, found: Scan, line_ends: list[int], message: str) -> str:
    """The message for a parser's error. A pasting mistake on its line, or before it, is named in its place."""
    position = _POSITION_IN_ERROR.search(message)
    cause = _POSITION_IN_ERROR.sub("", message).rstrip(".")
    if not position or not position["line"]:
        return f"{document.path}: malformed TOML: {cause}"
    offset = found.line_starts[min(int(position["line"]), len(found.line_starts)) - 1]
    line = bisect.bisect_right(line_ends, offset) + 1
    line, cause = first_mistake(document.text, line) or (line, cause)
    return f"{document.path}:{line}: malformed TOML: {cause}"
