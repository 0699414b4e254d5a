"""Finds the catalogue's messages in cleaned text, in one pass and in bounded memory.

Each window is squeezed to its letters and digits, and the index of anchors tells which wordings may be in it. Only
their patterns are run. A match is then traced back to the window's own text.
"""

from __future__ import annotations

import functools
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

from .anchors import AnchorIndex
from .signatures import Catalogue, Signature, Template
from .window import Window, windows

_MOST_CODES = 200  # the number of different error numbers for which one wording is read

# Where a number ends and another begins: at anything but a dot ("9 2"), or at the end of a sentence ("8.6. 1234").
_NEXT_NUMBER = re.compile(r"(?<=\d)[^\w.]+(?=\d)|\.\s+(?=\d\d\d)")
_WRAPPING = re.compile(r"\s*\n[\s>|│]*")  # a line break, with the marks of a quoted reply or a box after it

# Building an index is slow, and every log starts with the same one.
_index_of = functools.lru_cache(maxsize=2)(AnchorIndex)


class Hit(NamedTuple):
    """A known message, or a failure of a known shape, that was found in a log."""

    signature: Signature
    line: str  # the line or lines that hold it, shortened and with secrets masked
    fields: Mapping[str, str]  # the text in the place of each placeholder, or the facts that a shape gave
    is_mild: bool = False  # Nothing shows that this is what stopped a GPU program.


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
        """One match is enough, unless another could name a different error number."""
        return _MOST_CODES if "code" in self._pattern.groupindex else 1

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


class Scanner:
    """Searches a log's windows, in their order, and gathers the first hit of each wording in `hits`.

    Sampling a window is the dearest step, so the index also answers for the `other_anchors` of other searches.
    """

    def __init__(self, catalogue: Catalogue, other_anchors: Collection[bytes] = ()) -> None:
        self.hits: list[Hit] = []
        self._catalogue = catalogue
        self._other_anchors = other_anchors
        self._searches = [_Search(template) for template in catalogue.templates]
        self._windows_read = 0
        self._build_index()

    def read(self, window: Window) -> set[bytes]:
        """Search the next window, and return the anchors that it may hold."""
        anchors = self._index.candidates(window.squeezed)
        for found in self._search(window, anchors):
            if hit := _hit(window, found, self._catalogue):
                self.hits.append(hit)
        self._windows_read += 1
        # Wordings that have been found are dropped from the index, so that a flood of them doesn't slow the rest.
        # Building the index is slow too, so that happens only after 1, 2, 4, 8 and so on windows.
        if self._windows_read == self._next_indexing and not window.is_last:
            self._build_index()
        return anchors

    def _build_index(self) -> None:
        """Index the searches that could still add something.

        Once a signature has been seen, another of its wordings adds nothing unless it gives a value.
        """
        seen = {hit.signature.name for hit in self.hits}
        self._by_anchor: dict[bytes, list[_Search]] = defaultdict(list)
        for search in self._searches:
            if not search.done and (search.template.has_fields or search.template.signature.name not in seen):
                self._by_anchor[search.template.anchor].append(search)
        self._index = _index_of((*self._by_anchor, *self._other_anchors))
        self._next_indexing = max(1, 2 * self._windows_read)

    def _search(self, window: Window, anchors: set[bytes]) -> list[_Found]:
        """The new matches in one window, in the order of the text."""
        found = []
        for anchor in sorted(anchors):
            for search in self._by_anchor.get(anchor, ()):
                # The test for the anchor reads the whole window, so it comes after the cheap one.
                if not search.done and anchor in window.squeezed:
                    matches = search.new_matches(window.squeezed, window.squeezed_limit)
                    found += [_Found(match, search.template.signature) for match in matches]
        return sorted(found, key=lambda each: each.match.start())


def scan(pieces: Iterable[bytes], catalogue: Catalogue) -> list[Hit]:
    """The first hit of each wording, in the log's order."""
    scanner = Scanner(catalogue)
    for window in windows(pieces):
        scanner.read(window)
    return scanner.hits


def _hit(window: Window, found: _Found, catalogue: Catalogue) -> Hit | None:
    """The hit for a match, or None if it names an error number that no signature lists."""
    match = found.match
    fields = {name: _field_text(window, match, name) for name in match.re.groupindex}
    # In a wording such as "CUDA error <code>", it is the number that decides what the message means.
    signature = catalogue.for_code(fields["code"]) if "code" in fields else found.signature
    if signature is None:
        return None
    return Hit(signature, window.lines_around(*window.span(match.span())), fields)


def _field_text(window: Window, match: re.Match[bytes], name: str) -> str:
    """The text that a placeholder matched, as the log spells it but on one line."""
    start, end = window.span(match.span(name))
    text = window.text[start:end].decode(errors="ignore")
    # Where a field ends the wording, squeezing may have joined it to a number that follows it in the log.
    if match.end(name) == match.end():
        is_in_brackets = b")" in window.text[start : end + 1]  # as in "(8, 9, 2)"
        text = text.partition(")")[0] if is_in_brackets else _NEXT_NUMBER.split(text)[0]
    return _WRAPPING.sub("", text)
