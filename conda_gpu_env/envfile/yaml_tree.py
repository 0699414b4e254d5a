"""YAML as a tree that knows where each value stands, built from ruamel.yaml's events so that limits act early."""

from __future__ import annotations

import re
import warnings
from dataclasses import dataclass, field
from typing import Any, Literal

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from ..errors import InputError
from ..text.documents import LINE_END, Document

MAX_DEPTH = 20
MAX_VALUES = 20_000  # with aliases expanded; the fullest export has about a thousand
# What a copy from a web page leaves behind. The parser stumbles only later, and blames something else.
_PASTED = {
    r"```": "a Markdown fence; remove it and the one that closes it",
    r"[^#]*\xa0": "a no-break space (U+00A0); type a plain space in its place",
}


@dataclass
class Node:
    kind: Literal["scalar", "list", "map"]
    line: int
    start: int
    end: int
    value: str = ""
    style: str = ""  # a scalar's quote, or "flow" for a collection in brackets
    items: list[Node] = field(default_factory=list)  # a map's are key, value, key, value
    size: int = 1

    def pairs(self) -> list[tuple[Node, Node]]:
        return list(zip(self.items[::2], self.items[1::2]))

    @property
    def empty(self) -> bool:
        return not self.items and self.value in ("", "~", "null")


def read_yaml(document: Document) -> Node | None:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return _build(document)
    except MarkedYAMLError as error:
        raise InputError(_describe(document, error)) from None
    except (YAMLError, AssertionError, ValueError) as error:
        line = len(LINE_END.findall(document.text, 0, getattr(error, "position", 0))) + 1
        raise InputError(f"{document.path}:{line}: malformed YAML: {str(error).splitlines()[0]}") from None


def _describe(document: Document, error: Any) -> str:
    mark = error.problem_mark or error.context_mark
    cause = "a tab, where YAML allows only spaces" if "'\\t'" in str(error.problem) else error.problem
    for number, line in enumerate(LINE_END.split(document.text, maxsplit=mark.line + 1)[: mark.line + 1], 1):
        for pattern, pasted in _PASTED.items():
            if re.match(pattern, line):
                return f"{document.path}:{number}: malformed YAML: {pasted}"
    begun = error.context_mark and error.context_mark.line != mark.line
    context = f" ({error.context}, begun on line {error.context_mark.line + 1})" if begun else ""
    return f"{document.path}:{mark.line + 1}: malformed YAML: {cause}{context}"


def _build(document: Document) -> Node | None:
    root = Node("list", 0, 0, 0)
    unfinished: list[tuple[Node, str | None]] = [(root, None)]
    anchors: dict[str | None, Node] = {}
    total = 0
    for event in YAML(typ="safe", pure=True).parse(document.text):
        line, start, end = event.start_mark.line + 1, event.start_mark.index, event.end_mark.index
        where = f"{document.path}:{line}"
        if isinstance(event, events.CollectionStartEvent):
            if len(unfinished) > MAX_DEPTH:
                raise InputError(f"{where}: nested more than {MAX_DEPTH} deep, which no environment file is")
            node = Node("list" if isinstance(event, events.SequenceStartEvent) else "map", line, start, end)
            node.style = "flow" if event.flow_style else ""
            unfinished.append((node, event.anchor))
            continue
        if isinstance(event, events.CollectionEndEvent):
            node, anchor = unfinished.pop()
            node.end, anchors[anchor] = end, node
        elif isinstance(event, events.ScalarEvent):
            node = anchors[event.anchor] = Node("scalar", line, start, end, event.value, event.style or "")
        elif isinstance(event, events.AliasEvent):
            if event.anchor not in anchors:
                raise InputError(f"{where}: malformed YAML: *{event.anchor} names no finished anchor")
            node = anchors[event.anchor]
            total += node.size - 1
        else:
            continue
        total += 1
        if total > MAX_VALUES:
            raise InputError(
                f"{where}: over {MAX_VALUES:,} values with aliases expanded, which no environment file has"
            )
        unfinished[-1][0].items.append(node)
        unfinished[-1][0].size += node.size
    documents = [node for node in root.items if not node.empty]
    if len(documents) > 1:
        raise InputError(f"{document.path}:{documents[1].line}: a second YAML document; an environment file holds one")
    return documents[0] if documents else None
