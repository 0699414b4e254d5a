"""Changes to a TOML file that leave all the rest as it was.

tomlkit keeps comments and spacing, but it moves the tables of an array together, and writes new lines with a line feed.
So it is given only the one section that changes: a header, and the lines down to the next.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Union

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import InlineTable

from ..errors import GpuEnvError
from ..text.documents import LINE_END, Document
from .toml_scan import scan
from .toml_tree import KeyPath, Table, Text, dotted_path, plain_values

Value = Union[str, bool, Sequence[str], Mapping[str, "Value"]]

_BARE_LINE_FEED = re.compile(r"(?<!\r)\n")
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\n|\r)|[^\r\n]+")
_CLOSES_STRING = re.compile(r"\"{3}|'{3}")
_KEY_BEFORE_VALUE = re.compile(r"""(?P<indent>[ \t]*)(?:(?:[\w-]+|"[^"]*"|'[^']*')[ \t]*=[ \t]*)?""")
_REST_OF_LINE = re.compile(r"[ \t]*,?[ \t]*(?:#.*)?")


class _Section(NamedTuple):
    """A header with its keys. A comment just above the next header is not a part of it."""

    header: KeyPath
    start: int
    end: int
    values: dict[str, Any]


class TomlEditor:
    """Collects changes to a file, which are named by the paths and places that `read_toml` gave for its text."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._text = document.text
        self._splices: dict[int, tuple[int, str]] = {}  # The key is the start, and the value has the end.
        self._changes: list[Callable[[], None]] = []
        self._deletions: list[KeyPath] = []
        self._commented: list[KeyPath] = []

    def replace(self, old: Text, new: Value) -> None:
        """Puts a value in the place of a string. A string keeps its kind of quotes if it can."""
        is_literal = self._text[old.place.start] == "'" and isinstance(new, str) and "'" not in new
        spelling = f"'{new}'" if is_literal else _spelt(new)
        self._splices[old.place.start] = (old.place.end, spelling)

    def comment_out(self, old: Text) -> None:
        """Turns a string's line into a comment, or deletes the string, with its key, if it shares that line."""
        line_start = max(self._text.rfind("\n", 0, old.place.start), self._text.rfind("\r", 0, old.place.start)) + 1
        line_end = LINE_END.search(self._text, old.place.end)
        before = _KEY_BEFORE_VALUE.fullmatch(self._text, line_start, old.place.start)
        after = _REST_OF_LINE.fullmatch(self._text, old.place.end, line_end.start() if line_end else len(self._text))
        is_one_line = not LINE_END.search(self._text, old.place.start, old.place.end)
        if before and after and is_one_line:
            self._splices[before.end("indent")] = (before.end("indent"), "# ")
            self._commented.append(old.path)
        else:
            self.delete(old.path)

    def delete(self, path: KeyPath) -> None:
        """Deletes a key, or an item of an array."""
        self._deletions.append(path)

    def set(self, path: KeyPath, value: Value) -> None:
        """Sets a key, and makes the tables on the way to it."""
        self._changes.append(lambda: self._set(path, value))

    def update(self, table: Table, fields: Mapping[str, Value]) -> None:
        """Sets these keys of a table, and deletes those whose new value is empty."""
        for key, value in fields.items():
            old = table.text(key) if table.is_text(key) else None
            if value and old:
                self.replace(old, value)
            elif value:
                self.set((*table.path, key), value)
            elif key in table:
                self.delete((*table.path, key))

    def append(self, path: KeyPath, value: Value) -> None:
        """Adds an item to an array, and makes the array if it is missing. A table gets a header of its own."""
        self._changes.append(lambda: self._append(path, value))

    def result(self) -> str:
        """The text with all the changes. Raises GpuEnvError if one can't be made. Call this once."""
        try:
            self._apply_splices_and_deletions()
            for change in self._changes:
                change()
            plain_values(LINE_END.sub("\n", self._text))
        except (ValueError, LookupError, TypeError, AttributeError, TOMLKitError) as error:
            raise self._refusal() from error
        return self._text

    def _apply_splices_and_deletions(self) -> None:
        """Makes the changes that rest on positions, from the end backwards, which keeps the earlier ones right."""
        for start, (end, new) in sorted(self._splices.items(), reverse=True):
            self._text = self._text[:start] + new + self._text[end:]
        for path in sorted(self._deletions, key=_position_in_array, reverse=True):
            self._delete(_shifted(path, self._commented))

    def _refusal(self) -> GpuEnvError:
        return GpuEnvError(f"{self._document.path} is laid out in a way that can't be edited safely; it was left alone")

    def _set(self, path: KeyPath, value: Value) -> None:
        section = self._section_with(path)
        if section is None:
            self._add_section(path[:-1], f"[{dotted_path(path[:-1])}]", {str(path[-1]): value})
            return

        def change(top: Any) -> None:
            table, missing = _deepest(top, path[:-1])
            keys = (*missing, path[-1])
            nested = value
            for key in reversed(keys[1:]):
                nested = {str(key): nested}
            table[keys[0]] = _item(nested)
            if isinstance(table, InlineTable):
                _respace(top, path[: len(path) - len(keys)], table)

        self._rewrite(section, change)

    def _append(self, path: KeyPath, value: Value) -> None:
        section = self._section_with(path)
        if section and not _deepest(section.values, path)[1]:
            self._rewrite(section, lambda top: _deepest(top, path)[0].append(_item(value)))
        elif isinstance(value, Mapping):
            self._add_section(path, f"[[{dotted_path(path)}]]", value)
        else:
            self._set(path, [str(value)])

    def _delete(self, path: KeyPath) -> None:
        own_sections = [section for section in self._sections() if section.header[: len(path)] == path]
        for section in reversed(own_sections):
            self._text = self._text[: section.start] + self._text[section.end :].lstrip("\r\n")
        if not own_sections:
            holder = self._section_with(path)
            if holder is None:
                raise self._refusal()

            def change(top: Any) -> None:
                table, _ = _deepest(top, path[:-1])
                del table[path[-1]]
                if isinstance(table, InlineTable):
                    _respace(top, path[:-1], table)

            self._rewrite(holder, change)

    def _sections(self) -> Iterator[_Section]:
        """Yields the lines before the first header, and then each header's."""
        starts = [0, *scan(self._document._replace(text=self._text)).headers]
        for number, (start, end) in enumerate(zip(starts, [*starts[1:], len(self._text)])):
            body = _without_next_heading(self._text[start:end], is_last=end == len(self._text))
            lines = LINE_END.sub("\n", body)
            header = _only_path(plain_values(lines.partition("\n")[0])) if number else ()
            yield _Section(header, start=start, end=start + len(body), values=plain_values(lines))

    def _section_with(self, path: KeyPath) -> _Section | None:
        """The section whose lines hold the path's last key, or would hold it. None means that it needs a new header."""
        candidates = []
        for section in self._sections():
            depth = len(section.header)
            if depth < len(path) and path[:depth] == section.header:
                holds_next_key = not _deepest(section.values, path[: depth + 1])[1]
                if depth == len(path) - 1 or holds_next_key:
                    candidates.append(section)
        return max(candidates, key=lambda section: len(section.header), default=None)

    def _rewrite(self, section: _Section, change: Callable[[Any], None]) -> None:
        """Has tomlkit make a change in one section."""
        body = self._text[section.start : section.end]
        newline = self._document.newline
        has_one_line_end = set(LINE_END.findall(body)) <= {newline}
        top = tomlkit.parse((LINE_END.sub("\n", body) if has_one_line_end else body) + "\n")
        change(top)
        new_body = top.as_string().rstrip("\n")
        if has_one_line_end:
            new_body = _BARE_LINE_FEED.sub(newline, new_body)
        self._text = self._text[: section.start] + new_body + self._text[section.end :]

    def _add_section(self, path: KeyPath, header: str, values: Mapping[str, Value]) -> None:
        """Adds a section below the last of those whose headers have the most in common with its own."""
        sections = list(self._sections())
        offset = max(reversed(sections), key=lambda section: _shared_length(section.header, path)).end
        lines = [header, *(f"{dotted_path((key,))} = {_spelt(value)}" for key, value in values.items())]
        newline = self._document.newline
        self._text = self._text[:offset] + newline * 2 + newline.join(lines) + self._text[offset:]


def _spelt(value: Value) -> str:
    """A value as TOML, on one line, and with the spaces inside its braces that uv and pixi write."""
    if isinstance(value, Mapping):
        pairs = ", ".join(f"{dotted_path((key,))} = {_spelt(item)}" for key, item in value.items())
        return f"{{ {pairs} }}"
    return tomlkit.item(value if isinstance(value, (str, bool)) else list(value)).as_string()


def _item(value: Value) -> Any:
    return tomlkit.value(_spelt(value))


def _respace(top: Any, path: KeyPath, table: InlineTable) -> None:
    """Writes a table in braces anew, because tomlkit puts a new key after the space before the closing brace."""
    if "\n" not in table.as_string():
        pairs = ", ".join(f"{dotted_path((key,))} = {tomlkit.item(table[key]).as_string()}" for key in table)
        padding = " " if table.as_string().startswith("{ ") else ""
        _deepest(top, path[:-1])[0][path[-1]] = tomlkit.value(f"{{{padding}{pairs}{padding}}}")


def _deepest(top: Any, path: KeyPath) -> tuple[Any, KeyPath]:
    """The last value that exists on the path, and the keys that are left."""
    value = top
    for depth, key in enumerate(path):
        if isinstance(key, str) and key not in value:
            return value, path[depth:]
        value = value[key]
    return value, ()


def _only_path(values: Any) -> KeyPath:
    """The path in the values of a header alone. For an array's table, it ends with a position that no item has."""
    if isinstance(values, list):
        return (-1,)
    return next(((key, *_only_path(inner)) for key, inner in values.items()), ())


def _shared_length(first: KeyPath, second: KeyPath) -> int:
    """How many keys two paths share at their start."""
    count = 0
    while count < min(len(first), len(second)) and first[count] == second[count]:
        count += 1
    return count


def _without_next_heading(text: str, *, is_last: bool) -> str:
    """A section's text without the empty lines at its end, and without the comments that introduce the next header."""
    lines = _LINE.findall(text)
    while lines and not is_last and lines[-1].lstrip().startswith("#") and not _CLOSES_STRING.search(lines[-1]):
        lines.pop()
    while lines and not lines[-1].strip():
        lines.pop()
    return "".join(lines).rstrip("\r\n")


def _position_in_array(path: KeyPath) -> int:
    return path[-1] if isinstance(path[-1], int) else -1


def _shifted(path: KeyPath, gone: Sequence[KeyPath]) -> KeyPath:
    """The path of an array's item once these other values are gone."""
    position = _position_in_array(path)
    earlier = [other for other in gone if other[:-1] == path[:-1] and _position_in_array(other) < position]
    return (*path[:-1], position - len(earlier)) if earlier else path
