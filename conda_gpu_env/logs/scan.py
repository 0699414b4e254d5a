"""Finds the catalogue's messages in cleaned text, in one pass and in bounded memory."""

from __future__ import annotations

import functools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ..credentials import without_secrets
from .anchors import AnchorIndex
from .signatures import LIBRARY_FIELDS, Catalogue, Signature, Template, squeeze

_MARGIN = 4096  # longer than any message: one that starts this near a window's end is left to the next window
_MOST_VALUES = 200  # different libraries or error numbers that one wording is read for
_CONTEXT = 240  # how much of a long line is kept on each side of the message
_index_of = functools.lru_cache(maxsize=2)(AnchorIndex)


class Hit(NamedTuple):
    signature: Signature
    line: str
    fields: Mapping[str, str]


class _Search:
    """One wording, and the values that it has been seen with."""

    def __init__(self, template: Template) -> None:
        self.template = template
        self.done = False
        self._seen: set[object] = set()

    @functools.cached_property
    def _pattern(self) -> re.Pattern[bytes]:
        return re.compile(self.template.pattern)

    def new_matches(self, squeezed: bytes, limit: int) -> Iterator[re.Match[bytes]]:
        most = _MOST_VALUES if self._pattern.groupindex.keys() & {*LIBRARY_FIELDS, "code"} else 1
        for match in self._pattern.finditer(squeezed):
            if match.start() >= limit:
                return
            if match.groups() not in self._seen:
                self._seen.add(match.groups())
                self.done = len(self._seen) >= most
                yield match
                if self.done:
                    return


def scan(pieces: Iterable[bytes], catalogue: Catalogue) -> list[Hit]:
    """The first hit of each wording, in the log's order; for a loader's message, the first for each library."""
    searches = [_Search(template) for template in catalogue.templates]
    hits: list[Hit] = []
    for count, (window, limit) in enumerate(_windows(pieces)):
        if count & (count - 1) == 0:  # ever more rarely: a flood of known lines must not slow the rest
            by_anchor = _still_wanted(searches, hits)
            index = _index_of(tuple(by_anchor))
        squeezed = squeeze(window)
        squeezed_limit = len(squeezed) - len(squeeze(window[limit:]))
        found = [
            (match, search.template.signature)
            for anchor in sorted(index.candidates(squeezed))
            for search in by_anchor[anchor]
            if not search.done and anchor in squeezed
            for match in search.new_matches(squeezed, squeezed_limit)
        ]
        found.sort(key=lambda pair: pair[0].start())
        hits += filter(None, (_hit(window, match, signature, catalogue) for match, signature in found))
    return hits


def _still_wanted(searches: Sequence[_Search], hits: Sequence[Hit]) -> dict[bytes, list[_Search]]:
    """Another wording of a signature that has been seen adds nothing, unless it gives a value."""
    seen = {hit.signature.name for hit in hits}
    by_anchor = defaultdict(list)
    for search in searches:
        if not search.done and (search.template.has_fields or search.template.signature.name not in seen):
            by_anchor[search.template.anchor].append(search)
    return by_anchor


def _windows(pieces: Iterable[bytes]) -> Iterator[tuple[bytes, int]]:
    """Overlapping stretches of the text, each with the offset before which a message must start."""
    window = b""
    for piece in pieces:
        if len(window) > 4 * _MARGIN:
            yield window, len(window) - _MARGIN
            window = window[-2 * _MARGIN :]
        window += piece
    yield window, len(window)


def _hit(window: bytes, match: re.Match[bytes], signature: Signature, catalogue: Catalogue) -> Hit | None:
    fields = {}
    for name in match.re.groupindex:
        start, end = _span(window, match.span(name))
        text = window[start:end].decode(errors="ignore")
        if match.end(name) == match.end():  # squeezing may have joined it to a number that follows
            in_brackets = b")" in window[start : end + 1]
            text = re.split(r"\)" if in_brackets else r"(?<=\d)[^\w.]+(?=\d)|\.\s+(?=\d\d\d)", text)[0]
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
    before = window[max(0, start - _MARGIN) : start].rpartition(b"\n")[2]
    after = window[end : end + _MARGIN].partition(b"\n")[0]
    # Secrets go first, because part of a URL may no longer show where its password is.
    head, message, tail = (
        without_secrets(part.decode(errors="replace")) for part in (before, window[start:end], after)
    )
    if len(head) > _CONTEXT:
        head = "..." + head[-_CONTEXT:]
    if len(tail) > _CONTEXT:
        tail = tail[:_CONTEXT] + "..."
    return "\n".join(filter(None, map(str.strip, (head + message + tail).split("\n"))))
