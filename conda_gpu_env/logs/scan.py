"""Finds the catalogue's messages in cleaned text, in one pass and in bounded memory."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from .signatures import LIBRARY_FIELDS, Catalogue, Signature, Template, squeeze

_MARGIN = 4096  # longer than any message: one that starts this near a window's end is left to the next window
_MOST_VALUES = 200  # different libraries or error numbers that one wording is read for
_CONTEXT = 240  # how much of a long line is kept on each side of the message
_GRAM, _STRIDE = 8, 4


class Hit(NamedTuple):
    signature: Signature
    line: str
    fields: Mapping[str, str]


class _AnchorIndex:
    """Tells which of hundreds of anchors a text holds, at a cost that doesn't grow with their number.

    The text is sampled: eight bytes at every fourth offset. Wherever an anchor of eleven bytes or more lies, one of
    any four neighbouring eight-byte runs of it is in the sample. Only anchors with a run there are searched for.
    """

    def __init__(self, anchors: Iterable[bytes]) -> None:
        self._short: set[bytes] = set()
        self._by_gram: dict[int, set[bytes]] = defaultdict(set)
        span = _GRAM + _STRIDE - 1
        for anchor in anchors:
            if len(anchor) < span:
                self._short.add(anchor)
                continue
            middle = (len(anchor) - span) // 2
            for start in range(middle, middle + _STRIDE):
                self._by_gram[memoryview(anchor[start : start + _GRAM]).cast("Q")[0]].add(anchor)
        self._grams = frozenset(self._by_gram)

    def candidates(self, text: bytes) -> set[bytes]:
        found = set(self._short)
        for offset in range(0, _GRAM, _STRIDE):
            whole_grams = max(0, len(text) - offset) // _GRAM * _GRAM
            for gram in self._grams.intersection(memoryview(text)[offset : offset + whole_grams].cast("Q")):
                found |= self._by_gram[gram]
        return found


def scan(pieces: Iterable[bytes], catalogue: Catalogue) -> list[Hit]:
    """The first hit of each wording, in the log's order; for a loader's message, the first for each library."""
    wanted: dict[bytes, dict[Template, set[object]]] = defaultdict(dict)
    for template in catalogue.templates:
        wanted[template.anchor][template] = set()
    index = _AnchorIndex(wanted)
    hits: list[Hit] = []
    for window, limit in _windows(pieces):
        squeezed = squeeze(window)
        squeezed_limit = len(squeezed) - len(squeeze(window[limit:]))
        found = []
        for anchor in sorted(index.candidates(squeezed)):
            if not wanted[anchor] or anchor not in squeezed:
                continue
            for template, seen in list(wanted[anchor].items()):
                pattern = re.compile(template.pattern)
                most = _MOST_VALUES if pattern.groupindex.keys() & {*LIBRARY_FIELDS, "code"} else 1
                found += [(match, template) for match in _new_matches(pattern, squeezed, squeezed_limit, seen, most)]
                if len(seen) >= most:
                    del wanted[anchor][template]
        found.sort(key=lambda pair: pair[0].start())
        hits += filter(None, (_hit(window, match, template.signature, catalogue) for match, template in found))
    return hits


def _windows(pieces: Iterable[bytes]) -> Iterator[tuple[bytes, int]]:
    """Overlapping stretches of the text, each with the offset before which a message must start."""
    window = b""
    for piece in pieces:
        if len(window) > 4 * _MARGIN:
            yield window, len(window) - _MARGIN
            window = window[-_MARGIN - _CONTEXT :]
        window += piece
    yield window, len(window)


def _new_matches(
    pattern: re.Pattern[bytes], squeezed: bytes, limit: int, seen: set[object], most: int
) -> Iterator[re.Match[bytes]]:
    for match in pattern.finditer(squeezed):
        if match.start() >= limit or len(seen) >= most:
            return
        if match.groups() not in seen:
            seen.add(match.groups())
            yield match


def _hit(window: bytes, match: re.Match[bytes], signature: Signature, catalogue: Catalogue) -> Hit | None:
    fields = {}
    for name in match.re.groupindex:
        start, end = _span(window, match.span(name))
        text = window[start:end].decode(errors="ignore")
        if match.end(name) == match.end():  # squeezing may have joined it to a number that follows
            text = re.split(r"(?<=\d)[^\w.]+(?=\d)|\.\s+(?=\d\d\d)", text)[0]
        fields["library" if name in LIBRARY_FIELDS else name] = re.sub(r"\s*\n[\s>|│]*", "", text)
    meant: Signature | None = signature
    if "library" in fields:
        meant = catalogue.for_library(fields["library"])
    elif "code" in fields:
        meant = catalogue.for_code(fields["code"])
    return Hit(meant, _lines_around(window, *_span(window, match.span())), fields) if meant else None


def _span(window: bytes, squeezed_span: Sequence[int]) -> tuple[int, int]:
    return _offset(window, squeezed_span[0]), _offset(window, squeezed_span[1] - 1) + 1


def _offset(window: bytes, squeezed_offset: int) -> int:
    """Where the byte at this offset of the squeezed window stands in the window itself."""
    low, high = 0, len(window)
    while high - low > 1:
        middle = (low + high) // 2
        kept = len(squeeze(window[low:middle]))
        if kept > squeezed_offset:
            high = middle
        else:
            low, squeezed_offset = middle, squeezed_offset - kept
    return low


def _lines_around(window: bytes, start: int, end: int) -> str:
    end = min(end, start + 4 * _CONTEXT)
    before = window[max(0, start - _CONTEXT) : start]
    after = window[end : end + _CONTEXT]
    opening = b"..." if b"\n" not in before and start > _CONTEXT else b""
    closing = b"..." if b"\n" not in after and end + _CONTEXT < len(window) else b""
    text = opening + before.rpartition(b"\n")[2] + window[start:end] + after.partition(b"\n")[0] + closing
    return "\n".join(filter(None, map(str.strip, text.decode(errors="replace").split("\n"))))
