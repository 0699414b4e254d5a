"""TOML as tables whose strings know where they stand.

No parser of TOML reports positions. So the text is scanned first, which also applies the limits early, and each string
is given its number as a prefix before the parser sees it.
"""

from __future__ import annotations

import bisect
import re
import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Union

from ..errors import InputError
from ..rules.requirement import Location
from ..text.documents import LINE_END, Document
from .limits import MAX_DEPTH, MAX_LINES
from .mistakes import first_mistake

# The keys, and the positions in arrays, that lead from the top of a file to a value.
KeyPath = tuple[Union[str, int], ...]

# tomlkit's time grows with the square of the number of keys such as a.b and a.c in one table.
MAX_DOTTED_KEYS = 2_000

_TOKEN = re.compile(
    r"""
    (?P<string> \"{3} (?:[^"\\]|\\.|"(?!""))* (?:"{3,5})?
              | '{3} (?:[^']|'(?!''))* (?:'{3,5})?
              | " (?:[^"\\\r\n]|\\.)* "?
              | ' [^'\r\n]* '? )
    | (?P<comment> \#[^\r\n]* )
    | (?P<sign> [][{}=,.] )
    | (?P<word> [^][{}=,.\s"'\#]+ )
    """,
    re.VERBOSE | re.DOTALL,
)
_OPENING_QUOTES = re.compile(r"(?:\"{3}|'{3})(?:\r?\n)?|[\"']")
_LONE_CARRIAGE_RETURN = re.compile(r"\r(?!\n)")
_POSITION_IN_ERROR = re.compile(r" \(?at (?:line (?P<line>\d+),? col\w* \d+|end of document)\)?")
_KINDS = {dict: "a table", list: "a list", bool: "true or false"}


class Text(NamedTuple):
    """A string of the file. Its place takes in its quotes."""

    value: str
    place: Location
    path: KeyPath


class Scan(NamedTuple):
    """The offsets of a file's parts."""

    strings: list[tuple[int, int]]  # the start and end of each string that is a value, and not a key
    headers: list[int]  # the first bracket of each table's header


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
    text = _LONE_CARRIAGE_RETURN.sub("\n", document.text)
    try:
        values = _parser(is_lock_file=is_lock_file)(_with_numbered_strings(text, found.strings))
    except ValueError as error:
        raise InputError(_describe(document, str(error))) from None
    line_ends = [line_end.end() for line_end in LINE_END.finditer(text)]

    def located(value: Any, path: KeyPath) -> Any:
        if len(path) > MAX_DEPTH:
            raise _too_deep(document.path)
        if isinstance(value, dict):
            return {key: located(item, (*path, key)) for key, item in value.items()}
        if isinstance(value, list):
            return [located(item, (*path, position)) for position, item in enumerate(value)]
        if not isinstance(value, str):
            return value
        number, _, own_value = value.partition(":")
        start, end = found.strings[int(number)]
        line = bisect.bisect_right(line_ends, start) + 1
        return Text(own_value, Location(document.path, line=line, start=start, end=end), path)

    return Table(document.path, (), located(values, ()))


def _parser(*, is_lock_file: bool) -> Callable[[str], dict[str, Any]]:
    """tomlkit, which also knows TOML 1.1, or for a lock file Python's own parser, which is much faster."""
    if is_lock_file and sys.version_info >= (3, 11):
        import tomllib

        return tomllib.loads
    return plain_values


def plain_values(text: str) -> dict[str, Any]:
    """The values in a TOML text, as Python's own types. Raises ValueError if the text is malformed."""
    import tomlkit
    from tomlkit.exceptions import TOMLKitError

    try:
        return tomlkit.parse(text).unwrap()
    except TOMLKitError as error:
        raise ValueError(str(error)) from None


def _with_numbered_strings(text: str, strings: list[tuple[int, int]]) -> str:
    pieces = []
    done = 0
    for number, (start, _) in enumerate(strings):
        quotes = _OPENING_QUOTES.match(text, start)
        assert quotes is not None
        pieces += [text[done : quotes.end()], f"{number}:"]
        done = quotes.end()
    return "".join([*pieces, text[done:]])


def _describe(document: Document, message: str) -> str:
    """The message for a parser's error. A pasting mistake on its line, or before it, is named in its place."""
    position = _POSITION_IN_ERROR.search(message)
    cause = _POSITION_IN_ERROR.sub("", message).rstrip(".")
    if not position or not position["line"]:
        return f"{document.path}: malformed TOML: {cause}"
    line = int(position["line"])
    line, cause = first_mistake(document.text, line) or (line, cause)
    return f"{document.path}:{line}: malformed TOML: {cause}"


def _too_deep(where: str) -> InputError:
    return InputError(f"{where}: nested more than {MAX_DEPTH} deep, which no project's file is")


def scan(document: Document, most_values: int = sys.maxsize) -> Scan:
    """Finds the strings and the headers. Raises InputError as soon as the file is too deep, or has too many values."""
    found = Scan(strings=[], headers=[])
    brackets: list[str] = []  # These are the open ones. A header's count as "header".
    previous = ""
    values = dots = dotted_keys = 0
    for token in _TOKEN.finditer(document.text):
        if token.lastgroup == "comment":
            continue
        sign = token["sign"] or ""
        innermost = brackets[-1] if brackets else ""
        is_value = previous == "=" or innermost == "["
        if token.lastgroup == "string" and is_value:
            found.strings.append(token.span())
        elif sign == "[" and not is_value:
            if not brackets:
                found.headers.append(token.start())
                dotted_keys = 0
            brackets.append("header")
        elif sign in ("[", "{"):
            brackets.append(sign)
        elif sign in ("]", "}") and brackets:
            brackets.pop()
        if sign == "=" and dots:
            dotted_keys += 1
        if sign == "=" or (sign == "," and innermost == "[") or (sign == "]" and innermost == "header"):
            values += 1
        if sign:
            dots = dots + 1 if sign == "." else 0
        previous = sign
        if len(brackets) + dots > MAX_DEPTH:
            raise _too_deep(_where(document, token.start()))
        if values > most_values or dotted_keys > MAX_DOTTED_KEYS:
            excess = (
                f"{most_values:,} values" if values > most_values else f"{MAX_DOTTED_KEYS:,} dotted keys in a table"
            )
            raise InputError(f"{_where(document, token.start())}: over {excess}, which no project's file has")
    return found


def _where(document: Document, offset: int) -> str:
    return f"{document.path}:{len(LINE_END.findall(document.text, 0, offset)) + 1}"
