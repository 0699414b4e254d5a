"""YAML as a tree that knows where each value stands, built from ruamel.yaml's events so that limits act early."""

from __future__ import annotations

import warnings
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from ..errors import InputError
from ..text.documents import LINE_END, Document
from .limits import MAX_DEPTH
from .mistakes import first_mistake

MAX_VALUES = 20_000  # with aliases expanded; the fullest export has about a thousand


@dataclass
class Node:
    """One value of a YAML document, with its position in the text."""

    kind: Literal["scalar", "list", "map"]
    line: int
    start: int  # offsets in the text
    end: int
    value: str = ""  # a scalar's
    style: str = ""  # a scalar's quote, or "flow" for a collection in brackets
    items: list[Node] = field(default_factory=list)  # a map's are key, value, key, value
    size: int = 1  # the number of values in it, with itself, and with aliases expanded

    def pairs(self) -> list[tuple[Node, Node]]:
        """A map's keys, each with its value."""
        return list(zip(self.items[::2], self.items[1::2]))

    def get(self, key: str) -> Node:
        """A map's value for the key, or an empty scalar if it has none."""
        found = (value for own_key, value in self.pairs() if own_key.value == key and self.kind == "map")
        return next(found, Node("scalar", line=self.line, start=self.start, end=self.start))

    @property
    def empty(self) -> bool:
        """Whether it is null, or a collection with nothing in it."""
        return not self.items and self.value in ("", "~", "null")


def read_yaml(document: Document, most_values: int = MAX_VALUES) -> Node | None:
    """The tree of a file's one YAML document, or None if the file is empty. Raises InputError if it is malformed."""
    builder = _TreeBuilder(document.path, most_values)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            for event in YAML(typ="safe", pure=True).parse(document.text):
                builder.take(event)
    except MarkedYAMLError as error:
        raise InputError(_describe(document, error)) from None
    except (YAMLError, AssertionError, ValueError) as error:
        line = len(LINE_END.findall(document.text, 0, getattr(error, "position", 0))) + 1
        raise InputError(f"{document.path}:{line}: malformed YAML: {str(error).splitlines()[0]}") from None

    roots = [node for node in builder.stream.items if not node.empty]
    if len(roots) > 1:
        raise InputError(f"{document.path}:{roots[1].line}: a second YAML document; an environment file holds one")
    return roots[0] if roots else None


def _describe(document: Document, error: Any) -> str:
    """The message for a parser's error. A pasting mistake on its line, or before it, is named in its place."""
    line = (error.problem_mark or error.context_mark).line + 1
    if found := first_mistake(document.text, line):
        number, mistake = found
        return f"{document.path}:{number}: malformed YAML: {mistake}"

    cause = "a tab, where YAML allows only spaces" if "'\\t'" in str(error.problem) else error.problem
    message = f"{document.path}:{line}: malformed YAML: {cause}"
    if error.context_mark and error.context_mark.line + 1 != line:
        message += f" ({error.context}, begun on line {error.context_mark.line + 1})"
    return message


class _OpenCollection(NamedTuple):
    """A list or a map whose end the parser has not reached."""

    node: Node
    anchor: str | None


class _TreeBuilder:
    """Makes nodes of the parser's events, and refuses a tree that is too deep or too large as soon as it is."""

    def __init__(self, path: str, most_values: int) -> None:
        self.stream = Node("list", line=0, start=0, end=0)  # its items are the file's documents
        self._path = path
        self._open = [_OpenCollection(self.stream, anchor=None)]
        self._anchored: dict[str, Node] = {}
        self._value_count = 0
        self._most_values = most_values

    def take(self, event: Any) -> None:
        """Adds what one event says to the tree."""
        line = event.start_mark.line + 1
        if isinstance(event, events.CollectionStartEvent):
            if len(self._open) > MAX_DEPTH:
                raise self._error(line, f"nested more than {MAX_DEPTH} deep, which no environment file is")
            node = _node_at(event, "list" if isinstance(event, events.SequenceStartEvent) else "map")
            node.style = "flow" if event.flow_style else ""
            self._open.append(_OpenCollection(node, event.anchor))
        elif isinstance(event, events.CollectionEndEvent):
            node, anchor = self._open.pop()
            node.end = event.end_mark.index
            self._add(node, line, anchor=anchor)
        elif isinstance(event, events.ScalarEvent):
            node = _node_at(event, "scalar")
            node.value = event.value
            node.style = event.style or ""
            self._add(node, line, anchor=event.anchor)
        elif isinstance(event, events.AliasEvent):
            if event.anchor not in self._anchored:
                raise self._error(line, f"malformed YAML: *{event.anchor} names no finished anchor")
            node = self._anchored[event.anchor]
            self._add(node, line, new_values=node.size)

    def _add(self, node: Node, line: int, *, anchor: str | None = None, new_values: int = 1) -> None:
        """Puts a finished node into the innermost open collection."""
        self._value_count += new_values
        if self._value_count > self._most_values:
            excess = f"over {self._most_values:,} values with aliases expanded"
            raise self._error(line, f"{excess}, which no environment file has")
        if anchor is not None:
            self._anchored[anchor] = node
        parent = self._open[-1].node
        parent.items.append(node)
        parent.size += node.size

    def _error(self, line: int, problem: str) -> InputError:
        return InputError(f"{self._path}:{line}: {problem}")


def _node_at(event: Any, kind: Literal["scalar", "list", "map"]) -> Node:
    """An empty node at the event's position."""
    return Node(kind, line=event.start_mark.line + 1, start=event.start_mark.index, end=event.end_mark.index)
