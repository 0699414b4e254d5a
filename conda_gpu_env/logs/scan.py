"""Finds the catalogue's messages in cleaned text, in one pass and in bounded memory.

The text is read in overlapping windows. Each window is squeezed to its letters and digits, and the index of anchors
tells which wordings may be in it. Only their patterns are run. A match is then traced back to the window's own text.
"""

from __future__ import annotations

import functools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ..credentials import without_secrets
from .anchors import AnchorIndex
from .signatures import LIBRARY_FIELDS, Catalogue, Signature, Template, squeeze

_MARGIN = 4096  # This is longer than any message. One that starts this near a window's end is left to the next window.
_SMALLEST_WINDOW = 4 * _MARGIN  # Shorter pieces are gathered first, or most of each window would be overlap.
_MOST_VALUES = 200  # the number of different libraries or error numbers for which one wording is read
_CONTEXT = 240  # how much of a long line is kept on each side of the message
_LONGEST_QUOTE = 4 * _CONTEXT  # of the message itself

# Where a number ends and another begins: at anything but a dot ("9 2"), or at the end of a sentence ("8.6. 1234").
_NEXT_NUMBER = re.compile(r"(?<=\d)[^\w.]+(?=\d)|\.\s+(?=\d\d\d)")
_WRAPPING = re.compile(r"\s*\n[\s>|│]*")  # a line break, with the marks of a quoted reply or a box after it

# Building an index is slow, and every log starts with the same one.
_index_of = functools.lru_cache(maxsize=2)(AnchorIndex)


class Hit(NamedTuple):
    """A known message that was found in a log."""

    signature: Signature
    line: str  # the line or lines that hold it, shortened and with secrets masked
    fields: Mapping[str, str]  # the text in the place of each of the wording's placeholders


class _Window(NamedTuple):
    """A stretch of the text."""

    text: bytes
    limit: int  # A message must start before this offset. One that starts later is found in the next window.


class _Found(NamedTuple):
    """A match in a squeezed window."""

    match: re.Match[bytes]
    signature: Signature


class _Search:
    """The search for one wording. It remembers the values that it has found, and is done when it has enough."""

    def __init__(self, template: Template) -> None:
        self.template = template
        self.done = False
        self._seen: set[object] = set()

    @functools.cached_property
    def _pattern(self) -> re.Pattern[bytes]:
        return re.compile(self.template.pattern)

    @functools.cached_property
    def _most_matches(self) -> int:
        """One match is enough, unless another could name a different library or error number."""
        names_its_cause = any(name in self._pattern.groupindex for name in (*LIBRARY_FIELDS, "code"))
        return _MOST_VALUES if names_its_cause else 1

    def new_matches(self, squeezed: bytes, limit: int) -> Iterator[re.Match[bytes]]:
        """The matches that start before the limit, and whose values have not been seen yet."""
        for match in self._pattern.finditer(squeezed):
            if match.start() >= limit:
                return
            if match.groups() not in self._seen:
                self._seen.add(match.groups())
                self.done = len(self._seen) >= self._most_matches
                yield match
                if self.done:
                    return


def scan(pieces: Iterable[bytes], catalogue: Catalogue) -> list[Hit]:
    """The first hit of each wording, in the log's order. A loader's message gives one hit for each library."""
    searches = [_Search(template) for template in catalogue.templates]
    hits: list[Hit] = []
    next_indexing = 0
    for number, window in enumerate(_windows(pieces)):
        # Wordings that have been found are dropped from the index, so that a flood of them doesn't slow the rest.
        # Building the index is slow too, so that happens only before the windows 0, 1, 2, 4, 8 and so on.
        if number == next_indexing:
            by_anchor = _still_wanted(searches, hits)
            index = _index_of(tuple(by_anchor))
            next_indexing = max(1, 2 * number)
        for found in _search_window(window, index, by_anchor):
            hit = _hit(window.text, found, catalogue)
            if hit:
                hits.append(hit)
    return hits


def _still_wanted(searches: Sequence[_Search], hits: Sequence[Hit]) -> dict[bytes, list[_Search]]:
    """The searches that could still add something, by their anchors.

    Once a signature has been seen, another of its wordings adds nothing unless it gives a value.
    """
    seen = {hit.signature.name for hit in hits}
    by_anchor = defaultdict(list)
    for search in searches:
        if not search.done and (search.template.has_fields or search.template.signature.name not in seen):
            by_anchor[search.template.anchor].append(search)
    return by_anchor


def _windows(pieces: Iterable[bytes]) -> Iterator[_Window]:
    """The text in overlapping windows. Each repeats the margin before its predecessor's limit, to quote lines whole."""
    text = b""
    for piece in pieces:
        if len(text) > _SMALLEST_WINDOW:
            yield _Window(text, limit=len(text) - _MARGIN)
            text = text[-2 * _MARGIN :]
        text += piece
    yield _Window(text, limit=len(text))


def _search_window(window: _Window, index: AnchorIndex, by_anchor: Mapping[bytes, list[_Search]]) -> list[_Found]:
    """The new matches in one window, in the order of the text."""
    squeezed = squeeze(window.text)
    # Squeezing only the short part after the limit saves a second pass over the window.
    squeezed_limit = len(squeezed) - len(squeeze(window.text[window.limit :]))
    found = []
    for anchor in sorted(index.candidates(squeezed)):
        for search in by_anchor[anchor]:
            # The test for the anchor reads the whole window, so it comes after the cheap one.
            if not search.done and anchor in squeezed:
                matches = search.new_matches(squeezed, squeezed_limit)
                found += [_Found(match, search.template.signature) for match in matches]
    return sorted(found, key=lambda each: each.match.start())


def _hit(window: bytes, found: _Found, catalogue: Catalogue) -> Hit | None:
    """The hit for a match, or None if it names a library or an error number that no signature lists."""
    match = found.match
    fields = {}
    for name in match.re.groupindex:
        key = "library" if name in LIBRARY_FIELDS else name
        fields[key] = _field_text(window, match, name)
    # In a wording such as "cannot open <library>", it is the value that decides what the message means.
    if "library" in fields:
        signature = catalogue.for_library(fields["library"])
    elif "code" in fields:
        signature = catalogue.for_code(fields["code"])
    else:
        signature = found.signature
    if signature is None:
        return None
    start, end = _span(window, match.span())
    return Hit(signature, _lines_around(window, start, end), fields)


def _field_text(window: bytes, match: re.Match[bytes], name: str) -> str:
    """The text that a placeholder matched, as the log spells it but on one line."""
    start, end = _span(window, match.span(name))
    text = window[start:end].decode(errors="ignore")
    # Where a field ends the wording, squeezing may have joined it to a number that follows it in the log.
    if match.end(name) == match.end():
        is_in_brackets = b")" in window[start : end + 1]  # as in "(8, 9, 2)"
        text = text.partition(")")[0] if is_in_brackets else _NEXT_NUMBER.split(text)[0]
    return _WRAPPING.sub("", text)


def _span(window: bytes, squeezed_span: tuple[int, int]) -> tuple[int, int]:
    """The start and the end, in the window itself, of a span of the squeezed window."""
    start, end = squeezed_span
    return _offset(window, start), _offset(window, end - 1) + 1


def _offset(window: bytes, squeezed_offset: int) -> int:
    """The offset in the window of the byte that has this offset in the squeezed window.

    It is found by bisection, because a loop over the bytes in Python would be far slower than squeezing them again.
    """
    low, high = 0, len(window)
    while high - low > 1:
        middle = (low + high) // 2
        kept = len(squeeze(window[low:middle]))
        if kept > squeezed_offset:
            high = middle
        else:
            low = middle
            squeezed_offset -= kept
    return low


def _lines_around(window: bytes, start: int, end: int) -> str:
    """The lines that hold the message between these offsets, shortened and with secrets masked."""
    end = min(end, start + _LONGEST_QUOTE)
    before = window[max(0, start - _MARGIN) : start].rpartition(b"\n")[2]
    after = window[end : end + _MARGIN].partition(b"\n")[0]
    # Secrets are masked before the line is cut, because part of a URL may no longer show where its password is.
    head = without_secrets(before.decode(errors="replace"))
    message = without_secrets(window[start:end].decode(errors="replace"))
    tail = without_secrets(after.decode(errors="replace"))
    if len(head) > _CONTEXT:
        head = "..." + head[-_CONTEXT:]
    if len(tail) > _CONTEXT:
        tail = tail[:_CONTEXT] + "..."
    lines = [line.strip() for line in (head + message + tail).split("\n")]
    return "\n".join(line for line in lines if line)
