"""Tells which of hundreds of fixed strings a text may hold, at a cost that doesn't grow with their number.

The text is sampled: eight bytes at every fourth offset. Wherever an anchor of eleven bytes or more lies, the sample
holds its eight-byte runs at every fourth offset, counted from one of its first four. Python's `re` would try each
alternative at each position, and a `find` for each anchor would read the text hundreds of times.
"""

from __future__ import annotations

import sys
from collections import defaultdict
from collections.abc import Iterable

_GRAM, _STRIDE = 8, 4


class AnchorIndex:
    def __init__(self, anchors: Iterable[bytes]) -> None:
        self._short: set[bytes] = set()
        self._by_last_gram: dict[int, list[tuple[bytes, list[int]]]] = defaultdict(list)
        self._grams: set[int] = set()
        for anchor in anchors:
            if len(anchor) < _GRAM + _STRIDE - 1:
                self._short.add(anchor)
                continue
            starts = range(len(anchor) - _GRAM + 1)
            grams = [int.from_bytes(anchor[start : start + _GRAM], sys.byteorder) for start in starts]
            self._grams.update(grams)
            for chain in (grams[phase::_STRIDE] for phase in range(_STRIDE)):
                self._by_last_gram[chain[-1]].append((anchor, chain))

    def candidates(self, text: bytes) -> set[bytes]:
        """Every anchor that is in the text, and a few that aren't."""
        sampled: set[int] = set()
        for offset in range(0, _GRAM, _STRIDE):
            end = offset + max(0, len(text) - offset) // _GRAM * _GRAM
            sampled |= self._grams.intersection(memoryview(text)[offset:end].cast("Q"))
        chains = (pair for gram in sampled for pair in self._by_last_gram.get(gram, ()))
        return self._short | {anchor for anchor, chain in chains if sampled.issuperset(chain)}
