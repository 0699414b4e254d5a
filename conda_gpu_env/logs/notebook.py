"""Takes the code and the prose out of a Jupyter notebook, because they may quote an error that never happened.

The notebook is not parsed as JSON, because it may be huge, or cut short.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

_LONGEST_CELL = 1024 * 1024  # A longer source is not held back any further, so that memory stays bounded.
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"

_NOTEBOOK_KEY = re.compile(rb'"cells"\s*:\s*\[|"nbformat"\s*:')
_SOURCE_KEY = re.compile(rb'"source"\s*:\s*(?=["\[])')  # A cell's source is a string or a list of strings.
_SOURCE_TOKEN = re.compile(rb'\\.|["\[\]]', re.DOTALL)  # an escaped character, a quote or a square bracket
_BETWEEN_STRINGS = re.compile(rb'",\s{0,40}"')  # the ", " between two lines of an output


def without_notebook_sources(pieces: Iterator[bytes]) -> Iterator[bytes]:
    """The pieces without the cells' sources if they are a notebook, and otherwise unchanged."""
    head = next((piece for piece in pieces if piece), b"")
    if not _starts_notebook(head):
        yield head
        yield from pieces
        return
    outputs, unfinished = _split_sources(head)
    yield outputs
    for piece in pieces:
        outputs, unfinished = _split_sources(unfinished + piece)
        yield outputs
        if len(unfinished) > _LONGEST_CELL:
            unfinished = b""


def _starts_notebook(head: bytes) -> bool:
    is_json_object = head.lstrip(_BYTE_ORDER_MARK + b" \t\n").startswith(b"{")
    return is_json_object and bool(_NOTEBOOK_KEY.search(head))


def _split_sources(text: bytes) -> tuple[bytes, bytes]:
    """The text without its sources, and the start of a source that runs past its end, if there is one."""
    kept = []
    unfinished = b""
    position = 0
    while key := _SOURCE_KEY.search(text, position):
        kept.append(text[position : key.start()])
        end = _end_of_value(text, key.end())
        if end is None:
            unfinished = text[key.start() :]
            position = len(text)
        else:
            position = end
    kept.append(text[position:])
    return _BETWEEN_STRINGS.sub(b"\n", b"\n".join(kept)), unfinished


def _end_of_value(text: bytes, start: int) -> int | None:
    """The offset after the JSON string or list of strings that starts here, or None if the text ends first."""
    closing = b"]" if text.startswith(b"[", start) else b'"'
    in_string = False
    for token in _SOURCE_TOKEN.finditer(text, start):
        if token[0] == b'"':
            in_string = not in_string
        if not in_string and token[0] == closing:
            return token.end()
    return None
